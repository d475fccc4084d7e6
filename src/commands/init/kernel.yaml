driver: kernel
about: The Linux kernel's own ARP, which needs no program.

parameters:
  # 8 makes the kernel answer no request at all.
  ArpIgnore: 0

sysctls:
  net.ipv4.conf.all.arp_ignore: "{{ parameters.ArpIgnore }}"

# To test a program, have it started in the foreground:
#
# requires: [my-daemon]
# daemons:
#   - name: my-daemon
#     command: [my-daemon, --foreground, "{{ interface.name }}"]
#     ready: {log: listening}
