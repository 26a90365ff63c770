credentials:
  rack:
    ops:
      auth-type: userpass
      password: sample
      username: ops
