"""Turns chunks into the tuples of tasks, and the blobs that those name."""

import weakref

from .._native import are_plain
from .chunks import Chunk, Function
from .library import Library
from .messages import Packet, Task
from .parcels import Parcel, encode
from .picklers import CodePacker
from .plain import weigh_argument
from .rows import Rows
from .shelf import Cargo, Shelf


class TaskWriter:
    def __init__(self, shelf: Shelf, library: Library) -> None:
        self._shelf, self._library = shelf, library
        self._packer, self._expects_large = CodePacker(), False

    def write(self, chunk: Chunk) -> bytes:
        """It also gives the chunk its cargo and its size."""
        function, cargo = chunk.function, Cargo(self._shelf)
        packet = self.packet_of(function, cargo)
        is_plain = are_plain(chunk.columns, weigh_argument)
        rows, definitions = ([], None) if is_plain else self._pack_rows(chunk, cargo)
        task = Task(
            function.generation,
            packet,
            packet if function.key is True else function.key,
            len(chunk),
            chunk.pace.patience,
            chunk.columns if is_plain else None,
            rows,
            definitions,
        )
        value = encode(task, cargo.put)
        cargo.close()
        if cargo.shared:
            self._shelf.keep(cargo.shared)
        chunk.cargo, chunk.size = cargo, len(value) + cargo.new_bytes
        return value

    def packet_of(self, function: Function, cargo: Cargo) -> Packet:
        """Its blobs become the first of the cargo."""
        stored = [blob for reference in function.blobs if (blob := reference())]
        if function.packet is not None and len(stored) == len(function.blobs):
            cargo.shared += stored
            return function.packet
        del stored
        if not isinstance(function.source, Parcel):
            function.source = self._packer.pack(function.source)
        if function.packet is None:
            function.generation = self._library.generation()
        function.packet = function.source.packet(cargo.share)
        function.blobs = list(map(weakref.ref, cargo.shared))
        return function.packet

    def _pack_rows(self, chunk: Chunk, cargo: Cargo) -> tuple[list[Packet], Packet | None]:
        rows = Rows(self._expects_large)
        packets = [rows.pack(row).packet(cargo.share) for row in zip(*chunk.columns, strict=True)]
        self._expects_large = rows.expects_large
        definitions = rows.definitions()
        return packets, definitions.packet(cargo.share) if definitions else None
