"""Holds others' tests to our lists of those that must fail, and keeps runs off the user's hosts."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

import pytest


def parameters(item: pytest.Function) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """A module may have `is_wanted`, and `FAILING`, which maps patterns of names to reasons."""
    items[:] = [
        it
        for it in items
        if not hasattr(it.module, "is_wanted") or it.module.is_wanted(it.function, parameters(it))
    ]
    # Neighbours with as many workers share a run, which saves most of the time.
    items.sort(key=lambda it: (it.path, str(parameters(it).get("n_jobs", 2))))
    for item in items:
        name = item.nodeid.split("::", 1)[1]
        for pattern, reason in getattr(item.module, "FAILING", {}).items():
            if name == pattern or fnmatchcase(name.split("[")[0], pattern):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.fixture(scope="session", autouse=True)
def no_pool(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for name in [it for it in os.environ if it.startswith(("SLURM_", "PBS_", "LSB_", "PE_"))]:
            patch.delenv(name)
        yield
