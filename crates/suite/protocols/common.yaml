# Settings and set-up phrases that belong to no protocol. The lab applies these settings itself.
settings:
  Interface.Address: {type: any, about: "An address with its prefix length, or several, in place of the topology's `ip`"}
  Interface.MTU: {type: integer, about: The largest packet that an interface carries}
  Network.Mask: {type: text, about: The mask of every IPv4 address}

phrases:
  - say:
      - Configure interface <interface> with IP <value>
      - Configure interface <interface> with IP address <value>
      - Configure <interface> with IP <value>
    set: {Interface.Address: <value>}
  - say:
      - Set <setting> = <value> on <interface>
      - Set <setting> to <value> on <interface>
      - Set <setting> = <value>
      - Set <setting> to <value>
    set: {<setting>: <value>}
