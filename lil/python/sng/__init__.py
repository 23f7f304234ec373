"""Synergy in Python: an `Executor` for calls, and a module's tuple spaces, pipes and files."""

import io
import os
import sys

from ._commits import commit, restore
from ._files import open
from ._native import PipeReader, PipeWriter, Space, factor, processors, rank, threshold, wait

# Only a program that uses them pays for their imports, and a module seldom does.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._executor.executor import Executor
    from ._executor.outcomes import RemoteTraceback, WorkerCrashed
else:

    def __getattr__(name):
        if name not in ("Executor", "RemoteTraceback", "WorkerCrashed"):
            raise AttributeError(f"module 'sng' has no attribute {name!r}")
        from ._executor import executor, outcomes

        return getattr(executor if name == "Executor" else outcomes, name)


__all__ = [
    "Executor",
    "PipeReader",
    "PipeWriter",
    "RemoteTraceback",
    "Space",
    "WorkerCrashed",
    "commit",
    "factor",
    "open",
    "processors",
    "rank",
    "restore",
    "threshold",
    "wait",
]

# A module's output goes to a pipe, where Python would hold it back and lose it in a crash.
if "SNG_TICKET" in os.environ and isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)

del TYPE_CHECKING, io, os, sys
