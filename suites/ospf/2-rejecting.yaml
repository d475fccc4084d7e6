# These cases share the procedure in suite.yaml: Hellos with the `Wrong` field, and then without it.
test-id: OSPF-HELLO-INTERVAL
title: Rejects a Hello with another HelloInterval
purpose: Routers on one network must agree on HelloInterval. RouterDeadInterval is the same on both sides.
references: [RFC 2328 10.5]
parameters:
  Wrong: {ospf.hello_interval: "${OSPF.HelloInterval + 1s}"}
---
test-id: OSPF-DEAD-INTERVAL
title: Rejects a Hello with another RouterDeadInterval
purpose: Routers on one network must agree on RouterDeadInterval.
references: [RFC 2328 10.5]
parameters:
  Wrong: {ospf.dead_interval: "${OSPF.RouterDeadInterval + 1s}"}
---
test-id: OSPF-MASK
title: Rejects a Hello with another network mask
purpose: Routers on a broadcast network must agree on its mask.
references: [RFC 2328 10.5]
parameters:
  Wrong: {ospf.mask: 255.255.255.128}
---
test-id: OSPF-OPTIONS
title: Rejects a Hello from a stub area
purpose: The E-bit must be set in an area that takes external routes.
references: [RFC 2328 10.5]
parameters:
  OSPF.Area: 0.0.0.1
  Wrong: {ospf.external: 0}
---
test-id: OSPF-OPTIONS-STUB
title: Rejects a Hello with the E-bit in a stub area
purpose: The E-bit must be clear in an area that takes no external routes.
references: [RFC 2328 10.5]
parameters:
  OSPF.Area: 0.0.0.1
  OSPF.StubArea: true
  Extra: {ospf.external: 0}
  Wrong: {ospf.external: 1}
---
test-id: OSPF-AREA
title: Rejects a Hello from another area
purpose: A packet must name the area of the interface that receives it.
references: [RFC 2328 8.2]
parameters:
  Wrong: {ospf.area: 0.0.0.1}
---
test-id: OSPF-SUBNET
title: Rejects a Hello from another network
purpose: On a broadcast network, a packet's source must be on the network of the interface.
references: [RFC 2328 8.2]
parameters:
  Wrong: {ip.src: 198.51.100.100}
---
test-id: OSPF-AUTH-TYPE
title: Rejects a Hello without authentication
purpose: A packet must use the kind of authentication that the interface does.
references: [RFC 2328 8.2]
parameters:
  OSPF.AuType: simple
  OSPF.Key: sesame
  Extra: {ospf.password: '"$OSPF.Key"'}
  Wrong: {ospf.autype: none}
---
test-id: OSPF-AUTH-PASSWORD
title: Rejects a Hello with the wrong password
purpose: Under simple authentication a packet must carry the interface's password.
references: [RFC 2328 D.5.2]
parameters:
  OSPF.AuType: simple
  OSPF.Key: sesame
  Extra: {ospf.password: '"$OSPF.Key"'}
  Wrong: {ospf.password: '"barley"'}
---
test-id: OSPF-AUTH-MD5
title: Rejects a Hello signed with the wrong key
purpose: Under cryptographic authentication a packet's digest must be made with the interface's key.
references: [RFC 2328 D.5.3]
parameters:
  OSPF.AuType: md5
  OSPF.Key: sesame
  Extra: {ospf.key: '"$OSPF.Key"', ospf.key_id: $OSPF.KeyID, ospf.crypto_sequence: 1}
  Wrong: {ospf.key: '"barley"'}
