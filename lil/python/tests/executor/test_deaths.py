"""Workers that die, runs that fail, and interpreters that end."""

import os
import random
import signal
import time
from concurrent.futures import BrokenExecutor

import numpy
import pytest

import sng


def test_a_call_that_kills_its_workers_fails_alone():
    def step(x):
        if x == 1234:
            os.kill(os.getpid(), signal.SIGSEGV)
        return x

    with sng.Executor(2, local=True, max_crashes=2) as executor:
        futures = [executor.submit(step, x) for x in range(3000)]
        with pytest.raises(sng.WorkerCrashed, match=r"2 times.*SIGSEGV"):
            futures[1234].result()
        assert all(it.result() == x for x, it in enumerate(futures) if x != 1234)


def test_a_call_that_runs_too_long_fails_alone():
    with sng.Executor(1, local=True, task_timeout=2) as executor:
        slow, quick = executor.submit(time.sleep, 1000), executor.submit(abs, -1)
        with pytest.raises(TimeoutError, match="task timeout of 2 s"):
            slow.result()
        assert quick.result() == 1


@pytest.mark.parametrize("options", [{}, {"transport": "tcp"}, {"transport": "tcp", "batch": True}])
def test_kills_at_any_instant_lose_nothing(options):
    def step(x, array):
        return x, os.getpid(), array + x if x % 50 == 0 else None

    chance, shared, killed = random.Random(1), numpy.zeros(50_000), set()
    with sng.Executor(3, local=True, max_crashes=100, **options) as executor:
        results = executor.map(step, range(3000), [shared] * 3000)
        for expected, (x, pid, array) in enumerate(results):
            assert x == expected
            assert x % 50 or (array == x).all()
            if chance.random() < 0.004 and pid not in killed:
                killed.add(pid)
                os.kill(pid, signal.SIGKILL)
    assert (expected, bool(killed)) == (2999, True)


def test_an_idle_workers_death_counts_against_no_call():
    with sng.Executor(1, local=True, max_crashes=1) as executor:
        first = executor.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        while os.path.exists(f"/proc/{first}"):
            time.sleep(0.01)
        time.sleep(0.2)
        assert executor.submit(os.getpid).result() != first


def test_a_failed_initializer_breaks_the_executor():
    with sng.Executor(2, local=True, initializer=divmod, initargs=(1, 0)) as executor:
        with pytest.raises(BrokenExecutor, match="ZeroDivisionError"):
            executor.submit(abs, 1).result()
        with pytest.raises(BrokenExecutor):
            executor.submit(abs, 1)


def test_a_run_that_fails_fails_every_call_with_its_reason():
    with sng.Executor(1, local=True) as executor:
        agent = executor.submit(os.getppid).result()
        futures = [executor.submit(time.sleep, 1000) for _ in range(9)]
        results = executor.map(abs, range(100))
        os.kill(agent, signal.SIGKILL)
        assert {type(it.exception()) for it in futures} == {BrokenExecutor}
        with pytest.raises(BrokenExecutor, match="status 5"):
            list(results)


BUSY = """
    import os, pathlib, subprocess, time, sng

    def hold(x):
        pathlib.Path(f"busy{x}").touch()
        subprocess.run(["sleep", "1000"])
"""


def start_busy(scripts, rest):
    script = scripts.start(BUSY + rest, start_new_session=True)
    scripts.wait_until(lambda: len(list(scripts.folder.glob("busy*"))) == 2)
    return script


def test_ctrl_c_interrupts_a_map_and_frees_its_workers(scripts):
    script = start_busy(
        scripts,
        """
    with sng.Executor(2, local=True) as executor:
        try:
            list(executor.map(hold, range(100)))
        except KeyboardInterrupt:
            print(sum(executor.map(abs, range(100))))
        """,
    )
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=200) == ("4950\n", "")
    assert (len(list(scripts.folder.glob("busy*"))), scripts.survivors()) == (2, [])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("waiting", ["futures[0].result()", "executor.shutdown()", "pass"])
def test_a_signal_that_ends_the_interpreter_leaves_nothing(scripts, ending, waiting):
    script = start_busy(
        scripts,
        f"""
    executor = sng.Executor(2, local=True)
    futures = [executor.submit(hold, x) for x in range(9)]
    {waiting}
        """,
    )
    os.killpg(script.pid, ending)
    script.communicate(timeout=200)
    scripts.wait_until(lambda: not scripts.survivors())


def test_a_forked_child_does_not_keep_the_run(scripts):
    script = scripts.start(
        """
        import os, sys, sng
        executor = sng.Executor(1, local=True)
        if os.fork():
            os._exit(0)
        try:
            executor.submit(abs, 1)
        except RuntimeError as error:
            print(os.getpid(), error, flush=True)
        sys.stdin.read()
        """,
        stdin=-1,
    )
    child, error = script.stdout.readline().split(maxsplit=1)
    assert "only the process that made it" in error
    scripts.wait_until(lambda: scripts.survivors() == [child])
    script.communicate(timeout=200)


def test_an_interpreter_that_just_ends_finishes_its_calls_first(scripts):
    output, errors = scripts.run(
        """
        import sng
        print(*sng.Executor(1, local=True).map(abs, [-1, -2]), flush=True)
        executor = sng.Executor(1, local=True)
        executor.map(print, "ab")
        executor.submit(print, "c")
        """
    )
    assert (sorted(output.split()), errors) == (["1", "2", "a", "b", "c"], "")


def test_executors_leave_no_thread_descriptor_or_memory(scripts):
    scripts.run(
        """
        import os, threading, time, sng

        def held():
            stores = open("/proc/self/maps").read().count("memfd:")
            return len(os.listdir("/proc/self/fd")), threading.active_count(), stores

        before = held()
        for end in (sng.Executor.shutdown, sng.Executor.terminate_workers):
            executor = sng.Executor(1, local=True)
            assert len(executor.submit(bytes.upper, bytes(99_999)).result()) == 99_999
            error = executor.submit(abs, threading.Lock()).exception()
            end(executor)
        # A thread's last native steps may follow its join.
        deadline = time.monotonic() + 60
        while held() != before:
            assert time.monotonic() < deadline, (held(), before)
            time.sleep(0.01)
        """
    )


def test_an_exit_with_status_0_is_a_crash():
    with sng.Executor(1, local=True, max_crashes=1) as executor:
        with pytest.raises(sng.WorkerCrashed, match="status 0"):
            executor.submit(os._exit, 0).result()
        assert executor.submit(abs, -1).result() == 1


def test_a_kill_while_shutdown_waits_for_a_calls_thread_leaves_nothing(scripts):
    script = scripts.start(
        """
        import pathlib, threading, time, sng

        def linger():
            threading.main_thread().join()
            pathlib.Path("ending").touch()
            time.sleep(1000)

        with sng.Executor(1, local=True) as executor:
            executor.submit(lambda: threading.Thread(target=linger).start())
        """
    )
    scripts.wait_until((scripts.folder / "ending").exists)
    script.kill()
    script.communicate(timeout=200)
    scripts.wait_until(lambda: not scripts.survivors())
