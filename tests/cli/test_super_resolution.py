"""The network in networks/ beats bilinear enlargement on pictures that training never saw."""

import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from program import PROGRAM, ROOT


def demo(folder, *picture):
    """The PSNR that the demo prints for each method."""
    command = [sys.executable, ROOT / "networks/demo.py", "--irrun", PROGRAM, "--output", folder, *picture]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {method: float(score) for method, score in re.findall(r"(\w+): PSNR (\S+) dB", printed)}


def test_the_drawn_picture_gains_over_bilinear(tmp_path):
    scores = demo(tmp_path)
    assert scores["irrun"] > scores["bilinear"] + 4


def test_the_printed_score_is_that_of_the_written_picture(tmp_path):
    rows, columns = np.indices((91, 150))
    rings = np.hypot(rows - 40, columns - 70) // 7 % 2
    original = np.where(rings[..., None], (230, 180, 40), (20, 60, 150)).astype(np.uint8)
    Image.fromarray(original).save(tmp_path / "rings.png")

    scores = demo(tmp_path, tmp_path / "rings.png")

    error = np.asarray(Image.open(tmp_path / "enlarged.png"), float) - original[:90]
    assert scores["irrun"] == pytest.approx(10 * np.log10(255**2 / np.mean(error**2)), abs=0.01)
    assert scores["irrun"] > scores["bilinear"] + 2
