driver: keepalived
about: keepalived, with one virtual router of VRRP version 2.
requires: [keepalived]
install: apt-get install keepalived

parameters:
  # One more line for the virtual router's configuration.
  Option: ""

files:
  keepalived.conf: |
    vrrp_instance tutorial {
      interface {{ interface.name }}
      virtual_router_id 51
      priority 100
      advert_int 1
      virtual_ipaddress {
        192.0.2.254/24
      }
      {{ parameters.Option }}
    }

daemons:
  - name: keepalived
    command: [keepalived, --dont-fork, --log-console, --no-syslog, --vrrp, "--use-file={{ dir }}/keepalived.conf"]
    ready: {log: Entering BACKUP STATE}
