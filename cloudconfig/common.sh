# What a controller's user-data shares with the installer.

as_ubuntu() { runuser -u ubuntu -- env HOME="$(getent passwd ubuntu | cut -d: -f6)" "$@"; }

# add_lines FILE appends the lines of its input that a file in ubuntu's home lacks.
add_lines() {
  as_ubuntu sh -ec 'cd; umask 077; mkdir -p "$(dirname "$1")"; touch "$1"
    [ -z "$(tail -c1 "$1")" ] || echo >>"$1"
    while IFS= read -r line; do grep -qxF -e "$line" "$1" || printf "%s\n" "$line" >>"$1"; done' sh "$1"
}

make_user() {
  id ubuntu || useradd --create-home --shell /bin/bash ubuntu
  mkdir -p /etc/sudoers.d
  echo 'ubuntu ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/90-juju-ubuntu
  chmod 440 /etc/sudoers.d/90-juju-ubuntu
  printf %s "$keys" | add_lines .ssh/authorized_keys
  mkdir -p "$data"
  printf '%s\n' "$nonce" >"$data/nonce.txt"
}
