options:
  journal:
    type: string
    default: /dev/null
    description: The file that gets a line for each hook.
