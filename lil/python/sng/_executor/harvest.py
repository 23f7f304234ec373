"""Makes a task's calls in a worker, and packs each outcome before the next call can change it."""

from __future__ import annotations

import itertools
import os
import pickle
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._native import Blobs, Space, gather
from .limits import CHUNK_BYTES
from .messages import Packet, Part, Reference, result_blobs
from .parcels import check_fits
from .plain import weigh_result

if TYPE_CHECKING:
    from .picklers import ResultPacker

_OUR_FOLDER = os.path.dirname(__file__)


class Interrupted(KeyboardInterrupt):
    """The interpreter has had Ctrl-C while it waited for this task."""


class Harvest:
    def __init__(self, blobs: Blobs, results: Space, task: str, memory_limit: int) -> None:
        self.values: list[Any] = []
        self.others: dict[int, tuple[Packet, str | None]] = {}
        self._blobs, self._results = blobs, results
        self._task, self._numbers = task, itertools.count()
        self._packer: ResultPacker | None = None
        self._memory_limit, self._bytes = memory_limit, 0

    def reap(self, call: Callable[[], Any], calls: int, seconds: float) -> None:
        """Makes so many calls, or at least one if the time or the room does not suffice."""
        deadline = time.monotonic() + seconds
        while len(self.values) < calls and seconds > 0 and self._bytes < CHUNK_BYTES:
            try:
                room = CHUNK_BYTES - self._bytes
                size = gather(
                    call, self.values, calls, seconds, room, weigh_result, self._set_apart
                )
                self._bytes += size
            except Interrupted:
                raise
            except BaseException as error:
                self.fail(error)
            seconds = deadline - time.monotonic()

    def fail(self, error: BaseException) -> None:
        """The next call has raised this."""
        text = describe(error)
        try:
            packet = self._pack(error)
        except Exception as problem:
            summary = f"{type(error).__qualname__}: {error}"
            packet = self._pack(
                RuntimeError(f"{summary} (this exception cannot be pickled: {problem})")
            )
        self.others[len(self.values)] = packet, text
        self.values.append(None)

    def store(self, view: memoryview) -> Reference:
        name = f"{result_blobs(self._task)}{next(self._numbers)}"
        self._blobs.put(name, view)
        self._results.put(name, pickle.dumps(Part(self._task, (name, len(view)))))
        return name, len(view)

    def _set_apart(self, value: object) -> bool:
        self.others[len(self.values)] = self._pack(value), None
        return self._bytes < CHUNK_BYTES

    def _pack(self, value: object) -> Packet:
        if self._packer is None:
            # A worker whose results are all plain need never import cloudpickle.
            from .picklers import ResultPacker

            self._packer = ResultPacker()
        parcel = self._packer.pack(value)
        size = len(parcel.body) + sum(map(len, parcel.buffers))
        check_fits("a result", size, self._memory_limit)
        self._bytes += size
        return parcel.packet(self.store)


def describe(error: BaseException) -> str:
    """Its traceback, from the user's first frame on."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_FOLDER):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))
