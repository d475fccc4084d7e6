title: BGP-4 (RFC 4271)
driver: frr

parameters:
  BGP.HoldTime: 9s
  BGP.ConnectRetryTime: 1s
  # The longest that a session may take to come up, or a route to cross the device. RFC 4271 10 suggests
  # 30 s between advertisements.
  SettleTime: 45s

shared:
  category: Functional Testing
  protocol: BGP
  #  Left (AS 64497) --- Router (AS 64496) --- Right (AS 64498)
  topology:
    nodes:
      - name: Router
        role: DUT
        interfaces:
          - {name: left, ip: 192.0.2.1/30, connected_to: "Left:eth0"}
          - {name: right, ip: 192.0.2.5/30, connected_to: "Right:eth0"}
      - {name: Left, role: tester, interfaces: [{name: eth0, ip: 192.0.2.2/30}]}
      - {name: Right, role: tester, interfaces: [{name: eth0, ip: 192.0.2.6/30}]}
  test-setup:
    DUT-initial-config:
      - {BGP.AS: 64496}
      - {on: left, BGP.PeerAS: 64497}
      - {on: right, BGP.PeerAS: 64498}
    tester-initial-config:
      - {BGP.PeerAS: 64496}
      - {on: Left, BGP.AS: 64497}
      - {on: Right, BGP.AS: 64498}
  evaluation-criteria:
    pass-fail: PASS if every step holds.
    logging: [Packet captures, The daemons' logs, Their configuration]
