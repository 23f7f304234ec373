"""Large values."""

import functools
import json
import subprocess

import numpy
import pytest

import sng

MIB = 1 << 20


def arrays():
    grid = numpy.arange(MIB // 2, dtype="f4").reshape(512, -1)
    record = numpy.zeros(20_000, dtype=[("a", ">i2"), ("b", "f8", 3)])
    yield from [grid, grid.T, grid[::2, 1:], grid[:0], grid[0, :9], grid[:20], record]
    yield from [numpy.arange(90_000).astype("M8[s]"), numpy.array([{}, "x"] * 9000, dtype=object)]


def test_arrays_keep_their_type_shape_and_order(executor):
    for sent, back in zip(arrays(), executor.map(lambda it: it, arrays()), strict=True):
        assert (back.dtype, back.shape) == (sent.dtype, sent.shape)
        assert back.flags.f_contiguous or not sent.flags.f_contiguous
        assert back.flags.writeable
        assert numpy.array_equal(back, sent)


@pytest.mark.parametrize("length", [10_000, MIB])
def test_a_call_may_write_to_a_shared_array_and_nobody_else_sees_it(executor, length):
    def bump(array):
        array += 1
        return array.sum()

    shared = numpy.zeros(length)
    futures = [executor.submit(bump, shared) for _ in range(40)]
    assert {it.result() for it in futures} == {length}
    assert not shared.any()


def test_a_change_to_one_element_is_seen(executor):
    array = numpy.zeros(MIB)
    for count in range(1, 6):
        array[count * 12_345 + 1] = 1
        assert executor.submit(numpy.sum, array).result() == count


def test_results_outlast_their_run_and_are_private():
    with sng.Executor(1, local=True) as executor:
        first, second = executor.map(numpy.ones, [MIB, MIB])
        first[:] = 2
        executor.submit(numpy.zeros, MIB).result()
    assert (first.sum(), second.sum()) == (2 * MIB, MIB)


def puts_into_blobs(executor):
    """The bytes there now, and the number of puts so far."""
    listed = subprocess.run(["sng", "pcheck", "--json"], capture_output=True, check=True).stdout
    pid = executor._lifetime.dispatcher.run._process.pid
    run = next(it for it in json.loads(listed)["runs"] if it["pid"] == pid)
    shown = subprocess.run(["sng", "pcheck", str(run["id"]), "--json"], capture_output=True).stdout
    blobs = next(it for it in json.loads(shown)["runs"][0]["objects"] if it["name"] == "blobs")
    return blobs["bytes"], blobs["puts"]


@pytest.mark.parametrize("make", [numpy.arange, lambda it: list(range(it)), bytes])
def test_an_argument_that_calls_share_is_stored_once(make):
    shared = make(100_000)
    with sng.Executor(2, local=True) as executor:
        assert executor.submit(lambda it, at: it[at], shared, 0).result() == shared[0]
        before = puts_into_blobs(executor)[0]
        futures = [executor.submit(lambda at, of: of[at], at, of=shared) for at in range(1, 30)]
        assert [it.result() for it in futures] == list(shared[1:30])
        assert 100_000 <= puts_into_blobs(executor)[0] == before < 1_000_000


def test_far_more_passes_through_than_the_memory_limit_holds():
    with sng.Executor(2, local=True, memory="32M") as executor:
        items = (numpy.full(MIB // 4, x) for x in range(100))
        assert [it[-1] for it in executor.map(numpy.negative, items)] == list(range(0, -100, -1))
        too_large = [
            executor.submit(len, numpy.ones(5 * MIB)),
            executor.submit(numpy.ones, 5 * MIB),
        ]
        assert all("memory limit" in str(it.exception()) for it in too_large)
        assert executor.submit(abs, -1).result() == 1


def test_small_arrays_and_numbers_are_each_calls_own(executor):
    buffer = numpy.zeros(3)

    def bump(array):
        array += 1
        return array[0]

    def refill(x):
        buffer[:] = x
        return buffer[1:] if x % 2 else buffer

    assert set(executor.map(bump, [buffer] * 2000)) == {1}
    assert set(executor.map(bump, numpy.zeros((2000, 2)))) == {1}
    results = list(executor.map(refill, numpy.arange(2000, dtype="i2")))
    assert [it[0] for it in results] == list(range(2000))
    assert {type(it) for it in executor.map(abs, numpy.arange(2000, dtype="i2"))} == {numpy.int16}


def test_a_result_has_nothing_of_an_earlier_one_whose_memory_it_takes(executor):
    kept = []
    for value, length in enumerate([MIB, MIB - 7, MIB, MIB - 999, MIB // 2]):
        result = executor.submit(numpy.full, length, value).result()
        kept.append((result if value % 2 else result.copy(), value, length))
    assert all((len(it), set(it[::97])) == (length, {value}) for it, value, length in kept)


def test_arrays_that_workers_keep_do_not_fill_the_store():
    kept = []

    def keep(array):
        kept.append(array)
        return [it[-1] for it in kept]

    with sng.Executor(3, local=True, memory="32M") as executor:
        for value in range(6):
            look = functools.partial(numpy.take, numpy.full(MIB, value))
            assert list(executor.map(look, [0])) == [value]
        for value, seen in enumerate(executor.map(keep, (numpy.full(MIB, x) for x in range(9)))):
            assert seen == sorted(set(seen)) and seen[-1] == value


def test_results_in_many_parts_do_not_fill_the_store():
    with sng.Executor(6, local=True, memory="32M") as executor:
        results = executor.map(lambda x: [numpy.full(MIB // 64, x) for _ in range(70)], range(12))
        assert [(len(it), it[-1][-1]) for it in results] == [(70, x) for x in range(12)]


def test_small_values_that_grow_do_not_fill_the_store():
    def sized(x):
        return b"x" * (30_000 if x > 20_000 else 0)

    with sng.Executor(2, local=True, memory="32M") as executor:
        lengths = [len(sized(x)) for x in range(22_000)]
        assert list(map(len, executor.map(sized, range(22_000)))) == lengths
        assert list(executor.map(len, map(sized, range(22_000)))) == lengths


def test_maps_that_wait_to_be_read_take_no_room():
    with sng.Executor(2, local=True, memory="32M") as executor:
        looks = [functools.partial(numpy.take, numpy.full(MIB, value)) for value in range(6)]
        maps = [executor.map(look, range(20)) for look in looks]
        assert list(map(list, maps)) == [[value] * 20 for value in range(6)]
