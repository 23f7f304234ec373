import os
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

import pytest

import sng


@pytest.fixture(scope="session")
def executor():
    with sng.Executor(3, local=True) as shared:
        yield shared


class Scripts:
    """Runs interpreters of their own, and finds every process that those have started."""

    def __init__(self, folder):
        self.folder, self.mark = folder, uuid.uuid4().hex

    def start(self, source, **settings):
        (self.folder / "script.py").write_text(textwrap.dedent(source))
        return subprocess.Popen(
            # A shell starts its background jobs with SIGINT ignored.
            ["env", "--default-signal=INT", sys.executable, "script.py"],
            cwd=self.folder,
            env=os.environ | {"TEST_MARK": self.mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **settings,
        )

    def run(self, source):
        script = self.start(source)
        output, errors = script.communicate(timeout=200)
        assert (script.returncode, self.survivors()) == (0, []), errors
        return output, errors

    def survivors(self):
        def is_marked(process):
            try:
                return self.mark.encode() in (process / "environ").read_bytes()
            except OSError:
                return False

        return [it.name for it in Path("/proc").glob("[0-9]*") if is_marked(it)]

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def scripts(tmp_path):
    return Scripts(tmp_path)
