driver: reflection
about: A kernel bridge that also floods the frames from its first port back out of it.
requires: [bridge]
install: apt-get install iproute2
settings: [Bridge.AgeingTime]
bridge:
  options: {ageing_time: "{{ (Bridge.AgeingTime | milliseconds) // 10 }}"}
configure:
  - [bridge, link, set, dev, "{{ interfaces[0].name }}", hairpin, "on"]
