title: Dynamic configuration of IPv4 link-local addresses (RFC 3927)
driver: avahi-autoipd

# The steps put the device into each situation, and allow generous times.
# The `judge` at the end of a case holds every frame and interval against the model.
parameters:
  # The longest that a device may take to send its first probe, start-up included.
  ProbeTime: 6s
  # The longest that it may take from a probe to the second announcement.
  ClaimTime: 12s
  Probe: {arp.op: request, arp.spa: 0.0.0.0}
  Announcement: {arp.op: request, arp.spa: {in-subnet: 169.254.0.0/16}}
  # The address from which the tester sends ordinary requests. No host may choose it.
  Asker: 169.254.255.1

shared:
  category: Conformance Testing
  protocol: IPv4LL
  topology:
    nodes:
      - name: Host
        role: DUT
        interfaces: [{name: eth0, connected_to: "Tester:eth0"}]
      - name: Tester
        role: tester
        interfaces: [{name: eth0}]
  test-setup: {}
  evaluation-criteria:
    pass-fail: PASS if every step holds and the model finds no breach of a MUST.
    logging: [Packet captures, The daemon's log]
