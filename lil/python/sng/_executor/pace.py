"""The sizes of a function's chunks: those of the `auto` schedule, within the Executor's limits."""

from .._native import ChunkSizer
from .limits import CHUNK_BYTES, CHUNK_CALLS, CHUNK_SECONDS, CHUNK_SECONDS_PER_WORKER, OVERRUN


class Pace:
    def __init__(self, workers: int, chunksize: int | None = None) -> None:
        self._sizer, self._chunksize = ChunkSizer(workers), chunksize
        self._seconds = max(CHUNK_SECONDS, workers * CHUNK_SECONDS_PER_WORKER)
        self._most = CHUNK_CALLS
        # How long a worker may go on with one chunk.
        self.patience = float("inf") if chunksize else OVERRUN * self._seconds

    def next(self, left: int | None) -> int:
        return self._chunksize or self._sizer.next(left, self._most)

    def done(self, calls: int, seconds: float, size: int) -> None:
        """So many calls have taken so long, and `size` bytes of arguments and results."""
        self._sizer.done(calls, seconds)
        fraction = max(seconds / self._seconds, size / CHUNK_BYTES, calls / CHUNK_CALLS)
        self._most = max(1, int(calls / fraction))
