export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# The operator is waiting, so an installer that cannot reach the controller gives up soon.
export GRIGRI_WAIT=2

running_agents() {
  systemctl list-units --plain --no-legend --state=active,activating,deactivating 'jujud-*' 2>/dev/null | cut -d' ' -f1
}

# find_agent prints a sign of a Juju or Grigri agent, if there is one.
find_agent() {
  for sign in "$data"/agents/*/agent.conf /etc/systemd/system/jujud-*.service /lib/systemd/system/jujud-*.service; do
    [ ! -e "$sign" ] || { echo "$sign" && return; }
  done
  running_agents | head -n1
}

agent_is_leaving() { [ -n "$(running_agents)" ] && { [ -e "$dying" ] || [ ! -d "$data/agents" ]; }; }

# inspect changes nothing. Its prefix sets its lines apart from those of login scripts.
inspect() {
  for _ in $(seq 30); do
    agent_is_leaving || break
    sleep 1
  done
  [ ! -r /etc/os-release ] || . /etc/os-release
  printf '\ngrigri %s' "system $(uname -s)" "base ${ID-}@${VERSION_ID-}" "machine $(uname -m)" "cores $(nproc)" \
    "memory $(sed -n 's/^MemTotal: *\([0-9]*\) kB/\1/p' /proc/meminfo)" "agent $(find_agent)" \
    "systemd $([ -d /run/systemd/system ] && echo yes)" "addresses $(hostname -I)"
}

# A script goes on after its connection is lost, so the next one waits for it.
lock() { exec 9>/run/grigri-enrolment.lock && flock 9 || exit; }

is_ours() { [ "$(cat "$data/enrolment" 2>/dev/null)" = "$owner" ]; }

claim() {
  lock
  ! is_ours || return 0
  found=$(find_agent)
  [ -z "$found" ] || { echo "it already has an agent: $found" >&2 && exit 1; }
  umask 022
  mkdir -p "$data" && echo "$owner" >"$data/enrolment" || exit
}

uninstall() {
  lock
  is_ours || return 0
  [ ! -e "$uninstaller" ] || sh "$uninstaller" 9>&- || exit
  rm -rf "$data/enrolment" "$uploads"
  rmdir "$data" 2>/dev/null || :
}

authorize() {
  runuser -u ubuntu -- sh -ec 'cd ~ubuntu/.ssh; grep -qxF -e "$1" authorized_keys || printf "%s\n" "$1" >>authorized_keys' sh "$1"
}

last_log_lines() { tail -qn5 "$logs"/machine-*.log; }
