"""Pickles whose large buffers stay apart, so that they need not be copied into it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsIndex

from .limits import BLOB_BYTES, VALUE_SHARE
from .messages import Packet, Reference

PROTOCOL = 5


class Parcel(NamedTuple):
    body: Any
    buffers: Sequence[Any] = ()

    @classmethod
    def plain(cls, value: object) -> Parcel:
        return cls(pickle.dumps(value, PROTOCOL))

    @classmethod
    def of(cls, packet: Packet, fetch: Callable[[Reference], Any]) -> Parcel:
        body, references = packet
        buffers = [fetch(reference) for reference in references]
        return cls(buffers.pop(0) if body is None else body, buffers)

    def is_large(self) -> bool:
        return len(self.body) >= BLOB_BYTES

    def open(self) -> Any:
        return pickle.loads(self.body, buffers=self.buffers)

    def packet(self, store: Callable[[memoryview], Reference]) -> Packet:
        if self.is_large():
            return None, [store(memoryview(it)) for it in (self.body, *self.buffers)]
        return self.body, [store(buffer) for buffer in self.buffers]


class Apart:
    """Stands in a pickle for a value that has a parcel of its own."""

    def __init__(self, parcel: Parcel) -> None:
        self._buffers = [pickle.PickleBuffer(it) for it in (parcel.body, *parcel.buffers)]

    def __reduce_ex__(self, _protocol: SupportsIndex) -> tuple[Any, ...]:
        return _open, tuple(self._buffers)


def _open(body: Any, *buffers: Any) -> Any:
    return Parcel(body, buffers).open()


def check_fits(what: str, size: int, memory_limit: int) -> None:
    """A put that can never fit would fail the run, and not only its call."""
    if size > VALUE_SHARE * memory_limit:
        raise MemoryError(
            f"{what} of {size} bytes needs over {VALUE_SHARE:.0%} of the run's memory limit, "
            f"which is {memory_limit} bytes; raise that with memory="
        )


def encode(message: object, store: Callable[[memoryview], Reference]) -> bytes:
    """The value of a task's tuple or a reply's. A long message goes by a blob."""
    parcel = Parcel.plain(message)
    body: bytes = (
        Parcel.plain(store(memoryview(parcel.body))) if parcel.is_large() else parcel
    ).body
    return body


def decode(value: bytes, fetch: Callable[[Reference], Any]) -> Any:
    message = pickle.loads(value)
    return pickle.loads(fetch(message)) if type(message) is tuple else message
