"""Executors that callers with the same options share. The newest is kept for the next caller."""

import os
import threading
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from ._executor.executor import Executor


@dataclass(eq=False)
class Run:
    executor: Executor
    settings: bytes
    has_every_slot: bool
    users: int = 0


class SharedRuns:
    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        # The garbage collector may close a generator, and so release a run, at any point.
        self._lock = threading.RLock()
        self._kept: Run | None = None
        self._counted: tuple[bytes, int] | None = None

    def acquire(self, workers: int | None, options: dict[str, Any]) -> Run:
        """A run with this many workers, or else with one in every slot."""
        settings = _settings(options)
        with self._lock:
            run = self._kept
            if run is None or not _fits(run, workers, settings):
                self._keep(None)
                run = Run(Executor(workers, **options), settings, workers is None)
                self._keep(run)
            run.users += 1
            if workers is None:
                self._counted = settings, run.executor.max_workers
            return run

    def release(self, run: Run, reusable: bool = True) -> None:
        """A run that is not reusable still has tasks running. It ends when its last user leaves."""
        with self._lock:
            run.users -= 1
            if run is self._kept and not reusable:
                self._kept = None
            self._end_if_unwanted(run)

    def slots(self, options: dict[str, Any]) -> int:
        """Only a run can tell, so this may start one."""
        with self._lock:
            if self._counted and self._counted[0] == _settings(options):
                return self._counted[1]
            self.release(run := self.acquire(None, options))
            return run.executor.max_workers

    def retire_all(self) -> None:
        with self._lock:
            self._counted = None
            self._keep(None)

    def _keep(self, run: Run | None) -> None:
        before, self._kept = self._kept, run
        if before:
            self._end_if_unwanted(before)

    def _end_if_unwanted(self, run: Run) -> None:
        if not run.users and run is not self._kept:
            run.executor.terminate_workers()


def _fits(run: Run, workers: int | None, settings: bytes) -> bool:
    has_size = run.has_every_slot if workers is None else run.executor.max_workers == workers
    return has_size and run.settings == settings and (run.users > 0 or _answers(run))


def _answers(run: Run) -> bool:
    """A run may have failed while nobody was using it."""
    try:
        run.executor.submit(int).result()
    except BrokenExecutor:
        return False
    return True


def _settings(options: dict[str, Any]) -> bytes:
    """Pickled, since an initializer's arguments may not be comparable, or may change in place."""
    threads = [(name, os.environ[name]) for name in os.environ if name.endswith("_NUM_THREADS")]
    return bytes(cloudpickle.dumps((os.getcwd(), sorted(threads), sorted(options.items()))))
