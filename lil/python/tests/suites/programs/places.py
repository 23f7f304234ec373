"""A user's own module, which the other hosts do not have. It tells where tasks have run."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterable

# The hosts on which the program must find its workers.
EXPECTED = set(os.environ.get("EXPECTED_HOSTS", socket.gethostname()).split())


def host() -> str:
    """Fails outside a worker."""
    assert os.environ["SNG_RANK"]
    return socket.gethostname()


def until_all_have_worked(work: Callable[[], Iterable[str]]) -> None:
    """Repeats some work, since a host that is quick to start may take all of it at first."""
    seen: set[str] = set()
    deadline = time.monotonic() + 100
    while seen != EXPECTED:
        seen.update(work())
        if not seen <= EXPECTED or time.monotonic() > deadline:
            sys.exit(f"the tasks ran on {seen}, and not on {EXPECTED}")
    print("correct")
