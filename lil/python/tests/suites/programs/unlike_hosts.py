"""Runs on two hosts that lack one of its packages, and have an old copy of its own module."""

import os
import time
import warnings
from pathlib import Path

import only_here  # type: ignore[import-not-found]  # noqa: F401
import places

import sng

MIB = 1 << 20


def bytes_sent() -> int:
    lines = Path("/proc/net/dev").read_text().splitlines()[2:]
    return sum(int(line.split()[9]) for line in lines if "lo:" not in line)


def measure(data: bytes) -> tuple[str, int]:
    time.sleep(0.01)
    return places.host(), len(data)


def lose_node2(number: int) -> int:
    if places.host() == "node2":
        os.kill(os.getppid(), 9)
        time.sleep(1000)
    time.sleep(0.01)
    return number


with warnings.catch_warnings(record=True) as warned:
    executor = sng.Executor(hosts=["node1:2", "node2:2"], max_crashes=1)
assert "node1, node2 have no only_here (here 1.0)" in str(warned[0].message)

shared, before, seen = os.urandom(4 * MIB), bytes_sent(), set[tuple[str, int]]()
while len(seen) < 2:
    seen |= {it.result() for it in [executor.submit(measure, shared) for _ in range(40)]}
assert seen == {("node1", len(shared)), ("node2", len(shared))}
assert 2 * len(shared) < bytes_sent() - before < 3 * len(shared)

while any(host == "node2" for host, _ in executor.map(measure, [b""] * 100)):
    assert list(executor.map(lose_node2, range(100))) == list(range(100))
print("correct")
