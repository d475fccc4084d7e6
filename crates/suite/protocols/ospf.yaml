# Defaults are the sample values of RFC 2328 C.3 for a local area network.
protocol: [OSPFv2, OSPF]

settings:
  OSPF.Enabled: {type: boolean, default: false, about: Whether OSPF runs on the interface}
  OSPF.Area: {type: text, default: 0.0.0.0, about: The area of the interface}
  OSPF.Network.Type: {words: [broadcast, point-to-point], default: broadcast, about: The kind of network}
  OSPF.HelloInterval: {type: time, default: 10s, about: The time between Hello packets}
  OSPF.RouterDeadInterval: {type: time, default: 40s, about: The silence after which a neighbour is down}

phrases:
  - say: [Enable OSPFv2 on <interface>, Enable OSPF on <interface>, Enable OSPFv2, Enable OSPF]
    set: {OSPF.Enabled: true}
  - say: [Disable OSPFv2 on <interface>, Disable OSPF on <interface>, Disable OSPFv2, Disable OSPF]
    set: {OSPF.Enabled: false}
