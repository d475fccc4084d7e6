test-id: RFC2544-THROUGHPUT
title: Throughput
purpose: Finds the highest rate at which the device loses no frame.
references: [RFC 2544 26.1, RFC 5180]

parameters:
  LineRate: 10Gbps
  Trial: 1s
  MinThroughput: 100Mbps

procedure:
  - action: At each frame size, raise the rate after a trial without loss and lower it after one with loss.
    expected: The search ends at the throughput.
    check:
      - throughput:
          from: Source
          to: Sink
          protocol: $Protocol
          frame-sizes: $FrameSizes
          line-rate: $LineRate
          trial: $Trial
          wait: $Wait

evaluation-criteria:
  performance: [throughput >= MinThroughput]
  pass-fail: PASS if every figure meets its threshold.
  logging: [Measurements]
