test-id: IPV4LL-CONTENTION
title: Settles a contest with another daemon
purpose: Two daemons that want one address at the same time end with different ones.
category: Interoperability Testing
references: [RFC 3927 2.2.1]

topology:
  nodes:
    - name: Host
      role: DUT
      interfaces: [{name: eth0, connected_to: "Rival:eth0"}]
    # Its driver is the DUT's, or that of --tester, and must be able to start from a given address.
    - name: Rival
      role: tester
      interfaces: [{name: eth0}]

procedure:
  - action: Start the host.
    expected: It probes for an address.
    do: [start]
    check:
      - await: {match: $Probe, within: $ProbeTime, as: first}

  - action: Start a second daemon, from the address that the host is probing for.
    do:
      - configure: {node: Rival, set: {IPv4LL.StartAddress: $first.arp.tpa}}
      - start: Rival
    expected: Each claims an address, and not the same one.
    check:
      - await: {port: Rival, match: $Announcement, count: 2, within: 20s, as: host}
      - await: {port: Host, match: $Announcement, count: 2, within: 20s, as: rival}
      - assert: host.arp.spa != rival.arp.spa

  - action: Hold the capture against the model.
    expected: Every frame and interval is one that the RFC allows.
    check: [judge: ipv4ll]
