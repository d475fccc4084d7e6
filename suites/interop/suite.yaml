title: Each pairing of routers, under OSPFv2 and BGP

parameters:
  SettleTime: 45s

shared:
  category: Interoperability Testing
  # To add a router: --sweep A=frr,bird,my-router.yaml --sweep B=frr,bird,my-router.yaml
  sweep:
    A: [frr, bird]
    B: [frr, bird]
  topology:
    nodes:
      - name: One
        role: DUT
        driver: $A
        interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Two:eth0"}, {name: lan, ip: 198.51.100.1/24}]
      - name: Two
        role: DUT
        driver: $B
        interfaces: [{name: eth0, ip: 192.0.2.2/24}, {name: lan, ip: 203.0.113.1/24}]
  evaluation-criteria:
    pass-fail: PASS if every step holds on both routers.
    logging: [Packet captures, The daemons' logs, Their configuration]
