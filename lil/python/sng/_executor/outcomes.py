"""What has become of a chunk's calls."""

from __future__ import annotations

import linecache
import re
from typing import Any, NamedTuple

from .parcels import Parcel


class WorkerCrashed(RuntimeError):
    """A call has ended its worker each time that it was tried."""

    __module__ = "sng"


class RemoteTraceback(Exception):
    """The cause of an exception from a worker. It shows where that was raised."""

    __module__ = "sng"

    def __str__(self) -> str:
        return f'\n"""\n{_BARE_FRAME.sub(_with_source, self.args[0])}"""'


# A worker lacks the source of a notebook's cells, and that of a script on another host.
_BARE_FRAME = re.compile(r'^  File "(.*)", line (\d+), in .*\n(?!    )', re.MULTILINE)


def _with_source(frame: re.Match[str]) -> str:
    line = linecache.getline(frame[1], int(frame[2])).strip()
    return f"{frame[0]}    {line}\n" if line else frame[0]


def last_line(traceback: str) -> str:
    return traceback.rstrip().rpartition("\n")[2]


class Packed(NamedTuple):
    """A result that is not plain, or an exception with its traceback."""

    parcel: Parcel
    traceback: str | None

    def settle(self) -> tuple[Any, BaseException | None]:
        try:
            value = self.parcel.open()
        except BaseException as error:
            if self.traceback is None:
                return None, error
            summary = last_line(self.traceback)
            value = RuntimeError(f"{summary} (this exception cannot be unpickled: {error})")
        if self.traceback is None:
            return value, None
        value.__cause__ = RemoteTraceback(self.traceback)
        return None, value


class Failed(NamedTuple):
    """A failure that the interpreter has found."""

    error: BaseException

    def settle(self) -> tuple[Any, BaseException | None]:
        return None, self.error


class Outcomes(NamedTuple):
    # The plain results, with None in the places of the others.
    values: list[Any]
    others: dict[int, Packed | Failed]
    size: int = 0

    @classmethod
    def failing(cls, calls: int, error: BaseException) -> Outcomes:
        return cls([None] * calls, dict.fromkeys(range(calls), Failed(error)))
