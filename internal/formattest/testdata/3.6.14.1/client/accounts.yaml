controllers:
  sample:
    user: admin
    password: MRURW673AMCPEC7HNVSB2M5XRT
    last-known-access: superuser
