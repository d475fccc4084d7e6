# Settings and states that routing protocols share.
settings:
  Router.ID: {type: text, about: "The OSPF Router ID and BGP Identifier; by default the node's first IPv4 address"}

states:
  routes:
    prefix: {type: prefix}
    protocol: {words: [ospf, bgp]}
    via: {type: address}
    interface: {type: text}
