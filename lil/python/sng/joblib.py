"""Importing this registers the joblib back end "sng", which runs on `sng.Executor`.

The options of `parallel_config(backend="sng", ...)` are those of the executor.
"""
# mypy: disable-error-code="import-untyped, misc"

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from joblib._memmapping_reducer import _get_backing_memmap, _reduce_memmap_backed
from joblib._parallel_backends import AutoBatchingMixin, FallbackToBackend, SequentialBackend
from joblib.parallel import ParallelBackendBase, register_parallel_backend

from ._shared_runs import Run, SharedRuns

__all__ = ["Backend", "shutdown"]

# What `Parallel` tells every back end. It concerns joblib's own pools.
_NOT_OURS = {"context", "max_nbytes", "mmap_mode", "prefer", "require", "temp_folder", "verbose"}

_runs = SharedRuns()


def shutdown() -> None:
    """Ends the run that is kept between calls. The next call starts another."""
    _runs.retire_all()


class Backend(AutoBatchingMixin, ParallelBackendBase):
    """Sends each of joblib's batches to the executor as one task."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, nesting_level: int | None = None, **options: Any) -> None:
        if "max_workers" in options:
            raise TypeError("give the number of workers as `n_jobs`, not as `max_workers`")
        super().__init__(nesting_level=nesting_level)
        self.parallel: Any = None
        self._options = options
        self._workers: Run | None = None
        self._unfinished: set[Future[Any]] = set()
        self._lock = threading.RLock()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        n_jobs = self.default_n_jobs if n_jobs is None else n_jobs
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if n_jobs > 0:
            return n_jobs
        if self._is_nested():
            return int(self._local_backend().effective_n_jobs(n_jobs))
        # Told 1, joblib would compute here, though the one slot may be on another host.
        return max(_runs.slots(self._options) + 1 + n_jobs, 2 if n_jobs == -1 else 1)

    def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
        if self._is_nested():
            raise FallbackToBackend(self._local_backend())
        if parallel is not self.parallel:
            # Calls under one `parallel_config` share a back end, but each must abort alone.
            ours = {name: value for name, value in options.items() if name not in _NOT_OURS}
            own = type(self)(self.nesting_level, **self._options | ours)
            own.parallel = parallel
            raise FallbackToBackend(own)
        if n_jobs != -1 and self.effective_n_jobs(n_jobs) == 1:
            raise FallbackToBackend(SequentialBackend(nesting_level=self.nesting_level))
        self.start_call()
        return self.effective_n_jobs(n_jobs)

    def start_call(self) -> None:
        if self._workers is None:
            n_jobs = self.parallel.n_jobs
            workers = None if n_jobs == -1 else self.effective_n_jobs(n_jobs)
            self._workers = _runs.acquire(workers, self._options)

    def submit(self, func: Any, callback: Callable[[Future[Any]], None] | None = None) -> Any:
        try:
            _share_writable_memmaps(func)
            with self._lock:
                if self._workers is None:
                    raise CancelledError
                future = self._workers.executor.submit(_run_batch, func)
                self._unfinished.add(future)
        except Exception as error:
            # Most batches are sent from a callback, where an exception would leave joblib waiting.
            future = Future()
            future.set_exception(error)
        future.add_done_callback(self._unfinished.discard)
        if callback:
            future.add_done_callback(callback)
        return future

    # Its name before joblib 1.5.
    apply_async = submit

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        return future.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """The next call finds a run in `start_call`, so nobody waits for one now."""
        self.terminate()

    def terminate(self) -> None:
        with self._lock:
            run, self._workers = self._workers, None
            unfinished = self._unfinished.copy()
        if run:
            running = [future for future in unfinished if not future.cancel() and not future.done()]
            _runs.release(run, reusable=not running)
        self.reset_batch_stats()

    def _is_nested(self) -> bool:
        """Whether this is in a task, where a run for each worker would swamp the hosts."""
        return bool(self.nesting_level) and "SNG_RANK" in os.environ

    def _local_backend(self) -> Any:
        return type(self)(self.nesting_level - 1).get_nested_backend()[0]


def _run_batch(batch: Callable[[], list[Any]]) -> list[Any]:
    """Brings this module to the worker, so that a task may name the back end too."""
    return batch()


class _Reopened:
    """A view of a memory-mapped file, which is pickled as the file's name."""

    def __init__(self, view: Any, whole: Any) -> None:
        self._reduced = _reduce_memmap_backed(view, whole)

    def __reduce__(self) -> Any:
        return self._reduced


def _share_writable_memmaps(batch: Any) -> None:
    """joblib's users collect results in such files, and writes to a copy would be lost."""
    if not (numpy := sys.modules.get("numpy")):
        return

    def shared(value: Any) -> Any:
        whole = isinstance(value, numpy.ndarray) and _get_backing_memmap(value)
        return _Reopened(value, whole) if getattr(whole, "mode", None) in ("r+", "w+") else value

    batch.items = [
        (function, tuple(map(shared, args)), {name: shared(it) for name, it in keywords.items()})
        for function, args, keywords in batch.items
    ]


register_parallel_backend("sng", Backend)
