"""cloudpickle, for each way that a value travels."""

import io
import marshal
import sys
from functools import lru_cache
from pickle import PickleBuffer
from types import CodeType, FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from . import definitions
from .limits import BLOB_BYTES
from .parcels import PROTOCOL, Parcel

_CACHED = type(lru_cache(len))


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Makes one parcel after another, with nothing in common between them."""

    def __init__(self) -> None:
        buffers: list[memoryview] = []

        def stays_within(buffer: PickleBuffer) -> bool:
            view = buffer.raw()
            if len(view) >= BLOB_BYTES:
                buffers.append(view)
            return len(view) < BLOB_BYTES

        self._file, self._buffers = io.BytesIO(), buffers
        super().__init__(self._file, PROTOCOL, stays_within)

    def pack(self, value: object) -> Parcel:
        try:
            self.dump(value)
            return Parcel(self._file.getvalue(), self._buffers[:])
        finally:
            # Clearing it would take as long as its largest size so far, each time.
            self.memo: Any = {}
            self.globals_ref.clear()
            self._buffers.clear()
            self._file.seek(0)
            self._file.truncate()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            return self.reduce_definition(value)
        # cloudpickle's own way drops the name of the file, which tracebacks need.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _CACHED and not _is_importable(value):
            settings = value.cache_parameters()
            return definitions.cached, (value.__wrapped__, settings["maxsize"], settings["typed"])
        managers = sys.modules.get("multiprocessing.managers")
        if managers and isinstance(value, getattr(managers, "BaseProxy", ())):
            return _reduce_proxy(value)
        return NotImplemented

    def reduce_definition(self, value: Any) -> Any:
        return super().reducer_override(value)


class ResultPacker(Packer):
    """From a worker to the interpreter."""

    def reduce_definition(self, value: Any) -> Any:
        if isinstance(value, type) and value in definitions.received_classes:
            return definitions.sent_class, (definitions.received_classes[value],)
        return super().reduce_definition(value)


class CodePacker(Packer):
    """From the interpreter to a worker."""

    def reduce_definition(self, value: Any) -> Any:
        reduced = super().reduce_definition(value)
        if not _is_by_value(reduced):
            return reduced
        if isinstance(value, type):
            definitions.sent_classes[id(value)] = value
        make, arguments, *rest = reduced
        return definitions.define, (id(value), make, arguments), *rest


class RowPacker(CodePacker):
    """For the arguments of one call after another. The classes and functions that they have in
    common are left to `table`, since each would take far longer than all the rest."""

    def __init__(self) -> None:
        super().__init__()
        self.table: list[Any] = []
        self._known: dict[int, tuple[Any, Any]] = {}

    def reduce_definition(self, value: Any) -> Any:
        if id(value) in self._known:
            return self._known[id(value)][1]
        reduced = super().reduce_definition(value)
        if _is_by_value(reduced):
            if getattr(value, "__closure__", None):
                return reduced
            reduced = definitions.from_table, (len(self.table),)
            self.table.append(value)
        self._known[id(value)] = value, reduced
        return reduced


def _reduce_proxy(proxy: Any) -> Any:
    """A `multiprocessing.Manager` asks for a key, which its owner's children would inherit."""
    rebuild, (*arguments, keywords) = proxy.__reduce__()
    return rebuild, (*arguments, keywords | {"authkey": bytes(proxy._authkey)})


def _is_by_value(reduced: Any) -> bool:
    return reduced is not NotImplemented and len(reduced) > 2


def _is_importable(function: Any) -> bool:
    module = function.__module__
    return module != "__main__" and module in sys.modules and "<" not in function.__qualname__
