#!/bin/bash
# A cluster on one machine: hosts in namespaces, each with its own sshd, and optionally a scheduler.
#
# Everything lives in one PID namespace, whose first process is `keep` below. When that ends, by
# any route, the kernel ends every other process, and the mounts and networks go with them.
set -euo pipefail

usage() {
    cat >&2 <<'END'
usage: cluster.sh [-d DIR] COMMAND          (as root)

  up N [OPTION]...     start the host `console` and the hosts node1 to nodeN (N at most 250)
      --slurm          run Slurm too, with the console as its controller
      --grid-engine    run Grid Engine too, which grid_engine.sh must have unpacked
      --cpus N         the CPUs that a scheduler sees on each node (default 4)
      --threads N      how many of those CPUs are the threads of one core (default 1)
      --gpus N         the make-believe GPUs that Slurm sees on each node, half of the type
                       `old` and half `new` (default 0)
      --decoy          give every host a first interface with one and the same address
      --sng FILE       put this sng on the console's PATH (default: the checkout's, if built)
      --share PATH     let every host see this directory, even if it lies below /tmp or /home
      --attached       stay running, and remove the cluster when standard input ends
  run [--root] HOST [COMMAND [ARG]...]
                       run a command, or else a shell, on a host as the user `tester`
  path HOST            print where a host's files are: home/tester and tmp lie below it
  capture              write all packets between the hosts to standard output, in the pcap
                       format, until standard input ends (needs tcpdump)
  down                 stop and remove everything

DIR holds the cluster's state (default /tmp/sng-cluster). Each DIR is a cluster of its own.
END
    exit 2
}

readonly USER_NAME=tester USER_ID=4242 MOST_NODES=250
readonly NETWORK=10.77.0 DECOY_ADDRESS=172.17.0.1/16
# Where every host sees the cluster's shared settings.
readonly SHARED=/run/cluster
readonly HOST_PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
export PATH=$PATH:/usr/sbin:/sbin
script=$(realpath "${BASH_SOURCE[0]}")
# shellcheck source=launcher/tests/grid_engine.sh
source "${script%/*}/grid_engine.sh"

fail() {
    echo "cluster.sh: $*" >&2
    exit 1
}

# wait_for WHAT COMMAND...: gives up after about two minutes.
wait_for() {
    local what=$1 deadline=$((SECONDS + 120))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for $what"
        sleep 0.02
    done
}

host_names() { echo console && seq -f 'node%g' "$nodes"; }

address_of() {
    if [[ $1 == console ]]; then echo "$NETWORK.254"; else echo "$NETWORK.${1#node}"; fi
}

# ---- The files that all hosts share ----

write_system_files() {
    local etc=$SHARED/etc host
    mkdir "$etc"
    { grep -Ev "^$USER_NAME:|^[^:]*:[^:]*:$USER_ID:" /etc/passwd
      echo "$USER_NAME:*:$USER_ID:$USER_ID::/home/$USER_NAME:/bin/sh"; } >"$etc/passwd"
    { grep -Ev "^$USER_NAME:|^[^:]*:[^:]*:$USER_ID:" /etc/group
      echo "$USER_NAME:x:$USER_ID:"; } >"$etc/group"
    # No name service but these files, so no look-up leaves the cluster.
    printf '%s: files\n' passwd group hosts services protocols >"$etc/nsswitch.conf"
    echo '127.0.0.1 localhost' >"$etc/hosts"
    for host in $(host_names); do echo "$(address_of "$host") $host"; done >>"$etc/hosts"
}

write_ssh_files() {
    ssh-keygen -q -t ed25519 -N '' -C '' -f "$SHARED/host_key"
    ssh-keygen -q -t ed25519 -N '' -C '' -f "$SHARED/user_key"
    cat >"$SHARED/sshd_config" <<END
HostKey $SHARED/host_key
PidFile /run/sshd.pid
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
AllowUsers $USER_NAME
MaxStartups 256
MaxSessions 256
Subsystem sftp internal-sftp
END
    local ssh=$SHARED/skeleton/.ssh
    mkdir -p "$ssh"
    install -m 600 "$SHARED/user_key" "$ssh/id_ed25519"
    cp "$SHARED/user_key.pub" "$ssh/authorized_keys"
    echo "* $(cat "$SHARED/host_key.pub")" >"$ssh/known_hosts"
    # The default key exchange takes a tenth of a second, which adds up when all hosts share cores.
    printf 'Host *\n  KexAlgorithms curve25519-sha256\n  StrictHostKeyChecking yes\n' >"$ssh/config"
}

