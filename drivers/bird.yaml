driver: bird
about: The BIRD Internet Routing Daemon, version 2.
requires: [bird, birdc]
install: apt-get install bird2
settings:
  [Router.ID,
   OSPF.Enabled, OSPF.Passive, OSPF.Area, OSPF.StubArea, OSPF.Network.Type, OSPF.HelloInterval,
   OSPF.RouterDeadInterval, OSPF.RxmtInterval, OSPF.Priority, OSPF.Cost, OSPF.AuType, OSPF.Key, OSPF.KeyID,
   BGP.AS, BGP.PeerAS, BGP.PeerAddress, BGP.HoldTime, BGP.ConnectRetryTime, BGP.Networks, BGP.HostRoutes]

sysctls:
  net.ipv4.ip_forward: "1"

files:
  bird.conf: |
    log stderr all;
    debug protocols { states, events };
    router id {{ Router.ID or interfaces | map(attribute='address') | select | first }};
    protocol device { debug off; }
    protocol kernel {
      debug off;
      merge paths;
      ipv4 { export where source != RTS_STATIC && defined(gw); };
    }
    {% set ospf = interfaces | selectattr('OSPF.Enabled') | list %}
    {% if ospf %}
    protocol ospf v2 ospf_all {
      ipv4 { import all; export none; };
    {% for area, ports in ospf | groupby('OSPF.Area') %}
      area {{ area }} {
    {% if ports | selectattr('OSPF.StubArea') | list %}
        stub;
        summary;
    {% endif %}
    {% for port in ports %}
        interface "{{ port.name }}" {
          type {{ 'ptp' if port.OSPF.Network.Type == 'point-to-point' else 'broadcast' }};
          stub {{ 'yes' if port.OSPF.Passive else 'no' }};
          hello {{ port.OSPF.HelloInterval | seconds }};
          dead {{ port.OSPF.RouterDeadInterval | seconds }};
          wait {{ port.OSPF.RouterDeadInterval | seconds }};
          retransmit {{ port.OSPF.RxmtInterval | seconds }};
          priority {{ port.OSPF.Priority }};
          cost {{ port.OSPF.Cost }};
    {% if port.OSPF.AuType == 'simple' %}
          authentication simple;
          password "{{ port.OSPF.Key }}";
    {% elif port.OSPF.AuType == 'md5' %}
          authentication cryptographic;
          password "{{ port.OSPF.Key }}" { id {{ port.OSPF.KeyID }}; algorithm keyed md5; };
    {% endif %}
        };
    {% endfor %}
      };
    {% endfor %}
    }
    {% endif %}
    {% if BGP.AS %}
    protocol static originated {
      debug off;
      ipv4;
    {% for prefix in (BGP.Networks or []) | words %}
      route {{ prefix }} blackhole;
    {% endfor %}
    {% for high in range(512) if high * 256 < BGP.HostRoutes | number %}
    {% for low in range([256, (BGP.HostRoutes | number) - high * 256] | min) %}
      route 198.{{ 18 + high // 256 }}.{{ high % 256 }}.{{ low }}/32 blackhole;
    {% endfor %}
    {% endfor %}
    }
    {% for port in interfaces if port.BGP.PeerAS %}
    {% set peer = port.BGP.PeerAddress or port.peer.address %}
    {% set retry = port.BGP.ConnectRetryTime | seconds %}
    protocol bgp peer_{{ peer | replace('.', '_') }} {
      local as {{ BGP.AS }};
      neighbor {{ peer }} as {{ port.BGP.PeerAS }};
      direct;
      hold time {{ port.BGP.HoldTime | seconds }};
      connect delay time 1;
      connect retry time {{ retry }};
      error wait time {{ retry }}, {{ retry }};
      ipv4 { import all; export where source ~ [RTS_STATIC, RTS_BGP]; };
    }
    {% endfor %}
    {% endif %}

daemons:
  - name: bird
    command: [bird, -f, -c, bird.conf, -s, "{{ dir }}/bird.ctl"]
    ready: {log: Started}

reload:
  - [&birdc "{{ ['birdc', '-s', dir ~ '/bird.ctl'] }}", configure]

state:
  ospf-neighbors:
    command: [*birdc, show ospf neighbors]
    rows: '^(?<id>[\d.]+)\s+(?<priority>\d+)\s+(?<state>[\w-]+)/\S+\s+\S+\s+(?<interface>\S+)\s+(?<address>[\d.]+)'
    sample: 192.0.2.2  1  Full/DR  3.5  eth0  192.0.2.2
  ospf-interfaces:
    command: [*birdc, show ospf interface]
    sample: |
      Interface eth0 (192.0.2.0/24)
        Area: 0.0.0.0 (0)
        State: Waiting
        Hello timer: 1
        Dead timer: 4
        Retransmit timer: 5
    rows: >-
      (?sx) ^Interface\ (?<name>\S+) .*? Area:\ (?<area>\S+) .*? State:\ (?<state>\w+)
      .*? Hello\ timer:\ (?<hello>\d+) .*? Dead\ timer:\ (?<dead>\d+) \s+ Retransmit\ timer:\ \d+
      (?: \s+ Designated\ router\ \(ID\) .*? \(IP\):\ (?<dr>\S+) .*? \(IP\):\ (?<bdr>\S+) )?
    map: |
      [{% for one in output %}
        {{ {'name': one.name, 'state': one.state | replace('PtP', 'Point-To-Point'), 'area': one.area,
            'hello-interval': one.hello, 'dead-interval': one.dead,
            'dr': one.dr or '0.0.0.0', 'bdr': one.bdr or '0.0.0.0'} | tojson }},
      {% endfor %}]
  bgp-neighbors:
    command: [*birdc, show protocols all]
    sample: |
      BGP state:          Established
        Neighbor address: 192.0.2.2
        Neighbor AS:      64513
        Output filter:  ACCEPT
    rows: >-
      (?sx) BGP\ state:\s+(?<state>\w+) \s+ Neighbor\ address:\ (?<address>[\d.]+) \s+ Neighbor\ AS:\s+(?<as>\d+)
      .*? Output\ filter:[^\n]* (?: \s+ Routes:\s+(?<routes>\d+) )?
    map: |
      [{% for one in output %}
        {{ {'address': one.address, 'as': one['as'], 'routes': one.routes or 0,
            'state': 'Idle' if one.state in ['Down', 'Close'] else one.state} | tojson }},
      {% endfor %}]
  bgp-routes:
    command: [*birdc, show route where source = RTS_BGP all]
    sample: |
      10.1.0.0/16  unicast [peer_1 12:00:00.000] * (100) [AS64513i]
        BGP.as_path: 64513
        BGP.next_hop: 192.0.2.2
    # Only the first route to a prefix names it.
    rows: >-
      (?sx) ^(?<prefix>[\d./]*) \ +\w+\ \[peer_[^\]]*\]\ (?<best>\*?)
      .*? BGP\.as_path:\ ?(?<path>[^\n]*) \s+ BGP\.next_hop:\ (?<hop>\S+)
    map: |
      {% set last = namespace() %}
      [{% for one in output %}
      {% set last.prefix = one.prefix or last.prefix %}
        {{ {'prefix': last.prefix, 'next-hop': one.hop, 'as-path': one.path, 'best': one.best == '*'} | tojson }},
      {% endfor %}]
  routes:
    command: [*birdc, show route primary]
    sample: |
      10.1.0.0/16  unicast [peer_1 12:00:00.000] * (100) [AS64513i]
        via 192.0.2.2 on eth0
    rows: '^(?<prefix>[\d./]+) +unicast \[(?<source>ospf|peer)_.*(?<hops>(?:\n\s+via .*)*)'
    map: |
      [{% for one in output %}{% for hop in one.hops | lines | map('split') if hop %}
        {{ {'prefix': one.prefix, 'protocol': one.source | replace('peer', 'bgp'), 'via': hop[1], 'interface': hop[3]} | tojson }},
      {% endfor %}{% endfor %}]
