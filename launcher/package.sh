#!/usr/bin/env bash
# Builds the tarball and the wheel. docs/packages.md says what they hold and what this needs.
#
#   launcher/package.sh [--debug] [--this-glibc] [--sng=PROGRAM] [DIRECTORY]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/target/dist profile=release glibc=2.28 sng=''
for word; do
    case $word in
    --debug) profile=dev ;;
    --this-glibc) glibc= ;;
    --sng=*) sng=$(realpath "${word#*=}") ;;
    -*) echo "usage: $0 [--debug] [--this-glibc] [--sng=PROGRAM] [DIRECTORY]" >&2 && exit 2 ;;
    *) out=$(realpath -m "$word") ;;
    esac
done
cd "$root"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tools=$root/target/python
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check 'maturin>=1.9,<2' wheel

export CARGO_TARGET_DIR=$root/target
if [ "$glibc" ]; then
    # Rust links through the `cc` on the path. This one offers it only the old C library.
    sysroot=$root/target/glibc-$glibc/$(uname -m)-conda-linux-gnu/sysroot
    [ -d "$sysroot" ] || micromamba create -qy -p "$root/target/glibc-$glibc" -c conda-forge \
        "sysroot_linux-$(uname -m | sed s/x86_//)=$glibc"
    mkdir "$work/linker"
    printf '#!/usr/bin/env bash\nexec %q --sysroot=%q -B%q -L%q -L%q -Wl,--allow-shlib-undefined "$@"\n' \
        "$(command -v cc)" "$sysroot" "$sysroot/usr/lib64" "$sysroot/usr/lib64" "$sysroot/lib64" >"$work/linker/cc"
    chmod +x "$work/linker/cc"
    export PATH=$work/linker:$PATH CARGO_TARGET_DIR=$root/target/portable
fi

# Runs Cargo, and prints the path of the last program that it built.
build() {
    cargo "$@" --locked --profile "$profile" --message-format=json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' | tail -n 1
}
[ "$sng" ] || sng=$(build build --bin sng)
compare=$(build bench --no-run --package sng-bench --bench compare)
name=synergy-$("$sng" --version | cut -d ' ' -f 2)-$(uname -m)

tree=$work/$name share=$work/$name/share/synergy
"$sng" install "$tree" >/dev/null
# The comparison finds its sources beside itself, as they lie in a checkout.
mkdir -p "$share"
git ls-files -z README.md docs bench/c bench/fortran bench/python launcher/tests/cluster.sh |
    xargs -0 cp --parents -t "$share"
strip -o "$share/bench/compare" "$compare"
strip "$tree/bin/sng"
ln -s ../../apps "$share/examples"
ln -s ../share/synergy/bench/compare "$tree/bin/sng-compare"

MATURIN_PEP517_ARGS="--profile $profile --strip --auditwheel skip" PATH=$tools/bin:$PATH \
    pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --config-settings "sng=$tree/bin/sng" --wheel-dir "$work/untagged" ./lil/python
"$tools/bin/wheel" unpack --dest "$work/wheel" "$work"/untagged/*.whl >/dev/null
wheel=$(echo "$work"/wheel/*)

needed=$(objdump -T "$tree/bin/sng" "$tree/lib/libsng.so" "$share/bench/compare" "$wheel"/sng/*.so |
    grep -o 'GLIBC_[0-9]*\.[0-9]*' | cut -d _ -f 2 | sort -V | tail -n 1)
if [ "$glibc" ] && ! printf '%s\n' "$needed" "$glibc" | sort -CV; then
    echo "the programs need glibc $needed; remove $CARGO_TARGET_DIR and try again" >&2
    exit 1
fi
sed -i "s/-linux_/-manylinux_${needed/./_}_/" "$wheel"/*.dist-info/WHEEL

mkdir -p "$out"
"$tools/bin/wheel" pack --dest-dir "$out" "$wheel"
tar -czf "$out/$name.tar.gz" --owner=0 --group=0 --mode=a+rX -C "$work" "$name"
echo "Wrote $out/$name.tar.gz. Both packages need glibc $needed."
