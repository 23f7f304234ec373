"""The build backend: maturin's, with the `sng` command added to each wheel's scripts.

The setting `sng=PROGRAM` takes a command that is built already.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import maturin  # type: ignore[import-untyped]

Settings = Mapping[str, Any] | None
Hook = Callable[[str, Settings, str | None], str]

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    if not shutil.which("cargo"):
        sys.exit("Building Synergy needs Rust: install it from https://rustup.rs, or use the wheel")
    return list(maturin.get_requires_for_build_wheel(config_settings))


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_wheel, wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_editable, wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> NoReturn:
    raise UnsupportedOperation("`sng` is built from the whole repository, so ask for a wheel alone")


class UnsupportedOperation(Exception):
    """By this name, a front end knows to do without a source distribution."""


get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable


def _build(hook: Hook, directory: str, settings: Settings, metadata: str | None) -> str:
    command = (settings or {}).get("sng") or _compile_command(settings)
    with tempfile.TemporaryDirectory() as work:
        _wheel_tool("unpack", "--dest", f"{work}/tree", f"{work}/{hook(work, settings, metadata)}")
        [tree] = Path(work, "tree").iterdir()
        scripts = tree / f"{tree.name}.data/scripts"
        scripts.mkdir(parents=True)
        shutil.copyfile(command, scripts / "sng")
        (scripts / "sng").chmod(0o755)
        # Packing chooses the name, so it goes where there is no other.
        Path(work, "packed").mkdir()
        _wheel_tool("pack", "--dest-dir", f"{work}/packed", str(tree))
        [wheel] = Path(work, "packed").iterdir()
        shutil.copyfile(wheel, Path(directory, wheel.name))
        return wheel.name


def _compile_command(settings: Settings) -> str:
    """Builds `sng` as maturin is told to build the extension, and returns its path."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir", dest="target-dir")
    shared, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    cargo = ["cargo", "build", "--locked", "--package=sng", "--bin=sng"]
    cargo += [f"--{name}={value}" for name, value in vars(shared).items() if value]
    built = subprocess.run(
        [*cargo, "--message-format=json-render-diagnostics"], stdout=subprocess.PIPE
    )
    if built.returncode:
        sys.exit(f"`{' '.join(cargo)}` failed")
    messages = map(json.loads, built.stdout.splitlines())
    [program] = (str(it["executable"]) for it in messages if it.get("executable"))
    return program


def _wheel_tool(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "wheel", *words], check=True, stdout=subprocess.DEVNULL)
