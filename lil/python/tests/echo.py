#!/usr/bin/env python3
"""The other end of the pipes of calls.py."""

import sng

with sng.PipeReader("out") as source, sng.PipeWriter("in") as sink:
    for message in source:
        sink.send(message)
