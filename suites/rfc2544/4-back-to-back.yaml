test-id: RFC2544-BURST
title: Back-to-back frames
purpose: Finds the longest burst at the line rate that the device forwards whole.
references: [RFC 2544 26.4, RFC 5180]

parameters:
  Repeats: 1
  MinBurst: 1000

procedure:
  - action: At each frame size, lengthen the burst after a trial without loss and shorten it after one with loss.
    expected: The search ends at the longest burst.
    check:
      - back-to-back:
          from: Source
          to: Sink
          protocol: $Protocol
          frame-sizes: $FrameSizes
          line-rate: $LineRate
          trial: $Trial
          wait: $Wait
          repeats: $Repeats

evaluation-criteria:
  performance: [burst >= MinBurst]
  pass-fail: PASS if every figure meets its threshold.
  logging: [Measurements]
