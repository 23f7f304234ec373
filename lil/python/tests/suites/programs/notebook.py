"""Drives a real Jupyter kernel that uses the executor and joblib. Its argument is a hosts file."""
# mypy: disable-error-code="import-not-found, import-untyped"

import contextlib
import sys
import time
from collections.abc import Iterator

import places
import psutil
from jupyter_client.manager import KernelManager

PATIENCE = 100
HOSTS = sys.argv[1] if sys.argv[1:] else None
START = f"""
import os, time, joblib, places, sng, sng.joblib
executor = sng.Executor(hosts={HOSTS!r})
"""


class Notebook:
    def __init__(self) -> None:
        self.kernel = KernelManager(transport="ipc")
        self.kernel.start_kernel()
        self.client = self.kernel.blocking_client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def run(self, cell: str) -> str:
        """What the cell shows."""
        return "".join(self.start(cell))

    def start(self, cell: str) -> Iterator[str]:
        """The cell's results, tracebacks and standard output, as they come."""
        request = self.client.execute(cell)
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request or content.get("name") == "stderr":
                continue
            if content.get("execution_state") == "idle":
                return
            yield content.get("text", "") + content.get("data", {}).get("text/plain", "")
            yield from content.get("traceback", [])

    def expect(self, cell: str, text: str) -> None:
        shown = self.run(cell)
        assert shown == text, f"{cell}\nshowed {shown!r}, and not {text!r}"

    def processes(self, workers: str) -> set[psutil.Process]:
        """The kernel's descendants, and all that serve these workers. Test hosts share ids."""
        roots = [psutil.Process(int(self.run("os.getpid()")))]
        for worker in map(psutil.Process, map(int, self.run(f"print(*{workers})").split())):
            roots += [worker, *(it for it in worker.parents() if it.name() == "sng")]
        return {it for root in roots for it in root.children(recursive=True)} | set(roots[1:])

    def interrupt(self, cell: str) -> None:
        shown = self.start(cell)
        assert any("under way" in text for text in shown)
        self.kernel.interrupt_kernel()
        assert "KeyboardInterrupt" in "".join(shown)


def wait_for_end(processes: set[psutil.Process]) -> None:
    deadline = time.monotonic() + PATIENCE
    assert processes
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"{process.cmdline()} is left"
                time.sleep(0.02)


def start_executor(notebook: Notebook) -> set[psutil.Process]:
    notebook.expect(START, "")
    return notebook.processes("set(executor.map(lambda _: os.getpid(), range(50)))")


def cells_travel(notebook: Notebook) -> None:
    for factor in (2, 3):
        notebook.expect(f"def scale(number): return {factor} * number", "")
        notebook.expect("sum(executor.map(scale, range(5)))", str(10 * factor))
    shown = notebook.run("executor.submit(scale, None).result()")
    assert "TypeError" in shown and "in scale" in shown, shown
    hosts = "print(*executor.map(lambda _: places.host(), range(50)))"
    places.until_all_have_worked(lambda: notebook.run(hosts).split())


def an_interrupt_spares_the_executor(notebook: Notebook) -> None:
    notebook.interrupt(
        "for _ in executor.map(time.sleep, [0.05] * 10**6): print('under way', flush=True)"
    )
    notebook.expect("executor.submit(abs, -7).result()", "7")
    notebook.expect("executor.shutdown()", "")


def an_interrupt_ends_joblibs_tasks(notebook: Notebook) -> None:
    parallel = f"joblib.parallel_config(backend='sng', hosts={HOSTS!r})\n"
    notebook.expect(parallel + "each = lambda f, xs: (joblib.delayed(f)(x) for x in xs)", "")
    processes = notebook.processes("joblib.Parallel()(each(lambda _: os.getpid(), range(9)))")
    notebook.interrupt(
        "for _ in joblib.Parallel(return_as='generator')(each(time.sleep, [0, 600, 600])):\n"
        "    print('under way', flush=True)"
    )
    wait_for_end(processes)
    notebook.expect("joblib.Parallel()(each(abs, [-1, -2]))", "[1, 2]")


def keep_busy(notebook: Notebook) -> set[psutil.Process]:
    processes = start_executor(notebook)
    notebook.expect("busy = executor.submit(time.sleep, 600); executor.submit(int).result()", "0")
    return processes


def main() -> None:
    notebook = Notebook()
    try:
        processes = start_executor(notebook)
        cells_travel(notebook)
        an_interrupt_spares_the_executor(notebook)
        wait_for_end(processes)
        an_interrupt_ends_joblibs_tasks(notebook)
        notebook.expect("sng.joblib.shutdown()", "")

        processes = keep_busy(notebook)
        notebook.kernel.restart_kernel()
        wait_for_end(processes)
        notebook.client.wait_for_ready(PATIENCE)

        processes = keep_busy(notebook)
        # The kernel alone, as the lack of memory kills it. Jupyter would kill its whole group.
        psutil.Process(int(notebook.run("os.getpid()"))).kill()
        wait_for_end(processes)
    finally:
        notebook.kernel.shutdown_kernel(now=True)


main()
