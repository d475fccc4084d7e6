test-id: IPV4LL-SECOND-CONFLICT
title: Gives up its address at a second conflict
purpose: A host does not defend an address twice within DEFEND_INTERVAL, and stops using it.
references: [RFC 3927 2.5]

procedure:
  - action: Start the host, and let it claim an address.
    expected: It announces the address twice.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime, as: claim}

  - action: Announce the same address, and again a second later if the host defends it.
    do:
      - send: &conflict
          frame: {arp.sha: $Tester.mac, arp.spa: $claim.arp.spa, arp.tpa: $claim.arp.spa}
    expected: The host claims another address.
    check:
      - await:
          within: $ProbeTime
          cases:
            - match: &another {arp.spa: 0.0.0.0, arp.tpa: {not: $claim.arp.spa}}
              do: [fail: {level: note, message: "the host yielded at the first conflict, as it may"}]
            - match: {arp.op: request, arp.spa: $claim.arp.spa}
              do:
                - wait: 1s
                - send: *conflict
                - await: {match: *another, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime}

  - action: Ask for the old address.
    do:
      - send:
          frame: {arp.sha: $Tester.mac, arp.spa: $Asker, arp.tpa: $claim.arp.spa}
    expected: The host does not answer.
    check:
      - silence: {match: {arp.spa: $claim.arp.spa}, during: 1s}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
