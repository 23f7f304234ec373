#!/bin/sh
# Runs `sng "$@"` on a host that may not have it. The launcher sets digest, size, architecture and
# cache, defines with_scratch to call a function with the cache and the temporary directories, and
# sends all this as one compound command, so the shell reads no further on its own.
digest=${digest:?} size=${size:?} architecture=${architecture:?} cache=${cache-} tried=''

# A scheduler's warning may come while the host is starting.
trap '' USR1 USR2 XCPU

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

# Sets $root to the cache in the directory $1, and $sng to our place in it.
look_in() {
    case $1 in
    "$cache") root=$1 ;;
    /*) root=$1/sng-cache-${user:=${USER:-$(id -u)}} ;;
    *) return 1 ;;
    esac
    sng=$root/$digest/sng
}

# Leaves an empty $part in $root, or else says in $problem why programs cannot be kept there.
make_part() {
    problem='it cannot be written'
    (umask 077 && mkdir -p "$root") 2>/dev/null || return
    problem='it is not a directory of yours'
    is_private "$root" || return
    problem='it cannot be written'
    (umask 077 && mkdir -p "$root/$digest") 2>/dev/null || return
    part=$(mktemp "$root/$digest/.partXXXXXX" 2>/dev/null) || return
    problem='programs cannot be run there'
    chmod 700 "$part" && [ -x "$part" ]
}

receive() {
    say send
    # What cannot be written is read all the same, so that the next try starts at the first byte.
    problem=$(head -c "$size" | { cat >"$part" || { echo >"$part"; cat >/dev/null; }; } 2>&1)
    problem=$(printf '%s\n' "${problem:-the copy was cut short}" | sed 's/.*: //;q')
    is_whole "$part" && chmod 500 "$part" || return
    # A host that shares this disk may have been quicker, and be running its copy by now.
    ln "$part" "$sng" 2>/dev/null || is_whole "$sng" || mv -f "$part" "$sng"
}

find_copy() {
    for root; do
        look_in "$root" && is_private "$root" && is_whole "$sng" && return
    done
    for root; do
        look_in "$root" || continue
        case $tried in *" $root: "*) continue ;; esac
        part=
        make_part && receive && rm -f "$part" && return
        [ -z "$part" ] || rm -f "$part"
        is_private "$root" && rmdir "$root/$digest" 2>/dev/null
        tried="$tried; $root: $problem"
    done
    refuse "cannot copy sng: no directory will do (${tried#; }); set SNG_CACHE to a directory with room"
}

find_own() {
    for sng in "$HOME/bin/$machine/sng" "$(command -v sng)" "$HOME/bin/sng" "$HOME/.cargo/bin/sng"; do
        "$sng" --version </dev/null >/dev/null 2>&1 && return
    done
    refuse "it is $machine and this machine $architecture; build sng for it, as ~/bin/$machine/sng"
}

cache=${cache:-${XDG_CACHE_HOME:-$HOME/.cache}/sng}
case $cache in /*) ;; *) cache=$HOME/$cache ;; esac
# A standing agent has said, which saves a process.
machine=${SNG_MACHINE:-$(uname -m)}
unset SNG_MACHINE
if [ "$machine" = "$architecture" ]; then with_scratch find_copy; else find_own; fi
say run >&2
say run
SNG_CACHE=$cache exec "$sng" "$@"
