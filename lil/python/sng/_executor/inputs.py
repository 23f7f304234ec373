"""The arguments of a `map`, read only as they are needed."""

import time
from collections.abc import Iterable, Iterator, Sized
from itertools import islice, repeat
from typing import Any

from .limits import CHUNK_SECONDS


class Inputs:
    def __init__(self, iterables: tuple[Iterable[Any], ...]) -> None:
        # A list is often emptied or refilled as soon as `map` has returned.
        iterables = tuple(it[:] if type(it) is list else it for it in iterables)
        lengths = [_length(it) for it in iterables if type(it) is not repeat]
        known = [length for length in lengths if length is not None]
        # The most items that are yet to be read, if that is known.
        self.left = min(known) if known else None if iterables else 0
        # Whether any thread can read them, at any time.
        self._are_collections = bool(known) and known == lengths
        self._width = len(iterables)
        self._rows: Iterator[Any] = (
            iter(iterables[0]) if self._width == 1 else zip(*iterables, strict=False)
        )
        self.is_over = False
        # The last read was cut short, since its items were slow to come.
        self.is_slow = False
        # What reading has raised, after the items that came before.
        self.error: Exception | None = None

    def read(self, count: int) -> list[list[Any]]:
        """Up to so many items, with a list for each parameter. No lists mean no items."""
        rows = self._take(
            count, None if self._are_collections else time.monotonic() + CHUNK_SECONDS
        )
        if self.left is not None:
            # A length may be a guess, as that of a progress bar is.
            self.left = self.left - len(rows) if self.left >= len(rows) else None
        self.is_over = len(rows) < count and not self.is_slow
        if self._width == 1:
            return [rows] if rows else []
        return list(map(list, zip(*rows, strict=True)))

    def detach(self) -> None:
        """Reads now whatever may not be there later, or for another thread, such as a file."""
        if not (self._are_collections or self.is_over):
            rows = self._take(None, None)
            self._rows, self.left, self._are_collections = iter(rows), len(rows), True

    def _take(self, count: int | None, deadline: float | None) -> list[Any]:
        rows: list[Any] = []
        self.is_slow, append, clock = False, rows.append, time.monotonic
        try:
            if deadline is None:
                rows.extend(islice(self._rows, count))
                return rows
            for row in islice(self._rows, count):
                append(row)
                if clock() > deadline:
                    self.is_slow = True
                    break
        except Exception as error:
            self._rows, self.error = iter(()), error
        return rows


def _length(iterable: object) -> int | None:
    try:
        return len(iterable) if isinstance(iterable, Sized) else None
    except (TypeError, OverflowError):
        return None
