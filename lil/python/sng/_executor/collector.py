"""The thread that takes the workers' replies, and gives each chunk's owner its outcomes."""

import pickle
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from queue import SimpleQueue

from .._native import Blobs, Memory, Space
from .chunks import Chunk
from .library import Library, own_folders
from .messages import Died, Done, Dropped, Import, Part, Reference, Unfit, result_blobs
from .outcomes import Outcomes, Packed, RemoteTraceback, WorkerCrashed, last_line
from .parcels import Parcel, decode


class Collector:
    def __init__(
        self,
        spaces: tuple[Space, Space],
        library: Library,
        workers: int,
        max_crashes: int,
        on_reply: Callable[[str, list[Chunk]], None],
    ) -> None:
        """`on_reply` is told of each task that is over, and of the chunks that take its place."""
        self._results, self._space = spaces
        self._blobs, self._library = Blobs(self._space), library
        self._workers, self._max_crashes, self._on_reply = workers, max_crashes, on_reply
        # The chunks that are with the workers, by the names of their tasks.
        self.chunks: dict[str, Chunk] = {}
        self.ranks: set[int] = set()
        # The blobs of replies that are yet to come, by task.
        self._parts: dict[str, dict[Reference, Memory]] = {}
        self._is_reply_due: SimpleQueue[bool] = SimpleQueue()

    def expect(self, name: str, chunk: Chunk) -> None:
        self.chunks[name] = chunk
        self._is_reply_due.put(True)

    def dismiss(self, farewells: int = 0) -> None:
        for _ in range(farewells):
            self._is_reply_due.put(True)
        self._is_reply_due.put(False)

    def collect(self) -> None:
        # A get with nothing outstanding would make `prun` warn that every module is waiting.
        while self._is_reply_due.get():
            while not self._take_message():
                pass

    def _take_message(self) -> bool:
        name, value = self._results.get("*")
        parts = self._parts.pop(name, {})
        size = sum(length for _, length in parts)
        message = decode(value, parts.pop)
        if isinstance(message, Part):
            # That of a worker which has been cut off may come after its task was given up.
            if message.task in self.chunks:
                part = self._blobs.take(*message.reference)
                self._parts.setdefault(message.task, {})[message.reference] = part
            return False
        if isinstance(message, Import):
            self._answer(message)
            return False
        if isinstance(message, Unfit):
            cause = RemoteTraceback(message.traceback)
            summary = last_line(message.traceback)
            raise BrokenExecutor(f"the initializer has failed: {summary}") from cause
        if chunk := self.chunks.get(name):
            if isinstance(message, Done):
                outcomes, successors = self._accept(chunk, message, parts, size + len(value))
            else:
                outcomes, successors = self._judge(name, chunk, message)
            # Only now, so that a failure meanwhile reaches its owner.
            if self.chunks.pop(name, None) is not None:
                self._hand_over(name, chunk, outcomes, successors)
        return True

    def _hand_over(self, name: str, chunk: Chunk, outcomes: Outcomes, rest: list[Chunk]) -> None:
        owner, first, chunk.columns, chunk.cargo = chunk.owner, chunk.first, [], None
        # Its owner must hear of successors before they can end. Otherwise the workers come first.
        if rest:
            owner.settle(first, outcomes, len(rest))
        self._on_reply(name, rest)
        if not rest:
            owner.settle(first, outcomes, 0)

    def _accept(
        self, chunk: Chunk, done: Done, parts: dict[Reference, Memory], size: int
    ) -> tuple[Outcomes, list[Chunk]]:
        outcomes, calls = Outcomes(done.values, {}, size), len(done.values)
        for at, (packet, traceback) in done.others.items():
            outcomes.others[at] = Packed(Parcel.of(packet, parts.pop), traceback)
        chunk.pace.done(calls, done.seconds + chunk.input_seconds, chunk.size + size)
        self.ranks.add(done.rank)
        return outcomes, chunk.split(calls, 2 * self._workers)

    def _judge(
        self, name: str, chunk: Chunk, reply: Died | Dropped
    ) -> tuple[Outcomes, list[Chunk]]:
        self._blobs.discard(f"{result_blobs(name)}*")
        if isinstance(reply, Dropped):
            return Outcomes([], {}), []
        # Any of several calls may be to blame, so each is tried alone.
        if len(chunk) == 1 and reply.cause != "lost host":
            chunk.crashes += 1
            if reply.cause == "timeout":
                return Outcomes.failing(1, TimeoutError(f"its worker {reply.how}")), []
            if chunk.crashes >= self._max_crashes:
                times = "once" if chunk.crashes == 1 else f"{chunk.crashes} times"
                text = f"this call has ended its worker {times}; the last one {reply.how}"
                return Outcomes.failing(1, WorkerCrashed(text)), []
        return Outcomes([], {}), chunk.split(0, 1 if reply.cause == "lost host" else len(chunk))

    def _answer(self, question: Import) -> None:
        try:
            source = self._library.lend(question.name, question.package_path)
        except (ImportError, OSError, KeyError):
            # The worker looks for itself, and raises what it meets.
            source = None
        self._space.put(question.answer, pickle.dumps((source, own_folders())))
