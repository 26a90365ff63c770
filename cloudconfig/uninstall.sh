# The agent runs this as its last act, and cannot wait for itself to stop.
# One that is stopped with the marker present takes its firewall down, without needing nft.
[ "${1-}" = --from-agent ] || { touch "$marker"; systemctl stop "$service"; } 2>/dev/null
systemctl --quiet disable "$service" 2>/dev/null
rm -f "/etc/systemd/system/$service" /etc/sudoers.d/90-juju-ubuntu "$apt_proxy_path"
systemctl daemon-reload
nft delete table inet grigri 2>/dev/null
[ $? != 127 ] || [ ! -e "$data/firewall.json" ] || echo 'WARNING with no nft command, the firewall stays until the next boot' >&2
for container in "$data"/containers/*; do
  [ ! -e "$container" ] || PATH=$PATH:/snap/bin lxc --force-local delete --force "${container##*/}"
done
for link in /usr/bin/juju-*; do
  case $(readlink "$link") in "$data"/*) rm -f "$link" ;; esac
done
runuser -u ubuntu -- sh -c 'cd ~ubuntu || exit; rm -f .juju-proxy; sed -i --follow-symlinks "/ || \. .*\.juju-proxy.$/d" .profile
  sed -Ei --follow-symlinks "/ AAAA[^ ]+ Juju:/d" .ssh/authorized_keys' 2>/dev/null
# Retained storage stays, and so does anything that is mounted.
status=0
for entry in "$data"/* "$data"/.[!.]* "$logs"; do
  [ "$entry" = "$data/storage" ] || mountpoint -q "$entry" || rm -rf --one-file-system "$entry" || status=1
done
rmdir "$data/storage" "$data" 2>/dev/null
[ $status = 0 ] && rm -f "$uninstaller_path"
