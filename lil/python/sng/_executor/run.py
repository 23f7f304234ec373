"""The `sng prun` behind an Executor. However this process ends, that does too."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, suppress
from typing import TypeAlias

from .limits import EXPLAINING_LINES
from .options import find_sng

Hosts: TypeAlias = "str | os.PathLike[str] | Iterable[str]"

_ALWAYS = ["--stateless", "--quiet", "--workers-must-term"]
_FOLDER = os.path.dirname(os.path.abspath(__file__))
# The statuses of `prun` for a bad setting and a bad command line.
_MISTAKES = (1, 2)
# What follows from a worker that cannot start, which has said why itself.
_OF_RESTARTS = re.compile(r"^sng: .*(recover(ed|y|ies) |--max-crashes)")


class Run:
    def __init__(self, flags: list[str], hosts: Hosts | None, on_end: Callable[[], None]) -> None:
        self._on_end = on_end
        self._lines: deque[bytes] = deque(maxlen=EXPLAINING_LINES)
        # Until the run has started, its messages are held back for an exception.
        self._lock, self._is_heard, self._is_stopped = threading.Lock(), False, False
        with ExitStack() as on_failure:
            reader, writer = os.pipe()
            self._tickets = on_failure.enter_context(open(reader, "rb"))
            self._ticket_writer = on_failure.enter_context(open(writer, "wb", 0))
            self._process = self._start(flags, hosts)
            on_failure.pop_all()
        assert self._process.stdin
        # The master ends when this does. It is unbuffered, so a forked child can close it.
        self._lifeline = self._process.stdin
        _running.add(self)
        self._listener = threading.Thread(target=self._listen, name="sng-run", daemon=True)
        self._listener.start()

    def _start(self, flags: list[str], hosts: Hosts | None) -> subprocess.Popen[bytes]:
        with tempfile.TemporaryFile("w", encoding="utf-8") as listed:
            self._hosts_file = f"/dev/fd/{listed.fileno()}"
            if isinstance(hosts, str | os.PathLike):
                flags = [*flags, f"--hosts={os.fspath(hosts)}"]
            elif hosts is not None:
                print(*hosts, sep="\n", file=listed, flush=True)
                flags = [*flags, f"--hosts={self._hosts_file}"]
            programs = [f"--{name}={_FOLDER}/{name}.sh" for name in ("master", "worker")]
            arguments = [
                f"/proc/{os.getpid()}/fd/{self._ticket_writer.fileno()}",
                sys.executable,
                f"{sys.version_info.major}.{sys.version_info.minor}",
                os.uname().nodename,
            ]
            return subprocess.Popen(
                [find_sng(), "prun", *_ALWAYS, *programs, *flags, "--", *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[listed.fileno()],
                # Ctrl-C is for the interpreter alone.
                start_new_session=True,
            )

    def await_ticket(self) -> bytes:
        with self._tickets:
            ticket = self._tickets.readline().strip()
        if not ticket:
            raise ConnectionError("the run has ended before it began")
        return ticket

    def pass_on_messages(self) -> None:
        with self._lock:
            self._is_heard = True
            _write_error(b"".join(self._lines))
            self._lines.clear()

    def signal_workers(self) -> None:
        self._process.send_signal(signal.SIGURG)

    def release(self) -> None:
        """Ends the master with success."""
        with suppress(OSError, ValueError):
            self._lifeline.write(b"\n")

    def stop(self, quietly: bool = True) -> None:
        self._is_stopped |= quietly
        self._process.terminate()

    def wait(self, timeout: float | None = None) -> bool:
        self._listener.join(timeout)
        return not self._listener.is_alive()

    def failure(self) -> Exception:
        """Why the run, which is over, has ended by itself."""
        lines = [line.decode(errors="replace").rstrip() for line in self._lines]
        if self._is_heard:
            lines = [line for line in lines if line.startswith("sng: ")][-3:]
        elif "Usage:" in (text := "\n".join(lines)):
            lines = text.partition("Usage:")[0].partition("tip: to pass")[0].split("\n")
        lines = [line for line in lines if line and not _OF_RESTARTS.search(line)] or lines
        text = "\n".join(dict.fromkeys(line.removeprefix("sng: ") for line in lines))
        text = text.replace(self._hosts_file, "hosts").removeprefix("error: ")
        status = self._process.returncode
        if status in _MISTAKES and not self._is_heard:
            return (TypeError if text.startswith("unexpected argument") else ValueError)(text)
        return BrokenExecutor(f"the run has ended with status {status}: {text}".rstrip(": "))

    def disown(self) -> None:
        self._lifeline.close()

    def _listen(self) -> None:
        assert self._process.stderr
        with open(self._process.stderr.fileno(), "rb", closefd=False) as errors:
            for line in errors:
                if self._is_stopped and line.startswith(b"sng: "):
                    continue
                with self._lock:
                    self._lines.append(line)
                    if self._is_heard:
                        _write_error(line)
        self._process.wait()
        with suppress(OSError):
            self._ticket_writer.write(b"\n")
        for file in (self._ticket_writer, self._process.stderr, self._lifeline):
            file.close()
        self._on_end()


def _write_error(text: bytes) -> None:
    with suppress(OSError):
        while text:
            text = text[os.write(2, text) :]


_running: weakref.WeakSet[Run] = weakref.WeakSet()


def _disown_all() -> None:
    for run in list(_running):
        run.disown()


os.register_at_fork(after_in_child=_disown_all)
