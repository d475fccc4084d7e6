test-id: ARP-REPLY
title: Answers for its own address, and for no other
purpose: A host answers a request for its address, and stays silent on others.
category: Conformance Testing
protocol: ARP
references: [RFC 826]

topology:
  nodes:
    - name: Host
      role: DUT
      interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Tester:eth0"}]
    - name: Tester
      role: tester
      interfaces: [{name: eth0}]
test-setup: {}
parameters:
  ReplyTime: 500ms

procedure:
  - action: Ask for the host's address.
    do:
      - send: {frame: {arp.sha: $Tester.mac, arp.spa: 192.0.2.9, arp.tpa: $Host.address}}
    expected: The host replies.
    check:
      - await: {match: {arp.op: reply}, within: $ReplyTime}

  - action: Ask for another address.
    do:
      - send: {frame: {arp.sha: $Tester.mac, arp.spa: 192.0.2.9, arp.tpa: 192.0.2.2}}
    expected: The host does not reply.
    check:
      - silence: {match: {arp.op: reply}, during: $ReplyTime}

  - action: Hold the capture against the model.
    expected: Every frame is one that the model allows.
    check: [judge: ../arp.wp]

evaluation-criteria:
  logging: [Packet captures]
