driver: loss
about: A kernel bridge that drops every other frame from its first port to its second.
requires: [nft]
install: apt-get install nftables
settings: [Bridge.AgeingTime]
bridge:
  options: {ageing_time: "{{ (Bridge.AgeingTime | milliseconds) // 10 }}"}
configure:
  - command: [nft, -f, "-"]
    input: |
      table bridge fault {
        chain frames {
          type filter hook forward priority 0;
          iifname "{{ interfaces[0].name }}" oifname "{{ interfaces[1].name }}" numgen inc mod 2 == 0 drop
        }
      }
