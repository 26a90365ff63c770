name: greeter
summary: Publishes a greeting to related applications
description: |
  An example of the providing side of a relation. The leader makes a random
  token once, and publishes it with the configured greeting.
provides:
  greeting:
    interface: greeting
