test-id: IPV4LL-LINK-FLAP
title: Probes again when its link returns
purpose: A host whose cable was unplugged may now be on another network, so it tests its address anew.
references: [RFC 3927 2.2]

procedure:
  - action: Start the host, and let it claim an address.
    expected: It announces the address twice.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime, as: claim}

  - action: Take the carrier away for two seconds.
    do: [link-down, wait: 2s, link-up]
    expected: The host probes before it uses an address, and then announces it.
    check:
      - await:
          match: arp
          within: $ProbeTime
          as: first
          otherwise: [fail: the host did not probe within $ProbeTime of its link's return]
      - assert: {that: first.arp.spa == 0.0.0.0, message: the host used its address before probing}
      - await: {match: {arp.spa: $first.arp.tpa}, count: 2, within: $ClaimTime}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
