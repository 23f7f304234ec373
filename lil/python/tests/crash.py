#!/usr/bin/env python3
"""A farm whose worker raises an exception the first time that it gets its task."""

import pathlib
import sys

import sng

tasks, results, marker = sng.Space("tasks"), sng.Space("results"), pathlib.Path(sys.argv[1])
if pathlib.Path(sys.argv[0]).name == "master.py":
    tasks.put("t", b"6")
    print("the result is", results.get("t")[1].decode())
else:
    name, data = tasks.get("*")
    if not marker.exists():
        marker.touch()
        raise ZeroDivisionError("planted")
    results.put(name, data * 2)
