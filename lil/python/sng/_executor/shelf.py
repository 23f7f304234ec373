"""The blobs that the interpreter has put. Buffers with the same bytes share one."""

from __future__ import annotations

import itertools
import weakref
from collections import deque

from .._native import Blobs
from .limits import ARGUMENTS_SHARE, ASSUMED_MEMORY, RECENT_BLOBS, RECENT_BYTES
from .messages import Reference
from .parcels import check_fits

_SAMPLED_BYTES = 1024


class NoRoom(MemoryError):
    """A put that waited for room would hold up all else, perhaps for ever."""


class Stored:
    """A blob, which is discarded once nothing refers to this."""

    def __init__(self, reference: Reference, unused: deque[Reference]) -> None:
        self.reference, self._unused = reference, unused

    def __del__(self) -> None:
        self._unused.append(self.reference)


class Shelf:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._numbers = blobs, itertools.count()
        self.memory_limit = blobs.memory_limit() or ASSUMED_MEMORY
        self._bytes = 0
        self._by_sample: weakref.WeakValueDictionary[object, Stored] = weakref.WeakValueDictionary()
        self._unused: deque[Reference] = deque()
        # The oldest first.
        self._recent: dict[Stored, None] = {}

    def share(self, view: memoryview) -> tuple[Stored, bool]:
        """A blob with these bytes, and whether it is new. The array may have changed since it was
        last seen, so only its bytes can tell."""
        sample = len(view), view[:: len(view) // _SAMPLED_BYTES | 1].tobytes()
        known = self._by_sample.get(sample)
        if known and self._blobs.equals(known.reference[0], view):
            return known, False
        known = self._by_sample[sample] = self.put(view)
        return known, True

    def put(self, view: memoryview) -> Stored:
        room = ARGUMENTS_SHARE * self.memory_limit - len(view)
        self.sweep()
        if self._bytes > room:
            self._recent.clear()
            self.sweep()
        if self._bytes > room:
            raise NoRoom(
                f"a call's function and arguments, with the initializer's, need over "
                f"{ARGUMENTS_SHARE:.0%} of the run's memory limit; raise that with memory="
            )
        stored = Stored((f"blob{next(self._numbers)}", len(view)), self._unused)
        self._bytes += len(view)
        self._blobs.put(stored.reference[0], view)
        return stored

    def keep(self, latest: list[Stored]) -> None:
        """Keeps the blobs of the latest chunk, and as many earlier ones as fit the limits."""
        for stored in latest:
            self._recent.pop(stored, None)
        room, earlier = RECENT_BYTES - sum(it.reference[1] for it in latest), []
        for stored in itertools.islice(reversed(self._recent), RECENT_BLOBS):
            if (room := room - stored.reference[1]) >= 0:
                earlier.append(stored)
        self._recent = dict.fromkeys([*reversed(earlier), *latest])

    def sweep(self) -> None:
        while self._unused:
            name, length = self._unused.popleft()
            self._blobs.discard(name)
            self._bytes -= length


class Cargo:
    """The blobs of one chunk, or of the initializer, which last as long as it does."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.shared: list[Stored] = []
        self._own: list[Stored] = []
        self.new_bytes = self._shared_bytes = 0
        # Within a chunk, an array is compared only once.
        self._seen: dict[tuple[int, int], tuple[object, Reference]] = {}

    def share(self, view: memoryview) -> Reference:
        key = id(view.obj), len(view)
        if key not in self._seen:
            self._check_fits(view)
            stored, is_new = self._shelf.share(view)
            self.shared.append(stored)
            self._shared_bytes += len(view)
            self.new_bytes += is_new * len(view)
            self._seen[key] = view.obj, stored.reference
        return self._seen[key][1]

    def put(self, view: memoryview) -> Reference:
        self._check_fits(view)
        self._own.append(self._shelf.put(view))
        self.new_bytes += len(view)
        return self._own[-1].reference

    def close(self) -> None:
        """Lets go of the arrays themselves."""
        self._seen.clear()

    def _check_fits(self, view: memoryview) -> None:
        check_fits("a call's data", self._shared_bytes + len(view), self._shelf.memory_limit)
