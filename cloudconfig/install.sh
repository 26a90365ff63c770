# Each step's output is held back, so that a failure can be reported with its cause.
tmp=$(mktemp -d)
exec 3>&2
step='check the host' host='' claimed='' arch='' base='' answered=''

# request URL FILE [OPTION...] prints the HTTP status. Whatever host the URL
# names must show the controller's certificate.
request() {
  rest=${1#https://} into=$2
  shift 2
  curl -qsS --noproxy '*' --connect-timeout 10 --speed-limit 1 --speed-time 60 -o "$into" -w '%{http_code}' \
    --cacert "$tmp/ca" --capath "$tmp/none" -H "@$tmp/login" --connect-to "::${rest%%/*}" "$@" \
    "https://juju-apiserver/${rest#*/}" 2>"$tmp/why" || echo ' failed'
}

# answered_first URLS spares each step a wait for an address that this host cannot reach.
answered_first() {
  for url in $1; do [ "${url%%/model/*}" != "$answered" ] || echo "$url"; done
  for url in $1; do [ "${url%%/model/*}" = "$answered" ] || echo "$url"; done
}

# report [CAUSE] tells the controller of the step. It returns 1 if no controller
# answers, and 2 for a refusal.
report() {
  for url in $(answered_first "$report_urls"); do
    case $(request "$url" "$tmp/reply" --max-time 20 --data-urlencode "step=$step" --data-urlencode "error=${1-}" \
      --data-urlencode "hostname=$(uname -n)" --data-urlencode "base=$base" \
      -d "host=$host&arch=$arch&cores=$(nproc)&mem=$(grep MemTotal /proc/meminfo | tr -dc 0-9)") in
    200) answered=${url%%/model/*} && return ;;
    4??) cp "$tmp/reply" "$tmp/why" && return 2 ;;
    5??) cp "$tmp/reply" "$tmp/why" ;;
    esac
  done
  return 1
}

finish() {
  status=$?
  if [ $status != 0 ]; then
    cat "$tmp/out" >&3
    cause=$(grep . "$tmp/out" | tail -n1 | head -c 500)
    cause=${cause:-exit status $status}
    [ -z "$claimed" ] || report "${cause#ERROR }" || :
    printf 'ERROR cannot %s: %s\n' "$step" "${cause#ERROR }" >&3
  fi
  rm -rf "$tmp"
}
trap finish EXIT
trap 'exit 1' HUP INT TERM

fail() { printf '%s\n' "$*" && exit 1; }

run() {
  step=$1
  echo "grigri: $step" >&3
  [ -z "$claimed" ] || report || :
  "$2" >"$tmp/out" 2>&1 </dev/null
}

# persist FUNCTION tries again for as long as it returns 1, up to GRIGRI_WAIT seconds.
persist() {
  end=$(($(date +%s) + ${GRIGRI_WAIT:-900}))
  until "$1"; do
    if [ $? != 1 ] || [ "$(date +%s)" -ge $end ]; then fail "$(cat "$tmp/why")"; fi
    printf 'grigri: trying again: %s\n' "$(cat "$tmp/why")" >&3
    sleep 3
  done
}

os() { sed -n "s/^$1=//p" /etc/os-release | tr -d \"; }

check_owner() {
  [ "$(id -u)" = 0 ] || fail 'this script must be run as root'
  if [ "$(cut -d' ' -f1 "$data/instance" 2>/dev/null)" = "$identity" ]; then
    host=$(cut -d' ' -f2 "$data/instance")
  else
    for other in "$data"/agents/*/agent.conf; do
      [ ! -e "$other" ] || fail "it already has an agent, in $(dirname "$other")"
    done
    host=$(cat /proc/sys/kernel/random/uuid)
  fi
  base=$(os ID)@$(os VERSION_ID)
  case $(uname -m) in
  x86_64) arch=amd64 ;;
  aarch64) arch=arm64 ;;
  *) arch=$(uname -m) ;;
  esac
}

