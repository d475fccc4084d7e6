test-id: IPV4LL-RATE-LIMIT
title: Slows down after ten conflicts
purpose: A host that finds every address taken tries at most one new address a minute.
references: [RFC 3927 2.2.1]
opt-in: It takes over two minutes.

procedure:
  - action: Answer every probe as the holder of its address, and start the host.
    do:
      - react:
          match: $Probe
          as: probe
          send: {arp.op: reply, arp.sha: $Tester.mac, arp.spa: $probe.arp.tpa, arp.tha: $Host.mac}
      - start
    expected: It tries eleven addresses. It may already slow down after the tenth.
    check:
      - await: {match: $Probe, count: 11, within: 150s}

  - action: Go on answering.
    expected: The host does not try another address for a minute.
    check:
      - silence: {match: $Probe, during: 59s}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
