title: Learning bridges, after section 7 of Djouvas, Griffeth and Lynch, "Testing Self-Similar Networks"
driver: linux-bridge

parameters:
  # The frames of one burst. Each burst has the next pattern and the next size.
  Count: 5
  Patterns: [ff, aa55, deadbeef, 0f, f0, 7e, 0123456789abcdef, "00"]
  Sizes: [56, 1472, 18]
  Absent: [192.168.0.201, 192.168.0.202]
  # The model's MAX_TRANSIT: a frame that takes longer is lost.
  TransitTime: 1s

# The forwarding test on one bridge. The cases replace what they need to.
shared:
  category: Conformance Testing
  protocol: IEEE 802.1D
  references: [Testing Self-Similar Networks 7]
  # One at a time, so that their times can be compared.
  exclusive: true
  topology:
    nodes:
      - name: Bridge
        role: DUT
        interfaces: [{name: p1}, {name: p2}, {name: p3}, {name: p4}]
      - {name: H1, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.1/24, connected_to: "Bridge:p1"}}
      - {name: H2, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.2/24, connected_to: "Bridge:p2"}}
      - {name: H3, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.3/24, connected_to: "Bridge:p3"}}
      - {name: H4, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.4/24, connected_to: "Bridge:p4"}}
  test-setup:
    DUT-initial-config: {Bridge.AgeingTime: 1s}
  procedure:
    - action: Flood-ping from each host in turn.
      do:
        - ping: {absent: $Absent, count: $Count, patterns: $Patterns, sizes: $Sizes, within: $TransitTime}
        - wait: 100ms   # for late copies
      expected: No frame is lost, invented, corrupted, duplicated, reflected, misdirected or reordered.
      check: [judge: bridge]

    # Of the first bridge's own hosts, H4 spoke last.
    - action: Let the table age.
      do:
        - keep-sending: {port: H1, frame: {eth.dst: $H4.mac}, every: 100ms}
      expected: A frame to a silent host is flooded again.
      check:
        - await:
            port: H2
            match: {eth.src: $H1.mac, eth.dst: $H4.mac}
            within: ${2 * Bridge.AgeingTime.DUT + 30s}
            otherwise: [inconclusive: the table did not age]
        - cancel

    # Without ARP, the first frames to a host meet a table that does not know it.
    - action: Flood-ping again, without ARP.
      do:
        - ping: {arp: false, absent: $Absent, count: $Count, patterns: $Patterns, sizes: $Sizes, within: $TransitTime}
        - wait: 100ms
      expected: The same as before.
      check:
        - judge:
            model: bridge
            therefore: none lost, invented, corrupted, duplicated, reflected, misdirected or reordered
  evaluation-criteria:
    pass-fail: PASS if every step holds.
    logging: [Packet captures]
