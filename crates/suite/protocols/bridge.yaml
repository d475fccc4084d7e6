# The default is the value that IEEE 802.1D recommends.
protocol: [IEEE 802.1D, Bridge]

settings:
  Bridge.AgeingTime: {type: time, default: 300s, about: The silence after which a learnt address is forgotten}
