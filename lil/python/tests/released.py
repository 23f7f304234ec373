"""Fails if the installed package's public names and signatures are not the released ones."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import sng

LIST = "launcher/tests/released/python.txt"
PROTOCOLS = {"__enter__", "__exit__", "__iter__", "__next__"}


def entries(prefix: str, owner: object) -> Iterator[str]:
    # The package imports some of its names only when they are asked for.
    offered = {name: getattr(owner, name) for name in getattr(owner, "__all__", ())}
    for name, value in (vars(owner) | offered).items():
        if name in PROTOCOLS:
            yield f"{prefix}.{name}"
        elif name.startswith("_"):
            continue
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield f"{prefix}.{name} is a {value.__bases__[0].__name__}"
        elif callable(value):
            parameters = inspect.signature(value).parameters.values()
            bare = inspect.Signature([it.replace(annotation=it.empty) for it in parameters])
            yield f"{prefix}.{name}{bare}"
            if inspect.isclass(value):
                yield from entries(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}"


lines = (Path(__file__).parents[3] / LIST).read_text().splitlines()
released = {line for line in lines if line and not line.startswith("//")}
offered = {*entries("sng", sng), *(f"sng.__all__ has {name}" for name in sng.__all__)}
if gone := sorted(released - offered):
    advice = "Bring them back, and offer anything new beside them"
    print(f"{LIST}: these were released, and have changed or gone. {advice}:", *gone, sep="\n")
if new := sorted(offered - released):
    advice = "Hide them or, to keep them in every later release, add them to the list"
    print(f"{LIST}: these are new. {advice}:", *new, sep="\n")
sys.exit(offered != released)
