"""File objects, with the buffering and decoding of the standard library."""

from __future__ import annotations

import io
import os
import weakref
from threading import get_ident
from typing import IO, TYPE_CHECKING, Any, Literal, overload

from . import _native

if TYPE_CHECKING:
    from collections.abc import Iterator

    from _typeshed import ReadableBuffer, WriteableBuffer

# Each write of the buffer waits for the file's host.
_BUFFER_BYTES = 256 * 1024


class _Raw(io.RawIOBase):
    def __init__(self, file: _native.File, name: str, mode: str) -> None:
        self._file, self.name, self.mode = file, name, mode
        # The thread whose output is in a buffer above, if any.
        self.holder = 0

    def readable(self) -> bool:
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        return "r" not in self.mode or "+" in self.mode

    def seekable(self) -> bool:
        try:
            self.tell()
        except OSError:
            return False
        return True

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        return self._file.readinto(buffer)

    def write(self, data: ReadableBuffer, /) -> int:
        self.holder = 0
        return self._file.write(data)

    def hold(self) -> None:
        """A buffer above this has output. The run fails if the process ends without writing it."""
        self.holder = get_ident()
        self._file.hold()

    def release(self) -> None:
        if self.holder:
            self.holder = 0
            self._file.flush()

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def close(self) -> None:
        super().close()
        self._file.close()


class _Accounted:
    """Tells the file's daemon while the standard library's buffers hold output."""

    _raw: _Raw

    def write(self, data: Any, /) -> int:
        count: int = super().write(data)  # type: ignore[misc]
        if self._raw.holder != get_ident():
            self._raw.hold()
        return count

    def flush(self) -> None:
        super().flush()  # type: ignore[misc]
        self._raw.release()


class _Writer(_Accounted, io.BufferedWriter):
    pass


class _Random(_Accounted, io.BufferedRandom):
    pass


class _Lines(io.TextIOWrapper):
    """Its base loses its position while it is iterated over, and a commit needs that."""

    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        return iter(self.readline, "")

    def __next__(self) -> str:  # type: ignore[override]
        return next(iter(self))


class _Text(_Accounted, _Lines):
    pass


class Open:
    """A file that `open` has returned, as a commit sees it."""

    def __init__(self, stream: IO[Any], raw: _Raw) -> None:
        self._stream, self._raw, self.native = stream, raw, raw._file

    def settle(self) -> None:
        """Empties the buffers, so that the native file is where the program is."""
        self._stream.flush()
        if not self._stream.seekable():
            return
        position = self._stream.tell()
        # A text file's position may hold its decoder's state, above the offset.
        if position >> 63:
            raise ValueError(f"the position in {self._raw.name!r} is no offset; open it with b")
        # A seek to within the buffer would keep what has been read ahead.
        self._stream.seek(position + 2 * _BUFFER_BYTES)
        self._stream.seek(position)

    def follow(self) -> None:
        """Brings the empty buffers to where the native file has been moved."""
        if self._stream.seekable():
            self._stream.seek(self._raw.tell())


_streams: weakref.WeakKeyDictionary[IO[Any], _Raw] = weakref.WeakKeyDictionary()
os.register_at_fork(after_in_child=_streams.clear)


def still_open() -> list[Open]:
    return [Open(stream, raw) for stream, raw in list(_streams.items()) if not raw.closed]


@overload
def open(
    name: str,
    mode: Literal["r", "w", "a", "r+", "w+", "a+", "rt", "wt", "at"] = "r",
    *,
    encoding: str = "utf-8",
    errors: str | None = None,
    newline: str | None = None,
) -> IO[str]: ...
@overload
def open(
    name: str, mode: Literal["rb", "wb", "ab", "r+b", "w+b", "a+b", "rb+", "wb+", "ab+"]
) -> IO[bytes]: ...
def open(
    name: str,
    mode: str = "r",
    *,
    encoding: str = "utf-8",
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    """Opens a file object of the run, as the built-in `open` does a file."""
    if not isinstance(mode, str):
        raise TypeError(f"the mode is {type(mode)}; give a str such as 'r' or 'wb'")
    access = "".join(sorted(mode.replace("t" if "t" in mode else "b", "", 1), reverse=True))
    if access not in ("r", "w", "a", "r+", "w+", "a+"):
        raise ValueError(f"invalid mode {mode!r}; use r, w or a, with + and b as needed")
    # A wrong encoding must fail before a file is emptied.
    io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    raw = _Raw(_native.File(name, access), name, mode)
    stream: IO[Any]
    if access == "r":
        reader = io.BufferedReader(raw, _BUFFER_BYTES)
        stream = reader if "b" in mode else _Lines(reader, encoding, errors, newline)
    else:
        stream = buffered = (_Random if "+" in access else _Writer)(raw, _BUFFER_BYTES)
        buffered._raw = raw
        if "b" not in mode:
            stream = text = _Text(buffered, encoding, errors, newline)
            text._raw = raw
    _streams[stream] = raw
    return stream
