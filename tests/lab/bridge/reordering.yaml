driver: reordering
about: A kernel bridge that holds back every other frame from its first port to its second.
requires: [nft, tc]
install: apt-get install nftables iproute2
settings: [Bridge.AgeingTime]
bridge:
  options: {ageing_time: "{{ (Bridge.AgeingTime | milliseconds) // 10 }}"}
configure:
  - command: [tc, -batch, "-"]
    input: |
      qdisc add dev {{ interfaces[1].name }} root handle 1: htb
      class add dev {{ interfaces[1].name }} parent 1: classid 1:1 htb rate 40kbit burst 1 cburst 1 quantum 1514
  - command: [nft, -f, "-"]
    input: |
      table bridge fault {
        chain frames {
          type filter hook forward priority 0;
          iifname "{{ interfaces[0].name }}" oifname "{{ interfaces[1].name }}" numgen inc mod 2 == 0 meta priority set 1:1
        }
      }
