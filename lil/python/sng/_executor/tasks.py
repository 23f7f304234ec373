"""Turns chunks into the tuples of tasks, and the blobs that those name."""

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
        packet = self.packet_of(function)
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
        if shared := cargo.shared + (function.cargo.shared if function.cargo else []):
            self._shelf.keep(shared)
        chunk.cargo, chunk.size = cargo, len(value) + cargo.new_bytes
        return value

    def packet_of(self, function: Function) -> Packet:
        if function.packet is None:
            source, cargo = function.source, Cargo(self._shelf)
            parcel = source if isinstance(source, Parcel) else self._packer.pack(source)
            function.packet, function.cargo = parcel.packet(cargo.share), cargo
            function.generation = self._library.generation()
            cargo.close()
        return function.packet

    def _pack_rows(self, chunk: Chunk, cargo: Cargo) -> tuple[list[Packet], Packet | None]:
        rows = Rows(self._expects_large)
        packets = [rows.pack(row).packet(cargo.share) for row in zip(*chunk.columns, strict=True)]
        self._expects_large = rows.expects_large
        definitions = rows.definitions()
        return packets, definitions.packet(cargo.share) if definitions else None
