"""`map`: its order, its laziness, and what becomes of the calls that nobody waits for."""

import itertools
import os
import sqlite3
import time
from concurrent.futures import CancelledError

import pytest

import sng


@pytest.mark.parametrize("chunksize", [None, 1, 7])
@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_it_gives_what_the_built_in_map_does(executor, count, chunksize):
    def columns():
        return range(count), (str(x) for x in range(count + 5)), itertools.repeat(b"\xff")

    def row(*values):
        return values

    assert list(executor.map(row, *columns(), chunksize=chunksize)) == list(map(row, *columns()))


def test_it_reads_only_a_little_ahead_of_its_results(executor):
    items = itertools.count()
    results = executor.map(abs, items)
    assert list(itertools.islice(results, 500_000)) == list(range(500_000))
    assert next(items) < 500_000 + 2 * 256 * 3 * 8192
    results.close()
    assert executor.submit(abs, -1).result() == 1


def test_a_slow_reader_holds_the_items_back(executor):
    items = itertools.count()
    for _ in itertools.islice(executor.map(abs, items, chunksize=1), 200):
        time.sleep(0.002)
    assert next(items) < 200 + 256 * 3 + 10


def test_workers_go_on_behind_a_slow_item(executor, tmp_path, scripts):
    def step(x):
        if x == 0:
            scripts.wait_until((tmp_path / "200").exists)
        (tmp_path / str(x)).touch()
        return x

    assert list(executor.map(step, range(201))) == list(range(201))


def test_a_chunk_that_turns_slow_is_shared_out(executor):
    def step(x):
        if 5000 <= x < 5012:
            time.sleep(0.2)
            return os.getpid()

    assert len(set(executor.map(step, iter(range(10_000)))) - {None}) > 1


def test_an_error_comes_in_its_place(executor):
    def items():
        yield from range(3000)
        raise LookupError

    for results, kind in [
        (executor.map(lambda x: x + 0 // (x - 3000), range(5000)), ZeroDivisionError),
        (executor.map(abs, items()), LookupError),
    ]:
        assert list(itertools.islice(results, 3000)) == list(range(3000))
        with pytest.raises(kind):
            next(results)


def test_a_list_may_be_emptied_once_map_has_returned(executor):
    items = list(range(1000))
    results = executor.map(abs, items)
    items.clear()
    assert list(results) == list(range(1000))


def test_a_timeout_cancels_the_calls_that_have_not_begun(tmp_path, scripts):
    def hold(x):
        (tmp_path / str(x)).touch()
        scripts.wait_until((tmp_path / "go").exists)

    with sng.Executor(1, local=True) as executor:
        with pytest.raises(TimeoutError):
            next(executor.map(hold, range(50), timeout=0.1))
        # This is sent only once the others have been taken back.
        future = executor.submit(abs, 1)
        scripts.wait_until(lambda: future.running() or future.done())
        (tmp_path / "go").touch()
    assert set(os.listdir(tmp_path)) <= {"0", "go"}


def test_shutdown_finishes_the_maps_that_have_an_end(tmp_path):
    rows = sqlite3.connect(":memory:").execute("values " + ",".join(f"({x})" for x in range(300)))
    with sng.Executor(2, local=True) as executor:
        executor.map(lambda row: (tmp_path / f"row{row[0]}").touch(), rows)
        unread, begun = executor.map(abs, iter(range(30_000))), executor.map(abs, range(30_000))
        endless = executor.map(abs, itertools.count())
        assert (next(begun), next(endless)) == (0, 0)
    assert len(os.listdir(tmp_path)) == 300
    assert list(unread) == [0, *begun] == list(range(30_000))
    with pytest.raises(RuntimeError, match="shut down"):
        list(endless)


def test_shutdown_can_cancel_a_map():
    executor = sng.Executor(1, local=True)
    results = executor.map(time.sleep, [0.05] * 100_000)
    executor.shutdown(cancel_futures=True)
    with pytest.raises(CancelledError):
        list(results)


def test_a_progress_bar_counts_every_item(executor, capsys):
    assert sum(executor.map(abs, range(5000), progress=True)) == sum(range(5000))
    assert "5000/5000" in capsys.readouterr().err


def test_items_that_turn_slow_hold_back_no_result_and_no_timeout(executor):
    slow = itertools.count()

    def items():
        yield from range(50_000)
        for _ in slow:
            yield time.sleep(0.01) or 0

    assert len(list(itertools.islice(executor.map(abs, items()), 50_001))) == 50_001
    assert next(slow) < 2000
    with pytest.raises(TimeoutError):
        list(executor.map(abs, items(), timeout=0.3))


def test_an_error_before_the_first_result_leaves_endless_items_unread():
    with pytest.raises(KeyError), sng.Executor(1, local=True) as executor:
        results = executor.map(abs, itertools.count())
        raise KeyError(results)


def test_results_that_were_ready_in_time_may_be_taken_later(executor):
    assert list(executor.map(abs, iter(()), timeout=0)) == []
    with sng.Executor(1, local=True) as own:
        results = own.map(abs, [-1, -2], timeout=0)
    assert list(results) == [1, 2]
