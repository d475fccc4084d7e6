driver: command
about: >
  Any program that stays in the foreground. Name it with -D Command='PROGRAM ARGUMENT...', or as a
  list where an argument holds a space: -D Command='[PROGRAM, "AN ARGUMENT"]'.

parameters:
  Command:

environment:
  WIREPROOF_INTERFACES: "{{ interfaces | map(attribute='name') | join(' ') }}"

daemons:
  - name: command
    command: ["{{ parameters.Command | words }}"]
