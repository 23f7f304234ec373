"""The sizes of a function's chunks: those of the `auto` schedule, within the Executor's limits."""

from .._native import ChunkSizer
from . import limits


class Pace:
    def __init__(
        self, workers: int, chunksize: int | None = None, calls: int | None = None
    ) -> None:
        """`calls` is the number of all the calls, if that is known."""
        self._sizer, self._chunksize = ChunkSizer(workers), chunksize
        self._seconds = max(limits.CHUNK_SECONDS, workers * limits.CHUNK_SECONDS_PER_WORKER)
        self._least, self._most = 1, limits.CHUNK_CALLS
        shares = 2 * limits.CHUNKS_PER_WORKER * workers
        self._share = limits.CHUNK_CALLS if calls is None else calls // shares
        # How long a worker may go on with one chunk.
        self.patience = float("inf") if chunksize else limits.OVERRUN * self._seconds

    def next(self, left: int | None) -> int:
        return self._chunksize or min(max(self._sizer.next(left), self._least), self._most)

    def done(self, calls: int, seconds: float, size: int) -> None:
        """So many calls have taken so long, and `size` bytes of arguments and results."""
        self._sizer.done(calls, seconds + limits.OVERHEAD_SECONDS)
        fill = max(seconds / self._seconds, size / limits.CHUNK_BYTES, calls / limits.CHUNK_CALLS)
        self._most = max(1, int(calls / fill))
        # The schedule is slow to trust a cheap start, but our workers can hand a chunk back.
        growth = 1 / max(seconds / limits.SHORT_CHUNK_SECONDS, 1 / limits.GROWTH)
        self._least = min(int(calls * growth), self._share)
