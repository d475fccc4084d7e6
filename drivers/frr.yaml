driver: frr
about: FRRouting, with zebra and whichever of ospfd and bgpd the settings call for.
requires: [vtysh]
install: apt-get install frr
settings:
  [Router.ID,
   OSPF.Enabled, OSPF.Passive, OSPF.Area, OSPF.StubArea, OSPF.Network.Type, OSPF.HelloInterval,
   OSPF.RouterDeadInterval, OSPF.RxmtInterval, OSPF.Priority, OSPF.Cost, OSPF.AuType, OSPF.Key, OSPF.KeyID,
   BGP.AS, BGP.PeerAS, BGP.PeerAddress, BGP.HoldTime, BGP.ConnectRetryTime, BGP.Networks, BGP.HostRoutes]

parameters:
  FrrDaemons: /usr/lib/frr

sysctls:
  net.ipv4.ip_forward: "1"

files:
  # The daemons refuse to run as a user who is not in frrvty, and a lab has only root.
  /etc/group: |
    root:x:0:
    frrvty:x:0:root
  /run/frr/: ""
  vtysh.conf: ""
  # Applied line by line to running daemons, so what sets a protocol going comes last.
  # On a reload, an interface whose settings are as before is left out.
  frr.conf: |
    {% set id = Router.ID or interfaces | map(attribute='address') | select | first %}
    {% set ospf = interfaces | selectattr('OSPF.Enabled') | list %}
    {% if ospf %}
    router ospf
     ospf router-id {{ id }}
     log-adjacency-changes detail
    {% for area in ospf | selectattr('OSPF.StubArea') | map(attribute='OSPF.Area') | unique %}
     area {{ area }} stub
    {% endfor %}
    {% endif %}
    {% for port in ospf if not before or port.OSPF != (before.interfaces | selectattr('name', 'eq', port.name) | first).OSPF %}
    interface {{ port.name }}
     ip ospf network {{ port.OSPF.Network.Type }}
     ip ospf hello-interval {{ port.OSPF.HelloInterval | seconds }}
     ip ospf dead-interval {{ port.OSPF.RouterDeadInterval | seconds }}
     ip ospf retransmit-interval {{ port.OSPF.RxmtInterval | seconds }}
     ip ospf priority {{ port.OSPF.Priority }}
     ip ospf cost {{ port.OSPF.Cost }}
    {% if port.OSPF.AuType == 'simple' %}
     ip ospf authentication
     ip ospf authentication-key {{ port.OSPF.Key or '' }}
    {% elif port.OSPF.AuType == 'md5' %}
     ip ospf authentication message-digest
     ip ospf message-digest-key {{ port.OSPF.KeyID }} md5 {{ port.OSPF.Key or '' }}
    {% endif %}
    {% if port.OSPF.Passive %}
     ip ospf passive
    {% endif %}
     ip ospf area {{ port.OSPF.Area }}
    {% endfor %}
    {% if BGP.AS %}
    router bgp {{ BGP.AS }}
     bgp router-id {{ id }}
     bgp log-neighbor-changes
     no bgp ebgp-requires-policy
     no bgp network import-check
     timers bgp {{ (BGP.HoldTime | seconds) // 3 }} {{ BGP.HoldTime | seconds }}
    {% for prefix in (BGP.Networks or []) | words %}
     network {{ prefix }}
    {% endfor %}
    {% for high in range(512) if high * 256 < BGP.HostRoutes | number %}
    {% for low in range([256, (BGP.HostRoutes | number) - high * 256] | min) %}
     network 198.{{ 18 + high // 256 }}.{{ high % 256 }}.{{ low }}/32
    {% endfor %}
    {% endfor %}
    {% for port in interfaces if port.BGP.PeerAS %}
    {% set peer = port.BGP.PeerAddress or port.peer.address %}
     neighbor {{ peer }} remote-as {{ port.BGP.PeerAS }}
     neighbor {{ peer }} timers {{ (port.BGP.HoldTime | seconds) // 3 }} {{ port.BGP.HoldTime | seconds }}
     neighbor {{ peer }} timers connect {{ port.BGP.ConnectRetryTime | seconds }}
    {% endfor %}
    {% endif %}

# The daemons start with no configuration: they would only log a line that they refuse, where vtysh fails.
daemons:
  - name: zebra
    command:
      - "{{ parameters.FrrDaemons }}/zebra"
      - &options >-
        {{ ['--user=root', '--group=root', '--vty_port=0', '--config_file=/dev/null', '--log=stdout',
            '--socket=' ~ dir ~ '/zserv', '--vty_socket=' ~ dir] }}
      - --pid_file={{ dir }}/zebra.pid
    ready: &ready {log: "starting: vty@"}
  - name: ospfd
    when: interfaces | selectattr('OSPF.Enabled') | list
    command: ["{{ parameters.FrrDaemons }}/ospfd", *options, "--pid_file={{ dir }}/ospfd.pid"]
    ready: *ready
  - name: bgpd
    when: BGP.AS
    command: ["{{ parameters.FrrDaemons }}/bgpd", *options, "--pid_file={{ dir }}/bgpd.pid"]
    ready: *ready

configure:
  - &apply [&vtysh "{{ ['vtysh', '--vty_socket', dir, '--config_dir', dir] }}", --inputfile, frr.conf]

reload:
  # First takes back whatever the new lines would not replace.
  - command: [*vtysh, --inputfile, /dev/stdin]
    input: |
      {% for old, new in before.interfaces | zip(interfaces) if old.OSPF.Enabled and old.OSPF != new.OSPF %}
      interface {{ old.name }}
      {% if not new.OSPF.Enabled or new.OSPF.Area != old.OSPF.Area %}
       no ip ospf area
      {% endif %}
      {% if old.OSPF.Passive and not (new.OSPF.Enabled and new.OSPF.Passive) %}
       no ip ospf passive
      {% endif %}
      {% if old.OSPF.AuType != 'none' %}
       no ip ospf authentication
       no ip ospf {{ 'authentication-key' if old.OSPF.AuType == 'simple' else 'message-digest-key ' ~ old.OSPF.KeyID }}
      {% endif %}
      {% if old.OSPF.StubArea and not new.OSPF.StubArea %}
      router ospf
       no area {{ old.OSPF.Area }} stub
      {% endif %}
      {% endfor %}
      {% if before.BGP.AS and before.BGP.AS != BGP.AS %}
      no router bgp {{ before.BGP.AS }}
      {% elif before.BGP.AS %}
      router bgp {{ BGP.AS }}
      {% for prefix in (before.BGP.Networks or []) | words if prefix not in (BGP.Networks or []) | words %}
       no network {{ prefix }}
      {% endfor %}
      {% for high in range(512) if high * 256 < before.BGP.HostRoutes | number %}
      {% for low in range(256) if BGP.HostRoutes | number <= high * 256 + low < before.BGP.HostRoutes | number %}
       no network 198.{{ 18 + high // 256 }}.{{ high % 256 }}.{{ low }}/32
      {% endfor %}
      {% endfor %}
      {% for old, new in before.interfaces | zip(interfaces) if old.BGP.PeerAS %}
      {% set peer = old.BGP.PeerAddress or old.peer.address %}
      {% if not new.BGP.PeerAS or peer != (new.BGP.PeerAddress or new.peer.address) %}
       no neighbor {{ peer }}
      {% endif %}
      {% endfor %}
      {% endif %}
  - *apply
  - command: [*vtysh, -c, clear ip ospf process]
    when: Router.ID != before.Router.ID and interfaces | selectattr('OSPF.Enabled') | list

state:
  ospf-neighbors:
    command: [*vtysh, -c, show ip ospf neighbor json]
    map: |
      [{% for id, links in output.neighbors | items %}{% for one in links %}
        {{ {'id': id, 'address': one.ifaceAddress, 'interface': one.ifaceName | split(':') | first,
            'state': one.nbrState | split('/') | first, 'priority': one.nbrPriority} | tojson }},
      {% endfor %}{% endfor %}]
  ospf-interfaces:
    command: [*vtysh, -c, show ip ospf interface json]
    map: |
      [{% for name, one in output.interfaces | items if one.ospfEnabled %}
        {{ {'name': name, 'state': one.state, 'area': one.area | split | first,
            'hello-interval': one.timerMsecs // 1000, 'dead-interval': one.timerDeadSecs,
            'dr': one.drAddress | default('0.0.0.0'), 'bdr': one.bdrAddress | default('0.0.0.0')} | tojson }},
      {% endfor %}]
  bgp-neighbors:
    command: [*vtysh, -c, show bgp ipv4 unicast summary json]
    map: |
      [{% for address, one in output.peers | items %}
        {{ {'address': address, 'as': one.remoteAs, 'routes': one.pfxRcd,
            'state': 'Idle' if one.state in ['Clearing', 'Deleted'] else one.state | split | first} | tojson }},
      {% endfor %}]
  bgp-routes:
    command: [*vtysh, -c, show bgp ipv4 unicast json]
    map: |
      [{% for prefix, paths in output.routes | items %}{% for one in paths if one.peerId != '(unspec)' %}
        {{ {'prefix': prefix, 'next-hop': one.nexthops[0].ip, 'as-path': one.path, 'best': one.bestpath is true} | tojson }},
      {% endfor %}{% endfor %}]
  routes:
    command: [*vtysh, -c, show ip route json]
    map: |
      [{% for prefix, routes in output | items %}
      {% for one in routes if one.selected and one.protocol in ['ospf', 'bgp'] %}
      {% for hop in one.nexthops if hop.active and hop.ip and hop.interfaceName %}
        {{ {'prefix': prefix, 'protocol': one.protocol, 'via': hop.ip, 'interface': hop.interfaceName} | tojson }},
      {% endfor %}{% endfor %}{% endfor %}]
