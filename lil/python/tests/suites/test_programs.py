"""Users' programs on scikit-learn, Dask and Jupyter: here, and on test hosts that share no home."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
CHECKOUT = Path(__file__).parents[4]
CLUSTER = CHECKOUT / "launcher/tests/cluster.sh"
each_program = pytest.mark.parametrize(
    "program", ["grid_search.py", "dask_array.py", "notebook.py"]
)


def check(*command: str | Path, cwd: Path | None = None) -> None:
    ended = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout) == (0, "correct\n"), ended.stderr


class Cluster:
    """Every host sees this Python and its packages. Only the console has the programs."""

    def __init__(self, directory: Path) -> None:
        self.script: list[str | Path] = [CLUSTER, "-d", directory]
        self.home = directory / "hosts/console/home/tester"

    def check(self, hosts: str, *command: str) -> None:
        check(*self.script, "run", "console", "env", f"EXPECTED_HOSTS={hosts}", *command)
        listing = [*self.script, "run", "--root", "console", "pgrep", "-a", "-u", "tester"]
        deadline = time.monotonic() + 60
        while left := subprocess.run(listing, capture_output=True, text=True).stdout:
            assert time.monotonic() < deadline, left
            time.sleep(0.1)


@pytest.fixture
def cluster(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Cluster]:
    flags: list[str] = getattr(request, "param", [])
    tools = ["/usr/sbin/sshd", *(["/usr/sbin/slurmd"] if "--slurm" in flags else [])]
    python = Path(sys.executable).resolve()
    is_open = all(it.stat().st_mode & 1 for it in [*python.parents, *Path(sys.prefix).parents])
    if not (os.geteuid() == 0 and all(map(os.path.exists, tools)) and is_open):
        reason = f"test hosts need root, {' and '.join(tools)}, and a Python that any user can run"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    cluster = Cluster(tmp_path / "cluster")
    up = [*cluster.script, "up", "2", "--attached", "--share", sys.prefix, *flags]
    up += ["--sng", Path(sys.prefix, "bin/sng")]
    with subprocess.Popen(up, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout and keeper.stdout.readline().startswith(b"up")
        for program in PROGRAMS.glob("*.py"):
            shutil.copy(program, cluster.home)
        yield cluster


@each_program
def test_here(program: str, tmp_path: Path) -> None:
    shutil.copytree(PROGRAMS, tmp_path, dirs_exist_ok=True)
    check(sys.executable, program, cwd=tmp_path)


def test_the_examples_of_the_manual(tmp_path: Path) -> None:
    page = (CHECKOUT / "docs/joblib.md").read_text()
    printed = {}
    for name, text in re.findall(r"```python file=(\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
        printed[name] = subprocess.check_output([sys.executable, name], cwd=tmp_path, text=True)
    assert printed == {"roots.py": "[0, 1, 2, 3, 4]\n", "total.py": "499500\n"}


@each_program
def test_on_the_hosts_of_a_file(program: str, cluster: Cluster) -> None:
    (cluster.home / ".sng_hosts").rename(cluster.home / "nodes")
    cluster.check("node1 node2", sys.executable, program, "nodes")


@pytest.mark.parametrize("cluster", [["--slurm"]], indirect=True, ids=["slurm"])
def test_in_an_allocation(cluster: Cluster) -> None:
    (cluster.home / ".sng_hosts").unlink()
    allocation = ["salloc", "--nodes=2", "--ntasks=2"]
    cluster.check("node1 node2", *allocation, sys.executable, "grid_search.py")


def test_our_package_travels_without_those_installed_beside_it(cluster: Cluster) -> None:
    installed = Path(sysconfig.get_path("purelib"))
    for name in ("sng", "cloudpickle", "joblib"):
        shutil.copytree(installed / name, cluster.home / "site-packages" / name)
    script = """import sng, places
with sng.Executor() as executor:
    places.until_all_have_worked(lambda: executor.map(lambda _: places.host(), range(20)))"""
    python = str(Path(sys.executable).resolve())
    cluster.check("node1 node2", "PYTHONPATH=site-packages", python, "-c", script)
    sent = {it.name for it in (cluster.home.parents[2] / "node1/home").rglob("*")}
    assert "_start_worker.py" in sent and "joblib" not in sent


def test_hosts_that_differ_are_named_and_one_may_be_lost(cluster: Cluster) -> None:
    installed = cluster.home / "site-packages"
    (installed / "only_here-1.0.dist-info").mkdir(parents=True)
    (installed / "only_here-1.0.dist-info/METADATA").write_text("Name: only_here\nVersion: 1.0\n")
    (installed / "only_here-1.0.dist-info/top_level.txt").write_text("only_here\n")
    (installed / "only_here.py").touch()
    for node in ("node1", "node2"):
        (cluster.home.parents[2] / node / "home/tester/places.py").write_text("assert False\n")
    cluster.check("", "PYTHONPATH=site-packages", sys.executable, "unlike_hosts.py")
