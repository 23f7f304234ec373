#!/usr/bin/env python3
"""Writes a line, flushes it if its argument says so, and ends without closing the file."""

import os
import sys

import sng

file = sng.open("data", "w")
print("a line", file=file, flush=sys.argv[1] == "flush")
os._exit(0)
