test-id: OSPF-DR-WAIT
title: Waits RouterDeadInterval before it elects itself
purpose: A router that is alone first listens for a Designated Router, and then becomes it, with no Backup.
references: [RFC 2328 9.3, RFC 2328 9.4]
procedure:
  - action: Start the device with no neighbour.
    expected: Its Hellos name no Designated Router while it waits.
    do: [start]
    check:
      - await: {match: $AnyHello, within: $ReactionTime}
      # The wait may have begun one HelloInterval before the first Hello.
      - silence:
          match: {ospf.dr: {not: 0.0.0.0}}
          during: ${OSPF.RouterDeadInterval - 2 * OSPF.HelloInterval}
          stimulus: none

  - action: Let the wait end.
    expected: The device is the Designated Router.
    check:
      - await: {match: {ospf.dr: $Router.address, ospf.bdr: 0.0.0.0}, within: "${ReactionTime + 2 * OSPF.HelloInterval}"}
      - expect: {state: ospf-interfaces, match: {state: DR}}
---
test-id: OSPF-DR-PRIORITY
title: Wins the election with the higher priority
purpose: Priority comes before the Router ID, in which the tester is ahead.
references: [RFC 2328 9.4]
procedure:
  - action: Join the election with a priority that is lower by one.
    expected: The device is the Designated Router, and the tester the Backup.
    do:
      - keep-sending:
          frame: [$Hello, {ospf.neighbors: $Router.address, ospf.priority: "${OSPF.Priority - 1}"}]
          every: $OSPF.HelloInterval
    check:
      - await:
          match: {ospf.dr: $Router.address, ospf.bdr: $Neighbor}
          within: ${OSPF.RouterDeadInterval + ReactionTime}
---
test-id: OSPF-DR-TIE
title: Loses a tie to the higher Router ID
purpose: Between equal priorities, the Router ID decides the election.
references: [RFC 2328 9.4]
procedure:
  - action: Join the election with the same priority and a higher Router ID.
    expected: The tester is the Designated Router.
    do:
      - keep-sending:
          frame: [$Hello, {ospf.neighbors: $Router.address, ospf.priority: $OSPF.Priority}]
          every: $OSPF.HelloInterval
    check:
      - await: {match: {ospf.dr: $Neighbor}, within: "${OSPF.RouterDeadInterval + ReactionTime}"}
---
test-id: OSPF-DR-INCUMBENT
title: Backs up a Designated Router of lower priority, and succeeds it
purpose: A newcomer does not displace the Designated Router, and takes over when that one falls silent.
references: [RFC 2328 7.3, RFC 2328 9.4]
procedure:
  - action: Claim to be the Designated Router, with the lowest priority that is eligible.
    expected: The device becomes the Backup, and stays so past the end of its wait.
    do:
      - keep-sending:
          frame: [$Hello, {ospf.neighbors: $Router.address, ospf.priority: 1, ospf.dr: $Neighbor}]
          every: $OSPF.HelloInterval
    check:
      - await: {match: {ospf.dr: $Neighbor, ospf.bdr: $Router.address}, within: $ReactionTime}
      - silence: {match: {ospf.dr: $Router.address}, during: $OSPF.RouterDeadInterval}

  - action: As a control, fall silent.
    expected: The device becomes the Designated Router.
    do: [cancel]
    check:
      - await: {match: {ospf.dr: $Router.address}, within: "${OSPF.RouterDeadInterval + ReactionTime}"}

  - action: Hold the capture against the model.
    expected: Every Hello, and its time, is one that the RFC allows.
    check: [judge: {model: ospf, constants: $Constants, slack: $Slack}]
---
test-id: OSPF-DR-INELIGIBLE
title: Never elects itself with priority 0
purpose: A router of priority 0 is neither Designated Router nor Backup, even where nobody else can be.
references: [RFC 2328 9.4]
parameters:
  OSPF.Priority: 0
procedure:
  - action: Be a neighbour of priority 0 for longer than the device would wait.
    expected: The device lists the tester, and names nobody.
    do:
      - keep-sending: {frame: [$Hello, {ospf.neighbors: $Router.address}], every: $OSPF.HelloInterval}
    check:
      - await: {match: $Heard, within: $ReactionTime}
      - silence:
          match: [{ospf.dr: {not: 0.0.0.0}}, {ospf.bdr: {not: 0.0.0.0}}]
          during: ${OSPF.RouterDeadInterval + 2 * OSPF.HelloInterval}

  - action: As a control, give the device priority 1.
    expected: It elects itself.
    do:
      - configure: {set: {OSPF.Priority: 1}}
    check:
      - await: {match: {ospf.dr: $Router.address}, within: "${OSPF.RouterDeadInterval + ReactionTime}"}
