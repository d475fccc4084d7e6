test-id: IPV4LL-CLAIM
title: Claims a free address
purpose: A host alone on a link probes for an address, announces it, and then keeps quiet.
references: [RFC 3927 2.2, RFC 3927 2.4]

procedure:
  - action: Start the host, and let it claim an address.
    expected: It announces the address twice.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime}
      - await: {match: $Announcement, count: 2, within: $ClaimTime, as: claim}

  - action: Leave the host alone.
    expected: It does not probe again.
    check:
      - silence: {match: $Probe, during: 3s, stimulus: none}

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
