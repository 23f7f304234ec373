"""Classes and functions that travel by value, such as a script's. Pickles call these by name."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

# In the interpreter, by their ids. One that came back by value would have its methods replaced.
sent_classes: WeakValueDictionary[int, type] = WeakValueDictionary()
# In a worker, the same ids.
received_classes: WeakKeyDictionary[type, int] = WeakKeyDictionary()
# In a worker, the globals of the script's functions that have just been loaded.
new_namespaces: list[dict[str, Any]] = []
# In a worker, what the calls of the task in hand have in common.
table: list[Any] = []


def define(number: int, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    made = make(*arguments)
    if isinstance(made, type):
        received_classes[made] = number
    elif made.__globals__.get("__name__") == "__main__":
        new_namespaces.append(made.__globals__)
    return made


def from_table(index: int) -> Any:
    return table[index]


def sent_class(number: int) -> type:
    return sent_classes[number]


def cached(function: Callable[..., Any], maxsize: int | None, typed: bool) -> Any:
    return lru_cache(maxsize, typed)(function)
