# Names and defaults are those of RFC 2328 C.3, with its sample values for a local area network.
protocol: [OSPFv2, OSPF]

settings:
  OSPF.Enabled: {type: boolean, default: false, about: Whether OSPF runs on the interface}
  OSPF.Passive: {type: boolean, default: false, about: "Whether the interface's network is advertised with no Hellos sent"}
  OSPF.Area: {type: text, default: 0.0.0.0, about: The area of the interface}
  OSPF.StubArea: {type: boolean, default: false, about: Whether that area takes no external routes}
  OSPF.Network.Type: {words: [broadcast, point-to-point], default: broadcast, about: The kind of network}
  OSPF.HelloInterval: {type: time, default: 10s, about: The time between Hello packets}
  OSPF.RouterDeadInterval: {type: time, default: 40s, about: The silence after which a neighbour is down}
  OSPF.RxmtInterval: {type: time, default: 5s, about: The time between retransmissions}
  OSPF.Priority: {type: integer, default: 1, at-most: 255, about: The priority in the election; 0 is never elected}
  OSPF.Cost: {type: integer, default: 10, about: The cost of sending a packet on the interface}
  OSPF.AuType: {words: [none, simple, md5], default: none, about: The kind of authentication}
  OSPF.Key: {type: text, about: "The password, of up to 8 characters, or the MD5 key, of up to 16"}
  OSPF.KeyID: {type: integer, default: 1, about: The number of the MD5 key}

phrases:
  - say: [Enable OSPFv2 on <interface>, Enable OSPF on <interface>, Enable OSPFv2, Enable OSPF]
    set: {OSPF.Enabled: true}
  - say: [Disable OSPFv2 on <interface>, Disable OSPF on <interface>, Disable OSPFv2, Disable OSPF]
    set: {OSPF.Enabled: false}

# The words are those of RFC 2328 10.1 and 9.1.
states:
  ospf-neighbors:
    id: {type: address}
    address: {type: address}
    interface: {type: text}
    priority: {type: number}
    state: {words: [Down, Attempt, Init, 2-Way, ExStart, Exchange, Loading, Full]}
  ospf-interfaces:
    name: {type: text}
    area: {type: address}
    hello-interval: {type: number}
    dead-interval: {type: number}
    dr: {type: address}
    bdr: {type: address}
    state: {words: [Down, Loopback, Waiting, Point-To-Point, DROther, Backup, DR]}
