#!/usr/bin/env bash
# A throw-away Slurm with accounting, for trying and testing "run --slurm" and the scripts in jobs/.
# It keeps all its state under DIR and leaves the machine's own Slurm settings alone. Needs root
# and "scripts/install-packages.sh slurm". Its daemons listen on 127.0.0.1 alone.
#   scripts/local-slurm.sh start DIR; export SLURM_CONF=DIR/slurm.conf RASMINE_TEST_SLURM=DIR
#   scripts/local-slurm.sh stop DIR
# At the start, NODES sets the number of nodes (node1, node2, ...), and the lines of DIR/more.conf
# and DIR/more-dbd.conf are added to slurm.conf and slurmdbd.conf. stop-node and start-node make a
# node fail and return, and after boot-node it tells the controller that it has just booted.
set -euo pipefail

if [[ ! "$# ${1:-}" =~ ^(2\ (start|stop|restart-controller)|3\ (start|boot|stop)-node)$ ]]; then
  echo "usage: $0 start|stop|restart-controller DIR" >&2
  echo "       $0 start-node|boot-node|stop-node DIR NODE" >&2
  exit 2
fi
state=$(realpath -m "$2")
export SLURM_CONF=$state/slurm.conf PATH=$PATH:/usr/sbin

# Slurm ignores DbdAddr and the like when it listens: it takes every address, or with NoInAddrAny
# that of the host's name. Where that is not 127.0.0.1, the daemons get a host name of their own.
as_localhost=()
if [[ $(getent ahostsv4 "$(uname -n)") != "127.0.0.1 "* ]]; then
  as_localhost=(unshare --uts sh -c 'hostname localhost && exec "$@"' sh)
fi

# launch NAME COMMAND... runs a daemon in the background and notes its id for stop.
launch() {
  local name=$1
  shift
  setsid "${as_localhost[@]}" "$@" </dev/null >>"$state/$name.log" 2>&1 &
  echo "$! $1 $name" >>"$state/daemons"
}

await() {
  local deadline=$((SECONDS + 90))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "$0: '$*' did not succeed in time. The daemons' logs end:" >&2
      tail -n 5 "$state"/*.log >&2
      return 1
    fi
    sleep 0.2
  done
}

is_running() { [[ $(cat "/proc/$1/comm" 2>/dev/null) == "$2" && -e /proc/$1/exe ]]; }
has_ended() { ! is_running "$@"; }
nodes_are_idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
sql() { mariadb --no-defaults --socket="$state/mariadb.sock" --execute="$1"; }

free_ports() {
  /usr/bin/python3 -c 'import socket, sys
servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(server.getsockname()[1] for server in servers))' "$1"
}

write_settings() {
  (umask 077 && printf '%s\n' >"$state/slurmdbd.conf" \
    SlurmUser=root "AuthInfo=socket=$state/munge.sock" "PidFile=$state/slurmdbd.pid" \
    DbdHost=localhost DbdAddr=127.0.0.1 "DbdPort=$accounting_port" \
    CommunicationParameters=NoInAddrAny \
    StorageType=accounting_storage/mysql StorageHost=127.0.0.1 "StoragePort=$database_port" \
    StorageLoc=accounting StorageUser=slurm "StoragePass=$password")
  cat "$state/more-dbd.conf" >>"$state/slurmdbd.conf"

  # Eight CPUs are declared whatever the machine has, and jobs are scheduled without delay.
  printf '%s\n' >"$SLURM_CONF" \
    ClusterName=local SlurmUser=root "AuthInfo=socket=$state/munge.sock" \
    "SlurmctldHost=localhost(127.0.0.1)" "SlurmctldPort=$controller_port" \
    CommunicationParameters=NoCtldInAddrAny,NoInAddrAny \
    "StateSaveLocation=$state/controller" "SlurmdSpoolDir=$state/node/%n" \
    "SlurmctldPidFile=$state/slurmctld.pid" "SlurmdPidFile=$state/slurmd-%n.pid" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=pmix MailProg=/bin/true \
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides \
    SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1 \
    ReturnToService=2 KillWait=5 "SlurmctldLogFile=$state/controller/slurmctld.log" \
    AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
    "AccountingStoragePort=$accounting_port" "AccountingStoragePass=$state/munge.sock"
  local port number=0
  {
    for port in $node_ports; do
      echo "NodeName=node$((++number)) NodeHostname=localhost NodeAddr=127.0.0.1 Port=$port CPUs=8"
    done
    echo "PartitionName=main Nodes=ALL Default=YES State=UP"
    cat "$state/more.conf"
  } >>"$SLURM_CONF"
}

start() {
  if [[ -e $state/daemons ]]; then
    echo "$0: $state holds a cluster already; stop it first" >&2
    exit 2
  fi
  mkdir -p "$state"/{controller,node}
  chmod 755 "$state"
  touch "$state"/more{,-dbd}.conf
  trap stop EXIT
  local nodes=${NODES:-1} number
  read -r database_port accounting_port controller_port node_ports < <(free_ports $((3 + nodes)))
  password=$(mcookie)
  write_settings

  mungekey --create --force --keyfile="$state/munge.key"
  launch munged munged --foreground --force --key-file="$state/munge.key" \
    --socket="$state/munge.sock" --pid-file="$state/munged.pid" --seed-file="$state/munge.seed"

  local database=(--no-defaults --user=root --datadir="$state/database")
  mariadb-install-db "${database[@]}" --skip-test-db >"$state/mariadbd.log" 2>&1
  launch mariadbd mariadbd "${database[@]}" --socket="$state/mariadb.sock" \
    --bind-address=127.0.0.1 --port="$database_port" --innodb-flush-log-at-trx-commit=0
  await sql "grant all on accounting.* to slurm@localhost identified by '$password'"

  launch slurmdbd slurmdbd -D
  await sacctmgr list cluster
  launch slurmctld slurmctld -D
  for ((number = 1; number <= nodes; number++)); do start_node "node$number"; done
  await nodes_are_idle
  trap - EXIT
}

start_node() { launch "$1" slurmd -D -N "$@"; }
boot_node() { start_node "$1" -b; }

# end_daemons [NAME] ends the one of that name, or all, the last one first.
end_daemons() {
  local id program name
  while read -r id program name; do
    [[ $name == "${1:-$name}" ]] || continue
    is_running "$id" "$program" || continue
    kill "$id"
    await has_ended "$id" "$program" || kill -KILL "$id"
  done < <(tac "$state/daemons")
}

stop_node() { end_daemons "$1"; }

restart_controller() {
  end_daemons slurmctld
  launch slurmctld slurmctld -D
  await sinfo
}

stop() {
  [[ -f $state/daemons ]] || return 0
  if scontrol ping >/dev/null 2>&1; then
    scancel --partition=main || true
    await queue_is_empty || true
  fi
  end_daemons
  rm "$state/daemons"
}

"${1/-/_}" "${@:3}"
