#!/usr/bin/env python3
"""The farm of c/farm.h in Python, on three systems. Arguments: ROLE rate WORKERS WAVE SECONDS.

Each hands out one task at a time, as 64 bytes, and checks every result.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterable, Iterator

SIZE, RESULT_OFFSET, END = 64, 1_000_000_007, 1 << 60
ROLE, WORKERS, WAVE, SECONDS = sys.argv[1], int(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5])


def encode(number: int) -> bytes:
    return number.to_bytes(SIZE, "little")


def work(task: bytes | bytearray) -> bytes:
    return (int.from_bytes(task, "little") + RESULT_OFFSET).to_bytes(SIZE, "little")


def measure(farm_out: Callable[[range], Iterable[bytes | bytearray]]) -> None:
    serial = 0
    for count, duration in ((WAVE // 10 + 1, SECONDS / 10), (WAVE, SECONDS)):
        before, start = serial, time.perf_counter()
        while serial == before or time.perf_counter() - start < duration:
            wave = range(serial, serial + count)
            numbers = [int.from_bytes(it, "little") - RESULT_OFFSET for it in farm_out(wave)]
            if sorted(numbers) != list(wave):
                sys.exit("wrong result")
            serial += count
    print("figure rate", (serial - before) / (time.perf_counter() - start), flush=True)


def synergy() -> None:
    import sng

    tasks, results, end = sng.Space("tasks"), sng.Space("results"), encode(END)

    def farm_out(wave: range) -> Iterator[bytes]:
        for number in wave:
            tasks.put(f"t{number}", encode(number))
        for _ in wave:
            yield results.get("*")[1]

    if ROLE == "worker":
        results.put(f"ready{sng.rank()}", b"")
        while (task := tasks.get("*"))[1] != end:
            results.put(task[0], work(task[1]))
        return
    for _ in range(WORKERS):
        results.get("*")
    measure(farm_out)
    tasks.put_many((f"end{worker}", end) for worker in range(WORKERS))


def pool() -> None:
    with multiprocessing.Pool(WORKERS) as workers:
        measure(lambda wave: workers.imap_unordered(work, map(encode, wave), chunksize=1))


def mpi(in_flight: int) -> None:
    """With buffers rather than pickles, and `in_flight` tasks on their way to each worker."""
    from mpi4py import MPI

    world, status, buffer, end = MPI.COMM_WORLD, MPI.Status(), bytearray(SIZE), encode(END)
    send, receive = world.Send, world.Recv

    def farm_out(wave: range) -> Iterator[bytearray]:
        ahead = WORKERS * in_flight
        for number in wave[:ahead]:
            send(encode(number), 1 + number % WORKERS)
        for number in range(wave.start + ahead, wave.stop + ahead):
            receive(buffer, MPI.ANY_SOURCE, 0, status)
            if number < wave.stop:
                send(encode(number), status.source)
            yield buffer

    world.Barrier()
    if world.rank == 0:
        measure(farm_out)
        for worker in range(WORKERS):
            send(end, 1 + worker)
        return
    while True:
        receive(buffer, 0)
        if buffer == end:
            return
        send(work(buffer), 0)


if __name__ == "__main__":
    if ROLE == "pool":
        pool()
    elif ROLE.startswith("mpi"):
        mpi(int(ROLE.removeprefix("mpi")))
    else:
        synergy()
