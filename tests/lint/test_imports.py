"""The import check, on a small tree with one fault at a time."""

import subprocess
import sys
from pathlib import Path

import pytest

PAGE = """# Architecture

## Folders

| Folder | Holds | May import |
|---|---|---|
| `include/` | `api.h` | |
| `core/` | not `top/` | |
| `top/left/`, `top/right/` | a family each | `core/` |
| `top/all` | the families together | `top/` |

## Other tables

| `core/` | is not read | `top/` |
"""
TREE = {
    "docs/architecture.md": PAGE,
    "include/api.h": "#include <stdio.h>",
    "core/a.h": "#include <api.h>",
    "core/a.c": '#include "core/a.h"',
    "core/b.h": '#include "core/a.h"',
    "core/c.h": '#include "b.h"',
    "core/inner/d.h": '#include "core/a.h"',
    "top/left/left.h": '#include "core/inner/d.h"',
    "top/right/right.h": "",
    "top/all.c": '#include "top/left/left.h"\n#include "top/right/right.h"',
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    command = [sys.executable, Path(__file__).with_name("imports.py"), root]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_tree_that_follows_the_table(tmp_path):
    done = check(tmp_path, TREE)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("core/e.c", '\n#include "top/right/right.h"', "core/e.c:2: imports top/right/right.h, which"),
        ("core/e.c", "#  include <top/right/right.h>", "the row of core/ does not allow"),
        ("top/left/e.c", '#include "../right/right.h"', "the row of top/left/ does not allow"),
        ("core/a.c", '#include "core/c.h"', "a circle of modules: core/a > core/c > core/b > core/a"),
        ("core/e.c", '#include "core/inner/d.h"', "a circle of folders: core/ > core/inner/ > core/"),
        ("top/new/e.c", "", "top/new/e.c: no row covers it"),
        (
            "docs/architecture.md",
            PAGE.replace("`top/` |\n\n", "`top/`, `gone/` |\n\n"),
            "gone/ has no source",
        ),
        ("docs/architecture.md", "# Architecture", "no table"),
    ],
)
def test_a_fault_is_named(tmp_path, file, text, fault):
    done = check(tmp_path, TREE | {file: text})
    assert done.returncode == 1
    assert fault in done.stderr
