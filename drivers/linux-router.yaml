driver: linux-router
about: The kernel, forwarding IPv4 and IPv6 between its interfaces. It needs nothing installed.

sysctls:
  net.ipv4.ip_forward: 1
  net.ipv6.conf.all.forwarding: 1
