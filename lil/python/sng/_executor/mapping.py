"""One call of `map`. The thread that asks for results also reads the items, a little ahead."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, CancelledError
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NoReturn

from .chunks import Chunk, Function
from .dispatcher import Dispatcher
from .inputs import Inputs
from .limits import AHEAD_BYTES, AHEAD_CHUNKS_PER_WORKER
from .outcomes import Outcomes
from .pace import Pace

if TYPE_CHECKING:
    from tqdm import tqdm


class Mapping:
    def __init__(
        self,
        dispatcher: Dispatcher,
        function: Function,
        inputs: Inputs,
        pace: Pace,
        bar: tqdm[NoReturn] | None,
    ) -> None:
        self._dispatcher, self._function, self._inputs, self._pace = (
            dispatcher,
            function,
            inputs,
            pace,
        )
        self._bar = bar
        self._arrivals: SimpleQueue[tuple[int, Outcomes, int] | None] = SimpleQueue()
        # Whoever holds this may touch all below.
        self._lock = threading.Lock()
        self._read, self._unsettled_chunks = 0, 0
        # Outcomes that wait for their turn, by the position of the first.
        self._waiting: dict[int, Outcomes] = {}
        self._waiting_bytes = 0
        # What is raised in place of the outcomes that will never come.
        self._cutoff: BaseException | None = None
        self.is_cancelled = self._is_started = self._is_detached = self._is_dropped = False

    def settle(self, first: int, outcomes: Outcomes, successors: int) -> None:
        self._arrivals.put((first, outcomes, successors))

    def begin(self) -> None:
        with self._lock:
            self._send_ahead(is_held_up=False)

    def results(self, deadline: float | None, _executor: object) -> Generator[Any, None, None]:
        """The Executor must last as long as this does."""
        self._is_started, position = True, 0
        try:
            while outcomes := self._outcomes_at(position, deadline):
                position += len(outcomes.values)
                if not outcomes.others:
                    yield from outcomes.values
                    continue
                for at, value in enumerate(outcomes.values):
                    yield _unpack(outcomes, at) if at in outcomes.others else value
        except BaseException as error:
            self.cancel(interrupts=isinstance(error, KeyboardInterrupt))
            raise
        finally:
            self._close()

    def cancel(self, interrupts: bool = False) -> None:
        self.is_cancelled = True
        self._arrivals.put(None)
        self._dispatcher.withdraw_cancelled(interrupts)
        self._close()

    def drop(self) -> None:
        """Nobody will ask for its results. The calls are then wanted for their effects."""
        if not self._is_started:
            self._is_dropped = True
            self.finish()

    def finish(self, has_failed: bool = False) -> None:
        """Has all the calls made without anybody asking, unless its items may be endless.

        They may be if its user has begun on the results, or `has_failed` before it could."""
        if self._is_detached or self not in self._dispatcher.open_maps:
            return
        self._is_detached = True
        if not (self._is_started or has_failed or self.is_cancelled):
            with self._lock:
                self._inputs.detach()
        elif self._inputs.left is None and not self._inputs.is_over:
            self._cutoff = RuntimeError("the Executor was shut down before this map had ended")
        threading.Thread(target=self._work_alone, name="sng-map", daemon=True).start()

    def _work_alone(self) -> None:
        try:
            while not self.is_cancelled and self._advance_alone():
                pass
        finally:
            self._close()

    def _advance_alone(self) -> bool:
        with self._lock:
            if self._is_dropped:
                self._waiting.clear()
            if self._send_ahead(is_held_up=True):
                return True
            return self._unsettled_chunks > 0 and self._receive(None)

    def _outcomes_at(self, position: int, deadline: float | None) -> Outcomes | None:
        while True:
            if not self._lock.acquire(timeout=_time_left(deadline, endless=-1)):
                raise TimeoutError
            try:
                while not self._arrivals.empty():
                    self._receive(None)
                outcomes = self._waiting.pop(position, None)
                self._waiting_bytes -= outcomes.size if outcomes else 0
                if self.is_cancelled and not outcomes:
                    raise CancelledError
                is_late = _time_left(deadline, endless=None) == 0
                if outcomes:
                    if not (is_late or self._inputs.is_slow):
                        self._send_ahead(is_held_up=False)
                    return outcomes
                # Only a read can tell whether any result is yet to come.
                has_stopped_early = self._send_ahead(is_held_up=True)
                if is_late and self._unsettled_chunks:
                    raise TimeoutError
                if has_stopped_early:
                    continue
                if not self._unsettled_chunks:
                    if error := self._cutoff or self._inputs.error:
                        raise error
                    return None
                self._receive(deadline)
            finally:
                self._lock.release()

    def _send_ahead(self, is_held_up: bool) -> bool:
        """Keeps the workers busy while a slow call holds up the results, and else only a reader.

        True if it has stopped early, so that slow items do not hold back the results."""
        dispatcher, inputs = self._dispatcher, self._inputs
        is_unbounded = self._is_detached and is_held_up
        ahead = AHEAD_CHUNKS_PER_WORKER * dispatcher.workers if is_held_up else dispatcher.window
        if not is_unbounded and (len(self._waiting) >= ahead or self._waiting_bytes > AHEAD_BYTES):
            return False
        while self._unsettled_chunks < dispatcher.window and not (
            inputs.is_over or self._cutoff or self.is_cancelled
        ):
            began = time.monotonic()
            if columns := inputs.read(self._pace.next(inputs.left)):
                seconds = time.monotonic() - began
                chunk = Chunk(self, self._function, self._pace, self._read, columns, seconds)
                self._read += len(chunk)
                try:
                    dispatcher.add(chunk)
                    self._unsettled_chunks += 1
                except BrokenExecutor as error:
                    self._cutoff = error
            if inputs.is_slow:
                return True
        return False

    def _receive(self, deadline: float | None) -> bool:
        try:
            arrival = self._arrivals.get(timeout=_time_left(deadline, endless=None))
        except Empty:
            raise TimeoutError from None
        if arrival is None:
            return False
        first, outcomes, successors = arrival
        self._unsettled_chunks += successors - 1
        if outcomes.values:
            self._waiting[first] = outcomes
            self._waiting_bytes += outcomes.size
            if self._bar is not None:
                self._bar.update(len(outcomes.values))
        return True

    def _close(self) -> None:
        self._dispatcher.close_map(self)
        if self._bar is not None:
            self._bar.close()


def _unpack(outcomes: Outcomes, at: int) -> Any:
    value, error = outcomes.others.pop(at).settle()
    if error is not None:
        try:
            raise error
        finally:
            # Its traceback has this frame.
            del error
    return value


def _time_left(deadline: float | None, endless: Any) -> Any:
    return endless if deadline is None else max(0.0, deadline - time.monotonic())
