"""What calls are given, and what comes back."""

import concurrent.futures
import functools
import multiprocessing
import os
import threading
import time
from collections import namedtuple
from dataclasses import dataclass

import pytest

import sng


def test_lambdas_closures_and_keywords_travel(executor):
    step = 3
    assert executor.submit(lambda x, *, fn: fn(x) + step, 4, fn=lambda x: -x).result() == -1
    step = 4
    assert executor.submit(lambda: step).result() == 4


def test_many_futures_each_get_their_own_result(executor):
    functions = [str, abs, lambda x: x * 2]
    futures = [executor.submit(functions[i // 700 % 3], -i) for i in range(6000)]
    assert [it.result() for it in futures] == [functions[i // 700 % 3](-i) for i in range(6000)]


def test_an_exception_has_its_type_and_the_line_that_raised_it(executor):
    def fail(key):
        return {}[key]  # the guilty line

    error = executor.submit(fail, "k").exception()
    assert (type(error), error.args) == (KeyError, ("k",))
    assert isinstance(error.__cause__, sng.RemoteTraceback)
    assert "in fail\n    return {}[key]  # the guilty line" in str(error.__cause__)
    assert "_executor" not in str(error.__cause__)


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt, StopIteration, GeneratorExit])
def test_any_exception_is_only_that_calls(executor, kind):
    def fail():
        raise kind(7)

    assert type(executor.submit(fail).exception()) is kind


class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def test_what_cannot_travel_fails_only_its_own_future(executor):
    def answer(x):
        if x == 1500:
            return threading.Lock()
        if x == 1600:
            raise Awkward("salt", "pepper")
        if x == 1700:
            raise ValueError(threading.Lock())
        return x

    futures = [executor.submit(answer, threading.Lock() if x == 1400 else x) for x in range(2000)]
    errors = {x: it.exception() for x, it in enumerate(futures) if it.exception()}
    assert [(x, type(it)) for x, it in errors.items()] == [
        (1400, TypeError),
        (1500, TypeError),
        (1600, RuntimeError),
        (1700, RuntimeError),
    ]
    assert "Awkward: salt and pepper" in str(errors[1600])
    assert all(it.result() == x for x, it in enumerate(futures) if x not in errors)


def test_a_call_never_sees_what_another_did_to_its_arguments(executor):
    def grow(items):
        items.append(0)
        return len(items)

    class Counter:
        count = 0

        def next(self):
            self.count += 1
            return self.count

    shared, counter = [], Counter()
    assert set(executor.map(grow, [shared] * 3000)) == {1}
    assert set(executor.map(lambda pair: grow(pair[0]), [(shared, 1)] * 3000)) == {1}
    for call in [(grow, shared), (counter.next,), (lambda: grow(shared),)]:
        futures = [executor.submit(*call) for _ in range(500)]
        assert {it.result() for it in futures} == {1}
    assert set(executor.map(lambda _: grow(shared), range(20), chunksize=1)) == {1}


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: (it,), lambda it: {"a": [it]}])
def test_a_result_is_taken_before_the_next_call_changes_it(executor, wrap):
    buffer = [0]

    def refill(x):
        buffer[0] = x
        return wrap(buffer)

    assert list(executor.map(refill, range(2000))) == [wrap([x]) for x in range(2000)]


def test_a_class_comes_back_as_itself(executor):
    @dataclass
    class Point:
        x: int

        def moved(self):
            return Point(self.x + 1)

    pair, method = namedtuple("pair", "a b"), Point.moved
    assert list(executor.map(Point.moved, map(Point, range(500)))) == list(
        map(Point, range(1, 501))
    )
    assert type(executor.submit(pair, 1, 2).result()) is pair
    assert Point.moved is method


def test_a_cached_function_travels(executor):
    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert executor.submit(fibonacci, 90).result() == 2880067194370816120


def test_calls_that_wait_for_each_other_get_a_worker_each(executor, tmp_path):
    def meet(name):
        if name:
            (tmp_path / name).touch()
            while len(os.listdir(tmp_path)) < 3:
                time.sleep(0.01)

    concurrent.futures.wait([executor.submit(meet, "") for _ in range(500)])
    futures = [executor.submit(meet, name) for name in "abc"]
    assert [it.result(200) for it in futures] == [None] * 3


def test_a_cancelled_future_is_never_called(executor, tmp_path, scripts):
    def hold(name):
        (tmp_path / name).touch()
        scripts.wait_until((tmp_path / "go").exists)

    futures = [executor.submit(hold, str(number)) for number in range(20)]
    assert futures[-1].cancel()
    (tmp_path / "go").touch()
    assert not concurrent.futures.wait(futures).not_done
    assert len(os.listdir(tmp_path)) == 20
    assert not (tmp_path / "19").exists()


def test_options_are_those_of_prun(tmp_path):
    with sng.Executor(hosts=["localhost:2"], output=tmp_path, bind=False, grace=3) as executor:
        assert executor.max_workers == 2
        executor.submit(print, "a line", end="").result()
    assert [it.read_text().strip() for it in tmp_path.glob("worker*.log")] == ["a line"]


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"max_workers": 0}, ValueError, "greater than 0"),
        ({"max_workers": 2.5}, TypeError, "integer"),
        ({"memory": "lots"}, ValueError, "expected a size"),
        ({"mp_context": "fork"}, TypeError, "mp-context"),
        ({"journal": "j"}, TypeError, "cannot be started again"),
        ({"hosts": "absent.hosts"}, ValueError, "absent.hosts"),
        ({"initializer": 3}, TypeError, "callable"),
    ],
)
def test_a_bad_option_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        sng.Executor(**options)


def test_a_class_has_its_attributes_of_that_call(executor):
    class Settings:
        scale = 0

    def scaled(settings=Settings):
        return settings.scale

    for Settings.scale in (1, 2, 1, 2):
        assert executor.submit(scaled).result() == Settings.scale


def test_a_call_may_start_a_pool_of_its_own(executor):
    def pooled():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.map(abs, [-1])

    assert executor.submit(pooled).result(200) == [1]


def test_shutdown_cancels_the_calls_that_a_chunk_has_not_begun(tmp_path):
    def step(x):
        if x:
            (tmp_path / str(x)).touch()
            time.sleep(0.3)

    executor = sng.Executor(1, local=True)
    concurrent.futures.wait([executor.submit(step, 0) for _ in range(3000)])
    futures = [executor.submit(step, x) for x in range(1, 200)]
    while not os.listdir(tmp_path):
        time.sleep(0.01)
    executor.shutdown(cancel_futures=True)
    assert all(it.done() for it in futures)
    assert len(os.listdir(tmp_path)) < 50
