"""The command that starts an Executor's run."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping

# They are always on.
_IMPLIED = ("ft", "stateless", "quiet")
_REFUSED = {
    "journal": "an interpreter cannot be started again from a journal",
    "remote_master": "the interpreter is the master",
    "master": "the interpreter is the master",
    "worker": "the Executor has its own workers",
    "print_csl": "the run cannot be started from a CSL file",
    "help": "see `sng prun --help`",
}


def flags(options: Mapping[str, object]) -> Iterator[str]:
    """`memory="1G"` is `--memory=1G`, `bind=True` is `--bind`, and a list repeats its flag."""
    for name, given in options.items():
        if name in _REFUSED:
            raise TypeError(f"an Executor takes no {name}: {_REFUSED[name]}")
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is None or value is False or name in _IMPLIED:
                continue
            text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else value
            yield flag if value is True else f"{flag}={text}"


def find_sng() -> str:
    """The command that was installed with this package, even if its folder is not on the PATH."""
    # The package is in PREFIX/lib/pythonX.Y/site-packages, or in the folder of `pip --target`.
    site = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    prefixes = [site, os.path.normpath(os.path.join(site, "..", "..", "..")), sys.prefix]
    folders = [os.path.join(prefix, "bin") for prefix in prefixes]
    found = shutil.which("sng", path=os.pathsep.join(folders + os.get_exec_path()))
    if found is None:
        raise FileNotFoundError("the command `sng` is missing; install synergy-sng again")
    return found
