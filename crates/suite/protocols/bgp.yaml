# Defaults are the suggested values of RFC 4271 10. A router passes on every route that it accepts.
protocol: [BGP, BGP-4]

settings:
  BGP.AS: {type: integer, about: "The router's autonomous system. BGP runs if it is set"}
  BGP.PeerAS: {type: integer, about: "The autonomous system of the interface's peer. There is a session if it is set"}
  BGP.PeerAddress: {type: text, about: "That peer's address, if it is not the far end of the link"}
  BGP.HoldTime: {type: time, default: 90s, about: "The hold time to propose. Keepalives go at a third of it"}
  BGP.ConnectRetryTime: {type: time, default: 120s, about: The time between attempts to connect}
  BGP.Networks: {type: any, about: "A prefix to originate, or a list of them"}
  BGP.HostRoutes: {type: integer, default: 0, at-most: 131072, about: "How many addresses of 198.18.0.0/15 to originate too, each as a route"}

states:
  bgp-neighbors:
    address: {type: address}
    as: {type: number}
    routes: {type: number}
    state: {words: [Idle, Connect, Active, OpenSent, OpenConfirm, Established]}
  bgp-routes:
    prefix: {type: prefix}
    next-hop: {type: address}
    as-path: {type: text}
    best: {words: [true, false]}
