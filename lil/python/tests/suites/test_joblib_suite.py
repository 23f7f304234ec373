"""joblib's own tests of `Parallel`, with our back end in place of its default, loky."""
# mypy: disable-error-code="import-untyped"

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import stand_in
from joblib.parallel import BACKENDS

import sng.joblib

_NO_FILES = "it wants arrays in loky's temporary files, and we share them without files"
_NO_WARNING = "it wants loky's warning that it cannot be nested so, and ours can"
_THREADS = "`inner_max_num_threads` is optional for a back end, and ours has `cores_per_worker`"
FAILING = {
    "test_auto_memmap_on_arrays_from_generator": _NO_FILES,
    "test_managed_backend_reuse_temp_folder": _NO_FILES,
    "test_memmap_returned_as_regular_array": _NO_FILES,
    "test_memmapping_leaks": _NO_FILES,
    "test_parallel_config_no_backend": _NO_FILES,
    "test_parallel_isolated_temp_folders": _NO_FILES,
    "test_nested_parallel_warnings[loky-multiprocessing-True]": _NO_WARNING,
    "test_nested_parallel_warnings[multiprocessing-loky-True]": _NO_WARNING,
    "test_nested_parallel_warnings[threading-loky-True]": _NO_WARNING,
    "test_threadpool_limitation_in_child_override": _THREADS,
    **{
        f"test_threadpool_limitation_in_child_context[{context}-{n_jobs}-{threads}]": _THREADS
        for context in ("parallel_config", "parallel_backend")
        for n_jobs in (2, -1)
        for threads in (1, 2, 4)
    },
    "test_multiple_generator_call_separated_gc": "it wants one call's abort to fail another call",
    "test_parallel_pickling": "it wants loky's message, and we raise the pickler's own exception",
    "test_parallel_with_interactively_defined_bound_method_loky": "it reads loky's debugging log",
}

# The tests take their parameters from the back ends that are registered when they are imported.
with mock.patch.dict(BACKENDS, loky=stand_in.LokyBackend):
    del BACKENDS["sng"]
    parallel, config, memmapping = (
        importlib.import_module(f"joblib.test.test_{name}")
        for name in ("parallel", "config", "memmapping")
    )
for module in (parallel, config, memmapping):
    globals().update({name: it for name, it in vars(module).items() if name.startswith("test_")})


def is_wanted(test: Callable[..., None], parameters: dict[str, Any]) -> bool:
    """Leaves out the tests that are given only other back ends, or joblib's own pools."""
    backends = [it for name, it in parameters.items() if name.endswith("backend")]
    if not backends:
        return test.__module__ != memmapping.__name__
    return any(it in (None, "loky") or isinstance(it, sng.joblib.Backend) for it in backends)


@pytest.fixture(autouse=True)
def in_place_of_loky(monkeypatch: pytest.MonkeyPatch, request: pytest.FixtureRequest) -> None:
    monkeypatch.setenv("PYTHONPATH", str(Path(stand_in.__file__).parent))
    monkeypatch.setitem(BACKENDS, "loky", stand_in.LokyBackend)
    for module in (parallel, config):
        monkeypatch.setattr(module, "LokyBackend", stand_in.LokyBackend)
    if request.node.originalname == "test_error_capture":
        # Among its checks of exceptions, it wants a new private pool after each. We may keep ours.
        monkeypatch.setattr(
            parallel, "get_workers", lambda it: object() if it.parallel._managed_backend else None
        )


@pytest.fixture(scope="module", autouse=True)
def no_run_is_kept() -> Iterator[None]:
    yield
    sng.joblib.shutdown()
