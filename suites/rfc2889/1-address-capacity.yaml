test-id: RFC2889-CAPACITY
title: Address caching capacity
purpose: Finds how many addresses the switch holds.
references: [RFC 2889 5.7]

parameters:
  Addresses: 16384
  MinCapacity: 1024

procedure:
  - action: Teach the switch a number of addresses and send a frame to each. Search for the largest number.
    expected: Every frame reaches the learning port, and none is flooded to the monitor.
    check:
      - address-capacity:
          learning: Learning
          test: Test
          monitor: Monitor
          addresses: $Addresses
          rate: $Rate
          wait: $Wait
          forget:
            - link-down: "Switch:p1"
            - link-up: "Switch:p1"
            - wait: $AgeTime

evaluation-criteria:
  performance: [capacity >= MinCapacity]
  pass-fail: PASS if the figure meets its threshold.
  logging: [Measurements]
