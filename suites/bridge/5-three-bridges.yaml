test-id: BRIDGE-3
title: Three bridges with twelve hosts forward as the model says
purpose: Shows what self-similarity saves, by making the test that it spares.
opt-in: The model is self-similar, so the test of one bridge stands for this one.

topology:
  nodes:
    - name: B1
      role: DUT
      interfaces: [{name: p1}, {name: p2}, {name: p3}, {name: p4}, {name: right, connected_to: "B2:left"}]
    - name: B2
      role: DUT
      interfaces: [{name: p1}, {name: p2}, {name: p3}, {name: p4}, {name: left}, {name: right, connected_to: "B3:left"}]
    - name: B3
      role: DUT
      interfaces: [{name: p1}, {name: p2}, {name: p3}, {name: p4}, {name: left}]
    - {name: H1, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.1/24, connected_to: "B1:p1"}}
    - {name: H2, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.2/24, connected_to: "B1:p2"}}
    - {name: H3, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.3/24, connected_to: "B1:p3"}}
    - {name: H4, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.4/24, connected_to: "B1:p4"}}
    - {name: H5, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.5/24, connected_to: "B2:p1"}}
    - {name: H6, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.6/24, connected_to: "B2:p2"}}
    - {name: H7, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.7/24, connected_to: "B2:p3"}}
    - {name: H8, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.8/24, connected_to: "B2:p4"}}
    - {name: H9, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.9/24, connected_to: "B3:p1"}}
    - {name: H10, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.10/24, connected_to: "B3:p2"}}
    - {name: H11, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.11/24, connected_to: "B3:p3"}}
    - {name: H12, role: tester, driver: linux-host, interfaces: {name: eth0, ip: 192.168.0.12/24, connected_to: "B3:p4"}}
