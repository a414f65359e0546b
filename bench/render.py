#!/usr/bin/env python3
"""Writes the results of one or more runs into the docs. A later run's case replaces an earlier one's.

bench/results.md gets every timing. docs/performance.md gets the summary and the chart, and README.md the
headline, each between two markers.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import chart
import summary
import tables
from results import Results

ROOT = Path(__file__).resolve().parents[1]
BEGIN, END = "<!-- results: written by bench/render.py -->\n", "<!-- end of results -->\n"
INTRODUCTION = """# Benchmark results

`bench/render.py` writes this page. [Performance](../docs/performance.md) has the summary and the method.
"""


def with_results(page: Path, parts: list[str]) -> str:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} lacks the markers {BEGIN.strip()} and {END.strip()}")
    return "\n".join([before + BEGIN, *parts, END + after])


def render(results: Results, root: Path) -> None:
    page, readme, rows = root / "docs/performance.md", root / "README.md", results.rows
    texts, parts = {}, [tables.facts(results)]
    if picture := chart.speed_ups(rows):
        texts[page.with_suffix(".svg")] = picture
        parts.append(f"![Speed of each float network relative to OpenVINO]({page.stem}.svg)\n")
    texts[page] = with_results(page, [*parts, *summary.overview(rows, "###")])
    texts[readme] = with_results(readme, [summary.headline(results)])
    texts[root / "bench/results.md"] = "\n".join(
        [INTRODUCTION, tables.facts(results), *summary.comparisons(rows), *tables.details(rows)]
    )
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="*", type=Path, default=[ROOT / "build/bench.json"])
    try:
        render(Results.merged([Results.load(path) for path in parser.parse_args().results]), ROOT)
    except (OSError, ValueError) as failure:
        sys.exit(str(failure))
