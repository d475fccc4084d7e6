test-id: BRIDGE-LEARNING
title: It learns where each host is, as a hub would not
purpose: The model allows any frame to be flooded, so that a hub satisfies it. A bridge must stop flooding once it knows.
references: [IEEE 802.1D-2004 7.8]

# The default ageing time, so that nothing is forgotten meanwhile.
test-setup: {}
parameters:
  QuietTime: 50ms
  # An address that no host's own traffic can give away.
  Station: 02:00:00:00:ff:01

procedure:
  - action: Send a frame to a station that has not spoken yet.
    do:
      - send: {port: H1, frame: {eth.dst: $Station}}
    expected: It is flooded to the three other ports.
    reference: IEEE 802.1D-2004 7.7
    check:
      - await: {port: [H2, H3, H4], match: {eth.dst: $Station}, count: 3, within: $TransitTime}

  - action: Have the station speak from each port in turn, and send it a frame from another.
    expected: That frame comes out where the station last spoke, and nowhere else.
    check:
      - repeat:
          as: turn
          for-each:
            - {home: H2, sender: H1, others: [H1, H3, H4]}
            - {home: H3, sender: H2, others: [H1, H2, H4]}
            - {home: H4, sender: H3, others: [H1, H2, H3]}
            - {home: H1, sender: H4, others: [H2, H3, H4]}
          do:
            - send: {port: $turn.home, frame: {eth.src: $Station}}
            - await: {port: $turn.sender, match: {eth.src: $Station}, within: $TransitTime}
            - wait: $QuietTime   # learning may lag behind forwarding
            - send: {port: $turn.sender, frame: {eth.dst: $Station}}
            - await: {port: $turn.home, match: {eth.dst: $Station}, within: $TransitTime}
            - silence: {port: $turn.others, match: {eth.dst: $Station}, during: $QuietTime}
