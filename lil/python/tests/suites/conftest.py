"""Holds others' tests to our lists of those that must fail, and keeps runs off the user's hosts."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

import pytest


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """A module may have `is_wanted(item)`, and `FAILING`, which maps patterns of names to reasons."""
    items[:] = [it for it in items if getattr(it.module, "is_wanted", bool)(it)]
    for item in items:
        name = item.nodeid.split("::", 1)[1]
        for pattern, reason in getattr(item.module, "FAILING", {}).items():
            if fnmatchcase(name, pattern) or fnmatchcase(name.split("[")[0], pattern):
                item.add_marker(pytest.mark.xfail(reason=reason))


@pytest.fixture(scope="session", autouse=True)
def no_pool(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for name in [it for it in os.environ if it.startswith(("SLURM_", "PBS_", "LSB_", "PE_"))]:
            patch.delenv(name)
        yield
