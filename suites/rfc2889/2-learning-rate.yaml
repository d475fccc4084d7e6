test-id: RFC2889-LEARNING
title: Address learning rate
purpose: Finds how fast the switch learns new addresses.
references: [RFC 2889 5.8]

parameters:
  # At most the switch's capacity.
  Addresses: 4096
  MaxRate: 1488095fps
  MinRate: 10000fps

procedure:
  - action: Teach the switch the addresses at a rate and send a frame to each. Search for the highest rate.
    expected: Every frame reaches the learning port, and none is flooded to the monitor.
    check:
      - learning-rate:
          learning: Learning
          test: Test
          monitor: Monitor
          addresses: $Addresses
          rate: $Rate
          max-rate: $MaxRate
          wait: $Wait
          forget:
            - link-down: "Switch:p1"
            - link-up: "Switch:p1"
            - wait: $AgeTime

evaluation-criteria:
  performance: [learning >= MinRate]
  pass-fail: PASS if the figure meets its threshold.
  logging: [Measurements]
