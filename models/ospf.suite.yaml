title: Tests from the model of the OSPFv2 Hello protocol
driver: frr

parameters:
  # Constants of the model. The dead interval is not four Hellos, so a device that derives it is found out.
  HELLO_INTERVAL: 1
  DEAD_INTERVAL: 6
  OSPF.HelloInterval: ${HELLO_INTERVAL * 1s}
  OSPF.RouterDeadInterval: ${DEAD_INTERVAL * 1s}
  # What a Hello needs in order to reach a router, beside the fields that the model reads.
  # A router tells its neighbours apart by their addresses, so each Router ID is also the source.
  Frame: {eth.dst: "01:00:5e:00:00:05", ip.src: ospf.router, ip.dst: 224.0.0.5, ip.ttl: 1, ospf.router: 192.0.2.100}

shared:
  protocol: OSPFv2
  topology:
    nodes:
      - {name: Device, role: DUT, interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Tester:eth0"}]}
      - {name: Tester, role: tester, interfaces: [{name: eth0, ip: 192.0.2.100/24}]}
  test-setup:
    DUT-initial-config: [Enable OSPFv2]
