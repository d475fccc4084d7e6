test-id: RFC2544-LATENCY
title: Latency and jitter
purpose: Times frames through the device while it forwards at its throughput.
references: [RFC 2544 26.2, RFC 5180]

parameters:
  Repeats: 1
  MaxLatency: 5ms
  MaxJitter: 2ms

procedure:
  - action: At each frame size, find the throughput, send at that rate, and time a sample of the frames.
    expected: The timed frames arrive.
    check:
      - latency:
          from: Source
          to: Sink
          protocol: $Protocol
          frame-sizes: $FrameSizes
          line-rate: $LineRate
          trial: $Trial
          wait: $Wait
          repeats: $Repeats

evaluation-criteria:
  performance: [latency <= MaxLatency, jitter <= MaxJitter]
  pass-fail: PASS if every figure meets its threshold.
  logging: [Measurements]
