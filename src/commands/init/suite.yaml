title: ARP
# The device under test, unless --dut names another.
driver: ../drivers/kernel.yaml
