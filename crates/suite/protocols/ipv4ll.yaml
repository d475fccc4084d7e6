protocol: [IPv4LL]

settings:
  IPv4LL.StartAddress: {type: text, about: The first address to try}
