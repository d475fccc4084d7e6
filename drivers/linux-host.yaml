driver: linux-host
about: The Linux kernel as a host that speaks only when spoken to. It needs no program.

# It would otherwise check on each neighbour by ARP, 5 s after answering it.
sysctls:
  "net.ipv4.neigh.{{ interface.name }}.delay_first_probe_time": 3600
