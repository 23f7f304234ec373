#!/bin/bash
# Grid Engine for the hosts of cluster.sh, which sources this file. The console runs the master.
#
# Run by itself, this unpacks Debian's packages into the checkout's target/gridengine. Installing
# them would give this machine a user, a cell and a mail server.
#
# The queue all.q has every node, and the environments `tight` and `loose` take hosts in turn. Only
# `tight` allows `qrsh -inherit`.

GRID_PACKAGES=$(realpath -m "${BASH_SOURCE[0]%/*}/../../target/gridengine")
readonly GRID_PACKAGES GRID_ROOT=/run/cluster/sge

unpack_grid_engine() (
    [[ ! -d $GRID_PACKAGES ]] || exit 0
    rm -rf "$GRID_PACKAGES.part" && mkdir -p "$GRID_PACKAGES.part" && cd "$GRID_PACKAGES.part"
    apt-get download -qq -o APT::Sandbox::User=root gridengine-{client,common,exec,master}
    for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
    mv "$GRID_PACKAGES.part" "$GRID_PACKAGES"
)

# grid COMMAND [ARG]...
grid() { SGE_ROOT=$GRID_ROOT "/usr/lib/gridengine/$1" "${@:2}"; }

write_grid_files() {
    local arch folder
    # Debian's build looks for its own files there. Only the cluster sees this mount.
    mount -t overlay -o "lowerdir=$GRID_PACKAGES/usr/lib:/usr/lib" overlay /usr/lib
    arch=$("$GRID_PACKAGES/usr/share/gridengine/util/arch")
    mkdir -p "$GRID_ROOT"/{bin,lib,utilbin,default/common,qmaster/job_scripts}
    for folder in bin lib utilbin; do ln -s /usr/lib/gridengine "$GRID_ROOT/$folder/$arch"; done
    cp -r "$GRID_PACKAGES/usr/share/gridengine/util/resources"/{centry,usersets} "$GRID_ROOT"
    echo console >"$GRID_ROOT/default/common/act_qmaster"
    grid_settings "$GRID_PACKAGES/usr/share/gridengine/default-bootstrap" admin_user=none \
        spooling_method=classic spooling_lib=libspoolc "binary_path=$GRID_ROOT/bin" \
        "spooling_params=$GRID_ROOT/default/common;$GRID_ROOT/qmaster" \
        "qmaster_spool_dir=$GRID_ROOT/qmaster" >"$GRID_ROOT/default/common/bootstrap"
    grid_settings "$GRID_PACKAGES/usr/share/gridengine/default-configuration" mailer=/bin/true \
        execd_spool_dir=/run/execd load_report_time=00:00:01 >"$GRID_ROOT/configuration"
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexport SGE_ROOT=%s\nexec "/usr/lib/gridengine/${0##*/}" "$@"\n' "$GRID_ROOT" \
        >"$GRID_ROOT/command"
    chmod 755 "$GRID_ROOT/command"
}

# grid_settings FILE NAME=VALUE...: the file, with these values in place of its own.
grid_settings() {
    local setting edits=()
    for setting in "${@:2}"; do edits+=(-e "s|^${setting%%=*}\s.*|${setting/=/ }|"); done
    sed "${edits[@]}" "$1"
}

# boot_grid HOST SLOTS NODES: on each host, as it boots.
boot_grid() {
    local command
    for command in qconf qdel qmod qrsh qstat qsub; do
        ln -s "$GRID_ROOT/command" "/usr/local/bin/$command"
    done
    mkdir /run/execd
    if [[ $1 == console ]]; then start_grid_master "${@:2}"; else SGE_ND=1 grid sge_execd & fi
}

# start_grid_master SLOTS NODES
start_grid_master() {
    local name hosts
    mapfile -t hosts < <(seq -f 'node%g' "$2")
    grid spoolinit classic libspoolc "$GRID_ROOT/default/common;$GRID_ROOT/qmaster" init
    grid spooldefaults configuration "$GRID_ROOT/configuration"
    grid spooldefaults complexes "$GRID_ROOT/centry"
    grid spooldefaults usersets "$GRID_ROOT/usersets"
    grid spooldefaults managers root
    grid sge_qmaster
    wait_for "Grid Engine's master" grid qconf -sh
    for name in "${hosts[@]}"; do grid qconf -ah "$name"; done
    for name in console "${hosts[@]}"; do grid qconf -as "$name"; done
    grid qconf -ssconf >/run/scheduler
    grid_settings /run/scheduler schedule_interval=0:0:1 job_load_adjustments=NONE >/run/draft
    grid qconf -Msconf /run/draft
    for name in tight:TRUE loose:FALSE; do
        # shellcheck disable=SC2016
        printf '%s\n' "pe_name ${name%:*}" "control_slaves ${name#*:}" 'slots 9999' \
            'allocation_rule $round_robin' 'job_is_first_task TRUE' 'urgency_slots min' \
            'accounting_summary FALSE' {user_lists,xuser_lists,qsort_args}' NONE' \
            {start,stop}'_proc_args NONE' >/run/draft
        grid qconf -Ap /run/draft
    done
    grid qconf -sq >/run/queue
    grid_settings /run/queue qname=all.q "hostlist=${hosts[*]}" "slots=$1" 'pe_list=tight loose' \
        shell=/bin/sh load_thresholds=NONE notify=00:00:05 >/run/draft
    grid qconf -Aq /run/draft
}

# grid_is_up NODES: a queue that works has no sixth column, which is its state.
grid_is_up() { [[ $(enter_host console qstat -f | awk '/^all.q@/ && NF == 5' | wc -l) == "$1" ]]; }

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    set -euo pipefail
    unpack_grid_engine
fi
