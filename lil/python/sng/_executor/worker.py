"""A worker of the Executor: a stateless module that takes chunks of calls."""

import atexit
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
from .messages import Died, Done, Dropped, Farewell, Greeting, Setup, Task, Unfit
from .packages import installed
from .parcels import decode, encode

# Any other, even 0, means that a call has ended the worker.
_STATUS_OF_CNF_TERM = 179


class Worker:
    def __init__(self) -> None:
        self._tasks, self._results = Space(messages.TASKS), Space(messages.RESULTS)
        self._rank = _native.rank()
        # A call that starts a Synergy program must not give it this worker's place.
        exempt = Exempt(os.environb.pop(b"SNG_TICKET"))
        self._space = exempt.space(messages.BLOBS)
        self._blobs = Blobs(self._space)
        self._exempt_results = exempt.space(messages.RESULTS)
        self._importer = Importer(self._exempt_results, self._space, str(self._rank))
        self._unfit: Unfit | None = None
        self._in_hand: str | None = None
        self._has_been_signalled = self._has_been_ended = False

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
        atexit.register(self._take_leave, os.getpid())
        loader = Loader(self._blobs, self._importer, setup.initializer)
        # Before any task, so that `task_timeout` does not count the initializer.
        self._catch_up(loader, 0)
        # A joiner is dismissed by `SystemExit`.
        with suppress(SystemExit):
            self._take_tasks(loader, setup.memory_limit)
        sys.exit(_STATUS_OF_CNF_TERM)

    def _take_leave(self, process: int) -> None:
        sys.meta_path.remove(self._importer)
        if self._has_been_ended and os.getpid() == process:
            self._results.put(f"farewell{self._rank}", pickle.dumps(Farewell()))

    def _catch_up(self, loader: Loader, generation: int) -> None:
        try:
            if not self._unfit:
                loader.catch_up(generation)
        except Interrupted:
            raise
        except BaseException as error:
            self._unfit = Unfit(describe(error))

    def _take_tasks(self, loader: Loader, memory_limit: int) -> None:
        while True:
            death = _native.replayed_death()
            name, value = self._tasks.get(messages.ANY_TASK)
            if not value:
                self._has_been_ended = True
                return
            harvest = Harvest(self._blobs, self._exempt_results, name, memory_limit)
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
        self._catch_up(loader, task.generation)
        if self._unfit:
            return self._unfit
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
