driver: linux-bridge
about: The Linux kernel's bridge, without spanning tree. It needs no program.
settings: [Bridge.AgeingTime]

# `-D Learning=off` makes a hub of it.
parameters:
  Learning: "on"

bridge:
  options:
    # In hundredths of a second.
    ageing_time: "{{ (Bridge.AgeingTime | milliseconds) // 10 }}"
  port-options:
    learning: "{{ parameters.Learning }}"
