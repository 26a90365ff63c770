name: notes
summary: Keeps signed notes on a disk
description: |
  An example written with ops. The leader makes a signing key and shares it with
  its peers as a secret. Each unit keeps the notes that it is given on its storage.
peers:
  replicas:
    interface: notes-replicas
storage:
  data:
    type: filesystem
