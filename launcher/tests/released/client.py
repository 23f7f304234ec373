"""A client of version 1 of the protocol, with every number as `docs/protocol.md` gives it."""

import hmac
import json
import os
import socket
import struct
from typing import Any

TICKET = json.loads(os.environ["SNG_TICKET"])
PATIENCE_S = 60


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
    on: int = 0,
    tag: int = 0x01020304,
) -> bytes:
    return struct.pack("<BBBxIII", code, flags, len(name), on, tag, len(body)) + name + body


def same(got: object, released: object) -> None:
    assert got == released, f"got {got!r:.200} where {released!r:.200} was released"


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
