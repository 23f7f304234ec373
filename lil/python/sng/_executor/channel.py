"""The interpreter's place in its run: the spaces, and the tasks that it has in them."""

import itertools
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress

from .._native import Blobs, Exempt
from . import messages
from .chunks import Chunk, Function
from .collector import Collector
from .library import Library, own_folders
from .limits import CHUNKS_PER_WORKER
from .messages import Dropped, Greeting, Setup
from .shelf import Cargo, NoRoom, Shelf
from .tasks import TaskWriter


class Channel:
    """One thread uses it, and another its collector. The library keeps a way into the run's memory
    for each thread that has made a call, until that ends, so neither is a thread of the user's."""

    def __init__(
        self, ticket: bytes, max_crashes: int, on_reply: Callable[[str, list[Chunk]], None]
    ) -> None:
        module, library = Exempt(ticket), Library()
        self.workers = module.processors()
        names = messages.TASKS, messages.RESULTS, messages.BLOBS
        self._tasks, self._results, self._blobs = map(module.space, names)
        self._shelf = Shelf(Blobs(self._blobs))
        self._writer, self._numbers = TaskWriter(self._shelf, library), itertools.count()
        spaces = self._results, self._blobs
        self.collector = Collector(spaces, library, self.workers, max_crashes, on_reply)
        self._initializers_cargo = Cargo(self._shelf)
        self._unanswered = 0
        # The next chunk must wait for an answer to make room.
        self._is_full = False
        self._stopped: set[str] = set()

    def greet(self, initializer: Function | None) -> list[Greeting]:
        """Waits until every worker is ready."""
        packet = (
            self._writer.packet_of(initializer, self._initializers_cargo) if initializer else None
        )
        setup = Setup(own_folders(), list(sys.argv), packet, self._shelf.memory_limit)
        self._blobs.put(messages.SETUP, pickle.dumps(setup))
        return [pickle.loads(self._results.get("greeting*")[1]) for _ in range(self.workers)]

    def window(self) -> int:
        """How many chunks keep the workers busy."""
        return CHUNKS_PER_WORKER * max(self.workers, len(self.collector.ranks))

    def has_room(self, spare: int) -> bool:
        return not self._is_full and self._unanswered < self.window() + spare

    def is_idle(self) -> bool:
        return not self._unanswered

    def prepare(self, chunk: Chunk) -> bytes | None:
        """None if it must wait for room. It raises what pickling does."""
        try:
            return self._writer.write(chunk)
        except NoRoom as error:
            if self.is_idle():
                raise MemoryError(*error.args) from None
        self._is_full = True
        return None

    def send(self, chunk: Chunk, value: bytes) -> None:
        name = f"task{next(self._numbers)}"
        self._unanswered += 1
        self.collector.expect(name, chunk)
        self._tasks.put(name, value)

    def forget(self, name: str) -> None:
        """That task has been answered."""
        self._unanswered, self._is_full = self._unanswered - 1, False
        if name in self._stopped:
            self._stopped.remove(name)
            self._blobs.get(messages.stop_name(name))
        self._shelf.sweep()

    def withdraw_cancelled(self, interrupts: bool) -> bool:
        """Takes back such tasks. It says whether workers must be told to interrupt others."""
        for name, chunk in list(self.collector.chunks.items()):
            if not chunk.owner.is_cancelled or name in self._stopped:
                continue
            try:
                self._tasks.get(name, 0)
                self._results.put(name, pickle.dumps(Dropped()))
            except TimeoutError:
                if interrupts:
                    self._blobs.put(messages.stop_name(name), b"")
                    self._stopped.add(name)
        return interrupts and bool(self._stopped)

    def dismiss_workers(self) -> None:
        self._tasks.put_many((f"task-end{number}", b"") for number in range(self.workers))
        self.collector.dismiss(farewells=self.workers)

    def wake_collector(self) -> None:
        """For a run that is being stopped, whose end the collector would take a while to notice."""
        self.collector.dismiss()
        with suppress(OSError, RuntimeError):
            self._results.put("wake", pickle.dumps(Dropped()))
