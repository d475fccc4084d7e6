test-id: BRIDGE-1
title: One bridge with four hosts forwards as the model says
purpose: Every frame reaches the hosts that it is for, once, unchanged and in order, before and after the table ages.
# The topology and the procedure are in suite.yaml.
