test-id: BGP-SESSION
title: Opens a session and keeps it alive
purpose: The OPEN states the device's parameters, and KEEPALIVEs then come within the hold time.
references: [RFC 4271 4.2, RFC 4271 4.4, RFC 4271 8.2.2]
procedure:
  - action: Let the routers connect.
    expected: The device's OPEN has its version, AS number and hold time, and both sessions are established.
    check:
      - await:
          port: Left
          match: {bgp.version: 4, bgp.as: 64496, bgp.hold_time: $BGP.HoldTime}
          within: $SettleTime
      - eventually: {state: bgp-neighbors, match: {count: 2, every: {state: Established}}, within: $SettleTime, every: 500ms}

  - action: Leave the sessions idle.
    expected: A KEEPALIVE comes within each hold time, and the sessions stay established.
    do:
      - wait: 1s
    check:
      - repeat:
          times: 3
          do: [await: {port: Left, match: {bgp.type: keepalive}, within: $BGP.HoldTime}]
      - expect: {state: bgp-neighbors, match: {count: 2, every: {state: Established}}}
---
test-id: BGP-BAD-PEER-AS
title: Refuses a peer from the wrong autonomous system
purpose: An OPEN with an AS number other than the configured one is answered with Bad Peer AS.
category: Conformance Testing
references: [RFC 4271 6.2]
parameters:
  BGP.AS.Left: 64511
test-setup:
  DUT-initial-config: [{BGP.AS: 64496}, {on: left, BGP.PeerAS: 64497}]
  tester-initial-config: [{on: Left, BGP.PeerAS: 64496}]
procedure:
  - action: Connect from the wrong autonomous system.
    expected: The device sends the NOTIFICATION, and the session is never established.
    check:
      - await: {port: Left, match: {bgp.error: open, bgp.suberror: 2}, within: $SettleTime}
      - never:
          state: bgp-neighbors
          match: {state: Established}
          during: 3s
          every: 500ms
          stimulus: {match: {bgp.as: $BGP.AS.Left}}

  - action: As a control, connect from the right one.
    expected: The session is established.
    do:
      - configure: {node: Left, set: {BGP.AS: 64497}}
    check:
      - eventually: {state: bgp-neighbors, match: {state: Established}, within: $SettleTime, every: 500ms}
---
test-id: BGP-HOLD-TIMER
title: Ends a session when the hold timer expires
purpose: A peer that falls silent is given up after the hold time, and its routes with it.
category: Conformance Testing
references: [RFC 4271 6.5]
topology:
  nodes:
    - {name: Router, role: DUT, interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Switch:a"}]}
    - {name: Peer, role: tester, interfaces: [{name: eth0, ip: 192.0.2.2/24, connected_to: "Switch:b"}]}
    - {name: Switch, role: switch, interfaces: [{name: a}, {name: b}]}
test-setup:
  DUT-initial-config: [{BGP.AS: 64496, BGP.PeerAS: 64497, BGP.PeerAddress: 192.0.2.2}]
  tester-initial-config: [{BGP.AS: 64497, BGP.PeerAS: 64496, BGP.PeerAddress: 192.0.2.1, BGP.Networks: 198.51.100.0/24}]
procedure:
  - action: Let the session come up, and the peer send a KEEPALIVE.
    expected: The device has the peer's route.
    check:
      - eventually: {state: bgp-routes, match: {prefix: 198.51.100.0/24}, within: $SettleTime, every: 500ms}
      - wait: 100ms
      - await: {port: Router, match: {bgp.type: keepalive}, within: $BGP.HoldTime}

  - action: Cut the peer off behind the switch, so that the device keeps its carrier.
    expected: The device keeps the route for half of the hold time, and has dropped it soon after the whole.
    do:
      - link-down: Peer
    check:
      - always: {state: bgp-routes, match: {prefix: 198.51.100.0/24}, during: "${BGP.HoldTime / 2}", every: 1s}
      - eventually: {state: bgp-routes, match: {count: 0}, within: "${BGP.HoldTime / 2 + 3s}", record: expiry}
      - expect: {state: bgp-neighbors, match: {every: {state: {not: Established}}}}

  - action: Compare the time with the hold time.
    expected: The timer did not run short. Jitter is for other timers than this one.
    level: should
    reference: RFC 4271 10
    check:
      - assert: {that: expiry >= 95% * BGP.HoldTime, message: the hold timer expired early}
