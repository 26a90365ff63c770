name: peer
summary: Meets its peers, with three tools in every hook
description: A charm for benchmarks.
peers:
  ring:
    interface: peer
