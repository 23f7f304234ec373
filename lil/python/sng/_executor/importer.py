"""Has a worker import the user's own modules from the interpreter, and never from its own disk."""

import itertools
import marshal
import os
import pickle
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

from .._native import Space
from .library import ALWAYS_LENT
from .messages import Import, Source


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, source.file or "")
        self._source = source

    def get_data(self, path: str) -> bytes:
        return self._source.text if path == self.path else super().get_data(path)

    def get_code(self, name: str) -> CodeType:
        if not self._source.code:
            return self.source_to_code(self._source.text, self.path)
        code: CodeType = marshal.loads(self._source.code)
        return code


class Importer:
    def __init__(self, questions: Space, answers: Space, worker: str) -> None:
        self._questions, self._answers = questions, answers
        self._worker, self._numbers = worker, itertools.count()
        self._lent: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.rpartition(".")[0]
        if name in sys.stdlib_module_names or (package and package not in self._lent):
            return None
        source = self._ask(name, None if path is None else list(path))
        if source is None:
            return None
        self._lent.add(name)
        # Python's own loader for a namespace package also finds its data.
        if source.file is None and all(map(os.path.isdir, source.package_path or ())):
            return None
        spec = ModuleSpec(name, _Loader(name, source), origin=source.file)
        spec.has_location = source.file is not None
        spec.submodule_search_locations = source.package_path
        return spec

    def forget(self) -> None:
        """Has the user's modules imported afresh, but for packages with compiled parts."""
        loaders = {
            name: getattr(it, "__loader__", None)
            for name, it in sys.modules.copy().items()
            if type(it) is ModuleType
        }
        compiled = [name for name, it in loaders.items() if isinstance(it, ExtensionFileLoader)]
        kept = {name.partition(".")[0] for name in [ALWAYS_LENT, *compiled]}
        stale = {name for name in self._lent if name.partition(".")[0] not in kept}
        self._lent -= stale
        for name in stale:
            sys.modules.pop(name, None)
        if lines := sys.modules.get("linecache"):
            lines.clearcache()

    def _ask(self, name: str, package_path: list[str] | None) -> Source | None:
        answer = f"import-{self._worker}-{os.getpid()}-{next(self._numbers)}"
        self._questions.put(answer, pickle.dumps(Import(name, package_path, answer)))
        reply: tuple[Source | None, list[str]] = pickle.loads(self._answers.get(answer)[1])
        source, own_folders = reply
        # Compiled modules do not travel, but a shared disk has them.
        sys.path += [folder for folder in own_folders if folder not in sys.path]
        return source
