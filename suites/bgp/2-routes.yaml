test-id: BGP-PROPAGATION
title: Passes a route on to another autonomous system
purpose: An external peer gets the route with the device's AS number in front, and the device as its next hop.
references: [RFC 4271 5.1.2, RFC 4271 5.1.3, RFC 4271 9.2]
procedure:
  - action: Let the sessions come up.
    expected: The right-hand router has no route.
    check:
      - eventually: {state: bgp-neighbors, match: {count: 2, every: {state: Established}}, within: $SettleTime, every: 500ms}
      - expect: {node: Right, state: bgp-routes, match: {count: 0}}

  - action: Originate a route on the left.
    expected: The device uses it, and advertises it to the right.
    do:
      - configure: {node: Left, set: {BGP.Networks: 198.51.100.0/24}}
    check:
      - await:
          port: Right
          match: {bgp.nlri: 198.51.100.0, bgp.nlri_bits: 24, bgp.next_hop: $Router.right.address}
          within: $SettleTime
      - eventually: {node: Right, state: bgp-routes, match: {prefix: 198.51.100.0/24, as-path: 64496 64497}, within: 5s}
      - eventually: {state: routes, match: {prefix: 198.51.100.0/24, protocol: bgp, via: $Left.address}, within: 5s}
---
test-id: BGP-WITHDRAWAL
title: Passes on the withdrawal of a route
purpose: A withdrawn route is withdrawn from the other peers, and the routes beside it stay.
references: [RFC 4271 3.1, RFC 4271 9]
parameters:
  BGP.Networks.Left: [198.51.100.0/24, 203.0.113.0/24]
procedure:
  - action: Let two routes cross the device.
    expected: The right-hand router has both.
    check:
      - eventually: {node: Right, state: bgp-routes, match: {count: 2}, within: $SettleTime, every: 500ms}

  - action: Withdraw one of them on the left.
    expected: The device withdraws that one, and no other.
    do:
      - configure: {node: Left, set: {BGP.Networks: 203.0.113.0/24}}
    check:
      - await: {port: Right, match: {bgp.withdrawn: {contains: 198.51.100.0, count: 1}}, within: $SettleTime}
      - silence: {port: Right, match: {bgp.withdrawn: 203.0.113.0}, during: 2s}
      - eventually: {node: Right, state: bgp-routes, match: {count: 1, every: {prefix: 203.0.113.0/24}}, within: 5s}

  - action: Stop the left-hand router.
    expected: The device withdraws the other route too.
    do:
      - stop: Left
    check:
      - await: {port: Right, match: {bgp.withdrawn: 203.0.113.0}, within: $SettleTime}
      - eventually: {node: Right, state: bgp-routes, match: {count: 0}, within: 5s}
---
test-id: BGP-CONVERGENCE
title: Carries 100,000 routes from one peer to another
purpose: Measures how long a large table takes to cross the device, and how long to be withdrawn.
category: Performance and Scalability Testing
references: [RFC 4271 9]
opt-in: it keeps the machine busy, and its figures mean something only on a quiet one
exclusive: true
test-setup:
  DUT-initial-config: [{BGP.AS: 64496}, {on: right, BGP.PeerAS: 64498}]
  tester-initial-config:
    - {BGP.PeerAS: 64496}
    - {on: Left, BGP.AS: 64497, BGP.HostRoutes: $Routes}
    - {on: Right, BGP.AS: 64498}
parameters:
  BGP.HoldTime: 90s
  Routes: 100000
  Limit: 2min
procedure:
  - action: Load the routes into the left-hand router, while the device has no session with it.
    expected: The right-hand router is connected, and has no route.
    check:
      - eventually: {node: Right, state: bgp-neighbors, match: {state: Established, routes: 0}, within: $SettleTime}

  - action: Let the device open the session on the left.
    expected: Every route reaches the right-hand router. The time includes the opening of the session.
    do:
      - configure: {port: "Router:left", set: {BGP.PeerAS: 64497}}
    check:
      - eventually: {node: Right, state: bgp-neighbors, match: {routes: $Routes}, within: $Limit, record: convergence}

  - action: Close that session again.
    expected: Every route is withdrawn, and the session on the right stays up.
    do: [restore]
    check:
      - eventually: {node: Right, state: bgp-neighbors, match: {state: Established, routes: 0}, within: $Limit, record: withdrawal}
evaluation-criteria:
  performance: [convergence <= Limit, withdrawal <= Limit]
  pass-fail: PASS if all routes arrive, and all go, within the limit.
  logging: [Measurements, The daemons' logs]
