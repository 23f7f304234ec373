#!/bin/bash
# Checks `sng bench` on test hosts whose links are known, against iperf3, ping and the clock.
# shellcheck disable=SC2016  # Quoted commands are expanded on the hosts.
set -euo pipefail

usage() {
    cat >&2 <<'END'
usage: accuracy.sh SNG [CHECK]...          (as root, on a quiet machine, with a release build)

  rate      links of 100 Mbit/s and 1 Gbit/s, against iperf3
  delay     a link with 2 ms of added delay, against ping
  outlier   one slow link among eight hosts
  pause     a daemon that stops for 100 ms in a fixed-rate run
  sweep     the time of the default sweep on 100 Mbit/s
  memory    the memory of a measurement as it goes on

All are run by default, in about 150 s. The status is 1 if any misses its target. On Debian it needs
iperf3 iproute2 iputils-ping jq openssh-server procps vde-switch vde-wirefilter.
END
    exit 2
}

readonly CHECKS=(rate delay outlier pause sweep memory) ROUNDS=5
readonly LONE_CALLS=(--objects 'tcp,tuple' --depths 1 --clients 1 --repeats 1)
cluster=$(dirname "$0")/../launcher/tests/cluster.sh

user() { "$cluster" -d "$state/cluster" run "$@"; }
root() { "$cluster" -d "$state/cluster" run --root "$@"; }

# Measures between node1, which is the home, and node2.
between() { user console sng bench --between node1,node2 --json "$@"; }

# shape HOST MBIT: holds what the host sends to that rate, in bursts of 2 ms.
shape() {
    root "$1" tc qdisc replace dev eth0 root tbf rate "$2mbit" burst $(($2 * 250)) latency 20ms
}

# judge WHAT UNIT LOW HIGH: reads a line of "found reference" for each round, and wants the median
# of their ratios to lie between LOW and HIGH.
judge() {
    jq --raw-input --slurp --raw-output --arg what "$1" --arg unit "$2" \
        --argjson low "$3" --argjson high "$4" '
        def median: sort | .[length / 2 | floor];
        def shown(scale): . * scale | round / scale;
        [splits("\n") | select(. != "") | split(" ") | map(tonumber)]
        | map(.[0] / .[1]) as $ratios | ($ratios | median) as $ratio
        | (if $low <= $ratio and $ratio <= $high then "met   " else "MISSED" end)
          + " \($what): \(map(.[0]) | median | shown(10)) against"
          + " \(map(.[1]) | median | shown(10)) \($unit), ratio \($ratio | shown(1000))"
          + (if length > 1 then " (\($ratios | min | shown(1000)) to \($ratios | max | shown(1000)))"
             else "" end)
          + ", target \($low) to \($high)"' | tee -a "$state/verdicts"
}

# Prints the figures at this path in each round's result, beside that round's reference.
beside_reference() { jq "$1" "$state/results" | paste -d ' ' - "$state/references"; }

check_rate() {
    local mbit object
    user node1 iperf3 --server --daemon
    for mbit in 100 1000; do
        shape node1 $mbit && shape node2 $mbit
        for _ in $(seq $ROUNDS); do
            user node2 iperf3 --client node1 --time 1 --json |
                jq '.end.sum_received.bits_per_second / 8e6' >&3
            between "${LONE_CALLS[@]}" --sizes 64,1MiB
        done >"$state/results" 3>"$state/references"
        beside_reference '.links[0].tcp_mb_per_s' |
            judge "$mbit Mbit/s, fitted bandwidth of bare TCP and iperf3" MB/s 0.95 1.05
        for object in 'tcp 0.95' 'tuple 0.9'; do
            beside_reference "[.results[] | select(.object == \"${object% *}\" and .bytes > 64)
                | .mb_per_s] | min" |
                judge "$mbit Mbit/s, 1 MiB by ${object% *} and iperf3" MB/s "${object#* }" 1.05
        done
    done
}

