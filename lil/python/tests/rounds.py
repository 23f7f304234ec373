#!/usr/bin/env python3
"""Copies running sums from one file to two, and is killed once in each of its rounds."""

import os
import signal
from pathlib import Path

import sng

with sng.open("numbers") as numbers, sng.open("sums", "w") as sums, sng.open("log", "ab") as log:
    sums.write(next(numbers))
    total = int(sng.restore() or 0)
    for line in numbers:
        total += int(line)
        print(total, file=sums)
        log.write(line.encode())
        log.flush()
        with Path("trace").open("a") as trace:
            trace.write(line)
        if Path("trace").read_text().count(line) == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        print(total, end=" ")
        sng.commit(b"%d" % total)
print("done")
