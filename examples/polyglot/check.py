#!/usr/bin/env python3
"""Checks that the lengths are 13, 26, 39 and so on."""

import struct
import sys

import sng

with sng.PipeReader("ordered") as ordered:
    (count,) = struct.unpack("i", ordered.recv())
    lengths = [struct.unpack("d", message)[0] for message in ordered]

correct = lengths == [13.0 * i for i in range(1, count + 1)]
print(count, "vectors through four languages:", "correct" if correct else "WRONG")
sys.exit(not correct)
