"""The standard `Future`, with a lock that takes a third of the time to make and to use.

A trivial call spends most of its time on its future. `wait` and `as_completed` use these same
attributes, so every Python keeps them.
"""

import concurrent.futures
import threading
from _thread import RLock
from typing import Any, TypeVar

_T = TypeVar("_T")


class _Condition(RLock):  # type: ignore[misc]
    """It becomes a real condition only when a thread has to wait."""

    _real: threading.Condition | None = None

    def wait(self, timeout: float | None = None) -> bool:
        if self._real is None:
            self._real = threading.Condition(self)
        return self._real.wait(timeout)

    def notify_all(self) -> None:
        if self._real is not None:
            self._real.notify_all()


class Future(concurrent.futures.Future[_T]):
    def __init__(self) -> None:
        self._condition: Any = _Condition()
        self._state = "PENDING"
        self._result = self._exception = None
        self._waiters = []
        self._done_callbacks: list[Any] = []
