test-id: IPV4LL-SIMULTANEOUS-PROBE
title: Yields an address that another host is probing for
purpose: A host that hears another host's probe for its own candidate chooses a new one.
references: [RFC 3927 2.2.1]

procedure:
  - action: Start the host.
    expected: It probes for an address.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime, as: first}

  - action: Probe for the same address.
    do:
      - send:
          frame: {arp.sha: $Tester.mac, arp.spa: 0.0.0.0, arp.tpa: $first.arp.tpa}
    expected: The host gives up that address, and claims another.
    check:
      - await: {match: {arp.spa: 0.0.0.0, arp.tpa: {not: $first.arp.tpa}}, within: $ProbeTime, as: second}
      - await: {match: {arp.spa: $second.arp.tpa}, count: 2, within: $ClaimTime}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
