title: Forwarding benchmarks for IPv4 (RFC 2544) and IPv6 (RFC 5180)
driver: linux-router

# The device may route or bridge. Trials are far shorter than the RFC's: see docs/benchmarking.md.
parameters:
  LineRate: 100Mbps
  # IPv6 frames are at least 78 bytes long, to hold the tester's tag.
  FrameSizes: [64, 128, 256, 512, 1024, 1280, 1518]
  Trial: 500ms
  Wait: 200ms

shared:
  category: Performance and Scalability Testing
  protocol: [IPv4, IPv6]
  exclusive: true
  timeout: 48h
  sweep:
    Protocol: [IPv4, IPv6]
  topology:
    nodes:
      - name: Source
        role: tester
        interfaces: [{name: eth0, ip: [198.18.0.2/24, "2001:2::2/64"], connected_to: "DUT:eth0"}]
      - name: DUT
        role: DUT
        capture: false
        interfaces:
          - {name: eth0, ip: [198.18.0.1/24, "2001:2::1/64"]}
          - {name: eth1, ip: [198.19.0.1/24, "2001:2:0:1::1/64"]}
      - name: Sink
        role: tester
        interfaces: [{name: eth0, ip: [198.19.0.2/24, "2001:2:0:1::2/64"], connected_to: "DUT:eth1"}]
  test-setup: {}
