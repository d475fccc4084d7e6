test-id: VRRP-TAKEOVER
title: Yields to a better router, and takes over when it falls silent
purpose: The virtual address has one Master, and is not left without one.
category: Conformance Testing
references: [RFC 3768 6.4]

procedure:
  - action: Wait for the router to become Master.
    check:
      - await: {match: vrrp, within: 10s}
  - action: Advertise a higher priority twice, and fall silent.
    do:
      - send: {frame: [$Frame, {vrrp.priority: 200}], count: 2, every: 1s}
    expected: The router yields, and is Master again after Master_Down_Interval.
    check:
      - await: {match: vrrp, count: 2, within: 10s}
      - judge: {model: ./vrrp.wp, slack: $Slack}

evaluation-criteria:
  logging: [Packet captures]
