"""What our joblib back end promises beyond joblib's own tests."""
# mypy: disable-error-code="import-untyped"

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import numpy
import psutil
import pytest
from joblib import Parallel, delayed, effective_n_jobs, parallel_config

import sng
import sng.joblib


@pytest.fixture(autouse=True)
def on_ours() -> Iterator[None]:
    with parallel_config(backend="sng"):
        yield
    sng.joblib.shutdown()


def each(function: Callable[[Any], Any], items: Iterable[Any], **options: Any) -> Any:
    return Parallel(**options)(map(delayed(function), items))


def launcher(**options: Any) -> psutil.Process:
    """The outermost process of the run that does a call's tasks."""
    [worker] = each(lambda _: os.getpid(), [0], **options)
    [outermost] = set(psutil.Process(worker).parents()) & set(psutil.Process().children())
    return outermost


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.01)


def test_a_run_is_kept_until_other_settings_are_wanted() -> None:
    first = launcher()
    assert launcher() == launcher(n_jobs=effective_n_jobs(-1)) == first
    with parallel_config(backend="sng", memory="64M"):
        second = launcher()
    assert second.is_running() and not first.is_running()
    sng.joblib.shutdown()
    assert not second.is_running()


@pytest.mark.parametrize(("n_jobs", "workers"), [(None, 3), (-1, 3), (-2, 2), (4, 4)])
def test_negative_counts_are_taken_from_the_pool(n_jobs: int | None, workers: int) -> None:
    with parallel_config(backend="sng", local=True, per_host=3):
        assert effective_n_jobs(n_jobs) == workers
        assert each(abs, [-1], n_jobs=n_jobs) == [1]


def test_a_pool_of_one_slot_still_does_the_work() -> None:
    with parallel_config(backend="sng", local=True, per_host=1):
        assert each(lambda _: os.getpid(), [0]) != [os.getpid()]


@pytest.mark.parametrize("options", [{"no_such_flag": 1}, {"max_workers": 2}, {"hosts": "missing"}])
def test_a_bad_option_is_named(options: dict[str, Any]) -> None:
    with (
        pytest.raises(Exception, match=r"no.such.flag|n_jobs|missing"),
        parallel_config(backend="sng", **options),
    ):
        each(abs, [1])
    assert each(abs, [-1]) == [1]


def test_an_error_ends_the_tasks_that_still_run(tmp_path: Path) -> None:
    def task(is_faulty: bool) -> None:
        if not is_faulty:
            (tmp_path / "started").touch()
            time.sleep(600)
        wait_until((tmp_path / "started").exists)
        raise KeyError("planted")

    with Parallel(2) as parallel:
        before = launcher(n_jobs=2)
        with pytest.raises(KeyError, match="planted"):
            parallel(map(delayed(task), [False, True]))
        assert not before.is_running()
        assert parallel(map(delayed(abs), [-1, -2])) == [1, 2]


def test_an_error_spares_another_call_on_the_same_run(tmp_path: Path) -> None:
    def patient(number: int) -> int:
        wait_until((tmp_path / "go").exists)
        return number

    shared = launcher(n_jobs=3)
    results = each(patient, [7], n_jobs=3, return_as="generator")
    with pytest.raises(TypeError):
        each(time.sleep, [600, "bad"], n_jobs=3)
    (tmp_path / "go").touch()
    assert list(results) == [7]
    assert not shared.is_running()


def test_a_late_item_that_cannot_be_pickled_fails_the_call() -> None:
    with pytest.raises(Exception, match="pickle"):
        each(id, [*range(50), threading.Lock()], batch_size=1)


def test_a_task_that_kills_its_workers_fails_the_call() -> None:
    with parallel_config(backend="sng", max_crashes=2), pytest.raises(sng.WorkerCrashed):
        each(os._exit, [1])


def test_a_run_that_died_between_calls_is_replaced() -> None:
    (first := launcher()).kill()
    wait_until(lambda: not first.is_running())
    assert each(abs, [-1]) == [1]


def test_a_run_that_dies_in_a_call_fails_it() -> None:
    running = launcher()
    results = each(time.sleep, [600], return_as="generator")
    running.kill()
    with pytest.raises(BrokenExecutor):
        next(results)


@pytest.mark.parametrize("backend", [None, "sng"])
def test_a_nested_call_stays_in_its_worker(backend: str | None) -> None:
    def outer(_: int) -> bool:
        inner = Parallel(-1, backend=backend)(delayed(os.getpid)() for _ in range(4))
        return set(inner) == {os.getpid()}

    assert each(outer, range(2)) == [True, True]


def test_writes_to_a_memory_mapped_file_arrive(tmp_path: Path) -> None:
    table = numpy.memmap(tmp_path / "table", dtype=int, mode="w+", shape=(4, 3))

    def fill(number: int, whole: Any, column: Any) -> None:
        whole[number, 0], column[number] = number, -number

    Parallel()(delayed(fill)(row, table, column=table[:, 2]) for row in range(4))
    assert table.tolist() == [[row, 0, -row] for row in range(4)]


def test_the_kept_run_ends_with_the_interpreter_and_not_with_a_fork() -> None:
    script = """if True:
        import os, sys, joblib, sng.joblib
        run = lambda: joblib.Parallel(2, backend="sng")([joblib.delayed(os.getpid)()])[0]
        print(run(), flush=True)
        if not os.fork():
            print(run(), flush=True)
            sys.exit()
        os.wait()
        print(run())"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    workers = list(map(int, ended.stdout.split()))
    assert len(workers) == 3 and not any(map(psutil.pid_exists, workers))
