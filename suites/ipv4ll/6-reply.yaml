test-id: IPV4LL-REPLY
title: Answers a request for its address, by broadcast
purpose: A host answers ARP requests for its address so that every host on the link can see a conflict.
references: [RFC 3927 2.5]

procedure:
  - action: Start the host, and let it claim an address.
    expected: It announces the address twice.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime, as: claim}

  - action: Ask for the address.
    do:
      - send:
          frame: {arp.sha: $Tester.mac, arp.spa: $Asker, arp.tpa: $claim.arp.spa}
    expected: The host replies.
    check:
      - await: {match: {arp.op: reply, arp.spa: $claim.arp.spa, arp.tpa: $Asker}, within: 2s}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
