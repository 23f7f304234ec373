"""Turns a task back into its calls, in a worker."""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any, NamedTuple

from .._native import Blob, Blobs, Memory
from . import definitions
from .importer import Importer
from .initializer import OwnGlobals
from .limits import IDLE_SECONDS
from .messages import Packet, Reference, Task
from .parcels import Parcel

# Loaded functions that are kept, for maps that take turns.
_FUNCTIONS = 4


class _Loaded(NamedTuple):
    packet: Packet
    value: Any
    classes: list[type]
    # The script's functions in it.
    functions: list[Any]
    # Its large buffers. Each takes room in the store for as long as it lasts.
    memories: list[weakref.ref[Memory]]


class Loader:
    def __init__(self, blobs: Blobs, importer: Importer, initializer: Packet | None) -> None:
        self._blobs, self._importer, self._initializer = blobs, importer, initializer
        self._generation: int | None = None
        self._globals = OwnGlobals()
        self._functions: list[tuple[object, _Loaded]] = []
        # A class is one object here, so each pickle of it overwrites its attributes.
        self._definers: dict[type, Packet] = {}
        self._idle_timer: threading.Timer | None = None
        # These are of the task in hand.
        self._read: dict[Reference, Blob] = {}
        self._script_functions: list[Any] = []
        self._memories: list[weakref.ref[Memory]] = []

    def fetch(self, reference: Reference) -> Memory:
        if reference not in self._read:
            self._read[reference] = self._blobs.read(*reference)
        return self._read[reference].private()

    def catch_up(self, generation: int) -> None:
        """Starts afresh if the user's modules have changed. It raises what the initializer does."""
        if self._generation is not None and generation <= self._generation:
            return
        self._importer.forget()
        self._drop_functions(lambda _: True)
        self._globals = OwnGlobals()
        if self._initializer:
            loaded = self._load(self._initializer)
            self._globals.initialize(loaded.value, loaded.functions)
        self._generation = generation

    def calls(self, task: Task) -> Iterator[Any]:
        """Each step makes one call, and the next can follow one that has raised."""
        if self._idle_timer:
            self._idle_timer.cancel()
        function = self._function(task)
        self._script_functions += function.functions
        if task.definitions:
            table = self._load_for_task(task.definitions)
            definitions.table[:] = table.value
            self._script_functions += table.functions
        self._globals.lend(self._script_functions)
        if task.columns is not None:
            return map(function.value, *task.columns)
        return starmap(function.value, map(self._row, task.rows))

    def finish(self) -> None:
        """Lets go of the task in hand, and of the blobs of any array that a call has kept."""
        self._globals.take_back(self._script_functions)
        self._read, self._script_functions, definitions.table[:] = {}, [], []
        definitions.defined = []
        memories, self._memories = self._memories, []
        _detach(memories)
        if any(loaded.memories for _, loaded in self._functions):
            self._idle_timer = threading.Timer(IDLE_SECONDS, self._drop_functions, [_has_blobs])
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _function(self, task: Task) -> _Loaded:
        if task.key is None:
            return self._load_for_task(task.function)
        for key, loaded in self._functions:
            if key == task.key:
                if any(self._definers[it] is not loaded.packet for it in loaded.classes):
                    self._script_functions += self._load_for_task(loaded.packet).functions
                return loaded
        body, references = task.function
        if len(references) > (body is None):
            self._drop_functions(_has_blobs)
        oldest = self._functions[-1][1] if len(self._functions) >= _FUNCTIONS else None
        self._drop_functions(lambda it: it is oldest)
        loaded = self._load(task.function)
        self._functions = [(task.key, loaded), *self._functions]
        return loaded

    def _drop_functions(self, is_unwanted: Callable[[_Loaded], bool]) -> None:
        memories = [it for _, each in self._functions if is_unwanted(each) for it in each.memories]
        self._functions = [it for it in self._functions if not is_unwanted(it[1])]
        # A function and its globals often refer to each other.
        if any(memory() for memory in memories):
            gc.collect()
        _detach(memories)

    def _row(self, packet: Packet) -> Any:
        row = self._load_for_task(packet)
        self._globals.lend(row.functions)
        return row.value

    def _load_for_task(self, packet: Packet) -> _Loaded:
        loaded = self._load(packet)
        self._memories += loaded.memories
        return loaded

    def _load(self, packet: Packet) -> _Loaded:
        definitions.defined = []
        parcel = Parcel.of(packet, self.fetch)
        loaded = _Loaded(packet, parcel.open(), [], [], list(map(weakref.ref, parcel.buffers)))
        for made in definitions.defined:
            if isinstance(made, type):
                loaded.classes.append(made)
                self._definers[made] = packet
            elif made.__globals__.get("__name__") == "__main__":
                loaded.functions.append(made)
        return loaded


def _has_blobs(loaded: _Loaded) -> bool:
    return bool(loaded.memories)


def _detach(memories: list[weakref.ref[Memory]]) -> None:
    for reference in memories:
        if memory := reference():
            memory.detach()


def apply(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """One call of `submit`."""
    return function(*args, **kwargs)
