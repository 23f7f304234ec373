#!/bin/sh
# Starts a worker of an Executor with the interpreter's own Python, or else the likeliest one here.
for python in "$2" "python$3" python3; do
    if command -v "$python" >/dev/null; then
        exec "$python" "${0%/*}/../_start_worker.py" "$@"
    fi
done
echo "$SNG_HOST has no Python: neither $2, nor python$3 or python3 on the PATH" >&2
exit 1