write_slurm_files() {
    local host gpu kinds=(old new) gres=
    ((gpus == 0)) || gres=gpu:old:$((gpus / 2)),gpu:new:$((gpus / 2)),
    mkdir "$SHARED/slurm" "$SHARED/munge"
    (umask 077 && head -c 128 /dev/urandom >"$SHARED/munge/key")
    echo 'CgroupPlugin=cgroup/v1' >"$SHARED/slurm/cgroup.conf"
    {
        cat <<END
ClusterName=test
SlurmctldHost=console
SlurmUser=root
AuthInfo=socket=$SHARED/munge/socket
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu,scratch
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
ReturnToService=2
KillWait=10
MailProg=/bin/true
END
        for host in $(seq -f 'node%g' "$nodes"); do
            echo "NodeName=$host NodeAddr=$(address_of "$host") CPUs=$cpus Sockets=1" \
                "CoresPerSocket=$((cpus / threads)) ThreadsPerCore=$threads" \
                "RealMemory=$((cpus * 1000)) Gres=${gres}scratch:10"
        done
        echo 'PartitionName=all Nodes=ALL Default=YES State=UP'
    } >"$SHARED/slurm/slurm.conf"
    # Slurm takes any character device for a GPU. These have the numbers of /dev/null.
    for ((gpu = 0; gpu < gpus; gpu++)); do
        mknod "$SHARED/gpu$gpu" c 1 3
        echo "Name=gpu Type=${kinds[gpu * 2 / gpus]} File=$SHARED/gpu$gpu"
    done >"$SHARED/slurm/gres.conf"
    echo 'Name=scratch Count=10 Flags=CountOnly' >>"$SHARED/slurm/gres.conf"
}

lay_out_host() {
    local home=$dir/hosts/$1/home/$USER_NAME host
    mkdir -p "$dir/hosts/$1"/{home,tmp,var-tmp,bin}
    chmod 1777 "$dir/hosts/$1"/{tmp,var-tmp}
    cp -r "$SHARED/skeleton" "$home"
    if [[ $1 == console ]]; then
        for host in $(seq -f 'node%g' "$nodes"); do
            echo "$(address_of "$host") $host tcp unix $USER_NAME none"
        done >"$home/.sng_hosts"
        [[ -z $sng ]] || install -m 755 "$sng" "$dir/hosts/$1/bin/sng"
    fi
    chown -R "$USER_ID:$USER_ID" "$home"
}

# ---- Inside the namespaces ----

# Runs in a new mount and hostname namespace, within the host's network, and becomes that host.
boot() {
    local host=$1
    hostname "$host"
    {
        echo 'link set lo up'
        echo "address add $(address_of "$host")/24 dev eth0"
        echo 'link set eth0 up'
    } | ip -batch -
    # The state directory may lie below /tmp or /home, so it is reached by relative paths.
    cd "$dir/hosts/$host"
    mkdir run run/cluster run/sshd run/slurmd run/slurmctld run/lock
    mount --bind "$SHARED" run/cluster
    [[ -z $share ]] || mount --bind -o X-mount.mkdir "$share" run/share
    mount --no-canonicalize --rbind run /run
    mount --no-canonicalize --bind bin /usr/local/bin
    mount --no-canonicalize --bind var-tmp /var/tmp
    mount --no-canonicalize --bind home /home
    mount --no-canonicalize --bind tmp /tmp
    mount -t tmpfs tmpfs /dev/shm
    [[ -z $share ]] || mount --bind -o X-mount.mkdir /run/share "$share"
    cd /
    export PATH=$HOST_PATH
    "$(command -v sshd)" -D -e -f "$SHARED/sshd_config" &
    if ((slurm)); then
        if [[ $host == console ]]; then slurmctld -D & else slurmd -D & fi
    fi
    if ((grid)); then boot_grid "$host" "$cpus" "$nodes"; fi
    wait_for "sshd on $host" test -s /run/sshd.pid
    wait_for "the link of $host" link_is_up
    echo $$ >/run/host.pid
    exec sleep infinity
}

link_is_up() { [[ $(ip -brief link show dev eth0) == *' UP '* ]]; }

