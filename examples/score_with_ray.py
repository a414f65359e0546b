#!/usr/bin/env python3
"""Classifies a folder of pictures on a Ray cluster, with one network per actor.

Needs `pip install 'ray[data]' pillow`. RAY_ADDRESS names a cluster; without it Ray starts on this machine.
The network reaches the actors as a pickle, so they need irrun but not its files.
"""

from __future__ import annotations

import argparse
import csv
import io
import sys
from collections.abc import Iterable
from typing import Any, TextIO

import irrun
import numpy as np
import ray
from numpy.typing import NDArray
from PIL import Image, ImageOps

Batch = dict[str, NDArray[Any]]
EXTENSIONS = ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "gif"]


def decode(contents: bytes) -> NDArray[np.uint8]:
    """Upright RGB. Ray's own reader ignores the Exif orientation, and clips grey pictures of 16 bits."""
    picture = Image.open(io.BytesIO(contents))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):
        return np.dstack([np.rint(np.asarray(picture) / 257).astype(np.uint8)] * 3)
    return np.asarray(picture.convert("RGB"))


class Scorer:
    def __init__(self, classifier: irrun.Vision) -> None:
        self.classifier = classifier

    def __call__(self, batch: Batch) -> Batch:
        best = [self.classifier(decode(file))[0] for file in batch["bytes"]]
        classes, scores = np.array([each.class_id for each in best]), np.array([each.score for each in best])
        return {"path": batch["path"], "class": classes, "score": scores}


def write_table(rows: Iterable[dict[str, Any]], stream: TextIO) -> None:
    # Minimal quoting would leave a carriage return bare, since it is not the line terminator.
    table = csv.DictWriter(
        stream, ["path", "class", "score"], lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    table.writeheader()
    table.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", help="NET.xml, a classifier; without metadata it gets BGR in 0..255")
    parser.add_argument("folder", help="a folder or URL that every node can read")
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1, help="per actor")
    args = parser.parse_args()

    classifier = irrun.Vision(irrun.Network(args.network, threads=args.threads), topk=1)
    files = ray.data.read_binary_files(args.folder, include_paths=True, file_extensions=EXTENSIONS)
    scored = files.map_batches(
        Scorer,
        fn_constructor_args=(classifier,),
        compute=ray.data.ActorPoolStrategy(size=args.actors),
        num_cpus=args.threads,
        batch_size=32,
    )
    write_table(scored.iter_rows(), sys.stdout)


if __name__ == "__main__":
    main()
