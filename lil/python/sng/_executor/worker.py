"""A worker of the Executor: a stateless module that takes chunks of calls."""

import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from types import FrameType

from .. import _native
from .._native import Blobs, Exempt, Space
from . import messages
from .harvest import Harvest, Interrupted, describe
from .importer import Importer
from .loader import Loader
from .messages import Died, Done, Dropped, Greeting, Setup, Task, Unfit
from .packages import installed
from .parcels import decode, encode


class Worker:
    def __init__(self) -> None:
        self._tasks, self._results = Space(messages.TASKS), Space(messages.RESULTS)
        self._rank = _native.rank()
        # A call that starts a Synergy program must not give it this worker's place.
        exempt = Exempt(os.environb.pop(b"SNG_TICKET"))
        self._space = exempt.space(messages.BLOBS)
        self._blobs = Blobs(self._space)
        self._importer = Importer(exempt.space(messages.RESULTS), self._space, str(self._rank))
        self._in_hand: str | None = None
        self._has_been_signalled = False

    def serve(self, is_at_home: bool) -> None:
        """`is_at_home` says that this is the interpreter's own host, and its own Python."""
        setup: Setup = pickle.loads(self._space.read(messages.SETUP)[1])
        sys.argv[:] = setup.argv
        sys.path[:0] = [folder for folder in setup.path if folder not in sys.path]
        lists_packages = not is_at_home and os.environ["SNG_LOCAL_RANK"] == "0"
        greeting = Greeting(os.environ["SNG_HOST"], installed() if lists_packages else None)
        signal.signal(signal.SIGURG, self._on_signal)
        self._results.put(f"greeting{self._rank}", pickle.dumps(greeting))
        sys.meta_path.insert(0, self._importer)
        try:
            self._take_tasks(
                Loader(self._blobs, self._importer, setup.initializer), setup.memory_limit
            )
        finally:
            sys.meta_path.remove(self._importer)

    def _take_tasks(self, loader: Loader, memory_limit: int) -> None:
        while True:
            death = _native.replayed_death()
            name, value = self._tasks.get(messages.ANY_TASK)
            if not value:
                return
            harvest = Harvest(self._blobs, name, memory_limit)
            reply = Died(*death) if death else self._attempt(name, value, loader, harvest)
            loader.finish()
            self._results.put(name, encode(reply, harvest.store))
            del harvest, reply

    def _attempt(self, name: str, value: bytes, loader: Loader, harvest: Harvest) -> object:
        try:
            try:
                self._in_hand = name
                self._heed_signal()
                return self._carry_out(value, loader, harvest)
            finally:
                self._in_hand = None
        except Interrupted:
            return Dropped()
        finally:
            # A line without its end would otherwise wait for the next, or be lost with a crash.
            with suppress(OSError, ValueError, AttributeError):
                sys.stdout.flush()

    def _carry_out(self, value: bytes, loader: Loader, harvest: Harvest) -> Done | Unfit:
        task: Task = decode(value, loader.fetch)
        try:
            loader.catch_up(task.generation)
        except Interrupted:
            raise
        except BaseException as error:
            return Unfit(describe(error))
        began = time.monotonic()
        try:
            calls = loader.calls(task)
        except Interrupted:
            raise
        except BaseException as error:
            harvest.fail(error)
        else:
            began = time.monotonic()
            harvest.reap(calls.__next__, task.calls, task.seconds)
        return Done(self._rank, time.monotonic() - began, harvest.values, harvest.others)

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        self._has_been_signalled = True
        self._heed_signal()

    def _heed_signal(self) -> None:
        """Every worker gets the signal, and a tuple says which tasks it is for."""
        if self._has_been_signalled and self._in_hand:
            self._has_been_signalled = False
            with suppress(TimeoutError):
                self._space.read(messages.stop_name(self._in_hand), 0)
                self._in_hand = None
                raise Interrupted
