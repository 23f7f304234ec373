"""Synergy modules in Python: the tuple spaces, pipes and files of a run of `sng prun`."""

import io
import os
import sys

from ._commits import commit, restore
from ._files import open
from ._native import PipeReader, PipeWriter, Space, factor, processors, rank, threshold, wait

__all__ = [
    "PipeReader",
    "PipeWriter",
    "Space",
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

del io, os, sys
