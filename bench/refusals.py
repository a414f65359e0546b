#!/usr/bin/env python3
"""Measures what it costs the program to refuse oversized files, and fails if that is too much.

It needs GNU time.
"""

from __future__ import annotations

import importlib
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/cli"))
oversized, tiny = importlib.import_module("oversized"), importlib.import_module("tiny")  # they have no types
PROGRAM: Path = importlib.import_module("program").PROGRAM

MOST_SECONDS, MOST_MB = 1.0, 200.0
TERABYTE = 2**40
ZERO = Path("/dev/zero")

Words = list[str | Path]
Case = tuple[str, str, Words]  # a title, what the message must say, and the command


def chain(path: Path, layers: int) -> Path:
    """A Parameter, ReLUs and a Result."""
    port = '<port id="{}" precision="FP32"><dim>1</dim></port>'.format
    ports = f"<input>{port(0)}</input><output>{port(1)}</output>"
    parameter = f'<data shape="1" element_type="f32"/><output>{port(1)}</output>'
    ends = {0: ("Parameter", parameter), layers - 1: ("Result", f"<input>{port(0)}</input>")}
    with path.open("w") as file:
        file.write('<net name="chain" version="11"><layers>')
        for i in range(layers):
            kind, inside = ends.get(i, ("ReLU", ports))
            file.write(f'<layer id="{i}" name="n{i}" type="{kind}" version="opset1">{inside}</layer>')
        file.write("</layers><edges>")
        for i in range(1, layers):
            file.write(f'<edge from-layer="{i - 1}" from-port="1" to-layer="{i}" to-port="0"/>')
        file.write("</edges></net>")
    return path


def network_cases(folder: Path) -> Iterator[Case]:
    path = folder / "net.xml"
    for title, size in (("2^27 + 1 bytes", 2**27 + 1), ("1 TiB", TERABYTE)):
        yield f"XML of {title}", "xml-bytes=", ["info", oversized.sparse(path, size, b"<net ")]
    yield "XML of 2^27 zeros", "XML", ["info", oversized.sparse(path, 2**27)]
    yield "/dev/zero as the network", "not a regular file", ["info", ZERO]
    for depth, cause in ((17, "nesting="), (200, "nesting limit")):
        yield f"{depth} nested loops", cause, ["info", tiny.counter(folder, depth)]
    for layers in (250_001, 400_000):
        yield f"{layers:,} layers", "layers=", ["info", chain(path, layers)]
    for rank in (9, 100_000):
        yield f"rank {rank:,}", "rank", ["info", tiny.identity(folder, (1,) * rank)]
    for title, size in (("2^28 + 1", 2**28 + 1), ("2^62", 2**62)):
        yield f"dimension of {title}", "dimension=", ["info", tiny.identity(folder, (size,))]
    for title, shape in (("16 GiB + 256 KiB", (2**16 + 1, 2**16)), ("2^86 bytes", (2**28,) * 3)):
        yield f"tensor of {title}", "memory=", ["bench", tiny.identity(folder, shape)]
    yield "two outputs of 9 GiB", "memory=", ["bench", tiny.sum_and_difference(folder, (9, 2**28))]
    huge_picture = ["--shape", f"1,3,{2**18},{2**18}"]
    yield "made-up input of 768 GiB", "memory=", ["bench", tiny.colour_classifier(folder), *huge_picture]
    yield "/dev/zero as the weights", "not a regular file", ["info", path, "-w", ZERO]


def loop_cases(folder: Path) -> Iterator[Case]:
    np.save(folder / "x.npy", [0.0])
    for depth, trips in ((1, 1_000_001), (1, 2**62), (3, 1000)):
        np.save(folder / "trips.npy", trips)
        words = [tiny.counter(folder, depth), "-i", folder / "trips.npy", folder / "x.npy"]
        yield f"{depth} deep, {trips:,} loop trips", "loop-trips=", words


def input_cases(folder: Path) -> Iterator[Case]:
    run, path = [tiny.identity(folder, (-1, -1)), "-i"], folder / "input"
    for width, height in ((2**14, 2**13 + 1), (2**31 - 1, 2**31 - 1)):
        yield f"PNG of {width} x {height}", "pixels=", [*run, oversized.png(path, width, height)]
    for width, height in ((2**14, 2**13 + 1), (65_500, 65_500)):
        yield f"JPEG of {width} x {height}", "pixels=", [*run, oversized.jpeg(path, width, height)]
    for kind, write in (("PNG", oversized.png), ("JPEG", oversized.jpeg)):
        yield f"{kind} of 2^27 pixels, cut short", kind, [*run, write(path, 2**14, 2**13)]
    yield "PNG of too many pixels, 7 GB of text", "pixels=", [*run, oversized.png(path, 2**14, 2**14, 1000)]
    yield "JPEG of 2048 x 2048, 100,000 scans", "scans", [*run, oversized.progressive_jpeg(path, 2048, 10**5)]
    yield ".npy with an axis of 2^28 + 1", "dimension=", [*run, oversized.npy(path, (1, 2**28 + 1), True)]
    yield ".npy of 1 TiB", "memory=", [*run, oversized.npy(path, (2**20, 2**20), True)]
    yield ".npy that only claims 16 GiB", "too short", [*run, oversized.npy(path, (2**17, 2**17), False)]
    yield "1 TiB that starts as a JPEG", "pixels=", [*run, oversized.sparse(path, TERABYTE, b"\xff\xd8\xff")]

    np.save(folder / "x.npy", [[0.0]])
    label = [*run, folder / "x.npy", "--labels"]
    for title, zeros in (("1 TiB of zeros", oversized.sparse(path, TERABYTE)), ("/dev/zero", ZERO)):
        yield f"{title} as an input", "not an .npy", [*run, zeros]
        yield f"{title} as labels", "limit of 32 MiB", [*label, zeros]
    path.write_text("\n" * 2**25)
    yield "2^25 labels", "1000000 labels", [*label, path]


def is_cheap(title: str, cause: str, words: Words) -> bool:
    """GNU time measures, since a child of this process would inherit its peak memory."""
    command = ["time", "--quiet", "--format", "%U %S %M", PROGRAM, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    message, _, usage = done.stderr.rstrip().rpartition("\n")
    user, system, kibibytes = map(float, usage.split())
    seconds, megabytes = user + system, kibibytes * 1024 / 1e6
    named = done.returncode == 1 and cause in message
    said = f"`{cause.rstrip('=')}`" if named else f"unexpected: {message[-200:]!r}"
    print(f"| {title} | {seconds:.2f} | {megabytes:.0f} | {said} |", flush=True)
    return named and seconds < MOST_SECONDS and megabytes < MOST_MB


def main() -> int:
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))  # a missed refusal must not fill the machine
    print("| File | CPU seconds | Peak MB | The message says |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        groups = (network_cases, loop_cases, input_cases)
        cheap = [is_cheap(*case) for cases in groups for case in cases(Path(folder))]
    return 0 if all(cheap) else 1


if __name__ == "__main__":
    sys.exit(main())
