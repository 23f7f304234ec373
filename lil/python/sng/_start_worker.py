"""Starts a worker of an Executor from the folder of this file, which may be a copy in a cache.

Any Python 3 must get as far as the check of its version.
"""

import importlib.util
import os
import sys


def main() -> None:
    python, wanted, home = sys.argv[2:]
    found = f"{sys.version_info.major}.{sys.version_info.minor}"
    if found != wanted:
        sys.exit(
            f"{os.environ['SNG_HOST']} has Python {found} as {sys.executable}, where the"
            f" Executor's interpreter has {wanted}, and code cannot travel between the two"
        )
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    spec = importlib.util.spec_from_file_location("sng", os.path.join(folder, "__init__.py"))
    assert spec
    assert spec.loader
    sys.modules["sng"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sng"])

    from sng._executor.worker import Worker

    Worker().serve(is_at_home=(sys.executable, os.uname().nodename) == (python, home))


main()
