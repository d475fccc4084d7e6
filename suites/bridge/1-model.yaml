test-id: BRIDGE-MODEL
title: The model is self-similar
purpose: If two linked bridges behave like one larger bridge, then a test of one bridge is a test of the pair.
references: [Testing Self-Similar Networks 6.3]

topology:
  nodes: [{name: Checker, role: tester}]
test-setup: {}

# With -D MOBILE=1 a host may move to the other bridge, and the claim is false.
procedure:
  - action: Link two of the smallest bridges, and give them enough frames to show a stale entry.
    expected: The pair can do nothing that one bridge with its free ports cannot.
    check:
      - selfsim: {model: bridge, automaton: Bridge, ports: [2, 2], constants: {HOSTS: 2, FRAMES: 4, MOBILE: 0}}

  - action: Link two bridges with as many ports as the one that is tested.
    expected: The same.
    check:
      - selfsim:
          model: bridge
          automaton: Bridge
          ports: [4, 4]
          constants: {HOSTS: 2, FRAMES: 2, MOBILE: 0}
          therefore: linked bridges behave like one larger bridge, so one bridge is picked for the test

evaluation-criteria:
  pass-fail: PASS if the check holds. Otherwise the networks of two and three bridges need their own tests, with --all.
