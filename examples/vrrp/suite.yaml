title: VRRP version 2 (RFC 3768)
layouts: [vrrp.layout]

parameters:
  # What all the tester's advertisements have in common.
  Frame:
    eth.dst: 01:00:5e:00:00:12
    ip.src: 192.0.2.2
    ip.dst: 224.0.0.18
    ip.ttl: 255
    vrrp.vrid: 51
    vrrp.addresses: 192.0.2.254
  # How early or late a busy machine may let the device be.
  Slack: 300ms

shared:
  protocol: VRRPv2
  test-setup: {}
  topology:
    nodes:
      - {name: Router, role: DUT, interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Tester:eth0"}]}
      - {name: Tester, role: tester, interfaces: [{name: eth0}]}
