"""A client of version 1 of the protocol, with every number as `docs/protocol.md` gives it."""

import hmac
import json
import mmap
import os
import socket
import struct
import time
from collections.abc import Callable
from typing import Any

TICKET = json.loads(os.environ["SNG_TICKET"])
PATIENCE_S = 60
LANE = 128 * 1024


def entry(name: str) -> Any:
    return next(it for it in TICKET["objects"] if it["name"] == name)


def home(name: str) -> Any:
    return TICKET["daemons"][entry(name)["daemon"]]


def frame(
    code: int,
    name: bytes = b"",
    body: bytes = b"",
    *,
    flags: int = 0,
    stamp: int = 0,
    on: int = 0,
    tag: int = 0x01020304,
) -> bytes:
    return struct.pack("<BBBBIII", code, flags, len(name), stamp, on, tag, len(body)) + name + body


def same(got: object, released: object) -> None:
    assert got == released, f"got {got!r:.200} where {released!r:.200} was released"


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


class Link:
    """A connection, past its handshake."""

    def __init__(self, daemon: Any) -> None:
        if "unix" in daemon["address"]:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect("\0" + daemon["address"]["unix"])
        else:
            host, _, port = daemon["address"]["tcp"].rpartition(":")
            self.socket = socket.create_connection((host, int(port)))
        self.socket.settimeout(PATIENCE_S)
        secret = bytes.fromhex(TICKET["secret"])
        greeting = self.receive(24)
        same(greeting[:8], b"SNG\0" + struct.pack("<I", daemon["identity"]))
        claim = b"SNG\0\1\0\1\0" + struct.pack("<I", TICKET["module"]) + os.urandom(16)
        proof = hmac.digest(secret, b"hello" + greeting + claim, "sha256")
        self.send(claim + proof)
        welcome = self.receive(36)
        same(welcome[:2], b"\1\0")
        same(welcome[4:], hmac.digest(secret, b"welcome" + proof + welcome[:4], "sha256"))

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            piece = self.socket.recv(size - len(data))
            assert piece, "the daemon hung up"
            data += piece
        return data

    def reply(self) -> bytes:
        header = self.receive(16)
        return header + self.receive(header[2] + int.from_bytes(header[12:], "little"))

    def ask(self, request: bytes, *replies: bytes) -> None:
        self.send(request)
        for reply in replies:
            same(self.reply(), reply)

    def ends(self, start: bytes, size: int) -> bytes:
        """The last bytes of a reply, which differ from run to run."""
        reply = self.reply()
        same(reply[:-size] + bytes(size), start)
        return reply[-size:]

    def descriptor(self) -> int:
        """Skips the bytes that only wake."""
        while True:
            data, descriptors, _, _ = socket.recv_fds(self.socket, 1, 1)
            same(data, b"\0")
            if descriptors:
                return descriptors[0]


class Ring(Link):
    """A connection through shared memory. Its frames are too few to wrap around a lane."""

    memory: mmap.mmap | None = None

    def attach(self, body: bytes = b"", flags: int = 0) -> None:
        self.send(frame(8, body=body, flags=flags))
        memory = mmap.mmap(self.descriptor(), 0)
        same(len(memory), 397_312)
        self.memory, self.words = memory, memoryview(memory).cast("Q")[::16]

    def lane(self, number: int, start: int, size: int) -> memoryview:
        assert self.memory
        return memoryview(self.memory)[4096 + number * LANE + start :][:size]

    def send(self, data: bytes) -> None:
        if not self.memory:
            return super().send(data)
        self.lane(0, self.words[0], len(data))[:] = data
        self.words[0] += len(data)
        # Python has no fence, so it always wakes the daemon.
        super().send(b"\0")

    def receive(self, size: int) -> bytes:
        if not self.memory:
            return super().receive(size)
        wait_until(lambda: self.words[2] >= self.words[3] + size)
        data = bytes(self.lane(1, self.words[3], size))
        self.words[3] += size
        return data
