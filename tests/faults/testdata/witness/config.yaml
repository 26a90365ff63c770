options:
  journal:
    type: string
    description: The file to which every unit appends.
  value:
    type: int
    default: 0
    description: What the clients read and write.
