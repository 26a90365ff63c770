options:
  dir:
    type: string
    description: Where the journals are written, and the files hold and fail are looked for.
  round:
    type: int
    default: 0
    description: Change it to cause a config-changed hook.
