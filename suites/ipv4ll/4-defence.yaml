test-id: IPV4LL-DEFENCE
title: Defends its address once, or gives it up
purpose: A host that meets a conflict over its address sends one announcement, or chooses a new address.
references: [RFC 3927 2.5]

procedure:
  - action: Start the host, and let it claim an address.
    expected: It announces the address twice.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime, as: claim}

  - action: Announce the same address.
    do:
      - send:
          frame: {arp.sha: $Tester.mac, arp.spa: $claim.arp.spa, arp.tpa: $claim.arp.spa}
    expected: The host defends the address with one announcement, or claims another.
    check:
      - await:
          within: $ProbeTime
          cases:
            - match: {arp.op: request, arp.spa: $claim.arp.spa}
              do: [silence: {match: {arp.op: request, arp.spa: $claim.arp.spa}, during: 3s}]
            - match: {arp.spa: 0.0.0.0, arp.tpa: {not: $claim.arp.spa}}
              do: [await: {match: $Announcement, count: 2, within: $ClaimTime}]

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
