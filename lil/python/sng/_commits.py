"""Saving a module's state, so that its replacement need not repeat its whole life."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from . import _files, _native

if TYPE_CHECKING:
    from ._native import _Buffer


def restore() -> bytes | None:
    """Returns the state of the last commit, or None in a first life. Call it once."""
    files = _settle()
    state = _native.restore([file.native for file in files])
    for file in files:
        file.follow()
    return state


def commit(state: _Buffer) -> None:
    """Saves the state that `restore` will give a replacement, with the positions of open files."""
    _native.commit(state, [file.native for file in _settle()])


def _settle() -> list[_files.Open]:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not stream.closed:
            stream.flush()
    files = _files.still_open()
    for file in files:
        file.settle()
    return files
