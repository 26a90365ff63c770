version: 1
controllers:
  bf7ab8e6-ddf6-4d67-8ad0-60fce8fc1a66:
    cloud:
      name: local
      type: local
      region: localhost
      endpoint: /srv/juju/local/sample-bf7ab8e6
      attributes:
        arch: amd64
        base: debian@12
        root: "true"
ssh-key: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQDRvgeixitbeacdlWGPFfZL1ZIUWkuCLE/l092hdDH2HYolj5XBmf16mVnvr6VbbkiYSq3KU0pp0F0jm7NLPXkpxmVKJL5YzJuCKgADRAUBpWdfE0oO8UkQAnJ2VzbtjIQNwa1eXlRI8htDj5P9KNnB1UlKmvs8R7oHI3/r4DYgRJwLNZIHK/WndYdngfn1BRothwb2JT6sEWlyUHYnV7yVeY4BohnZwOSB0vuErKaocQrX9ri+6eX2k2z0PN7p1JOxWwEA+Q7+L/J1m4JtzRJKB6oSulUU7Q8AIjV/a+SjIuvCorPJ57WTytiPY1Ns0gaxodyBL2gwrv38KuMLK1uF juju-client-key
