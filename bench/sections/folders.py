"""A folder of JPEG files from end to end: the command beside a loop over OpenCV and OpenVINO."""

from __future__ import annotations

import csv
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import suite
from convert import CACHE, ROOT
from PIL import Image
from race import Agreement, Entry, WorkerError, record, recording_failure
from results import IRRUN, IRRUN_FAST, OPENVINO, OPENVINO_DEFAULT, Row
from runtimes import WORKERS
from suite import Network
from workers.tensors import Array

from .context import F32, Context

FILES, WIDTH, HEIGHT, QUALITY = 1000, 640, 480, 90
NETWORKS = ("mobilenet-v2", "resnet18")
MOST_ROUNDS = 3
SCORES = Agreement(2e-2)  # OpenCV rounds the resized picture to whole levels


def photos() -> Path:
    """Crops of the demo's picture, with a sensor's noise."""
    folder = CACHE / "photos"
    if not folder.exists():
        print(f"making {folder}", file=sys.stderr)
        partial, rng = folder.with_suffix(".partial"), np.random.default_rng(0)
        partial.mkdir(parents=True, exist_ok=True)
        scene = np.asarray(Image.open(ROOT / "docs/demo.png").convert("RGB").resize((2 * WIDTH, 2 * HEIGHT)))
        noisy = Image.fromarray(np.clip(scene + rng.normal(0, 5, scene.shape), 0, 255).astype(np.uint8))
        for index, (left, top) in enumerate(rng.integers(0, (WIDTH, HEIGHT), (FILES, 2)).tolist()):
            crop = noisy.crop((left, top, left + WIDTH, top + HEIGHT))
            crop.save(partial / f"{index:04}.jpg", quality=QUALITY)
        partial.rename(folder)
    return folder


def entrants(context: Context, network: Network, threads: int) -> list[Entry]:
    xml, folder = str(network.xml), str(photos())
    ours = [str(context.runtimes.build / "irrun"), xml, "-i", folder, "-j", str(threads), "--csv"]
    entries = [Entry(IRRUN, [*ours, "--scale", "255", "--top", "5"], network.xml, [])]
    entries.append(replace(entries[0], column=IRRUN_FAST, settings={"--precision": "fast"}))
    if "openvino" in context.peers:
        context.runtimes.package(OPENVINO, "openvino")
        context.runtimes.package("OpenCV", "opencv-python-headless")
        loop = [sys.executable, str(WORKERS / "folder_loop.py"), xml, folder, str(threads)]
        entries.append(Entry(OPENVINO, loop, network.xml, [], F32))
        entries.append(replace(entries[-1], column=OPENVINO_DEFAULT, settings={}, checked=False))
    return entries


def score(entry: Entry) -> tuple[float, Array]:
    """The seconds from the start of the process to its end, and the scores that it printed."""
    settings = [str(word) for pair in entry.settings.items() for word in pair]
    start = time.perf_counter()
    done = subprocess.run([*entry.program, *settings], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise WorkerError(done.stderr.strip().rpartition("\n")[2] or f"ended with status {done.returncode}")
    return seconds, np.array([float(row["score"]) for row in csv.DictReader(done.stdout.splitlines())])


def folders(context: Context) -> Iterator[Row]:
    threads = max(context.threads)
    for network in suite.named(lambda name, groups: name in NETWORKS and context.selected(name, groups)):
        row, entries = (
            Row("folder", network.name, threads, network.groups),
            entrants(context, network, threads),
        )
        samples: dict[str, list[float]] = {entry.column: [] for entry in entries}
        first: list[Array] = []
        for entry in entries * min(context.budget.rounds, MOST_ROUNDS):
            with recording_failure(row, entry):
                seconds, scores = score(entry)
                first = first or [scores]
                if entry.checked:
                    SCORES.check([scores], first)
                samples[entry.column].append(seconds)
        for entry in entries:
            if entry.column not in row.failures:
                record(row, entry, samples[entry.column])
        yield row
