title: OSPF version 2 (RFC 2328)
driver: frr

parameters:
  # The dead interval is not four Hellos, so a device that derives it is found out.
  OSPF.HelloInterval: 1s
  OSPF.RouterDeadInterval: 6s
  OSPF.RxmtInterval: 2s
  OSPF.Priority: 10
  # The longest that a device may take to send its first Hello, or to show a change in the next.
  ReactionTime: ${3 * OSPF.HelloInterval + 2s}
  # The longest that two routers may take from their start to a route.
  SettleTime: ${2 * OSPF.RouterDeadInterval + 30s}

  # The router that the tester plays, and its packets. It is the master of any database exchange.
  Neighbor: 192.0.2.100
  Header:
    eth.dst: 01:00:5e:00:00:05
    ip.src: $Neighbor
    ip.dst: 224.0.0.5
    ip.ttl: 1
    ip.dscp: 48
    ospf.router: $Neighbor
    ospf.area: $OSPF.Area
  Hello:
    - $Header
    - ospf.type: hello
      ospf.mask: 255.255.255.0
      ospf.hello_interval: $OSPF.HelloInterval
      ospf.dead_interval: $OSPF.RouterDeadInterval
      ospf.external: 1
    - $Extra
  # What a case adds to every Hello.
  Extra: {}
  Description: [$Header, {ospf.type: description, ospf.mtu: 1500, ospf.external: 1, ospf.master: 1}]
  # The device's Hellos.
  AnyHello: {ospf.type: hello}
  Heard: {ospf.neighbors: $Neighbor}
  Unheard: {ospf.neighbors: {not: $Neighbor}}

  # The same configuration for the model, and how late a busy machine may let the device be.
  Constants:
    HELLO_INTERVAL: ${OSPF.HelloInterval / 1s}
    DEAD_INTERVAL: ${OSPF.RouterDeadInterval / 1s}
    AREA: $OSPF.Area
    STUB_AREA: $OSPF.StubArea
    AUTYPE: $OSPF.AuType
    NETWORK: 192.0.2.0
    NETWORK_BITS: 24
  Slack: 750ms

shared:
  category: Conformance Testing
  protocol: OSPFv2
  topology:
    nodes:
      - name: Router
        role: DUT
        interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Tester:eth0"}]
      - name: Tester
        role: tester
        interfaces: [{name: eth0, ip: 192.0.2.100/24}]
  test-setup:
    DUT-initial-config: [Enable OSPFv2]

  # For a case that names, as `Wrong`, one field for which a Hello must be rejected. A router lists every
  # neighbour in state Init or above, so its Hellos show whether ours were accepted.
  procedure:
    - action: Wait for the device to send a Hello.
      expected: It lists no neighbour.
      check:
        - await: {match: {ospf.neighbors: {count: 0}}, within: $ReactionTime}

    - action: Send Hellos that are wrong in one field and right in all others.
      expected: The device goes on sending Hellos, and none lists the tester.
      do:
        - keep-sending: {frame: [$Hello, $Wrong], every: $OSPF.HelloInterval}
      check:
        - silence: {match: $Heard, during: "${3 * OSPF.HelloInterval}"}
        - await:
            within: $ReactionTime
            cases:
              - {match: $Unheard}
              - {match: $Heard, do: [fail: the device lists the sender of a wrong Hello]}

    - action: As a control, send the same Hellos with that field put right.
      expected: The device lists the tester.
      do:
        - cancel
        - keep-sending: {frame: $Hello, every: $OSPF.HelloInterval}
      check:
        - await: {match: $Heard, within: $ReactionTime}

    - action: Hold the capture against the model.
      expected: Every Hello, and its time, is one that the RFC allows.
      check: [judge: {model: ospf, constants: $Constants, slack: $Slack}]

  evaluation-criteria:
    pass-fail: PASS if every step holds, and the model finds no breach where it is asked.
    logging: [Packet captures, The daemons' logs, Their configuration]
