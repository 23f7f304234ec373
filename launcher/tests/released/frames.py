#!/usr/bin/env python3
"""Scenes of requests and their replies. A module plays the one that its argument names.

Put, Get, Read and Clear have a test of their bytes in `tsh/space`, and the file protocol one beside
the tests of `fah`. These are the rest.
"""

import json
import os
import signal
import struct
import sys
from functools import partial

from client import TICKET, Link, Ring, entry, frame, home, same, wait_until

DONE, MISS = frame(128), frame(131)
LARGE = bytes(range(256)) * 64
MIB = 1 << 20


def number(value: int) -> bytes:
    return frame(130, body=struct.pack("<Q", value))


def space() -> None:
    link, on = Link(home("tasks")), partial(frame, on=entry("tasks")["object"])
    link.ask(frame(127, body=b"filler") + frame(9), DONE)  # Sync
    link.ask(on(20, b"t?", tag=1) + on(2, b"u*", tag=2))  # A Watch and a Get, which wait
    link.ask(on(22, b"u1"), number(1))  # Waiters
    link.ask(on(19, b"u*", flags=2, tag=2), frame(131, tag=2))  # Cancel
    link.ask(on(1, b"t1", b"abc"), frame(128, tag=1), DONE)
    link.ask(on(21, b"t*"), number(1))  # Count
    link.ask(on(2, b"*", b"\2\0\0\0", flags=4), frame(139, b"t1", b"\3\0\0\0"))  # Whole

    link.ask(frame(126))
    refusal = link.reply()
    same(refusal, frame(134, body=refusal[16:].decode().encode()))

    link.ask(on(1, b"large", LARGE), DONE)
    link.ask(on(3, b"l*", flags=16))  # Refer
    version = link.ends(frame(136, b"large", bytes(8)), 8)
    link.ask(on(10, b"large", version), frame(130, b"large", LARGE))  # Value

    link.ask(frame(15), DONE)  # Time
    link.ask(on(2, b"late") + on(22, b"late"), number(1))
    Link(home("tasks")).ask(on(1, b"late"), DONE)
    link.ends(frame(138, body=bytes(8), tag=0), 8)  # Held
    same(link.reply(), frame(130, b"late"))


def naming() -> None:
    link = Link(TICKET["daemons"][0])
    for name, value in (b"a", 0), (b"b", 1), (b"a", 0):
        link.ask(frame(24, name), number(value))


def writer() -> None:
    link, on = Link(home("line")), partial(frame, on=entry("line")["object"])
    link.ask(on(5, body=b"one"), DONE)
    link.ask(on(5, body=b"two", flags=2) + on(7), DONE)  # A quiet Send, and Close
    link.ask(frame(1, b"closed", on=entry("tasks")["object"]), DONE)


def reader() -> None:
    link, on = Link(home("line")), partial(frame, on=entry("line")["object"])
    link.ask(frame(2, b"*", on=entry("tasks")["object"]), frame(130, b"closed"))
    link.ask(on(20), DONE)
    link.ask(on(6), frame(132, body=b"one", flags=4), frame(132, body=b"two"))
    link.ask(on(6), frame(133))


def file() -> None:
    """Holding and then Told. Without the Told, the run would fail for its lost output."""
    link, header = Link(home("out")), struct.Struct("<BBxxIQ").pack
    link.send(header(1, 0, 3, entry("out")["object"]) + b"w\0m")
    code, flags, length, _ = struct.unpack("<BBxxIQ", link.receive(16))
    same((code, flags), (128, 4 | 8))
    link.receive(length)
    link.send(header(6, 0, 0, 0) + header(7, 0, 0, 0) + header(4, 0, 0, 0))
    same(link.receive(16), header(128, 0, 0, 0))


