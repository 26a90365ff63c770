clouds:
  rack:
    type: manual
    endpoint: ubuntu@192.0.2.5
    regions:
      west: {}
    config:
      apt-mirror: http://mirror.example/ubuntu
