#!/usr/bin/env python3
"""The package's tests, which are a module of the run that calls.csl describes."""

import ctypes
import io
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import unittest
from collections.abc import Callable
from typing import Any

import numpy as np

import sng

space = sng.Space("space")


class Case(unittest.TestCase):
    def setUp(self) -> None:
        space.clear()

    def interrupt(self, call: Callable[[], object]) -> None:
        """Presses Ctrl-C from another thread, which can run only if the call has let it."""
        calling, handled = threading.Event(), threading.Event()

        def handle(*_: object) -> None:
            if not handled.is_set():
                handled.set()
                raise KeyboardInterrupt

        def press() -> None:
            calling.wait()
            while not handled.wait(0.05):
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, handle)
        presser = threading.Thread(target=press)
        presser.start()
        with self.assertRaises(KeyboardInterrupt):
            calling.set()
            call()
        presser.join()


class Tuples(Case):
    def test_settings(self) -> None:
        self.assertEqual((sng.rank(), sng.factor(), sng.threshold()), (0, 7, 9))
        self.assertEqual(sng.processors(), 2)

    def test_get_takes_the_oldest_and_read_leaves_it(self) -> None:
        large = os.urandom(300_000)
        space.put_many([("t1", b""), ("té\udcff", large), ("t3", bytearray(b"c"))])
        self.assertEqual((space.count("t*"), space.waiters("t1")), (3, 0))
        self.assertEqual([space.read("t*"), space.get("t*")], [("t1", b"")] * 2)
        self.assertEqual(space.read("té\udcff", 60), ("té\udcff", large))
        self.assertEqual(space.get_many("t*", 5), [("té\udcff", large), ("t3", b"c")])

    def test_any_buffer_goes_in(self) -> None:
        matrix = np.arange(12.0).reshape(3, 4)
        named = np.zeros(2, dtype=[("Ox", "f8")])
        arrays: list[Any] = [matrix, matrix.T, matrix[:, 1], matrix[:0], np.float64(2), named]
        for array in arrays:
            space.put("a", array)
            self.assertEqual(space.get("a")[1], array.tobytes())
        space.put("a", ctypes.c_int16(0x0101))
        self.assertEqual(space.get("a")[1], b"\1\1")

    def test_arrays_are_not_copied_on_either_side(self) -> None:
        array, copy = np.arange(1 << 19), np.zeros(1 << 19, dtype=int)
        tracemalloc.start()
        space.put("a", array)
        self.assertEqual(space.read_into("a", copy), ("a", array.nbytes))
        self.assertLess(tracemalloc.get_traced_memory()[1], array.nbytes / 10)
        tracemalloc.stop()
        self.assertTrue((array == copy).all())
        with self.assertRaisesRegex(ValueError, "stays in its space"):
            space.get_into("a", copy[1:])
        self.assertEqual(space.get_into("?", copy, timeout=0), ("a", array.nbytes))

    def test_timeouts(self) -> None:
        for timeout in (0, 0.01):
            start = time.monotonic()
            self.assertRaises(TimeoutError, space.get, "*", timeout)
            self.assertGreaterEqual(time.monotonic() - start, timeout)
            self.assertRaises(TimeoutError, space.read, "*", timeout=timeout)
            self.assertRaises(TimeoutError, space.get_many, "*", 2, timeout)
            self.assertRaises(TimeoutError, sng.wait, [(space, "*")], timeout)
        space.put("t", b"x")
        self.assertEqual(space.get("*", float("inf")), ("t", b"x"))

    def test_an_interrupted_wait_takes_nothing(self) -> None:
        self.interrupt(lambda: space.get("*"))
        self.interrupt(lambda: space.read("*", 600))
        self.interrupt(lambda: space.get_many("*", 2))
        self.interrupt(lambda: sng.wait([(space, "a"), (space, "b")]))
        space.put("t", b"x")
        self.assertEqual((space.waiters("t"), space.get("*", 0)), (0, ("t", b"x")))

    def test_a_signal_just_after_a_get_began_loses_nothing(self) -> None:
        def put_after_the_signal() -> None:
            while not (space.waiters("t") or ended.is_set()):
                time.sleep(0.001)
            time.sleep(0.02)
            space.put("t", b"x")

        ended = threading.Event()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for microseconds in range(10, 200, 20):
            ended.clear()
            putter = threading.Thread(target=put_after_the_signal)
            putter.start()
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
                space.get("t")
            ended.set()
            putter.join()
            self.assertEqual(space.get("t", 0), ("t", b"x"))

    def test_a_handler_that_returns_leaves_the_call_waiting(self) -> None:
        def handle(*_: object) -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            space.put("alarm", b"rang")

        def ring_once_it_waits() -> None:
            while not space.waiters("alarm"):
                time.sleep(0.001)
            signal.setitimer(signal.ITIMER_REAL, 0.001, 0.5)

        signal.signal(signal.SIGALRM, handle)
        ringer = threading.Thread(target=ring_once_it_waits)
        ringer.start()
        self.assertEqual(space.get("alarm"), ("alarm", b"rang"))
        ringer.join()

    def test_a_forked_child_has_its_own_connection(self) -> None:
        if (child := os.fork()) == 0:
            space.put("child", b"here")
            os._exit(0)
        self.assertEqual(space.get("child")[1], b"here")
        self.assertEqual(os.waitpid(child, 0)[1], 0)


