"""The thread that sends chunks to the workers, from a run's start to its end.

It alone touches its state. Other threads post it steps to carry out.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from .channel import Channel
from .chunks import Chunk, Function
from .harvest import describe
from .messages import Greeting
from .outcomes import Outcomes, RemoteTraceback
from .run import Hosts, Run
from .submissions import Call, Futures, Submissions

# A run whose daemon has gone is about to end, and to say why.
_EXPLAINING_SECONDS = 30


class Settings(NamedTuple):
    flags: list[str]
    hosts: Hosts | None
    initializer: Function | None
    max_crashes: int
    takes_joiners: bool


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._steps: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._submissions = Submissions()
        self._ready: deque[Chunk] = deque()
        self._is_turn_of_submissions = False
        # The maps that may yet bring chunks, and whether anything else may.
        self.open_maps: set[Any] = set()
        self._is_closed = self._is_cancelling = False
        # From the collector: a task that is over, and the chunks that take its place.
        self._replies: deque[tuple[str, list[Chunk]]] = deque()
        self._channel: Channel | None = None
        self._collecting: threading.Thread | None = None
        # Under the lock, nothing is added once this is set.
        self._lock = threading.RLock()
        self._failure: BaseException | None = None
        self.workers = self.window = 0
        self.started: Future[list[Greeting]] = Future()
        self.ended: Future[None] = Future()
        self.run = Run(settings.flags, settings.hosts, partial(self._post, self._on_end_of_run))
        self._thread = threading.Thread(target=self._live, name="sng-dispatcher", daemon=True)
        self._thread.start()

    def submit(self, call: Call) -> None:
        with self._lock:
            self.check()
            self._submissions.queue.append(call)
        # Any step is followed by a look at the queue.
        if self._steps.empty():
            self._steps.put(_nothing)

    def add(self, chunk: Chunk) -> None:
        with self._lock:
            self.check()
            self._ready.append(chunk)
        self._steps.put(_nothing)

    def check(self) -> None:
        if self._failure is not None:
            raise BrokenExecutor(*self._failure.args) from self._failure.__cause__

    def close_map(self, mapping: object) -> None:
        self.open_maps.discard(mapping)
        self._steps.put(_nothing)

    def withdraw_cancelled(self, interrupts: bool) -> None:
        self._post(self._withdraw, interrupts)

    def cancel_submissions(self) -> None:
        self._post(self._cancel_submissions)

    def close(self) -> None:
        """Ends the run once all its work is done."""
        self._post(setattr, self, "_is_closed", True)

    def abort(self) -> None:
        """Ends it now."""
        self.run.stop()
        self._post(_raise, BrokenExecutor("the Executor's workers have been terminated"))

    def wait(self) -> None:
        """Waits for the end of the run, except in a future's callback, which it would hold up."""
        if threading.current_thread() not in (self._thread, self._collecting):
            self._thread.join()

    def _post(self, step: Callable[..., object], *arguments: object) -> None:
        self._steps.put(partial(step, *arguments))

    def _live(self) -> None:
        try:
            channel = self._start()
            while not (self._is_closed and self._has_no_work(channel)):
                self._steps.get()()
                self._take_replies(channel)
                self._send(channel)
            channel.dismiss_workers()
            # Until the master ends, this process's death still stops the run.
            assert self._collecting
            self._collecting.join()
            self.run.release()
        except BaseException as error:
            self._break_down(error)
        self.run.wait()
        if self._collecting:
            self._collecting.join()
        self._channel = None
        while not self._steps.empty():
            self._steps.get()
        self.ended.set_result(None)

    def _start(self) -> Channel:
        channel = Channel(self.run.await_ticket(), self._settings.max_crashes, self._on_reply)
        greetings = channel.greet(self._settings.initializer)
        self._channel, self.workers = channel, channel.workers
        self._update_window(channel)
        self._collecting = threading.Thread(
            target=self._collect, args=(channel,), name="sng-collector", daemon=True
        )
        self._collecting.start()
        self.run.pass_on_messages()
        self.started.set_result(greetings)
        return channel

    def _collect(self, channel: Channel) -> None:
        try:
            channel.collector.collect()
        except BaseException as error:
            self._post(_raise, error)

    def _update_window(self, channel: Channel) -> None:
        # A joiner is never given the newest P tasks, so more must be waiting.
        self._spare = 2 * self.workers * self._settings.takes_joiners
        self.window = channel.window() + self._spare

    def _has_no_work(self, channel: Channel) -> bool:
        return channel.is_idle() and not (self._ready or self._submissions.queue or self.open_maps)

    def _send(self, channel: Channel) -> None:
        while channel.has_room(self._spare) and (self._ready or self._submissions.queue):
            self._is_turn_of_submissions ^= True
            if self._submissions.queue and (self._is_turn_of_submissions or not self._ready):
                if chunk := self._submissions.cut(self.workers):
                    self._ready.appendleft(chunk)
                else:
                    continue
            self._send_first(channel)

    def _send_first(self, channel: Channel) -> None:
        """A chunk stays in the queue until it is elsewhere, so that a failure reaches its owner."""
        chunk = self._ready[0]
        if chunk.owner.is_cancelled:
            self._ready.popleft()
            return
        if self._is_cancelling and isinstance(chunk.owner, Futures):
            chunk.owner.cancel(chunk.first, len(self._ready.popleft()))
            return
        try:
            value = channel.prepare(chunk)
        except ConnectionError:
            raise
        except BaseException as error:
            self._ready.popleft()
            # Any of several calls may be to blame, so each is tried alone.
            singles = chunk.split(0, len(chunk)) if len(chunk) > 1 else []
            outcomes = Outcomes([], {}) if singles else Outcomes.failing(1, _without_frames(error))
            chunk.owner.settle(chunk.first, outcomes, len(singles))
            self._ready.extendleft(reversed(singles))
        else:
            if value is not None:
                channel.send(self._ready.popleft(), value)

    def _on_reply(self, name: str, successors: list[Chunk]) -> None:
        self._replies.append((name, successors))
        self._steps.put(_nothing)

    def _take_replies(self, channel: Channel) -> None:
        while self._replies:
            name, successors = self._replies.popleft()
            self._ready.extendleft(reversed(successors))
            channel.forget(name)
        self._update_window(channel)

    def _cancel_submissions(self) -> None:
        self._is_cancelling = True
        self._submissions.cancel()

    def _withdraw(self, interrupts: bool) -> None:
        if self._channel and self._channel.withdraw_cancelled(interrupts):
            self.run.signal_workers()

    def _on_end_of_run(self) -> None:
        raise ConnectionError("the run has ended")

    def _break_down(self, error: BaseException) -> None:
        if not isinstance(error, BrokenExecutor):
            is_lost = isinstance(error, OSError | RuntimeError)
            if is_lost and self.run.wait(_EXPLAINING_SECONDS):
                error = self.run.failure()
            elif self.started.done():
                cause, error = error, BrokenExecutor(f"the Executor has failed: {error!r}")
                error.__cause__ = _without_frames(cause)
        error.__traceback__ = error.__context__ = None
        with self._lock:
            self._failure = error
        if self._channel:
            self._channel.wake_collector()
        self.run.stop()
        if not self.started.done():
            self.started.set_exception(error)
        self._fail_all(error)

    def _fail_all(self, error: BaseException) -> None:
        self._submissions.fail(error)
        sent = self._channel.collector.chunks if self._channel else {}
        self._fail_chunks([chunk for name in list(sent) if (chunk := sent.pop(name, None))], error)
        # The collector may be about to post the successors of a chunk.
        self.run.wait()
        if self._collecting:
            self._collecting.join()
        self._ready.extend(chunk for _, successors in self._replies for chunk in successors)
        self._fail_chunks([self._ready.popleft() for _ in range(len(self._ready))], error)

    @staticmethod
    def _fail_chunks(chunks: list[Chunk], error: BaseException) -> None:
        for chunk in chunks:
            chunk.owner.settle(chunk.first, Outcomes.failing(len(chunk), error), 0)


def _without_frames(error: BaseException) -> BaseException:
    """They would keep the run's memory mapped for as long as a future has the error."""
    error.__cause__ = RemoteTraceback(describe(error))
    error.__traceback__ = error.__context__ = None
    return error


def _nothing() -> None:
    pass


def _raise(error: BaseException) -> None:
    raise error
