test-id: OSPF-TWO-WAY
title: Follows a neighbour from Init to 2-Way and back
purpose: Communication counts as two-way for as long as the neighbour's Hellos list the router.
references: [RFC 2328 10.3, RFC 2328 10.4]
parameters:
  # Neither router can be elected, so no adjacency is wanted.
  OSPF.Priority: 0
procedure:
  - action: Send Hellos that list no neighbour.
    expected: The device lists the tester, in state Init.
    do:
      - keep-sending: {frame: $Hello, every: $OSPF.HelloInterval}
    check:
      - await: {match: $Heard, within: $ReactionTime, as: own}
      - expect: {state: ospf-neighbors, match: {id: $Neighbor, state: Init}}

  - action: List the device.
    expected: The neighbour is in state 2-Way, and the device begins no database exchange.
    do:
      - cancel
      - keep-sending: {frame: [$Hello, {ospf.neighbors: $own.ospf.router}], every: $OSPF.HelloInterval}
    check:
      - silence: {match: {ospf.type: description}, during: "${OSPF.RouterDeadInterval + OSPF.HelloInterval}"}
      - expect: {state: ospf-neighbors, match: {id: $Neighbor, state: 2-Way}}

  - action: Stop listing the device.
    expected: The neighbour is back in state Init.
    do:
      - cancel
      - keep-sending: {frame: $Hello, every: $OSPF.HelloInterval}
    check:
      - eventually: {state: ospf-neighbors, match: {id: $Neighbor, state: Init}, within: $ReactionTime}

  - action: As a control, list the device and claim to be the Designated Router.
    expected: Now the device begins a database exchange.
    do:
      - cancel
      - keep-sending:
          frame: [$Hello, {ospf.neighbors: $own.ospf.router, ospf.priority: 1, ospf.dr: $Neighbor}]
          every: $OSPF.HelloInterval
    check:
      - await: {match: {ospf.type: description, ospf.init: 1}, within: $ReactionTime}

  - action: Hold the capture against the model.
    expected: Every Hello, and its time, is one that the RFC allows.
    check: [judge: {model: ospf, constants: $Constants, slack: $Slack}]
---
test-id: OSPF-INACTIVITY
title: Drops a neighbour after RouterDeadInterval of silence
purpose: The inactivity timer runs from the neighbour's last Hello, and neither ends early nor late.
references: [RFC 2328 10.2, RFC 2328 10.3]
procedure:
  - action: Send Hellos until the device has listed the tester twice, and then a last one.
    expected: The device lists the tester until RouterDeadInterval has passed.
    do:
      - keep-sending: {frame: $Hello, every: $OSPF.HelloInterval}
      - await: {match: $Heard, count: 2, within: "${2 * ReactionTime}"}
      - cancel
      - send: {frame: $Hello}
    check:
      - silence: {match: $Unheard, during: "${OSPF.RouterDeadInterval - 100ms}"}

  - action: Stay silent.
    expected: The device sends Hellos without the tester.
    check:
      - await: {match: $Unheard, within: $ReactionTime}

  - action: Hold the capture against the model.
    expected: Every Hello, and its time, is one that the RFC allows.
    check: [judge: {model: ospf, constants: $Constants, slack: $Slack}]
---
test-id: OSPF-MTU
title: Rejects a Database Description with a larger MTU
purpose: No adjacency forms with a neighbour whose packets the interface could not receive whole.
references: [RFC 2328 10.6]
parameters:
  OSPF.Network.Type: point-to-point
procedure:
  - action: Become the device's neighbour.
    expected: It begins a database exchange.
    do:
      - keep-sending: {frame: [$Hello, {ospf.neighbors: $Router.address}], every: $OSPF.HelloInterval}
    check:
      - await: {match: {ospf.type: description, ospf.init: 1}, within: $ReactionTime}

  - action: Open the exchange as the master, with an MTU that is one byte larger.
    expected: The device does not answer as the slave.
    do:
      - send: {frame: [$Description, {ospf.init: 1, ospf.more: 1, ospf.dd_sequence: 1000, ospf.mtu: 1501}]}
    check:
      - silence: {match: {ospf.master: 0}, during: $ReactionTime}

  - action: As a control, do the same with the device's own MTU.
    expected: The device answers as the slave.
    do:
      - send: {frame: [$Description, {ospf.init: 1, ospf.more: 1, ospf.dd_sequence: 2000}]}
    check:
      - await: {match: {ospf.master: 0, ospf.dd_sequence: 2000}, within: $ReactionTime}
---
test-id: OSPF-MTU-SMALLER
title: Accepts a Database Description with a smaller MTU
purpose: Only an MTU that is larger than the interface's own is a reason to reject the packet.
references: [RFC 2328 10.6]
parameters:
  OSPF.Network.Type: point-to-point
procedure:
  - action: Become the device's neighbour.
    expected: It begins a database exchange.
    do:
      - keep-sending: {frame: [$Hello, {ospf.neighbors: $Router.address}], every: $OSPF.HelloInterval}
    check:
      - await: {match: {ospf.type: description, ospf.init: 1}, within: $ReactionTime}

  - action: Open the exchange as the master, with an MTU of 1400.
    expected: The device answers as the slave.
    do:
      - send: {frame: [$Description, {ospf.init: 1, ospf.more: 1, ospf.dd_sequence: 1000, ospf.mtu: 1400}]}
    check:
      - await:
          match: {ospf.master: 0, ospf.dd_sequence: 1000}
          within: $ReactionTime
          otherwise:
            - fail: the device does not answer a Database Description whose MTU, 1400, is below its own