def ring() -> None:
    link, on = Ring(home("tasks")), partial(frame, on=entry("tasks")["object"])
    link.attach(flags=32)  # Lazy
    link.ask(on(1, b"quiet", flags=2) + on(2, b"*"), frame(130, b"quiet"))
    wait_until(lambda: link.words[1] == link.words[0] and link.words[6] == 2)  # Read, and parked
    link.words[8] = 1  # Asleep for a reply
    link.ask(frame(9))
    same((link.socket.recv(1), link.words[8], link.reply()), (b"\0", 0, DONE))

    extent = struct.Struct("<QI").pack
    link.ask(frame(12, body=extent(0, MIB)))  # Reserve
    reserved = link.ends(frame(137, body=bytes(12)), 12)
    same(reserved[8:], struct.pack("<I", MIB))
    os.pwrite(link.descriptor(), LARGE * 64, 0)
    link.ask(on(13, b"block", reserved), DONE)  # Put block
    link.ask(on(2, b"b*", flags=64))  # Map
    version = link.ends(frame(136, b"block", bytes(8)), 8)
    link.ask(on(10, b"block", version, flags=64), frame(137, b"block", extent(0, MIB)))
    same(os.pread(link.descriptor(), MIB, 0), LARGE * 64)
    link.ask(frame(14, body=extent(0, 0), flags=2) + frame(9), DONE)  # Release

    # Gets that come together are quick enough to be dealt to, however busy the machine is.
    link.ask(b"".join(on(1, b"t%02d" % at, flags=2) for at in range(99)) + frame(9), DONE)
    link.send(on(2, b"t*", flags=8) * 20)  # Ahead
    replies = [link.reply() for _ in range(20)]
    taken = sum(reply != frame(135) for reply in replies)
    if taken == 20:
        wait_until(lambda: link.words[4] > 0)
        link.ask(on(2, b"t*", flags=8), frame(135))
    same(replies[:taken], [frame(130, b"t%02d" % at) for at in range(taken)])
    same(bytes(link.lane(2, link.words[5], 19)), frame(130, b"t%02d" % taken, tag=0))
    link.words[5] += 19
    link.ask(on(21, b"t*"), number(99 - taken - 1))
    same(link.words[5], link.words[4])  # The count has recalled the rest.


def relay() -> None:
    link, on = Ring(TICKET["relay"]), partial(frame, on=entry("tasks")["object"])
    endpoint = json.dumps(home("tasks")).encode()
    link.attach(endpoint)
    link.ask(on(1, b"large", LARGE), DONE)
    link.ask(on(3, b"l*", flags=16))
    version = link.ends(frame(136, b"large", bytes(8)), 8)
    cache = Link(TICKET["relay"])
    cache.ask(on(11, b"large", version + endpoint), frame(130, b"large", LARGE))  # Cached value


def master() -> None:
    link, on = Link(home("tasks")), partial(frame, on=entry("tasks")["object"])
    for task in range(1, 6):
        link.ask(on(1, b"t%d" % task), DONE)
    link.ask(on(2, b"end"), frame(130, b"end"))


def worker() -> None:
    """Dies twice, having told by a stamp which task is open. Its replacement gets that one."""
    link, on = Link(home("tasks")), partial(frame, on=entry("tasks")["object"])
    attempt, note = TICKET["attempt"], b"12345678"
    link.ask(frame(16, body=struct.pack("<IIQ", attempt, 0xFFFFFFFF, 0)), frame(128, body=bytes(4)))
    link.ask(on(23), frame(130, body=note) if attempt else MISS)  # Note
    if attempt == 0:
        link.ask(on(23, body=note), frame(130, body=note))
    first, second, third = (frame(130, b"t%d" % (2 * attempt + at)) for at in (1, 2, 3))
    link.ask(on(2, b"t*"), first)
    if attempt == 2:
        link.ask(frame(18, body=b"has played"), DONE)  # Spoil
        return link.ask(on(1, b"end"), DONE)
    link.ask(on(1, b"result"), DONE)
    link.ask(frame(17, body=struct.pack("<4Q", 1, 0, 1, 2), flags=2))  # Mark
    link.ask(on(2, b"t*"), second)
    link.ask(on(2, b"result"), frame(130, b"result"))
    if attempt == 0:
        link.ask(on(2, b"t*", stamp=3 << 6 | 3), third)
    else:
        link.ask(on(2, b"t*", stamp=1 << 6 | 3), third)
        link.ask(on(21, b"t*", stamp=2 << 6 | 4), number(0))
    os.kill(os.getpid(), signal.SIGKILL)


globals()[sys.argv[1]]()
print("played")
