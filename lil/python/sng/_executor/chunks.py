"""Calls of one function that travel together."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from .messages import Packet
from .outcomes import Outcomes
from .pace import Pace
from .parcels import Parcel
from .shelf import Cargo, Stored


@dataclass(eq=False)
class Function:
    """What the calls of a `map`, or of one chunk of `submit`, have in common."""

    # It is pickled when it is first sent, unless it is a parcel already.
    source: Callable[..., Any] | Parcel
    # A worker may use its copy again for the same key. With True, that is the pickle itself.
    key: object
    # These come when it is first sent.
    packet: Packet | None = None
    # Only chunks keep them, so that a map which nobody is reading takes no room.
    blobs: list[weakref.ref[Stored]] = field(default_factory=list)
    generation: int = 0


class Owner(Protocol):
    """Whoever waits for a chunk's calls."""

    @property
    def is_cancelled(self) -> bool: ...

    def settle(self, first: int, outcomes: Outcomes, successors: int) -> None:
        """A chunk is over. So many others have taken on its calls that have no outcome."""


@dataclass(eq=False)
class Chunk:
    owner: Owner
    function: Function
    pace: Pace
    # The position of its first call among its owner's.
    first: int
    # The arguments, with a list for each parameter.
    columns: list[list[Any]]
    # How long they took to produce.
    input_seconds: float = 0.0
    # The workers that have died of it, if it is a single call.
    crashes: int = 0
    # These are set while it is with the workers.
    cargo: Cargo | None = field(default=None, repr=False)
    size: int = 0

    def __len__(self) -> int:
        return len(self.columns[0])

    def split(self, start: int, pieces: int) -> list[Chunk]:
        """The calls from `start` on, in at most so many chunks."""
        step = max(1, -((start - len(self)) // pieces))
        return [
            replace(
                self,
                first=self.first + at,
                columns=[column[at : at + step] for column in self.columns],
                input_seconds=0.0,
                cargo=None,
            )
            for at in range(start, len(self), step)
        ]
