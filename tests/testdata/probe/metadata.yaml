name: probe
summary: Records the hooks that it runs, and those that commit
description: A charm for tests.
peers:
  ring:
    interface: probe
