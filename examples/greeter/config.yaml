options:
  greeting:
    type: string
    default: Hello from across the relation
    description: The text to publish.
