"""A worker's initializer, and the globals of the user's script that it has made the worker's own.

A script's function travels with the globals that it uses, as the interpreter has them. Those that
the initializer has set or changed are put in their place.
"""

import builtins
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

# Those of the user's script.
Functions = Iterable[FunctionType]


class OwnGlobals:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def initialize(self, initializer: Callable[[], object], functions: Functions) -> None:
        assigned = {name for function in functions for name in _assigned(function.__code__)}
        before = [
            (space, {name: (value, _digest(value)) for name, value in space.items()})
            for space in _namespaces(functions)
        ]
        initializer()
        for space, earlier in before:
            for name, value in space.items():
                old, digest = earlier.get(name, (earlier, None))
                if name in assigned or value is not old or _digest(value) != digest:
                    self._values[name] = value

    def lend(self, functions: Functions) -> None:
        for space in _namespaces(functions) if self._values else ():
            space.update(self._values)

    def take_back(self, functions: Functions) -> None:
        """Keeps what calls have assigned to them since `lend`."""
        self._values |= {
            name: space[name]
            for name, value in self._values.items()
            for space in _namespaces(functions)
            if space.get(name, value) is not value
        }


def _namespaces(functions: Functions) -> Iterable[dict[str, Any]]:
    return {id(it.__globals__): it.__globals__ for it in functions}.values()


def _assigned(code: CodeType) -> list[str]:
    # Only a worker with an initializer pays for the imports here and below.
    import dis

    return [it.argval for it in dis.get_instructions(code) if it.opname == "STORE_GLOBAL"]


def _digest(value: Any) -> bytes | None:
    if isinstance(value, ModuleType | FunctionType | type) or value is vars(builtins):
        return b""
    import hashlib

    import cloudpickle  # type: ignore[import-untyped]

    digest = hashlib.sha256()
    try:
        cloudpickle.dump(value, SimpleNamespace(write=digest.update))
    except Exception:
        return None
    return digest.digest()
