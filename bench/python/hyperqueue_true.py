"""Runs /bin/true COUNT times on HyperQueue, JOBS at a time, and prints the rate."""

import sys
import time
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any

hyperqueue: Any = import_module("hyperqueue")


def run(client: Any, count: int) -> float:
    job = hyperqueue.Job()
    for item in range(count):
        job.program(["/bin/true", str(item)], stdout=None, stderr=None)
    start = time.perf_counter()
    client.wait_for_jobs([client.submit(job)])
    return time.perf_counter() - start


count, jobs = map(int, sys.argv[1:])
with (
    TemporaryDirectory() as directory,
    hyperqueue.LocalCluster(directory, hyperqueue.cluster.WorkerConfig(cores=jobs)) as cluster,
):
    client = cluster.client()
    run(client, 1)  # The worker has then connected.
    print("figure rate", count / run(client, count))
