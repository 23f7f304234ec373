"""The calls of `submit`. Those of one function that have queued up travel together."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from .chunks import Chunk, Function
from .limits import CHUNKS_PER_WORKER
from .loader import apply
from .outcomes import Outcomes
from .pace import Pace

Call: TypeAlias = tuple[Future[Any], Callable[..., Any], tuple[Any, ...], dict[str, Any]]

# The functions whose pace is remembered.
_PACES = 256


class Futures:
    is_cancelled = False

    def __init__(self, futures: list[Future[Any] | None]) -> None:
        self._futures = futures

    def cancel(self, first: int, calls: int) -> None:
        """These have been handed back by a worker, and so have not begun after all."""
        error = CancelledError("the Executor was shut down before this call began")
        self.settle(first, Outcomes.failing(calls, error), 0)

    def settle(self, first: int, outcomes: Outcomes, successors: int) -> None:
        futures, others = self._futures, outcomes.others
        for at, value in enumerate(outcomes.values):
            future, futures[first + at] = futures[first + at], None
            value, error = others.pop(at).settle() if at in others else (value, None)
            # A user may have settled it by hand.
            try:
                if future and error is None:
                    future.set_result(value)
                elif future:
                    future.set_exception(error)
            except InvalidStateError:
                pass


class Submissions:
    """Any thread adds to `queue`, and one cuts chunks from it."""

    def __init__(self) -> None:
        self.queue: deque[Call] = deque()
        self._paces: dict[object, Pace] = {}

    def cut(self, workers: int) -> Chunk | None:
        """The next calls, whose futures are now running. None if all of those were cancelled."""
        queue, function = self.queue, self.queue[0][1]
        kind = _kind(function)
        if kind not in self._paces:
            if len(self._paces) >= _PACES:
                self._paces.clear()
            self._paces[kind] = Pace(workers)
        pace, calls = self._paces[kind], list[Call]()
        # A few calls go one to a worker, however quick the earlier ones were.
        size = min(pace.next(None), max(1, len(queue) // (CHUNKS_PER_WORKER * workers)))
        while (
            len(calls) < size and queue and (queue[0][1] is function or _kind(queue[0][1]) == kind)
        ):
            call = queue.popleft()
            if _begin(call[0]):
                calls.append(call)
        if not calls:
            return None
        futures, functions, *columns = map(list, zip(*calls, strict=True))
        if _has_no_state(function) and all(it is function for it in functions):
            shared = Function(partial(apply, function), key=True)
        else:
            shared, columns = Function(apply, key=True), [functions, *columns]
        return Chunk(Futures(futures), shared, pace, 0, columns)

    def cancel(self) -> None:
        while self.queue:
            future = self.queue.popleft()[0]
            if future.cancel():
                future.set_running_or_notify_cancel()

    def fail(self, error: BaseException) -> None:
        while self.queue:
            future = self.queue.popleft()[0]
            if _begin(future):
                with suppress(InvalidStateError):
                    future.set_exception(error)


def _begin(future: Future[Any]) -> bool:
    try:
        return future.set_running_or_notify_cancel()
    except RuntimeError:
        # A user has settled it by hand.
        return False


def _kind(function: Any) -> object:
    """What is the same for callables that are likely to take as long as each other."""
    if type(function) is partial:
        function = function.func
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        return id(function.__code__)
    return (
        function.__qualname__
        if isinstance(function, type | BuiltinFunctionType)
        else type(function)
    )


def _has_no_state(function: object) -> bool:
    """Whether calls may share a copy of it. A closure or a method may change what it holds."""
    if isinstance(function, BuiltinFunctionType):
        return isinstance(function.__self__, ModuleType)
    return isinstance(function, FunctionType) and not function.__closure__
