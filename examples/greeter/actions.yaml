greet:
  description: Return the configured greeting, addressed to someone.
  params:
    name:
      type: string
      default: stranger
      description: Whom to greet.
