test-id: OSPF-RECONVERGENCE
title: Routes round a failed link
purpose: When the link that carries traffic fails, the traffic takes the other path, and returns with the link.
category: Functional Testing
references: [RFC 2328 16.1, RFC 2328 12.4]

#  Source --- Router ------------- Near --- lan
#                 \---- Detour ----/
topology:
  nodes:
    - name: Router
      role: DUT
      interfaces:
        - {name: eth0, ip: 192.0.2.1/30, connected_to: "Near:eth0"}
        - {name: eth1, ip: 192.0.2.5/30, connected_to: "Detour:eth0"}
        - {name: eth2, ip: 203.0.113.1/24, connected_to: "Source:eth0"}
    - name: Near
      role: tester
      interfaces:
        - {name: eth0, ip: 192.0.2.2/30}
        - {name: eth1, ip: 192.0.2.9/30, connected_to: "Detour:eth1"}
        - {name: lan, ip: 198.51.100.1/24}
    - name: Detour
      role: tester
      interfaces: [{name: eth0, ip: 192.0.2.6/30}, {name: eth1, ip: 192.0.2.10/30}]
    - name: Source
      role: tester
      interfaces: [{name: eth0, ip: 203.0.113.9/24}]

test-setup:
  DUT-initial-config: [Enable OSPFv2, {on: eth2, OSPF.Passive: true}]
  tester-initial-config: [Enable OSPFv2 on Near, Enable OSPFv2 on Detour, {on: lan, OSPF.Passive: true}]

parameters:
  OSPF.Network.Type: point-to-point
  Limit: 10s
  Traffic: {ip.src: 203.0.113.9, ip.dst: 198.51.100.1, udp.dport: 9}

procedure:
  - action: Let the routers converge, and send a packet every 10 ms.
    expected: The traffic takes the direct link.
    do:
      - eventually: {node: Detour, state: routes, match: {prefix: $Near.lan.network}, within: $SettleTime, every: 1s}
      - eventually: {state: routes, match: {prefix: $Near.eth1.network, interface: $Router.eth1.name}, within: $SettleTime, every: 1s}
      - eventually: {state: routes, match: {prefix: $Near.lan.network, interface: $Router.eth0.name}, within: $SettleTime, every: 1s}
      # MinLSInterval, so that the failure is not held back behind the last change.
      - wait: 5s
      - keep-sending: {port: Source, frame: [$Traffic, {eth.dst: $Router.eth2.mac}], every: 10ms}
    check:
      - await: {port: "Near:eth0", match: $Traffic, within: $ReactionTime}
      - silence: {port: "Near:eth1", match: $Traffic, during: 500ms}

  - action: Take the direct link down.
    expected: The traffic arrives by the detour. The time until it does is recorded.
    do:
      - send: {port: Source, frame: [$Traffic, {eth.dst: $Router.eth2.mac}], as: failure}
      - link-down: "Near:eth0"
    check:
      - await: {port: "Near:eth1", match: $Traffic, within: $SettleTime, as: rerouted}
      - record: {reconvergence: "${rerouted.time - failure.time}"}

  - action: Bring the link up again.
    expected: The traffic returns to it.
    do:
      - link-up: "Near:eth0"
    check:
      - await: {port: "Near:eth0", match: $Traffic, within: $SettleTime}

evaluation-criteria:
  performance: [reconvergence <= Limit]
  pass-fail: PASS if the traffic moves both times, and the first time within the limit.
  logging: [Packet captures, The daemons' logs, Measurements]
