#!/usr/bin/env python3
"""Scenes of requests and their replies. A module plays the one that its argument names.

Put, Get, Read and Clear have a test of their bytes in `tsh/space`, and the file protocol one beside
the tests of `fah`. These are the rest.
"""

import struct
import sys
from functools import partial

from client import TICKET, Link, entry, frame, home, same

DONE = frame(128)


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

    link.ask(frame(15), DONE)  # Time
    link.ask(on(2, b"late") + on(22, b"late"), number(1))
    Link(home("tasks")).ask(on(1, b"late"), DONE)
    same(link.reply()[:-8] + bytes(8), frame(138, body=bytes(8), tag=0))  # Held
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


globals()[sys.argv[1]]()
print("played")
