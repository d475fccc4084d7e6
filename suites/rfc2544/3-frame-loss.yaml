test-id: RFC2544-LOSS
title: Frame loss rate
purpose: Shows the share of frames that the device loses at each load.
references: [RFC 2544 26.3, RFC 5180]

parameters:
  MaxLoss: 0%

procedure:
  - action: At each frame size, offer the line rate, and then a tenth of it less each time.
    expected: Two trials in a row lose nothing.
    check:
      - frame-loss:
          from: Source
          to: Sink
          protocol: $Protocol
          frame-sizes: $FrameSizes
          line-rate: $LineRate
          trial: $Trial
          wait: $Wait

evaluation-criteria:
  performance: [loss <= MaxLoss]
  pass-fail: PASS if every figure meets its threshold.
  logging: [Measurements]
