title: Address benchmarks for switches (RFC 2889)
driver: linux-bridge

parameters:
  # A rate at which the switch is sure to learn and forward.
  Rate: 20000fps
  # Between rounds the learning port's link is taken down and up, which empties most switches' tables.
  # For one that keeps its entries, make this longer than its ageing time.
  AgeTime: 0s
  Wait: 200ms

shared:
  category: Performance and Scalability Testing
  protocol: Ethernet
  exclusive: true
  timeout: 48h
  topology:
    nodes:
      - name: Switch
        role: DUT
        capture: false
        interfaces: [{name: p1}, {name: p2}, {name: p3}]
      - name: Learning
        role: tester
        interfaces: [{name: eth0, connected_to: "Switch:p1"}]
      - name: Test
        role: tester
        interfaces: [{name: eth0, connected_to: "Switch:p2"}]
      - name: Monitor
        role: tester
        interfaces: [{name: eth0, connected_to: "Switch:p3"}]
  test-setup: {}