class PipesAndFiles(Case):
    def test_pipes(self) -> None:
        def flood(name: str) -> None:
            pipe = sng.PipeWriter(name)
            while True:
                pipe.send(bytes(100_000))

        self.interrupt(lambda: flood("unread"))
        with sng.PipeReader("in") as source:
            with sng.PipeWriter("out") as sink:
                self.assertRaises(TimeoutError, source.recv, 0.01)
                self.interrupt(source.recv)
                for message in (b"one", b"", b"three"):
                    sink.send(message)
                self.assertEqual(sng.wait([(space, "*"), source]), 1)
                self.assertEqual(source.recv(timeout=60), b"one")
            self.assertEqual(list(source), [b"", b"three"])
            self.assertRaises(EOFError, source.recv)
        self.assertTrue(source.closed and sink.closed)
        self.assertRaisesRegex(ValueError, "closed pipe", sink.send, b"")
        self.assertRaisesRegex(ValueError, "closed pipe", source.recv)
        self.assertRaisesRegex(BrokenPipeError, "reader .* has ended", flood, "abandoned")

    def test_files(self) -> None:
        self.assertRaises(FileNotFoundError, sng.open, "data")
        with sng.open("data", "w") as text:
            print("één", file=text, flush=True)
            with sng.open("data") as other:
                self.assertEqual(other.read(), "één\n")
                self.assertRaises(io.UnsupportedOperation, other.write, "x")
        self.assertRaisesRegex(ValueError, "closed file", text.write, "x")
        self.assertRaises(LookupError, sng.open, "data", "w", encoding="nonsense")
        with sng.open("data", "a") as text:
            text.write("two\n" * 100_000)
        with sng.open("data", "r+b") as binary:
            binary.seek(-4, io.SEEK_END)
            binary.write(b"end")
            self.assertEqual((binary.tell(), binary.read()), (400_005, b"\n"))
        with sng.open("data") as text:
            self.assertEqual(list(text), ["één\n", *["two\n"] * 99_999, "end\n"])
        os.remove("data")


class BadInput(Case):
    def test_each_mistake_names_its_cause(self) -> None:
        objects = np.array([None, None, None])
        mistakes: list[tuple[type[Exception], str, Any, tuple[Any, ...]]] = [
            (TypeError, "str.encode", space.put, ("t", "text")),
            (TypeError, "convert it with str", space.put, (1, b"")),
            (TypeError, "Python objects", space.put, ("t", objects)),
            (TypeError, "Python objects", space.put, ("t", objects[::2])),
            (TypeError, "Python objects", space.get_into, ("t", objects)),
            (TypeError, "no writable", space.get_into, ("t", b"fixed")),
            (TypeError, "pair of a Space", sng.wait, ([space],)),
            (TypeError, "not a tuple space", sng.Space, ("in",)),
            (ValueError, "127 bytes", space.put, ("n" * 128, b"")),
            (ValueError, "127 bytes", space.put_many, ([("t", b""), ("n" * 128, b"")],)),
            (ValueError, "127 bytes", space.get, ("é" * 64,)),
            (ValueError, "NUL", space.put, ("a\0b", b"")),
            (ValueError, "limit of 2147483647", space.put, ("t", np.zeros(1 << 31, np.int8))),
            (ValueError, "None to wait", space.get, ("t", -1)),
            (ValueError, "is 0", space.get_many, ("t", 0)),
            (ValueError, "-1 is negative", space.get_many, ("t", -1)),
            (ValueError, "not 0", sng.wait, ([],)),
            (ValueError, "invalid mode", sng.open, ("data", "rw")),
            (LookupError, "it has: .*space", sng.Space, ("nowhere",)),
        ]
        for error, cause, call, arguments in mistakes:
            self.assertRaisesRegex(error, cause, call, *arguments)
        self.assertEqual(space.count("*"), 0)

    def test_outside_a_run(self) -> None:
        command = [sys.executable, "-c", "import sng; sng.Space('tasks')"]
        errors = subprocess.run(command, env={}, capture_output=True, text=True).stderr
        self.assertRegex(errors, "RuntimeError: .* not part of a run; start it with `sng prun`")


unittest.main()
