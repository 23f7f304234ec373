#!/bin/sh
# Runs `sng "$@"` on a host that may not have it. The launcher sets digest, size, architecture and
# cache, and sends all this as one compound command, so the shell reads no further on its own.
digest=${digest:?} size=${size:?} architecture=${architecture:?} cache=${cache-}

# On a line of its own, after whatever the login scripts have printed.
say() { printf '\nsng-start %s\n' "$1"; }

refuse() {
    say "refuse $1"
    exit 1
}

is_whole() { [ -x "$1" ] && [ "$(wc -c <"$1")" -eq "$size" ]; }

# In a directory that all can write to, only the user's own is safe to run programs from.
# shellcheck disable=SC3067
is_private() { [ "$1" = "$cache" ] || { [ -O "$1" ] && [ ! -L "$1" ]; }; }

# Leaves an empty $part in the cache $1, if programs can be written there and run.
has_room() {
    (umask 077 && mkdir -p "$1" && is_private "$1" && mkdir -p "$1/$digest") 2>/dev/null &&
        part=$(mktemp "$1/$digest/.partXXXXXX" 2>/dev/null) || return
    chmod 700 "$part" && [ -x "$part" ] && return
    rm -f "$part"
    return 1
}

receive() {
    say send
    if ! problem=$(head -c "$size" 2>&1 >"$part") || ! is_whole "$part"; then
        rm -f "$part"
        refuse "cannot copy sng into $root; set SNG_CACHE to a directory with room: $problem"
    fi
    chmod 500 "$part"
    # A host that shares this disk may have been quicker, and be running its copy by now.
    ln "$part" "$sng" 2>/dev/null || is_whole "$sng" || mv -f "$part" "$sng"
    rm -f "$part"
}

find_copy() {
    set -- "$cache" "${TMPDIR:-/tmp}/sng-cache-${USER:-$(id -u)}"
    for root; do
        sng=$root/$digest/sng
        is_private "$root" && is_whole "$sng" && return
    done
    for root; do
        sng=$root/$digest/sng
        has_room "$root" && receive && return
    done
    refuse "programs cannot be written and run in $1 or $2; set SNG_CACHE to another directory"
}

find_own() {
    root=$cache
    for sng in "$HOME/bin/$machine/sng" "$(command -v sng)" "$HOME/bin/sng" "$HOME/.cargo/bin/sng"; do
        "$sng" --version </dev/null >/dev/null 2>&1 && return
    done
    refuse "it is $machine and this machine $architecture; build sng for it, as ~/bin/$machine/sng"
}

cache=${cache:-${XDG_CACHE_HOME:-$HOME/.cache}/sng}
case $cache in /*) ;; *) cache=$HOME/$cache ;; esac
machine=$(uname -m)
if [ "$machine" = "$architecture" ]; then find_copy; else find_own; fi
say run >&2
say run
SNG_CACHE=$root exec "$sng" "$@"
