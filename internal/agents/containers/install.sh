# shellcheck shell=sh
# Installs LXD: Ubuntu's is a snap, and Debian's a package.
root=$1 refresh=$2 http_proxy_url=$3 https_proxy_url=$4

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=600 --no-install-recommends "$@"; }

apt_install() {
  # One broken source must not stop it. If that matters, the installation says so.
  [ "$refresh" = false ] || apt_get update || :
  apt_get install "$@"
}

# Debian's package gives LXD more user ids than a host that is itself a
# container has, and LXD then uses none. fit FILE MAP trims root's range.
fit() {
  read -r _ _ have <"$2"
  awk -F: -v have="$have" '$1 == "root" && $2 + $3 > have && have - $2 >= 65536 { $0 = $1 ":" $2 ":" (have - $2) } 1' "$1" >"$1.new"
  cmp -s "$1.new" "$1" || { cat "$1.new" >"$1" && trimmed=1; }
  rm "$1.new"
}

case $(sed -n 's/^ID=//p' "$root/etc/os-release" | tr -d \") in
ubuntu)
  command -v snap >/dev/null || apt_install snapd
  snap wait system seed.loaded
  [ -z "$http_proxy_url" ] || snap set system "proxy.http=$http_proxy_url"
  [ -z "$https_proxy_url" ] || snap set system "proxy.https=$https_proxy_url"
  snap install lxd
  ;;
debian)
  apt_install lxd lxd-client dnsmasq-base nftables
  trimmed=
  fit "$root/etc/subuid" "$root/proc/self/uid_map"
  fit "$root/etc/subgid" "$root/proc/self/gid_map"
  [ -z "$trimmed" ] || systemctl try-restart lxd.service
  ;;
*)
  echo 'it runs neither Ubuntu nor Debian'
  exit 1
  ;;
esac
