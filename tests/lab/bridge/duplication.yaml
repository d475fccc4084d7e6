driver: duplication
about: A kernel bridge that makes a second copy of each frame from its first port to the host on its second.
requires: [nft]
install: apt-get install nftables
settings: [Bridge.AgeingTime]
bridge:
  options: {ageing_time: "{{ (Bridge.AgeingTime | milliseconds) // 10 }}"}
configure:
  - command: [nft, -f, "-"]
    input: |
      table netdev fault {
        chain frames {
          type filter hook ingress device "{{ interfaces[0].name }}" priority 0;
          ether daddr {{ interfaces[1].peer.mac }} dup to "{{ interfaces[1].name }}"
        }
      }
