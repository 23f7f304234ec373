#!/usr/bin/env python3
"""Times one of pools.py's pools, and checks every result. Arguments: WORK POOL SIZE SECONDS."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pools

ARRAYS = 4
SWEEPS = 2


def increment(value: Any) -> Any:
    return value + 1


def compute(number: int) -> int:
    """Takes a millisecond of its own CPU time, so that sharing a core does not shorten it."""
    end = time.thread_time() + 1e-3
    while time.thread_time() < end:
        pass
    return number + 1


def check(is_right: bool) -> None:
    if not is_right:
        sys.exit("wrong result")


def rate(wave: Callable[[range], list[int]], size: int, seconds: float) -> float:
    """Items a second, over as many waves of new items as take that long."""
    done, spent = 0, 0.0
    while not done or spent < seconds:
        items, start = range(done, done + size), time.perf_counter()
        results = wave(items)
        spent += time.perf_counter() - start
        check(results == list(map(increment, items)))
        done += size
    return done / spent


def best_chunk(candidates: Sequence[int], rate_at: Callable[[int], float]) -> int:
    """Sweeps in the first round, and leaves the winner for the later ones."""
    kept = Path(f"chunk-{sys.argv[1]}-{sys.argv[2]}")
    if not kept.exists():
        trials = [(rate_at(chunk), chunk) for _ in range(SWEEPS) for chunk in candidates]
        kept.write_text(str(max(trials)[1]))
    return int(kept.read_text())


def mapped(
    pool: Any, function: pools.Function, size: int, parts: list[int], seconds: float
) -> float:
    """Peers cut a wave into the best number of `parts`. We are told no chunk size."""

    def rate_at(chunk: int | None, size: int = size, seconds: float = 0) -> float:
        return rate(lambda items: pool.map(function, items, chunk), size, seconds)

    chunk = None
    if sys.argv[2] != "synergy":
        chunk = best_chunk(sorted({max(1, size // it) for it in parts}), rate_at)
    rate_at(chunk, size // 4 + 1)
    return rate_at(chunk, size, seconds)


def submitted(pool: Any, size: int, seconds: float) -> float:
    rate(lambda items: pool.submit(increment, items), size // 4 + 1, seconds / 4)
    return rate(lambda items: pool.submit(increment, items), size, seconds)


def arrays(pool: Any, size: int, seconds: float) -> float:
    """Bytes a second, in and out. No two arguments are alike, and all of each result is read."""
    import numpy

    base = numpy.arange(size // 8, dtype=numpy.int64)
    total, serial = int(base.sum()), 0

    def wave() -> float:
        nonlocal serial
        # In steps of two, so that no argument equals an earlier result either.
        offsets = range(serial, serial := serial + 2 * ARRAYS, 2)
        arguments, start = [base + offset for offset in offsets], time.perf_counter()
        sums = [int(result.sum()) for result in pool.stream(increment, arguments)]
        spent = time.perf_counter() - start
        check(sums == [total + (offset + 1) * len(base) for offset in offsets])
        return spent

    wave()
    times = [wave()]
    while sum(times) < seconds:
        times.append(wave())
    return 2 * size * ARRAYS * len(times) / sum(times)


def first_result(name: str) -> float:
    """Seconds from the constructor on. Both classes are imported before."""
    options: dict[str, Any]
    kind: Any
    if name == "synergy":
        import sng

        kind, options = sng.Executor, {"local": True}
    else:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        kind, options = ProcessPoolExecutor, {"mp_context": get_context("spawn")}
    start = time.perf_counter()
    with kind(pools.WORKERS, **options) as executor:
        check(executor.submit(increment, 1).result() == 2)
        return time.perf_counter() - start


def measure(work: str, name: str, size: int, seconds: float) -> float:
    if work == "start":
        return first_result(name)
    with getattr(pools, name)() as pool:
        match work:
            case "map":
                return mapped(pool, increment, size, [2, 4, 10, 30, 100, 300, 1000], seconds)
            case "1ms":
                return mapped(pool, compute, size, [2, 10, 50], seconds)
            case "submit":
                return submitted(pool, size, seconds)
            case "arrays":
                return arrays(pool, size, seconds)
            case "stream":
                check(sum(pool.stream(increment, iter(range(size)))) == size * (size + 1) // 2)
                return size
    sys.exit(f"there is no work `{work}`")


if __name__ == "__main__":
    work, name, size, seconds = sys.argv[1:]
    print("figure result", measure(work, name, int(size), float(seconds)), flush=True)
