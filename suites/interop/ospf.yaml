test-id: INTEROP-OSPF
title: OSPFv2 election, adjacency and routes
purpose: Two routers with keyed MD5 agree on the Designated Router, and learn and forget each other's networks.
protocol: OSPFv2
references: [RFC 2328 7, RFC 2328 D.3]
test-setup:
  DUT-initial-config: [Enable OSPFv2, {on: lan, OSPF.Passive: true}]
parameters:
  OSPF.HelloInterval: 1s
  OSPF.RouterDeadInterval: 6s
  OSPF.RxmtInterval: 2s
  OSPF.AuType: md5
  OSPF.Key: sesame
procedure:
  - action: Let the routers converge.
    expected: Each has a route to the other's network, is fully adjacent, and names the same Designated Router.
    check:
      - eventually: {node: One, state: routes, match: {prefix: $Two.lan.network, via: $Two.address}, within: $SettleTime, every: 1s}
      - eventually: {node: Two, state: routes, match: {prefix: $One.lan.network, via: $One.address}, within: $SettleTime, every: 1s}
      - expect: {node: One, state: ospf-neighbors, match: {id: $Two.address, state: Full}}
      - expect: {node: Two, state: ospf-neighbors, match: {id: $One.address, state: Full}}
      - wait: 100ms
      - await: {port: "One:eth0", match: {ospf.bdr: {not: 0.0.0.0}, ospf.autype: md5}, within: $SettleTime, as: view}
      - await: {port: "Two:eth0", match: {ospf.dr: $view.ospf.dr, ospf.bdr: $view.ospf.bdr}, within: $SettleTime}

  - action: Take the first router's network down.
    expected: The second forgets it, and keeps the adjacency.
    do:
      - link-down: "One:lan"
    check:
      - eventually: {node: Two, state: routes, match: {count: 0}, within: $SettleTime, every: 1s}
      - expect: {node: Two, state: ospf-neighbors, match: {state: Full}}
