"""What users call. `docs/executor.md` describes it."""

from __future__ import annotations

import concurrent.futures
import itertools
import operator
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import TracebackType
from typing import Any, ParamSpec, TypeVar

from .chunks import Function
from .dispatcher import Dispatcher, Settings
from .futures import Future
from .inputs import Inputs
from .lifetime import Lifetime
from .limits import CRASHES
from .mapping import Mapping
from .options import flags
from .pace import Pace
from .packages import differences
from .picklers import CodePacker
from .run import Hosts

_P = ParamSpec("_P")
_T = TypeVar("_T")

_map_numbers = itertools.count()


class Executor(concurrent.futures.Executor):
    """Runs calls in the workers of a run of its own, on this machine or a cluster.

    `max_workers` is by default one for each slot of the hosts. `hosts` is the path of a hosts file,
    or a list of its lines; by default they are the allocation around this process, `~/.sng_hosts`,
    or this machine. Other options are the flags of `sng prun`, such as `memory="8G"` or
    `bind=True`. A call that has killed `max_crashes` workers fails with `WorkerCrashed`.
    """

    __module__ = "sng"

    def __init__(
        self,
        max_workers: int | None = None,
        hosts: Hosts | None = None,
        *,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        max_crashes: int = CRASHES,
        **options: object,
    ) -> None:
        for name, count in (("max_workers", max_workers), ("max_crashes", max_crashes)):
            if count is not None and operator.index(count) <= 0:
                raise ValueError(f"{name} must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        prepare = initializer and Function(CodePacker().pack(partial(initializer, *initargs)), None)
        words = [*flags(options), *([] if max_workers is None else [f"-n{max_workers:d}"])]
        takes_joiners = bool(options.get("join_file"))
        dispatcher = Dispatcher(Settings(words, hosts, prepare, max_crashes, takes_joiners))
        self._lifetime = Lifetime(dispatcher)
        try:
            for sentence in differences(dispatcher.started.result()):
                warnings.warn(f"calls may fail or differ: {sentence}", RuntimeWarning, stacklevel=2)
        except BaseException:
            self._lifetime.end(is_abrupt=True)
            raise
        weakref.finalize(self, self._lifetime.close).atexit = False
        # Dask reads this.
        self._max_workers = dispatcher.workers

    @property
    def max_workers(self) -> int:
        """The number of workers that the run began with."""
        return self._max_workers

    def submit(
        self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> concurrent.futures.Future[_T]:
        """Has a worker call `fn(*args, **kwargs)`."""
        future: Future[_T] = Future()
        lifetime = self._lifetime
        with lifetime.lock:
            lifetime.check()
            lifetime.dispatcher.submit((future, fn, args, kwargs))
        return future

    def map(
        self,
        fn: Callable[..., _T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int | None = None,
        progress: bool = False,
    ) -> Iterator[_T]:
        """Like the built-in `map`: it reads items as results are asked for, a little ahead.

        Chunks size themselves unless `chunksize` is given. `timeout` is in seconds from now, for
        all the results. `progress` shows a bar.
        """
        if chunksize is not None and operator.index(chunksize) < 1:
            raise ValueError("chunksize must be >= 1.")
        deadline = None if timeout is None else time.monotonic() + timeout
        lifetime, inputs, bar = self._lifetime, Inputs(iterables), None
        function = Function(CodePacker().pack(fn), None if chunksize else next(_map_numbers))
        if progress:
            from tqdm.auto import tqdm

            bar = tqdm(total=inputs.left, desc=getattr(fn, "__name__", None))
        pace = Pace(self._max_workers, chunksize, inputs.left)
        mapping = Mapping(lifetime.dispatcher, function, inputs, pace, bar)
        try:
            with lifetime.lock:
                lifetime.check()
                lifetime.dispatcher.open_maps.add(mapping)
            mapping.begin()
            results = mapping.results(deadline, self)
            weakref.finalize(results, mapping.drop).atexit = False
        except BaseException:
            mapping.cancel()
            raise
        return results

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the run once its calls have been made, or those that have begun if it cancels."""
        if wait:
            self._lifetime.end(is_abrupt=False, cancels=cancel_futures)
        else:
            self._lifetime.close(cancel_futures)

    def terminate_workers(self) -> None:
        """Ends the run now. Futures that are not done fail with `BrokenExecutor`."""
        self._lifetime.end(is_abrupt=True)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._lifetime.end(isinstance(error, KeyboardInterrupt), has_failed=error is not None)
