driver: ovs
about: Open vSwitch as a learning switch, with its datapath in user space. It must be able to open /dev/net/tun.
requires: [ovsdb-tool, ovsdb-server, ovs-vswitchd, ovs-vsctl, ovs-appctl]
install: apt-get install openvswitch-switch
settings: [Bridge.AgeingTime]

environment:
  OVS_RUNDIR: "{{ dir }}"
  OVS_LOGDIR: "{{ dir }}"
  OVS_DBDIR: "{{ dir }}"
  OVS_SYSCONFDIR: "{{ dir }}"

# The kernel still hears the ports that this datapath uses, and must not answer on them.
sysctls:
  net.ipv4.conf.all.arp_ignore: 8

prepare:
  - {command: [ovsdb-tool, create], may-fail: true}   # after a restart the database is there

daemons:
  - name: ovsdb-server
    command: [ovsdb-server, "--remote=punix:{{ dir }}/db.sock"]
    ready: {command: [ovs-vsctl, --no-wait, init]}
  - name: ovs-vswitchd
    command: [ovs-vswitchd, --disable-system, --pidfile]

# Each command returns once the switch has applied it. Some versions raise an ageing time below 15 s to that.
configure:
  - [ovs-vsctl, --timeout=30, --may-exist, add-br, br0, --, set, bridge, br0, datapath_type=netdev,
     "other-config:mac-aging-time={{ [Bridge.AgeingTime | seconds | int, 1] | max }}"]
  # ovs-vsctl succeeds even where the switch could not make the bridge.
  - [ovs-appctl, fdb/show, br0]
  - for-each: interfaces
    command: [ovs-vsctl, --timeout=30, --may-exist, add-port, br0, "{{ item.name }}"]
