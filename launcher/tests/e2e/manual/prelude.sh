#!/bin/bash
# The start of every page's script.
set -eo pipefail
exec 2>&1
mkdir -p ~/.checks
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT

# sources NAME: copies that example here, less its programs.
sources() {
    find "$REPOSITORY/examples/$1" -maxdepth 1 -type f -exec cp -t . {} +
    make --silent clean
}

# example NAME: copies that example here, and builds it.
example() {
    sources "$1"
    make --silent
}

# take PAGE FILE...: writes the files that another page shows.
take() {
    local file
    for file in "${@:2}"; do
        sed -n "/^\`\`\`.* file=$file\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$REPOSITORY/docs/$1" >"$file"
        test -s "$file"
    done
}

# Few and long tasks for the tutorial's application, since each call is slow on a busy machine.
coarsen() {
    sed -i -E 's/factor = [0-9]+/factor = 20000/' primes.csl
}

# primes: builds the tutorial's application here.
primes() {
    take tutorial.md master.c worker.c primes.csl
    sng cc -O2 -o master master.c
    sng cc -O2 -o worker worker.c
    coarsen
}

# farm NAME: makes NAME.csl, and master and worker with their sources. It squares 1 to `factor`.
farm() {
    cp "$REPOSITORY/launcher/tests/c/running/farmer.c" master.c
    cp "$REPOSITORY/launcher/tests/c/running/squarer.c" worker.c
    sng cc -o master master.c
    sng cc -o worker worker.c
    echo "configuration: $1; m: master (factor = 100) -> f: tasks (type = ts)
        -> m: worker (type = slave) -> f: results (type = ts) -> m: master;" >"$1.csl"
}

# await COMMAND...: tries it until it succeeds, as a person waits before typing on.
await() {
    until "$@" >/dev/null 2>&1; do sleep 0.02; done
}

check_csl() {
    sng conf --local "$1" 2>warnings >/dev/null || echo failed >>warnings
    ! grep '' warnings
}

if [[ $FOLDER == examples/* ]]; then sources "${FOLDER#*/}"; fi
