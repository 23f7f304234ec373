"""Whether the hosts have the packages that the interpreter has."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .library import ALWAYS_LENT, is_own
from .messages import Greeting

# Our own travels too.
_TRAVELLING = {ALWAYS_LENT, "synergy_sng", "tqdm"}
_NAMED = 12


def installed() -> dict[str, str]:
    """Versions by name. `importlib.metadata` would take longer than all the rest of a start."""
    versions: dict[str, str] = {}
    for folder in sys.path:
        with suppress(OSError):
            for entry in [] if is_own(folder) else os.listdir(folder):
                stem, extension = os.path.splitext(entry)
                if extension in (".dist-info", ".egg-info"):
                    name, version = [*stem.split("-"), ""][:2]
                    versions.setdefault(_normalized(name), version)
    return versions


def differences(greetings: Iterable[Greeting]) -> Iterator[str]:
    """A sentence for each set of hosts that differ alike, in what the interpreter has imported."""
    listed = [greeting for greeting in greetings if greeting.packages is not None]
    ours = installed() if listed else {}
    if all(ours.items() <= (greeting.packages or {}).items() for greeting in listed):
        return
    imported, hosts = _imported() - _TRAVELLING, dict[tuple[str, ...], list[str]]()
    for host, theirs in sorted((it.host, it.packages or {}) for it in listed):
        unlike = tuple(
            f"{f'{name} {theirs[name]}' if name in theirs else f'no {name}'} (here {version})"
            for name, version in sorted(ours.items())
            if name in imported and theirs.get(name) != version
        )
        if unlike:
            hosts.setdefault(unlike, []).append(host)
    for unlike, names in hosts.items():
        yield f"{_some(names)} {'has' if len(names) == 1 else 'have'} {_some(unlike)}"


def _imported() -> set[str]:
    from importlib.metadata import packages_distributions

    owners = packages_distributions()
    modules = {name for name in list(sys.modules) if not name.startswith("_")}
    return {_normalized(name) for module in modules for name in owners.get(module, ())}


def _normalized(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def _some(words: Iterable[str]) -> str:
    words = list(words)
    more = f" and {len(words) - _NAMED} more" if len(words) > _NAMED else ""
    return ", ".join(words[:_NAMED]) + more
