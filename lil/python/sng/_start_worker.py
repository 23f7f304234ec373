"""Starts a worker of an Executor from the folder of this file, which may be a copy in a cache.

Any Python 3 must get as far as the check of its version.
"""

import importlib.util
import os
import sys

# Under its usual name, `prun` would take this for a script that imports from the folder above.
# It would then read all of `site-packages` for what to send to the hosts.
from sys import path as search_path

__package__ = "sng"


def main() -> None:
    python, wanted, home = sys.argv[2:]
    found = f"{sys.version_info.major}.{sys.version_info.minor}"
    if found != wanted:
        sys.exit(
            f"{os.environ['SNG_HOST']} has Python {found} as {sys.executable}, where the"
            f" Executor's interpreter has {wanted}, and code cannot travel between the two"
        )
    folder = os.path.dirname(os.path.realpath(__file__))
    search_path[:] = [entry for entry in search_path if entry != folder]
    spec = importlib.util.spec_from_file_location("sng", os.path.join(folder, "__init__.py"))
    assert spec
    assert spec.loader
    sys.modules["sng"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sng"])

    from ._executor.worker import Worker

    Worker().serve(is_at_home=(sys.executable, os.uname().nodename) == (python, home))


# A pool of `multiprocessing` in a call imports this again.
if __name__ == "__main__":
    main()
