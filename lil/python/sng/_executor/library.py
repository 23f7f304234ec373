"""The user's own modules, as the interpreter lends them to workers. `importer.py` is the other end.

A module is the user's own unless it is Python's or is installed, which an editable one is not.
"""

import marshal
import os
import sys
import threading
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import NamedTuple

from .messages import Source

_STANDARD = os.path.dirname(os.__file__)
# Workers need the very release that the interpreter has, and their hosts may have none.
ALWAYS_LENT = "cloudpickle"


def is_own(path: str) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
    return not (is_installed or f"{path}{os.sep}".startswith(f"{_STANDARD}{os.sep}"))


def own_folders() -> list[str]:
    folders = (os.path.abspath(entry) for entry in sys.path if isinstance(entry, str))
    return list(filter(is_own, folders))


class _Loan(NamedTuple):
    source: Source
    # That of the interpreter's module, which a reload replaces. None if it has no such module.
    spec: ModuleSpec | None
    modified: tuple[int, int] | None


class Library:
    def __init__(self) -> None:
        self._lock, self._generation = threading.Lock(), 0
        self._loans: dict[str, _Loan] = {}

    def generation(self) -> int:
        """A number that grows whenever a module that workers have is out of date."""
        with self._lock:
            if any(self._is_stale(name, loan) for name, loan in list(self._loans.items())):
                self._loans.clear()
                self._generation += 1
            return self._generation

    def lend(self, name: str, package_path: list[str] | None) -> Source | None:
        with self._lock:
            if name in self._loans:
                return self._loans[name].source
        # Finders are the user's code too, so no lock is held.
        loaded = _spec_of(name)
        spec = loaded or _find(name, package_path)
        modified = _modified(spec.origin) if spec else None
        source = _read(name, spec) if spec else None
        if source is None:
            return None
        with self._lock:
            return self._loans.setdefault(name, _Loan(source, loaded, modified)).source

    def _is_stale(self, name: str, loan: _Loan) -> bool:
        spec = _spec_of(name)
        if spec is loan.spec and spec is not None:
            return False
        if spec is not None and loan.spec is not None:
            return True
        if spec is not None:
            self._loans[name] = loan._replace(spec=spec)
        return _modified(loan.source.file) != loan.modified


def _spec_of(name: str) -> ModuleSpec | None:
    return getattr(sys.modules.get(name), "__spec__", None)


def _find(name: str, package_path: list[str] | None) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, it imports no package."""
    specs = (finder.find_spec(name, package_path) for finder in sys.meta_path)
    return next(filter(None, specs), None)


def _modified(file: str | None) -> tuple[int, int] | None:
    try:
        status = os.stat(file or "")
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _read(name: str, spec: ModuleSpec) -> Source | None:
    file, folders = spec.origin, spec.submodule_search_locations
    package_path = None if folders is None else list(folders)
    if file is None:
        is_lent = package_path and all(map(is_own, package_path))
        return Source(None, package_path, b"", b"") if is_lent else None
    if not file.endswith(".py") or not (is_own(file) or name.partition(".")[0] == ALWAYS_LENT):
        return None
    loader = SourceFileLoader(name, file)
    text = loader.get_data(file)
    try:
        # A cache of bytecode misses an edit within a second, so only a large module is worth one.
        is_large = len(text) > 32 * 1024
        code = loader.get_code(name) if is_large else loader.source_to_code(text, file)
    except (SyntaxError, ValueError):
        # The worker will meet the same error, and raise it in its place.
        return Source(file, package_path, text, b"")
    return Source(file, package_path, text, marshal.dumps(code))
