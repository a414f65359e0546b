"""Draws irrun's speed-up on each network as an SVG bar chart."""

from __future__ import annotations

import math
from html import escape

from results import IRRUN, NCNN, ONNX_RUNTIME, OPENVINO, Row
from tables import TABLES

LABELS, PANEL, GAP, TOP, LINE, BOTTOM = 345, 250, 40, 64, 20, 26
TITLE = (
    "Speed at batch 1 relative to OpenVINO in f32. Bars: irrun. Circles: the faster of ONNX Runtime and ncnn."
)
WIN, LOSS, INK, GRID = "#2f78c4", "#d1602c", "#222", "#ddd"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def panel(rows: list[Row], names: list[str], left: int, limit: int) -> list[str]:
    unit, bottom = PANEL / limit, TOP + LINE * len(names)
    shapes = [text(left, TOP - 8, f"{rows[0].threads} thread{'s' * (rows[0].threads > 1)}")]
    for tick in range(limit + 1):
        shapes.append(
            f'<path d="M{left + tick * unit:.0f} {TOP}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>'
        )
        shapes.append(text(left + tick * unit, bottom + 16, f"{tick}x", "middle"))
    for row in rows:
        middle = TOP + LINE * (names.index(row.name) + 0.5)
        baseline = row.columns[OPENVINO].value
        ours = baseline / row.columns[IRRUN].value
        others = [
            baseline / column.value for name, column in row.columns.items() if name in (ONNX_RUNTIME, NCNN)
        ]
        colour = WIN if ours >= 1 else LOSS
        shapes.append(
            f'<rect x="{left}" y="{middle - 7:.0f}" width="{ours * unit:.1f}" height="14" fill="{colour}"/>'
        )
        if others:
            centre = f'cx="{left + max(others) * unit:.1f}" cy="{middle:.0f}"'
            shapes.append(f'<circle {centre} r="3.5" fill="white" stroke="{INK}"/>')
        shapes.append(text(left + max(ours, 1, *others) * unit + 6, middle + 4, f"{ours:.2f}"))
    return shapes


def speed_ups(rows: list[Row]) -> str | None:
    """None if no network was timed in both irrun and OpenVINO."""
    ratios = [
        (row, ratio[0]) for row in rows if row.table == "latency" and (ratio := TABLES["latency"].ratio(row))
    ]
    if not ratios:
        return None
    names = list(dict.fromkeys(row.name for row, _ in ratios))
    counts = sorted({row.threads for row, _ in ratios})
    limit = max(2, math.ceil(max(ratio for _, ratio in ratios)))
    shapes = [
        text(
            10,
            22,
            TITLE,
        )
    ]
    shapes += [text(LABELS - 8, TOP + LINE * index + 14, name, "end") for index, name in enumerate(names)]
    for index, threads in enumerate(counts):
        shapes += panel(
            [row for row, _ in ratios if row.threads == threads], names, LABELS + index * (PANEL + GAP), limit
        )
    width, height = LABELS + len(counts) * (PANEL + GAP), TOP + LINE * len(names) + BOTTOM
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {style}>'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
