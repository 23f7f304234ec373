"""Packs each call's arguments apart from the next one's, so that no call sees another's changes."""

from typing import Any

from .parcels import Apart, Parcel
from .picklers import CodePacker, RowPacker

# A tuple or a dict up to this long is taken for a list of arguments, and is looked into.
_ARGUMENTS = 32


class Rows:
    """For one chunk. A large argument gets a parcel of its own, which calls can then share."""

    def __init__(self, expects_large: bool) -> None:
        self.expects_large = expects_large
        self._packer = RowPacker()
        self._large: dict[int, tuple[Any, Apart]] = {}

    def pack(self, row: tuple[Any, ...]) -> Parcel:
        if not self.expects_large:
            parcel = self._packer.pack(row)
            if not parcel.is_large():
                return parcel
        self.expects_large = False
        return self._packer.pack(self._set_apart(row, depth=2))

    def definitions(self) -> Parcel | None:
        return CodePacker().pack(self._packer.table) if self._packer.table else None

    def _set_apart(self, value: Any, depth: int) -> Any:
        if depth and type(value) in (tuple, dict) and len(value) <= _ARGUMENTS:
            if type(value) is dict:
                return {key: self._set_apart(part, depth - 1) for key, part in value.items()}
            return tuple(self._set_apart(part, depth - 1) for part in value)
        if id(value) not in self._large:
            parcel = self._packer.pack(value)
            if not parcel.is_large():
                return value
            self._large[id(value)] = value, Apart(parcel)
        self.expects_large = True
        return self._large[id(value)][1]
