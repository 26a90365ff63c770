add:
  description: Sign a note and keep it on this unit.
  params:
    text:
      type: string
      description: The note, on one line.
  required: [text]
  additionalProperties: false
replace-key:
  description: Replace the signing key on every unit. Run it on the leader.
  additionalProperties: false
