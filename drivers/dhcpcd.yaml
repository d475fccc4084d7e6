driver: dhcpcd
about: dhcpcd with DHCP turned off, which leaves IPv4 link-local addressing.
requires: [dhcpcd]
install: apt-get install dhcpcd-base
settings: [IPv4LL.StartAddress]

files:
  dhcpcd.conf: |
    ipv4only
    nodhcp

# It has no option for a start address, but probes first for one that the interface already has. The kernel
# then answers for that address during the probing too.
prepare:
  - command: [ip, address, replace, "{{ IPv4LL.StartAddress }}/16", dev, "{{ interface.name }}"]
    when: IPv4LL.StartAddress

daemons:
  - name: dhcpcd
    # `--script` keeps away the hooks that edit resolv.conf and the host name.
    command: [dhcpcd, --nobackground, --debug, --config, "{{ dir }}/dhcpcd.conf", --script, /bin/true, "{{ interface.name }}"]
    ready: {log: starting}
