"""A worker's initializer, and the globals of the user's script that it has made the worker's own.

A script's function travels with the globals that it uses, as the interpreter has them. Those that
the initializer has set or changed are put in their place.
"""

import builtins
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

Namespaces = Iterable[dict[str, Any]]


class OwnGlobals:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def initialize(self, initializer: Callable[[], object], namespaces: Namespaces) -> None:
        before = [
            (space, {name: (value, _digest(value)) for name, value in space.items()})
            for space in namespaces
        ]
        initializer()
        for space, earlier in before:
            for name, value in space.items():
                old, digest = earlier.get(name, (earlier, None))
                if value is not old or _digest(value) != digest:
                    self._values[name] = value

    def lend(self, namespaces: Namespaces) -> None:
        for space in namespaces if self._values else ():
            space.update(self._values)

    def take_back(self, namespaces: Namespaces) -> None:
        """Keeps what calls have assigned to them since `lend`."""
        self._values |= {
            name: space[name]
            for name, value in self._values.items()
            for space in namespaces
            if space.get(name, value) is not value
        }


def _digest(value: Any) -> bytes | None:
    if isinstance(value, ModuleType | FunctionType | type) or value is vars(builtins):
        return b""
    # Only a worker with an initializer pays for these imports.
    import hashlib

    import cloudpickle  # type: ignore[import-untyped]

    digest = hashlib.sha256()
    try:
        cloudpickle.dump(value, SimpleNamespace(write=digest.update))
    except Exception:
        return None
    return digest.digest()
