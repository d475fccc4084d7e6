# The first two cases share the procedure in suite.yaml.
test-id: OSPF-BAD-CHECKSUM
title: Discards a Hello with a wrong checksum
purpose: A packet that was damaged on its way has no effect.
category: Robustness Testing
references: [RFC 2328 8.2, RFC 2328 D.5.1]
parameters:
  Wrong: {ospf.checksum: 0x0bad}
---
test-id: OSPF-BAD-VERSION
title: Discards a Hello of another version
purpose: A packet that is not OSPF version 2 has no effect.
category: Robustness Testing
references: [RFC 2328 8.2]
parameters:
  Wrong: {ospf.version: 3}
---
test-id: OSPF-MALFORMED
title: Survives a neighbour that sends malformed packets of every type
purpose: >
  A faulty neighbour on one link harms neither the device nor its adjacency on another. The faulty one is
  fully adjacent first, so that its packets are parsed to the end.
category: Robustness Testing
references: [RFC 2328 8.2, RFC 2328 13]
topology:
  nodes:
    - name: Router
      role: DUT
      interfaces:
        - {name: eth0, ip: 192.0.2.1/24, connected_to: "Faulty:eth0"}
        - {name: eth1, ip: 198.51.100.1/24, connected_to: "Peer:eth0"}
    - {name: Faulty, role: tester, interfaces: [{name: eth0, ip: 192.0.2.100/24}]}
    - {name: Peer, role: tester, interfaces: [{name: eth0, ip: 198.51.100.2/24}]}
test-setup:
  DUT-initial-config: [Enable OSPFv2]
  tester-initial-config: [Enable OSPFv2 on Peer]
parameters:
  OSPF.Network.Type: point-to-point
  Copies: 300
  # A router-LSA with one stub network, a summary-LSA and an AS-external-LSA.
  Names:
    ospf.lsa_type: [router, summary, external]
    ospf.lsa_id: [$Neighbor, 198.18.0.0, 198.19.0.0]
    ospf.lsa_router: [$Neighbor, $Neighbor, $Neighbor]
  Bodies:
    ospf.lsa_options: [2, 2, 2]
    ospf.lsa_body: [03000001 cb007100 ffffff00 0300000a, ffff0000 0000000a, ffff0000 0000000a 00000000 00000000]
procedure:
  - action: Form both adjacencies.
    expected: Both neighbours are Full.
    do:
      - keep-sending: {port: Faulty, frame: [$Hello, {ospf.neighbors: $Router.address}], every: $OSPF.HelloInterval}
      - await: {port: Faulty, match: {ospf.init: 1}, within: $ReactionTime}
      - send: {port: Faulty, frame: [$Description, {ospf.init: 1, ospf.more: 1, ospf.dd_sequence: 1000}]}
      - await: {port: Faulty, match: {ospf.dd_sequence: 1000}, within: $ReactionTime}
      - send: {port: Faulty, frame: [$Description, {ospf.dd_sequence: 1001}]}
    check:
      - eventually: {state: ospf-neighbors, match: {count: 2, every: {state: Full}}, within: $SettleTime, every: 1s}
      - eventually: {node: Peer, state: ospf-neighbors, match: {state: Full}, within: $SettleTime}

  - action: Send damaged packets of each type. Those that may end the faulty neighbour's own adjacency come last.
    expected: The other adjacency is not formed anew, and is still Full.
    do:
      - send-malformed:
          port: Faulty
          count: $Copies
          frames:
            - [$Header, {ospf.type: update}, $Names, $Bodies]
            - [$Header, {ospf.type: ack}, $Names]
            - [$Header, {ospf.type: request}, $Names]
            - [$Description, {ospf.dd_sequence: 1002}, $Names]
            - [$Hello, {ospf.neighbors: $Router.address}]
    check:
      - silence: {port: Peer, direction: any, match: {ospf.type: description}, during: $OSPF.RouterDeadInterval}
      - expect: {state: ospf-neighbors, match: {address: $Peer.address, state: Full}}
      - expect: {node: Peer, state: ospf-neighbors, match: {state: Full}}
---
test-id: OSPF-TRUNCATED
title: Keeps an adjacency when the neighbour's packets are cut short
purpose: A Hello that has lost its end is discarded. Taken as it stands, it would no longer list the device.
category: Robustness Testing
references: [RFC 2328 8.2]
test-setup:
  DUT-initial-config: [Enable OSPFv2]
  tester-initial-config: [Enable OSPFv2]
parameters:
  OSPF.Network.Type: point-to-point
procedure:
  - action: Form an adjacency.
    expected: It is Full on both sides.
    check:
      - eventually: {state: ospf-neighbors, match: {state: Full}, within: $SettleTime, every: 500ms}
      - eventually: {node: Tester, state: ospf-neighbors, match: {state: Full}, within: $SettleTime}

  - action: In the neighbour's name, send Hellos that are cut off at random.
    expected: The adjacency is not formed anew, and is still Full.
    do:
      - send-malformed: {frames: [[$Hello, {ospf.neighbors: $Router.address}]], damage: truncate, count: 300}
    check:
      - silence: {direction: any, match: {ospf.type: description}, during: $OSPF.RouterDeadInterval}
      - expect: {state: ospf-neighbors, match: {state: Full}}

  - action: As a control, send a whole Hello that does not list the device.
    expected: The adjacency is formed anew.
    do:
      - send: {frame: $Hello}
    check:
      - await: {match: {ospf.type: description}, within: $ReactionTime}
---
test-id: OSPF-REPLAY
title: Keeps an adjacency when the neighbour's old packets are replayed
purpose: >
  The cryptographic sequence number shows that a packet is old. Without it, the first packets of an
  exchange would begin it again.
category: Robustness Testing
references: [RFC 2328 D.3, RFC 2328 D.5.3]
test-setup:
  DUT-initial-config: [Enable OSPFv2]
  tester-initial-config: [Enable OSPFv2]
parameters:
  OSPF.Network.Type: point-to-point
  OSPF.AuType: md5
  OSPF.Key: sesame
procedure:
  - action: Form an adjacency, and let the neighbour's sequence number move on.
    expected: It is Full on both sides.
    check:
      - eventually: {state: ospf-neighbors, match: {state: Full}, within: $SettleTime, every: 500ms}
      - eventually: {node: Tester, state: ospf-neighbors, match: {state: Full}, within: $SettleTime}
      - wait: ${4 * OSPF.HelloInterval}

  - action: Replay every packet that the neighbour has sent.
    expected: The device begins no database exchange, and the adjacency is still Full.
    do:
      - replay: {match: ospf}
    check:
      - silence: {match: {ospf.type: description}, during: $OSPF.RouterDeadInterval}
      - expect: {state: ospf-neighbors, match: {state: Full}}
