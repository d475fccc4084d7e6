driver: misdirection
about: A kernel bridge that sends the frames from its first port for the host on its second out of the third.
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
          ether daddr {{ interfaces[1].peer.mac }} fwd to "{{ interfaces[2].name }}"
        }
      }
