test-id: IPV4LL-PROBE-CONFLICT
title: Yields an address that another host holds
purpose: A host that hears of its candidate from another host while probing chooses a new one.
references: [RFC 3927 2.2.1]

procedure:
  - action: Start the host.
    expected: It probes for an address.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime, as: first}

  - action: Answer the probe as the holder of that address.
    do:
      - send:
          frame: {arp.op: reply, arp.sha: $Tester.mac, arp.spa: $first.arp.tpa, arp.tha: $Host.mac}
    expected: The host gives up that address, and claims another.
    check:
      - await: {match: {arp.spa: 0.0.0.0, arp.tpa: {not: $first.arp.tpa}}, within: $ProbeTime, as: second}
      - await: {match: {arp.spa: $second.arp.tpa}, count: 2, within: $ClaimTime}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