start_host() {
    local host=$1
    lay_out_host "$host"
    ip netns add "$host"
    if ((decoy)); then
        printf '%s\n' 'link add docker0 type bridge' "address add $DECOY_ADDRESS dev docker0" \
            'link set docker0 up' | ip -n "$host" -batch -
    fi
    printf '%s\n' "link add $host type veth peer name eth0 netns $host" \
        "link set $host master switch up" | ip -batch -
    # A session of its own, and `ip netns exec` for a /sys that shows the host's own interfaces.
    setsid ip netns exec "$host" unshare --uts --ipc bash "$script" -d "$dir" _boot "$host" \
        >"$dir/hosts/$host/log" 2>&1 &
    wait_for "$host" host_is_up "$host" $!
}

host_is_up() {
    kill -0 "$2" 2>/dev/null || fail "$1 did not start: $(cat "$dir/hosts/$1/log")"
    [[ -s $dir/hosts/$1/run/host.pid ]]
}

slurm_is_up() {
    local idle
    idle=$(enter_host console sinfo --noheader --states=idle --format=%D 2>/dev/null) || return
    [[ $idle == "$nodes" ]]
}

enter_host() {
    local pid
    pid=$(<"$dir/hosts/$1/run/host.pid")
    shift
    nsenter --target "$pid" --mount --net --uts --ipc "$@"
}

# The first process of the cluster. Its network holds only the switch.
keep() {
    local host file starting=()
    trap exit TERM INT HUP
    mount -t tmpfs -o mode=755 tmpfs /run
    mkdir "$SHARED"
    write_system_files
    write_ssh_files
    for file in "$SHARED"/etc/*; do mount --bind "$file" "/etc/${file##*/}"; done
    if ((slurm)); then
        write_slurm_files
        mount --bind "$SHARED/slurm" /etc/slurm
        munged --foreground --force --key-file="$SHARED/munge/key" --socket="$SHARED/munge/socket" \
            --pid-file="$SHARED/munge/pid" --seed-file="$SHARED/munge/seed" >"$dir/munge.log" 2>&1 &
        wait_for munged test -S "$SHARED/munge/socket"
    fi
    if ((grid)); then write_grid_files; fi
    printf '%s\n' 'link add switch type bridge' 'link set switch up' | ip -batch -
    # The console is first, so that the nodes find Slurm's controller listening.
    start_host console
    for host in $(seq -f 'node%g' "$nodes"); do
        start_host "$host" &
        starting+=($!)
    done
    for host in "${starting[@]}"; do wait "$host"; done
    if ((slurm)); then wait_for "Slurm's nodes" slurm_is_up; fi
    if ((grid)); then wait_for "Grid Engine's nodes" grid_is_up "$nodes"; fi
    touch "$dir/ready"
    sleep infinity &
    wait $!
}

# ---- The commands ----

# The id of the cluster's first process, as this machine knows it. Its command line shows that the
# id has not passed to another process.
keeper() {
    local parent pid
    parent=$(cat "$dir/pid" 2>/dev/null) || return
    pid=$(pgrep --parent "$parent") || return
    tr '\0' ' ' <"/proc/$pid/cmdline" 2>/dev/null | grep -qF -- "-d $dir _keep" && echo "$pid"
}

check_tools() {
    local tool tools=(ip unshare nsenter setpriv setsid pgrep sshd ssh-keygen)
    if ((slurm)); then tools+=(munged slurmctld slurmd sinfo); fi
    ((!grid)) || [[ -d $GRID_PACKAGES ]] || fail "run ${script%/*}/grid_engine.sh first"
    for tool in "${tools[@]}"; do
        command -v "$tool" >/dev/null || fail "$tool is missing; on Debian, install iproute2" \
            "procps openssh-server, and for Slurm slurmctld slurmd slurm-client munge"
    done
}

is_ready() {
    kill -0 "$1" 2>/dev/null || fail "the cluster did not start: $(cat "$dir/log")"
    [[ -e $dir/ready ]]
}

