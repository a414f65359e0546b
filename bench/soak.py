#!/usr/bin/env python3
"""Measures resident memory over long service, and fails if it keeps growing."""

from __future__ import annotations

import resource
import sys
from collections.abc import Callable
from pathlib import Path

import irrun
import numpy as np

NETWORK = Path(__file__).resolve().parents[1] / "networks/super_resolution.xml"
ALLOWED_MB = 2.0


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def stays_flat(title: str, count: int, step: Callable[[int], object]) -> bool:
    """Compares the lowest readings of the two halves, which a leak raises and passing peaks do not."""
    halves: tuple[list[float], list[float]] = ([], [])
    for index in range(count):
        step(index)
        if (index + 1) % (count // 20) == 0:
            halves[2 * index // count].append(resident_mb())
    ranges = " | ".join(f"{min(half):.1f} to {max(half):.1f}" for half in halves)
    print(f"| {count:,} {title} | {ranges} |", flush=True)
    return min(halves[1]) - min(halves[0]) < ALLOWED_MB


def main() -> int:
    picture = np.ones((1, 3, 6, 6), np.float32)
    fixed = irrun.Network(NETWORK, shapes=picture.shape, threads=2)
    dynamic = irrun.Network(NETWORK, shapes=(1, 3, None, None), threads=2)
    sizes = np.random.default_rng(0).permutation(5000)

    def run_new_shape(index: int) -> None:
        height, width = divmod(sizes[index], 100)
        dynamic(np.ones((1, 3, 1 + height, 1 + width), np.float32))

    def load_and_run(_: int) -> None:
        irrun.Network(NETWORK, shapes=picture.shape, threads=2)(picture)

    print("| Work | MB, first half | MB, second half |\n|---|---|---|")
    flat = [
        stays_flat("runs", 100_000, lambda _: fixed(picture)),
        stays_flat("cycles of load, run and free", 1000, load_and_run),
        stays_flat("different input shapes", len(sizes), run_new_shape),
    ]
    return 0 if all(flat) else 1


if __name__ == "__main__":
    sys.exit(main())
