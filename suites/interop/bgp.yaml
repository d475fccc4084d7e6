test-id: INTEROP-BGP
title: BGP session, routes and withdrawal
purpose: Two routers, one with a four-byte AS number, exchange routes and pass on a withdrawal.
protocol: BGP
references: [RFC 4271 9, RFC 6793]
test-setup:
  DUT-initial-config:
    - {on: One, BGP.AS: 64496, BGP.Networks: 198.51.100.0/24}
    - {on: Two, BGP.AS: 65536, BGP.Networks: 203.0.113.0/24}
    - {on: "One:eth0", BGP.PeerAS: 65536}
    - {on: "Two:eth0", BGP.PeerAS: 64496}
parameters:
  BGP.ConnectRetryTime: 1s
procedure:
  - action: Let the session come up.
    expected: Each router has the other's route, with its AS number and next hop.
    check:
      - eventually:
          node: One
          state: bgp-routes
          match: {prefix: $Two.lan.network, as-path: 65536, next-hop: $Two.address}
          within: $SettleTime
          every: 500ms
      - eventually:
          node: Two
          state: bgp-routes
          match: {prefix: $One.lan.network, as-path: 64496, next-hop: $One.address}
          within: $SettleTime
          every: 500ms

  - action: Withdraw the first router's route.
    expected: The withdrawal crosses the session, and the second router forgets the route.
    do:
      - configure: {node: One, set: {BGP.Networks: []}}
    check:
      - await: {port: "Two:eth0", match: {bgp.withdrawn: 198.51.100.0}, within: $SettleTime}
      - eventually: {node: Two, state: bgp-routes, match: {count: 0}, within: 5s}
      - expect: {node: Two, state: bgp-neighbors, match: {state: Established}}
