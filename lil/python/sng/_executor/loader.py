"""Turns a task back into its calls, in a worker."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any

from .._native import Blob, Blobs, Memory
from . import definitions
from .importer import Importer
from .initializer import OwnGlobals
from .messages import Packet, Reference, Task
from .parcels import Parcel

# Loaded functions that are kept, for maps that take turns.
_FUNCTIONS = 4


class Loader:
    def __init__(self, blobs: Blobs, importer: Importer, initializer: Packet | None) -> None:
        self._blobs, self._importer, self._initializer = blobs, importer, initializer
        self._generation = -1
        self._globals = OwnGlobals()
        self._functions: list[tuple[object, Callable[..., Any], list[dict[str, Any]]]] = []
        # These are of the task in hand.
        self._read: dict[Reference, Blob] = {}
        self._namespaces: list[dict[str, Any]] = []

    def fetch(self, reference: Reference) -> Memory:
        if reference not in self._read:
            self._read[reference] = self._blobs.read(*reference)
        return self._read[reference].private()

    def catch_up(self, generation: int) -> None:
        """Starts afresh if the user's modules have changed. It raises what the initializer does."""
        if generation <= self._generation:
            return
        self._importer.forget()
        self._functions, self._globals = [], OwnGlobals()
        if self._initializer:
            self._globals.initialize(*self._load(self._initializer))
        self._generation = generation

    def calls(self, task: Task) -> Iterator[Any]:
        """Each step makes one call, and the next can follow one that has raised."""
        function, namespaces = self._function(task)
        self._namespaces = namespaces[:]
        if task.definitions:
            definitions.table[:], namespaces = self._load(task.definitions)
            self._namespaces += namespaces
        self._globals.lend(self._namespaces)
        if task.columns is not None:
            return map(function, *task.columns)
        return starmap(function, map(self._row, task.rows))

    def finish(self) -> None:
        """Lets go of the task in hand."""
        self._globals.take_back(self._namespaces)
        self._read, self._namespaces, definitions.table[:] = {}, [], []

    def _function(self, task: Task) -> tuple[Callable[..., Any], list[dict[str, Any]]]:
        for key, function, namespaces in self._functions:
            if key == task.key:
                return function, namespaces
        function, namespaces = self._load(task.function)
        if task.key is not None:
            self._functions = [(task.key, function, namespaces), *self._functions[: _FUNCTIONS - 1]]
        return function, namespaces

    def _row(self, packet: Packet) -> Any:
        row, namespaces = self._load(packet)
        self._globals.lend(namespaces)
        return row

    def _load(self, packet: Packet) -> tuple[Any, list[dict[str, Any]]]:
        """A value, and the globals of the script's functions in it."""
        definitions.new_namespaces = []
        return Parcel.of(packet, self.fetch).open(), definitions.new_namespaces


def apply(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """One call of `submit`."""
    return function(*args, **kwargs)
