#!/usr/bin/env python3
"""Halves a picture, enlarges it again with irrun and with bilinear interpolation, and scores both."""

from __future__ import annotations

import argparse
import math
import statistics
import subprocess
import sys
from pathlib import Path

import pictures
from PIL import Image, ImageChops, ImageDraw, ImageStat

NETWORK = Path(__file__).with_name("super_resolution.xml")
DRAWN_SIZE = 384
DETAIL, ZOOM, CAPTION = 88, 3, 18  # the comparison shows a square from the middle, magnified


def psnr(picture: Image.Image, original: Image.Image) -> float:
    error = statistics.fmean(rms**2 for rms in ImageStat.Stat(ImageChops.difference(picture, original)).rms)
    return 10 * math.log10(255**2 / error) if error else math.inf


def comparison(panels: dict[str, Image.Image]) -> Image.Image:
    side = DETAIL * ZOOM
    sheet = Image.new("RGB", (len(panels) * (side + ZOOM) - ZOOM, side + CAPTION), "white")
    for index, (caption, picture) in enumerate(panels.items()):
        left, top = ((size - DETAIL) // 2 for size in picture.size)
        detail = picture.crop((left, top, left + DETAIL, top + DETAIL))
        sheet.paste(detail.resize((side, side), Image.Resampling.NEAREST), (index * (side + ZOOM), 0))
        ImageDraw.Draw(sheet).text((index * (side + ZOOM) + ZOOM, side + ZOOM), caption, "black")
    return sheet


def demonstrate(irrun: Path, original: Image.Image, folder: Path) -> None:
    original = original.convert("RGB").crop((0, 0, original.width // 2 * 2, original.height // 2 * 2))
    small = pictures.halve(original)
    folder.mkdir(parents=True, exist_ok=True)
    small.save(folder / "small.png")
    shape = f"1,3,{small.height},{small.width}"
    files = ["-i", str(folder / "small.png"), "-o", str(folder / "enlarged.png")]
    command = [str(irrun), "run", str(NETWORK), *files, "--shape", shape, "--output-scale", "1"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    enlargements = {
        "bilinear": small.resize(original.size, Image.Resampling.BILINEAR),
        "irrun": Image.open(folder / "enlarged.png").convert("RGB"),
    }
    scored = {
        f"{name}: PSNR {psnr(picture, original):.2f} dB": picture for name, picture in enlargements.items()
    }
    comparison(scored | {"original": original}).save(folder / "comparison.png", optimize=True)
    print(f"Enlarged {small.width}x{small.height} to {original.width}x{original.height}", *scored, sep="\n  ")
    print(f"See {folder / 'enlarged.png'} and {folder / 'comparison.png'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", help="default: a drawn one that training never saw")
    parser.add_argument("--irrun", type=Path, default=Path("build/irrun"))
    parser.add_argument("--output", type=Path, default=Path("build/demo"), help="the folder for the pictures")
    args = parser.parse_args()
    try:
        source = Image.open(args.picture) if args.picture else pictures.draw(pictures.UNSEEN_SEED, DRAWN_SIZE)
        demonstrate(args.irrun, source, args.output)
    except (OSError, ValueError, subprocess.CalledProcessError) as failure:
        sys.exit(f"demo: {failure}")
