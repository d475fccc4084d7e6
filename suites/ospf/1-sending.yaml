test-id: OSPF-HELLO-FORMAT
title: Sends Hellos that state its parameters
purpose: A Hello goes one hop to AllSPFRouters, and carries what the interface was configured with.
references: [RFC 2328 9.5, RFC 2328 A.1, RFC 2328 A.3.2]
procedure:
  - action: Wait for a Hello.
    expected: Every field holds the configured value, and the checksum is right.
    check:
      - await:
          within: $ReactionTime
          match:
            ip.src: $Router.address
            ip.dst: 224.0.0.5
            ip.ttl: 1
            ospf.version: 2
            ospf.checksum_ok: 1
            ospf.autype: none
            ospf.area: $OSPF.Area
            ospf.mask: 255.255.255.0
            ospf.hello_interval: $OSPF.HelloInterval
            ospf.dead_interval: $OSPF.RouterDeadInterval
            ospf.priority: $OSPF.Priority
            ospf.external: 1
---
test-id: OSPF-HELLO-TIMER
title: Sends a Hello every HelloInterval
purpose: The Hello timer runs at the configured interval, give or take the jitter that the RFC asks for.
references: [RFC 2328 9.5, RFC 2328 4.4]
parameters:
  OSPF.HelloInterval: 2s
  # No election, which might send a Hello of its own.
  OSPF.Priority: 0
procedure:
  - action: Time five intervals between Hellos.
    expected: Their mean is within a quarter of HelloInterval.
    check:
      - await: {match: $AnyHello, count: 2, within: "${2 * ReactionTime}", as: first}
      - await: {match: $AnyHello, count: 5, within: "${5 * ReactionTime}", as: last}
      - record: {interval: "${(last.time - first.time) / 5}"}
      - assert: interval >= 75% * OSPF.HelloInterval and interval <= 125% * OSPF.HelloInterval

  - action: Hold the capture against the model.
    expected: Every Hello, and its time, is one that the RFC allows.
    check: [judge: {model: ospf, constants: $Constants, slack: $Slack}]
