"""What the interpreter and its workers put in their spaces. Each message is pickled."""

from typing import Any, NamedTuple, TypeAlias

# Workers journal their calls on these two, so a replacement is given the task that was in hand.
TASKS = "tasks"
RESULTS = "results"
# This one has large values and answers to questions, which are safe to fetch again.
BLOBS = "blobs"

SETUP = "setup"
# A task with no bytes ends the worker that takes it.
ANY_TASK = "task*"

# The name and the length of a blob.
Reference: TypeAlias = tuple[str, int]
# A pickle, unless that is the first of the blobs, and the blobs of its large buffers.
Packet: TypeAlias = tuple[bytes | None, list[Reference]]


class Setup(NamedTuple):
    """What a worker reads before its first task."""

    path: list[str]
    argv: list[str]
    initializer: Packet | None
    memory_limit: int


class Greeting(NamedTuple):
    """A worker's first message. Only the first worker of each host lists its packages."""

    host: str
    packages: dict[str, str] | None


class Task(NamedTuple):
    """A chunk of calls of one function."""

    # It grows whenever one of the user's modules has changed.
    generation: int
    function: Packet
    # A worker that has loaded a function under this key uses it again.
    key: object
    calls: int
    # After this long, the worker hands back the calls that it has not begun.
    seconds: float
    # Plain arguments, with a list for each parameter. Otherwise each call has a packet, which may
    # refer to the classes and functions in `definitions`.
    columns: list[list[Any]] | None
    rows: list[Packet]
    definitions: Packet | None


class Done(NamedTuple):
    """The outcomes of the first calls of a task."""

    rank: int
    seconds: float
    # The plain results, with None for the others.
    values: list[Any]
    # By position. An exception has its traceback.
    others: dict[int, tuple[Packet, str | None]]


class Part(NamedTuple):
    """A blob of a reply that is yet to come. Left in the store, such parts could fill it."""

    task: str
    reference: Reference


class Farewell(NamedTuple):
    """A worker is about to exit: the threads that calls have left behind have ended."""


class Died(NamedTuple):
    """From the replacement of a worker that had the task in hand."""

    cause: str
    how: str


class Unfit(NamedTuple):
    """The initializer has failed."""

    traceback: str


class Dropped(NamedTuple):
    """The task has been taken back or interrupted."""


class Import(NamedTuple):
    """Asks for one of the user's modules, to be put among the blobs as `answer`."""

    name: str
    package_path: list[str] | None
    answer: str


class Source(NamedTuple):
    """One of the user's modules. A namespace package has no file."""

    file: str | None
    package_path: list[str] | None
    text: bytes
    code: bytes


def stop_name(task: str) -> str:
    """The tuple among the blobs which says that a task is to be interrupted."""
    return f"stop-{task}"


def result_blobs(task: str) -> str:
    """How the names of the blobs of a task's results begin."""
    return f"{task}-result"
