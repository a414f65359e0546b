#!/usr/bin/env python3
"""Writes the results of a run into docs/performance.md, between its two markers, and draws the chart."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import chart
import tables
from results import Results

ROOT = Path(__file__).resolve().parents[1]
BEGIN, END = "<!-- results: written by bench/render.py -->\n", "<!-- end of results -->\n"


def render(results: Results, page: Path) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        sys.exit(f"{page} lacks the markers {BEGIN.strip()} and {END.strip()}")
    parts = tables.report(results)
    if picture := chart.speed_ups(results.rows):
        page.with_suffix(".svg").write_text(picture)
        parts.insert(1, f"![Speed of each network relative to OpenVINO]({page.stem}.svg)\n")
    page.write_text("\n".join([before + BEGIN, *parts, END + after]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=ROOT / "build/bench.json")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    args = parser.parse_args()
    render(Results.load(args.results), args.page)