up() {
    local attached=0 built
    nodes=${1:-} slurm=0 grid=0 decoy=0 cpus=4 threads=1 gpus=0 sng='' share=
    for built in "${script%/*}"/../../target/{debug,release}/sng; do
        if [[ -x $built && $built -nt $sng ]]; then sng=$built; fi
    done
    shift || usage
    while (($#)); do
        case $1 in
        --slurm) slurm=1 ;;
        --grid-engine) grid=1 ;;
        --decoy) decoy=1 ;;
        --attached) attached=1 ;;
        --cpus) shift && cpus=${1:-} ;;
        --threads) shift && threads=${1:-} ;;
        --gpus) shift && gpus=${1:-} ;;
        --sng) shift && sng=$(realpath -e "${1:-}") ;;
        --share) shift && share=$(realpath -e "${1:-}") ;;
        *) usage ;;
        esac
        shift || usage
    done
    [[ $nodes =~ ^[1-9][0-9]{0,2}$ ]] || fail "N must be from 1 to $MOST_NODES"
    ((nodes <= MOST_NODES)) || fail "N must be from 1 to $MOST_NODES"
    [[ $cpus =~ ^[1-9][0-9]{0,3}$ ]] || fail "--cpus must be from 1 to 9999"
    [[ $threads =~ ^[1-8]$ && $((cpus % threads)) == 0 ]] || fail "--threads must divide --cpus"
    [[ $gpus =~ ^[1-9]?[02468]$ ]] || fail "--gpus must be even, and below 100"
    check_tools
    ! keeper >/dev/null || fail "a cluster is up in $dir already"
    down
    mkdir -m 700 "$dir"
    trap down EXIT
    trap 'exit 130' INT TERM HUP
    declare -p nodes slurm grid decoy cpus threads gpus sng share | sed 's/^declare --//' >"$dir/settings"

    local launch=(setsid)
    # Even if this script is killed outright, an attached cluster must not outlive it.
    if ((attached)); then launch+=(setpriv --pdeathsig KILL); fi
    env -i PATH="$PATH" "${launch[@]}" unshare --pid --fork --kill-child --mount-proc --net \
        bash "$script" -d "$dir" _keep </dev/null >"$dir/log" 2>&1 &
    echo $! >"$dir/pid"
    wait_for 'the cluster' is_ready $!
    # An attached cluster's reader may have gone, and then the cluster must still be removed.
    trap '' PIPE
    echo "up: console and $nodes nodes; log in with: $0 -d $dir run console"
    if ((attached)); then
        while read -r _; do :; done
    else
        trap - EXIT
    fi
}

is_gone() { [[ ! -e /proc/$1/ns/mnt ]]; }

down() {
    local pid
    [[ -e $dir ]] || return 0
    [[ -O $dir && -e $dir/settings ]] || fail "$dir holds no cluster, so it is left alone"
    # Just after the start, the first process may not be there yet.
    for pid in $(jobs -p); do keeper >/dev/null || kill -KILL "$pid" 2>/dev/null || true; done
    if pid=$(keeper); then
        kill -KILL "$pid"
        # Its parent ends only when the kernel has ended every process of the cluster.
        wait_for 'the cluster to stop' is_gone "$(<"$dir/pid")"
    fi
    rm -rf --one-file-system "$dir"
}

require_host() {
    [[ -n $1 && -s $dir/hosts/$1/run/host.pid ]] || fail "there is no host '$1' in $dir"
}

run() {
    local name=$USER_NAME home=/home/$USER_NAME pid host
    if [[ ${1:-} == --root ]]; then name=root home=/ && shift; fi
    host=${1:-}
    shift || usage
    pid=$(keeper) || fail "no cluster is up in $dir"
    require_host "$host"
    (($#)) || set -- bash --norc
    exec nsenter --target "$pid" --pid --mount \
        nsenter --target "$(<"$dir/hosts/$host/run/host.pid")" --mount --net --uts --ipc \
        setpriv --reuid "$name" --regid "$name" --clear-groups \
        env -i --chdir="$home" HOME="$home" USER="$name" LOGNAME="$name" PATH="$HOST_PATH" \
        TERM="${TERM:-dumb}" LANG=C.UTF-8 PS1="$name@$host\$ " "$@"
}

# In the cluster's PID namespace, so that it ends with the cluster, and on its switch, which is all
# that the first process's network holds.
capture() {
    local pid
    pid=$(keeper) || fail "no cluster is up in $dir"
    # shellcheck disable=SC2016
    exec nsenter --target "$pid" --pid --net bash -c \
        'tcpdump -i switch -n -Z root -B 131072 -U -w - & while read -r _; do :; done; kill $!; wait'
}

dir=/tmp/sng-cluster
if [[ ${1:-} == -d ]]; then
    (($# > 2)) || usage
    dir=$(realpath -m "$2")
    shift 2
fi
command=${1:-}
shift || usage
case $command in
up | down | run | path | capture) ((EUID == 0)) || fail 'making namespaces takes root' ;;
_keep | _boot)
    umask 022
    # shellcheck source=/dev/null
    source "$dir/settings"
    ;;
*) usage ;;
esac
case $command in
path) require_host "${1:-}" && echo "$dir/hosts/$1" ;;
*) "${command#_}" "$@" ;;
esac