# Not every kernel has netem, so node2's packets pass through wirefilter, which holds each for 1 ms.
add_delay() {
    root node2 bash -e >"$state/wire.log" 2>&1 </dev/null -c '
        address=$(ip -brief -4 address show dev eth0 | awk "{ print \$3 }")
        ip address flush dev eth0
        ip link add wire type bridge
        for tap in near far; do ip tuntap add "$tap" mode tap; done
        for port in eth0 far; do ip link set "$port" master wire; done
        for link in wire near far; do ip link set "$link" up; done
        ip address add "$address" dev near
        vde_switch --daemon --hub --tap near --sock /run/wire
        setsid -f sh -c "sleep infinity | wirefilter -v /run/wire:tap://far -d 1"
        ping -c 1 -w 10 node1' || { cat "$state/wire.log" >&2 && false; }
}

check_delay() {
    add_delay
    for _ in $(seq $ROUNDS); do
        root node2 ping -A -c 101 node1 | sed -n 's/.*time=\([0-9.]*\) ms/\1/p' |
            jq --slurp 'sort | .[length / 2 | floor] * 1000' >&3
        between "${LONE_CALLS[@]}"
    done >"$state/results" 3>"$state/references"
    beside_reference '.links[0].tcp_fixed_us' | judge 'delay, bare TCP and ping' us 0.9 1.1
    beside_reference '.links[0].fixed_us' | judge 'delay, tuples and ping' us 0.9 1.1
}

check_outlier() {
    local host named verdict=MISSED
    for host in console node{1..8}; do shape "$host" 1000; done
    shape node6 100
    named=$(user console sng bench --json | jq -c '[.links[] | select(.stands_out) | .host]')
    [[ $named != '["node6"]' ]] || verdict='met   '
    echo "$verdict node6 at a tenth of the others' rate: named $named" | tee -a "$state/verdicts"
}

# Starts one long measurement, and returns once its daemon runs.
start_measuring() {
    between --objects tuple --repeats 1 "$@" >"$state/results" &
    until daemon=$(user node1 pgrep --full 'sng tsh'); do kill -0 $! && sleep 0.05; done
}

check_pause() {
    local stopped figure
    start_measuring --rate 1000 --duration 3s
    sleep 2
    stopped=$(root node1 bash -c 'kill -STOP $1; from=$EPOCHREALTIME; sleep 0.1
        kill -CONT $1; echo "($EPOCHREALTIME - $from) * 1000"' - "$daemon")
    wait $!
    # A call falls due each millisecond, so the Nth slowest of the 3,000 waited N ms less than that.
    for figure in 'max 0' 'p999 3' 'p99 30'; do
        jq -r ".results[0] | \"\(.${figure% *}_us / 1000) \($stopped - ${figure#* })\"" \
            "$state/results" | judge "pause, ${figure% *} and what it should be" ms 0.95 1.05
    done
}

check_sweep() {
    local from=$SECONDS
    shape node1 100 && shape node2 100
    between >/dev/null
    echo "$((SECONDS - from)) 60" | judge 'the default sweep on 100 Mbit/s' s 0 1
}

# The peak memory of every process of sng so far. The test hosts see no others.
peak_mib() {
    root console bash -c 'for id in $(pgrep -x "sng|agent"); do cat /proc/$id/status; done' |
        awk '/^VmHWM/ { sum += $2 } END { print sum / 1024 }'
}

check_memory() {
    local early
    start_measuring --sizes 64 --depths 16 --clients 2 --duration 10s
    sleep 2 && early=$(peak_mib) && sleep 8
    echo "$(peak_mib) $early" | judge 'memory after 10 s and after 2 s' MiB 0.95 1.05
    wait $!
}

[[ -f ${1:-} ]] || usage
sng=$1
shift
(($#)) || set -- "${CHECKS[@]}"
for check; do declare -F "check_$check" >/dev/null || usage; done

state=$(mktemp -d)
trap '"$cluster" -d "$state/cluster" down; rm -r "$state"' EXIT
for check; do
    hosts=2
    [[ $check != outlier ]] || hosts=8
    "$cluster" -d "$state/cluster" up $hosts --sng "$sng" >/dev/null
    # The hosts are sent sng before their links are slowed.
    user console sng bench "${LONE_CALLS[@]}" --sizes 64 --duration 1ms >/dev/null
    "check_$check"
    "$cluster" -d "$state/cluster" down
done
! grep -q ^MISSED "$state/verdicts"
