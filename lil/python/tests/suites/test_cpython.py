"""CPython's tests of `concurrent.futures`, with `sng.Executor` in place of the standard pools.

Debian's `libpython3.11-testsuite` has them, for Debian's Python.
"""

import contextlib
import importlib
import multiprocessing
import os
import unittest
from concurrent import futures
from functools import partial
from types import SimpleNamespace
from typing import Any

import pytest

import sng

_NO_SHARED_LOCKS = "a semaphore of `multiprocessing` cannot be sent to a worker"
_FIXED_WORKERS = "it counts the private `_processes`, and our workers all start at once"
_NO_RETIRING = "`max_tasks_per_child` is `ProcessPoolExecutor`'s own, and no option of ours"
_ONE_FUTURE_FAILS = "it wants the pool to break, and we fail one future with the real exception"
FAILING = {
    "Shutdown::test_processes_terminate": _NO_SHARED_LOCKS,
    "Calls::test_saturation": _NO_SHARED_LOCKS,
    "Calls::test_idle_process_reuse_*": _FIXED_WORKERS,
    "Calls::test_max_tasks_*": _NO_RETIRING,
    "Calls::test_killed_child": "it wants a killed worker to break the pool, and we replace it",
    "Deadlock::test_error_*_unpickle*": _ONE_FUTURE_FAILS,
    "Deadlock::test_exit_*_unpickle*": _ONE_FUTURE_FAILS,
}

if os.environ.get("CI"):
    suite = importlib.import_module("test.test_concurrent_futures")
else:
    suite = pytest.importorskip("test.test_concurrent_futures")
if not hasattr(suite, "ExecutorMixin"):
    pytest.skip("this Python's tests are laid out otherwise than Debian's", allow_module_level=True)


class Executor(sng.Executor):
    """With what the tests need of `ProcessPoolExecutor` on their way to public behaviour."""

    def __init__(self, *args: Any, mp_context: object = None, **options: Any) -> None:
        super().__init__(*args, **options)
        # The tests join these, before they look at their results.
        self._executor_manager_thread = SimpleNamespace(join=tuple)
        self._processes = SimpleNamespace(values=tuple)
        self._call_queue = SimpleNamespace(join_thread=tuple)

    @property
    def _broken(self) -> bool:
        try:
            self.map(int, ())
        except futures.BrokenExecutor:
            return True
        return False


@pytest.fixture(autouse=True)
def in_place_of_the_pools(monkeypatch: pytest.MonkeyPatch) -> None:
    """For the tests that name a class, here or in a script."""
    run = suite.assert_python_ok

    def run_on_ours(flag: str, script: str) -> Any:
        theirs = "from concurrent.futures import Executor"
        assert theirs in script
        return run(flag, script.replace(theirs, "from sng import Executor"))

    monkeypatch.setattr(suite, "assert_python_ok", run_on_ours)
    # Not the class itself, since a test that hangs on that pool skips it.
    monkeypatch.setattr(futures, "ProcessPoolExecutor", partial(Executor))
    monkeypatch.setattr(futures.process, "_RemoteTraceback", sng.RemoteTraceback)
    monkeypatch.setattr(sng.RemoteTraceback, "tb", property(str), raising=False)
    # The suite takes this for any death of a worker.
    monkeypatch.setattr(suite, "BrokenProcessPool", (futures.BrokenExecutor, sng.WorkerCrashed))


def on_ours(tests: type, **members: Any) -> type:
    members |= {
        "executor_type": Executor,
        "get_context": lambda self: multiprocessing.get_context("spawn"),
    }
    bases = [tests] if issubclass(tests, suite.ExecutorMixin) else [tests, suite.ExecutorMixin]
    return type(tests.__name__, (*bases, unittest.TestCase), members)


# Every group that the suite runs on `ProcessPoolExecutor`.
Initializer = on_ours(suite.InitializerMixin)
FailingInitializer = on_ours(
    # We report the failure as the cause of `BrokenExecutor`, where the standard pools log it.
    suite.FailingInitializerMixin,
    _assert_logged=lambda *_: contextlib.nullcontext(),
)
Shutdown = on_ours(suite.ProcessPoolShutdownTest)
Wait = on_ours(suite.WaitTests)
AsCompleted = on_ours(suite.AsCompletedTests)
Calls = on_ours(suite.ProcessPoolExecutorTest)
Deadlock = on_ours(suite.ExecutorDeadlockTest)
