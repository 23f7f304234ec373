#!/usr/bin/env python3
"""Fails if the Rust files or folders of a crate depend on each other in a circle.

A name counts where it is defined, so a re-export neither makes a cycle nor hides one. Code under
`#[cfg(test)]` is left out, and Cargo itself refuses cycles among crates. The arguments are the
crates' root files, by default all of the workspace's.
"""

import graphlib
import itertools
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | [bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
    | '?\w+ | \*const | :: | \S""",
    re.DOTALL | re.VERBOSE,
)
ITEMS = {"const", "enum", "fn", "static", "struct", "trait", "type", "union"}
NESTING = {"{": 1, "(": 1, "[": 1, "}": -1, ")": -1, "]": -1}

Route = list[str]
Item = tuple["Module", str]


@dataclass(eq=False)
class Module:
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    imported: dict[str, Route] = field(default_factory=dict)
    globs: list[Route] = field(default_factory=list)
    used: list[Route] = field(default_factory=list)

    def lineage(self) -> list["Module"]:
        return [*self.parent.lineage(), self] if self.parent else [self]

    def family(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.family()


def tokens_of(file: Path) -> list[str]:
    found = (match.group() for match in TOKEN.finditer(file.read_text()))
    return [token for token in found if not token.startswith(("//", "/*"))]


def end_of_item(tokens: list[str], start: int, ends: tuple[str, ...]) -> int:
    """The place of the first of `ends` that leaves no bracket open."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += NESTING.get(tokens[at], 0)
        if depth < 0:
            return at - 1
        if depth == 0 and tokens[at] in ends:
            return at
    return len(tokens)


def leaves(tree: list[str]) -> Iterator[tuple[str, Route]]:
    """Each name that a `use` brings in, and the way to it."""
    prefixes: list[Route] = [[]]
    route: Route = []
    for before, token in itertools.pairwise([",", *tree, ","]):
        if token == "{":
            prefixes.append(route.copy())
        elif token in (",", "}"):
            if before not in ("{", "}", ","):
                yield route[-1] if before == "self" else before, route
            if token == "}":
                prefixes.pop()
            route = prefixes[-1].copy()
        elif token not in ("::", "as") and before != "as" and (token != "self" or not route):
            route.append(token)


def read(module: Module, tokens: list[str], folder: Path) -> Module:
    """Fills in a module, whose children's files are in `folder`."""
    at = 0
    # For each open bracket, whether it hides what is defined in it. A macro's does not.
    brackets: list[bool] = []
    while at < len(tokens):
        before, token, after = tokens[at - 1], tokens[at], tokens[at + 1 : at + 6]
        is_outermost = not any(brackets)
        if NESTING.get(token) == 1:
            brackets.append(before != "!")
        elif token in NESTING:
            brackets.pop()
        elif is_outermost and before in ITEMS and token.isidentifier():
            module.defined.add(token)
        elif token == "#" and after == ["[", "cfg", "(", "test", ")"]:
            at = end_of_item(tokens, at, (";", "}") if is_outermost else (";", "}", ","))
        elif token == "mod":
            name, end = after[0], end_of_item(tokens, at, (";", "}"))
            file, inside, body = module.file, folder / name, tokens[at + 3 : end]
            if after[1] == ";":
                file = inside / "mod.rs" if (inside / "mod.rs").exists() else folder / f"{name}.rs"
                if tokens[at - 4 : at - 2] == ["path", "="]:
                    file = module.file.parent / tokens[at - 2].strip('"')
                    inside = file.parent
                body = tokens_of(file)
            module.children[name] = read(Module(file, module), body, inside)
            at = end
        elif token == "use" and after[0] != "<":
            end = tokens.index(";", at)
            for name, route in leaves(tokens[at + 1 : end]):
                if name == "*":
                    module.globs.append(route[:-1])
                    continue
                module.imported[name] = route
                # A trait is used without being named. A re-export counts only if it is named.
                if before not in ("pub", ")"):
                    module.used.append(route)
            at = end
        elif token.isidentifier() and before not in (".", "::") and after[:1] != [":"]:
            route = [token]
            while tokens[at + 1 : at + 2] == ["::"]:
                at += 2
                route.append(tokens[at])
            module.used.append(route)
        at += 1
    return module


def find(module: Module, route: Route, tried: frozenset[Item]) -> Item | None:
    """What a route names, unless that is a module or lies outside this crate."""
    if not route or (module, route[0]) in tried:
        return None
    name, rest = route[0], route[1:]
    tried |= {(module, name)}
    scopes = {"crate": module.lineage()[0], "self": module, "super": module.parent}
    if scope := scopes.get(name) or module.children.get(name):
        return find(scope, rest, tried)
    if name in module.defined:
        return module, name
    if name in module.imported:
        return find(module, module.imported[name] + rest, tried)
    return next(filter(None, (find(module, glob + route, tried) for glob in module.globs)), None)


def cycles(root: Module) -> Iterator[list[str]]:
    """Each as the uses that close it. Among its siblings, a module stands for all below it."""
    uses: dict[tuple[Module, Module], list[str]] = defaultdict(list)
    for user in root.family():
        for source, name in filter(None, (find(user, it, frozenset()) for it in user.used)):
            if source.file == user.file:
                continue
            pairs = itertools.zip_longest(user.lineage(), source.lineage())
            near, far = next((a, b) for a, b in pairs if a is not b)
            if (near or user).file != (far or source).file:
                names = f"{user.file} uses {name} of {source.file}"
                uses[near or user, far or source].append(names)
    for parent in root.family():
        # Beside its children, a module stands for its own file alone.
        level = [parent, *parent.children.values()]
        edges = [(a, b) for a, b in uses if a in level and b in level]
        while True:
            try:
                graph = {b: [a for a, end in edges if end is b] for b in level}
                graphlib.TopologicalSorter(graph).prepare()
                break
            except graphlib.CycleError as error:
                circle = list(itertools.pairwise(error.args[1]))
                yield [line for edge in circle for line in sorted(set(uses[edge]))]
                edges.remove(min(circle, key=lambda edge: len(uses[edge])))


def workspace_roots() -> list[str]:
    listing = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"])
    packages = json.loads(listing)["packages"]
    return [os.path.relpath(it["src_path"]) for package in packages for it in package["targets"]]


def main() -> int:
    status = 0
    for root in map(Path, sys.argv[1:] or workspace_roots()):
        for cycle in cycles(read(Module(root, None), tokens_of(root), root.parent)):
            print("An import cycle:", *cycle, sep="\n  ")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
