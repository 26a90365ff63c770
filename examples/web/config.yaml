options:
  port:
    type: int
    default: 8080
    description: The TCP port to serve on.
