driver: dhcpcd
about: dhcpcd with DHCP turned off, which leaves IPv4 link-local addressing.
requires: [dhcpcd]
install: apt-get install dhcpcd-base

files:
  dhcpcd.conf: |
    ipv4only
    nodhcp

daemons:
  - name: dhcpcd
    # `--script` keeps away the hooks that edit resolv.conf and the host name.
    command: [dhcpcd, --nobackground, --debug, --config, "{{ dir }}/dhcpcd.conf", --script, /bin/true, "{{ interface.name }}"]
    ready: {log: starting}
