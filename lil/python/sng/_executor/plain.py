"""The types besides the built-in ones that can be *plain*, which `plain.rs` defines."""

import sys
from typing import Any

_IMMUTABLE_MODULES = {"datetime", "decimal", "fractions", "pathlib", "pathlib._local", "uuid"}
# A subclass, or a time zone, could be the script's own, and would then need cloudpickle.
_IMMUTABLE = {"date", "timedelta", "Decimal", "Fraction", "PosixPath", "PurePosixPath", "UUID"}
_SMALL = 128, False
_NOT_PLAIN = sys.maxsize, False

_weights: dict[type, tuple[int, bool]] = {range: _SMALL}


def weigh_argument(value: Any) -> tuple[int, bool]:
    """About how many bytes it adds to a pickle, and whether it can be changed."""
    kind = type(value)
    if weight := _weights.get(kind):
        return weight
    module, name = kind.__module__, kind.__qualname__
    if module == "numpy" and name == "ndarray":
        return (
            (value.nbytes + _SMALL[0], True)
            if value.dtype.isbuiltin == 1 and not value.dtype.hasobject
            else _NOT_PLAIN
        )
    is_number = module == "numpy" and issubclass(kind, sys.modules["numpy"].number)
    if is_number or (name in _IMMUTABLE and module in _IMMUTABLE_MODULES):
        return _weights.setdefault(kind, _SMALL)
    return _NOT_PLAIN


def weigh_result(value: Any) -> tuple[int, bool]:
    """The same. A view may show what the next call will overwrite."""
    weight = weigh_argument(value)
    return _NOT_PLAIN if weight[1] and value.base is not None else weight
