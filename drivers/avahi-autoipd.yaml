driver: avahi-autoipd
about: The IPv4 link-local daemon of Avahi, on the node's first interface.
requires: [avahi-autoipd, ip]
install: apt-get install avahi-autoipd iproute2
settings: [IPv4LL.StartAddress]

daemons:
  - name: avahi-autoipd
    # A lab has one user, so there is none to change to.
    command:
      - avahi-autoipd
      - --no-drop-root
      - --no-chroot
      - "{% if IPv4LL.StartAddress %}--start={{ IPv4LL.StartAddress }}{% endif %}"
      - "{{ interface.name }}"
    ready: {log: Starting with address}
