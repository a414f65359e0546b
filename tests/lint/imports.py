#!/usr/bin/env python3
"""Checks every #include against the table of folders in docs/architecture.md, and looks for circles.

usage: imports.py [ROOT]
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

PAGE = "docs/architecture.md"
PUBLIC = "include/"
SOURCE_SUFFIXES = {".c", ".h", ".def"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

# From each path of the first column to those of the last. A path is a folder if it ends in a slash, else a
# module: the files of that name with any suffix.
Table = dict[str, list[str]]


@dataclass(frozen=True)
class Import:
    source: str
    line: int
    target: str

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: imports {self.target}"


def read_table(root: Path) -> Table:
    section = (root / PAGE).read_text().partition("## Folders\n")[2].partition("\n## ")[0]
    table: Table = {}
    for row in re.findall(r"^\|(.*)\|$", section, re.MULTILINE):
        first, *_, last = (re.findall(r"`([^`]+)`", cell) for cell in row.split("|"))
        table |= dict.fromkeys(first, last)
    return table


def module_of(file: str) -> str:
    return os.path.splitext(file)[0]


def covers(path: str, file: str) -> bool:
    return file.startswith(path) if path.endswith("/") else module_of(file) == path


def place_of(table: Table, file: str) -> str | None:
    """The longest path of the first column that covers the file."""
    return max((path for path in table if covers(path, file)), key=len, default=None)


def find_sources(root: Path, table: Table) -> list[str]:
    tops = {path.partition("/")[0] for path in table}
    files = (file for top in tops for file in (root / top).rglob("*") if file.suffix in SOURCE_SUFFIXES)
    return sorted(file.relative_to(root).as_posix() for file in files)


def find_imports(root: Path, source: str) -> Iterator[Import]:
    """Leaves out headers that are not the project's."""
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            folders = (os.path.dirname(source), "", PUBLIC)
            targets = (os.path.normpath(os.path.join(folder, match[1])) for folder in folders)
            if target := next((target for target in targets if (root / target).is_file()), None):
                yield Import(source, number, target)


def against_table(table: Table, imports: list[Import]) -> Iterator[str]:
    for each in imports:
        place = place_of(table, each.source)
        if place is None or place == place_of(table, each.target):
            continue
        if not any(covers(path, each.target) for path in [PUBLIC, *table[place]]):
            yield f"{each}, which the row of {place} does not allow"


def circles(what: str, unit_of: Callable[[str], str], imports: list[Import]) -> Iterator[str]:
    graph: dict[str, dict[str, Import]] = {}
    for each in imports:
        source, target = unit_of(each.source), unit_of(each.target)
        if source != target:
            graph.setdefault(source, {}).setdefault(target, each)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        steps = [graph[source].pop(target) for source, target in pairwise(circle)]
        yield f"a circle of {what}: {' > '.join(circle)}" + "".join(f"\n    {step}" for step in steps)


def faults(root: Path) -> Iterator[str]:
    table = read_table(root)
    sources = find_sources(root, table)
    imports = [each for source in sources for each in find_imports(root, source)]

    def folder_of(file: str) -> str:
        """A module with a row of its own stands apart from its folder."""
        return module_of(file) if module_of(file) in table else os.path.dirname(file) + "/"

    if not table:
        yield f"{PAGE}: there is no table under Folders"
    for path in sorted(set(table).union(*table.values())):
        if not any(covers(path, source) for source in sources):
            yield f"{PAGE}: {path} has no source"
    yield from (f"{source}: no row covers it" for source in sources if place_of(table, source) is None)
    yield from against_table(table, imports)
    yield from circles("modules", module_of, imports)
    yield from circles("folders", folder_of, imports)


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2]))
    sys.exit("\n".join([*found, f"See Folders in {PAGE}."]) if found else 0)
