"""Classes and functions that travel by value, such as a script's. Pickles call these by name."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

# In the interpreter, by their ids. One that came back by value would have its methods replaced.
# A worker may return an instance at any time, so they are kept.
sent_classes: dict[int, type] = {}
# In a worker, the same ids.
received_classes: dict[type, int] = {}
# In a worker, what the pickle that is being loaded has defined.
defined: list[Any] = []
# In a worker, what the calls of the task in hand have in common.
table: list[Any] = []


def define(number: int, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    made = make(*arguments)
    if isinstance(made, type):
        received_classes[made] = number
    defined.append(made)
    return made


def from_table(index: int) -> Any:
    return table[index]


def sent_class(number: int) -> type:
    return sent_classes[number]


def cached(function: Callable[..., Any], maxsize: int | None, typed: bool) -> Any:
    return lru_cache(maxsize, typed)(function)
