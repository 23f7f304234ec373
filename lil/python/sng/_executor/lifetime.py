"""How an Executor's run ends: by `shutdown`, with its last reference, or with the interpreter."""

import atexit
import os
import sys
import threading

from .dispatcher import Dispatcher
from .mapping import Mapping


class Lifetime:
    """What must outlast an Executor that its user has let go of, until its work is done."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.process = dispatcher, os.getpid()
        self.lock, self.is_closed = threading.RLock(), False
        _unended.add(self)
        dispatcher.ended.add_done_callback(lambda _: _unended.discard(self))

    def check(self) -> None:
        if self.process != os.getpid():
            raise RuntimeError("an Executor serves only the process that made it")
        self.dispatcher.check()
        if self.is_closed:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def close(self, cancels: bool = False, has_failed: bool = False) -> None:
        if self.process != os.getpid():
            return
        with self.lock:
            self.is_closed = True
            maps: list[Mapping] = list(self.dispatcher.open_maps)
        if cancels:
            self.dispatcher.cancel_submissions()
        for mapping in maps:
            mapping.cancel() if cancels else mapping.finish(has_failed)
        self.dispatcher.close()

    def end(self, is_abrupt: bool, cancels: bool = False, has_failed: bool = False) -> None:
        """Waits until nothing of the run is left. Ctrl-C meanwhile gives up its work."""
        if self.process != os.getpid():
            return
        try:
            if not is_abrupt:
                self.close(cancels, has_failed)
                self.dispatcher.wait()
                return
        except KeyboardInterrupt:
            self.end(is_abrupt=True)
            raise
        self.is_closed = True
        self.dispatcher.abort()
        self.dispatcher.wait()


_unended: set[Lifetime] = set()


@atexit.register
def _end_all() -> None:
    # What has ended a script. An interactive interpreter outlives its errors.
    error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    for lifetime in list(_unended):
        lifetime.end(isinstance(error, KeyboardInterrupt), has_failed=error is not None)
