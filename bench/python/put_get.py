#!/usr/bin/env python3
"""c/put_get.c with NumPy arrays. Arguments: SIZE COUNT."""

import sys
import time

import numpy as np

import sng

size, count = int(sys.argv[1]), int(sys.argv[2])
store, warm_up, start = sng.Space("store"), count // 10 + 1, 0.0
payload = np.ones((size // 4096, 512), dtype=np.uint64)
taken = np.empty_like(payload)
# As in C, the first 64 bytes of every 4 KiB depend on the round and on their place.
places = np.arange(size // 512, dtype=np.uint64).reshape(-1, 8)

for number in range(warm_up + count):
    if number == warm_up:
        start = time.perf_counter()
    stamps = places + np.uint64(number)
    payload[:, :8] = stamps
    store.put(f"t{number}", payload)
    is_whole = store.get_into("*", taken)[1] == size and np.array_equal(taken[:, :8], stamps)
    if not is_whole or (number < warm_up and not np.array_equal(taken, payload)):
        sys.exit("wrong result")
print("figure rate", 2 * count / (time.perf_counter() - start))
