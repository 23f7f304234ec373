"""Python's pools of workers, each behind the same three calls and set up at its fastest."""
# mypy: disable-error-code="import-not-found, import-untyped, no-untyped-call, unused-ignore"

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

WORKERS = 2
Function = Callable[[Any], Any]


def apply(function: Function, chunk: Sequence[Any]) -> list[Any]:
    return [function(item) for item in chunk]


def chunks(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Standard:
    """Any `concurrent.futures.Executor`."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor

    def submit(self, function: Function, items: Sequence[Any]) -> list[Any]:
        futures = [self.executor.submit(function, item) for item in items]
        return [future.result() for future in futures]

    def map(self, function: Function, items: Sequence[Any], chunk: int | None) -> list[Any]:
        options = {} if chunk is None else {"chunksize": chunk}
        return list(self.executor.map(function, items, **options))

    def stream(self, function: Function, arrays: Sequence[Any]) -> Iterator[Any]:
        return self.executor.map(function, arrays)


@contextlib.contextmanager
def synergy() -> Iterator[Standard]:
    import sng

    with sng.Executor(WORKERS, local=True) as executor:
        yield Standard(executor)


@contextlib.contextmanager
def process_pool() -> Iterator[Standard]:
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(WORKERS) as executor:
        yield Standard(executor)


class Joblib:
    def __init__(self, joblib: Any) -> None:
        self.joblib = joblib

    def map(self, function: Function, items: Sequence[Any], chunk: int) -> list[Any]:
        return list(self._run(function, items, batch_size=chunk))

    def stream(self, function: Function, arrays: Sequence[Any]) -> Iterator[Any]:
        yield from self._run(function, arrays, batch_size=1, return_as="generator")

    def _run(self, function: Function, items: Sequence[Any], **options: Any) -> Any:
        return self.joblib.Parallel(WORKERS, **options)(map(self.joblib.delayed(function), items))


@contextlib.contextmanager
def joblib() -> Iterator[Joblib]:
    import joblib

    yield Joblib(joblib)


class Dask:
    """With `pure=False` and `hash=False`, it does not hash the arguments."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def submit(self, function: Function, items: Sequence[Any]) -> list[Any]:
        futures = [self.client.submit(function, item, pure=False) for item in items]
        return list(self.client.gather(futures))

    def map(self, function: Function, items: Sequence[Any], chunk: int) -> list[Any]:
        futures = self.client.map(lambda it: apply(function, it), chunks(items, chunk), pure=False)
        return list(itertools.chain.from_iterable(self.client.gather(futures)))

    def stream(self, function: Function, arrays: Sequence[Any]) -> Iterator[Any]:
        futures = self.client.map(function, self.client.scatter(arrays, hash=False), pure=False)
        return (future.result() for future in futures)


@contextlib.contextmanager
def dask() -> Iterator[Dask]:
    import dask
    from distributed import Client, LocalCluster

    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            # `None` would still serve its HTTP routes, on every interface.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=os.getcwd(),
            silence_logs="CRITICAL",
        ) as cluster,
        Client(cluster, direct_to_workers=True) as client,
    ):
        yield Dask(client)


class Ray:
    def __init__(self, ray: Any) -> None:
        self.ray = ray
        self.remotes: dict[Callable[..., Any], Any] = {}

    def submit(self, function: Function, items: Sequence[Any]) -> list[Any]:
        return list(self.ray.get(list(map(self._remote(function), items))))

    def map(self, function: Function, items: Sequence[Any], chunk: int) -> list[Any]:
        remote, shared = self._remote(apply), self.ray.put(function)
        results = self.ray.get([remote(shared, it) for it in chunks(items, chunk)])
        return list(itertools.chain.from_iterable(results))

    def stream(self, function: Function, arrays: Sequence[Any]) -> Iterator[Any]:
        return map(self.ray.get, list(map(self._remote(function), arrays)))

    def _remote(self, function: Callable[..., Any]) -> Any:
        if function not in self.remotes:
            self.remotes[function] = self.ray.remote(enable_task_events=False)(function).remote
        return self.remotes[function]


@contextlib.contextmanager
def ray() -> Iterator[Ray]:
    # Despite its name, the first keeps Ray on loopback on Linux too.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    # It would otherwise leave a token in the user's home.
    os.environ["RAY_AUTH_TOKEN"] = os.urandom(32).hex()
    from unittest import mock

    import ray
    from ray._private.node import Node

    # Even with no dashboard and no statistics, the API server asks the clouds' metadata addresses
    # where it runs. No setting stops that, and tasks do not need the server.
    with mock.patch.object(Node, "start_api_server"), tempfile.TemporaryDirectory() as directory:
        ray.init(
            "local",
            num_cpus=WORKERS,
            # Where it finds a TPU, it asks the metadata address about that too.
            resources={"TPU": 0},
            object_store_memory=2 << 30,
            include_dashboard=False,
            log_to_driver=False,
            logging_level="ERROR",
            _temp_dir=directory,
        )
        try:
            yield Ray(ray)
        finally:
            ray.shutdown()
