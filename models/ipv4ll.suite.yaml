title: Tests from the model of IPv4 link-local addresses
driver: avahi-autoipd

shared:
  protocol: IPv4LL
  topology:
    nodes:
      - {name: Device, role: DUT, interfaces: [{name: eth0, connected_to: "Tester:eth0"}]}
      - {name: Tester, role: tester, interfaces: [{name: eth0}]}
  test-setup: {}

parameters:
  # How a lab stages a trace with -D JOIN=true: two hosts begin apart, and want the same address.
  Actions:
    start JOIN:
      - link-down: "Switch1:up"
      - configure: {node: Device1, set: {IPv4LL.StartAddress: 169.254.7.7}}
      - configure: {node: Device2, set: {IPv4LL.StartAddress: 169.254.7.7}}
    join:
      - link-up: "Switch1:up"