keep_claim() {
  mkdir -p "$data"
  printf %s "$uninstaller" >"$uninstaller_path"
  chmod 755 "$uninstaller_path"
  echo "$identity $host" >"$data/instance"
}

claim() {
  persist report
  claimed=1
  keep_claim
}

check_system() {
  [ -d /run/systemd/system ] || fail 'it does not run systemd'
  case $series in
  '' | "$base" | "$(os VERSION_CODENAME)") ;;
  *) fail "it runs $base, and $series was asked for" ;;
  esac
  choose_tools
  [ -n "$version" ] || fail "the controller has no agent for $arch"
}

apt_get() {
  DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confold \
    -o "Acquire::https::Verify-Host=$verify_host" "$@"
}

configure_apt() {
  [ -z "$apt_proxy" ] || printf %s "$apt_proxy" >"$apt_proxy_path"
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ -z "$apt_mirror" ] || [ ! -f "$list" ] || sed -Ei "$apt_mirror" "$list"
  done
}

install_curl() {
  configure_apt
  apt_get update
  apt_get install curl
}

configure_proxy() {
  printf %s "$proxy" | as_ubuntu sh -ec 'cd; umask 077; cat >.juju-proxy'
  echo '[ ! -f "$HOME/.juju-proxy" ] || . "$HOME/.juju-proxy"' | add_lines .profile
}

update_packages() {
  configure_apt
  [ -z "$refresh" ] || apt_get update
  [ -z "$upgrade" ] || apt_get upgrade
}

download() {
  result=2
  for url in $(answered_first "$urls"); do
    case $url in
    file://*) cp "${url#file://}" "$tmp/tools" 2>"$tmp/why" || continue ;;
    *) case $(request "$url" "$tmp/tools") in
      200) ;;
      *failed) result=1 && continue ;;
      5??) cp "$tmp/tools" "$tmp/why" && result=1 && continue ;;
      *) cp "$tmp/tools" "$tmp/why" && continue ;;
      esac ;;
    esac
    found=$(sha256sum <"$tmp/tools" | cut -c1-64)
    [ "$found" != "$sha256" ] || return 0
    echo "its SHA-256 is $found, not $sha256" >"$tmp/why"
  done
  return $result
}

install_tools() {
  persist download
  mkdir -p "$data/tools/$version"
  tar --no-same-owner -xf "$tmp/tools" -C "$data/tools/$version"
  printf '{"version":"%s","sha256":"%s","size":%s}\n' "$version" "$sha256" "$size" >"$data/tools/$version/downloaded-tools.txt"
  ln -sfn "$version" "$data/tools/$tag"
  "$data/tools/$tag/jujud" version
}

# agent.conf comes last: once it is there, a second run leaves all of this alone.
configure_agent() {
  mkdir -p "$data/agents/$tag" "$data/locks" "$logs" "$spool"
  # An earlier agent's uninstall may have been cut short.
  rm -f "$marker"
  [ -z "$params" ] || (umask 077 && printf %s "$params" >"$params_path")
  (umask 077 && printf %s "$conf" >"$conf_path.new")
  sync "$conf_path.new" "$data/tools/$tag"/*
  mv "$conf_path.new" "$conf_path"
}

make_store() { "$data/tools/$tag/jujud" bootstrap-state --data-dir "$data"; }

start_agent() {
  printf %s "$unit" >"/etc/systemd/system/$service"
  systemctl enable --now "$service"
}

printf %s "$ca" >"$tmp/ca"
printf %s "$login" >"$tmp/login"
run 'check the host' check_owner
if [ ! -e "$conf_path" ]; then
  if [ -z "$report_urls" ]; then
    run 'prepare the host' keep_claim
  else
    command -v curl >/dev/null || run 'install curl' install_curl
    run 'join the controller' claim
  fi
  run 'check the system' check_system
  run 'set up the user ubuntu' make_user
  [ -z "$proxy" ] || run 'set up the proxy' configure_proxy
  run 'update the packages' update_packages
  run 'download the agent' install_tools
  run 'configure the agent' configure_agent
fi
[ ! -e "$params_path" ] || run 'make the store' make_store
run 'start the agent' start_agent
