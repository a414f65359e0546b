"""The pictures and the CSV of the Ray example. tests/package runs the whole of it."""

import csv
import io
import runpy
import sys
import types

import numpy as np
import pytest
from PIL import ExifTags, Image
from program import ROOT


@pytest.fixture
def example(monkeypatch):
    for module in ("ray", "irrun"):
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
    return runpy.run_path(str(ROOT / "examples/score_with_ray.py"))


def png(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", **options)
    return file.getvalue()


def test_a_picture_is_turned_upright(example):
    upright = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert np.array_equal(example["decode"](png(np.rot90(upright), exif=exif)), upright)


def test_sixteen_bits_are_scaled(example):
    grey = example["decode"](png(np.uint16([[0, 100 * 257, 65535]])))
    assert grey.tolist() == [[[0] * 3, [100] * 3, [255] * 3]]


def test_a_path_stays_in_its_cell(example):
    paths = ["/a\rb.png", "/a\nb.png", "/a\r\nb.png", '/a,"b".png']
    stream = io.StringIO(newline="")
    example["write_table"](
        [{"path": path, "class": np.int64(3), "score": np.float32(0.5)} for path in paths], stream
    )
    stream.seek(0)
    assert list(csv.reader(stream)) == [["path", "class", "score"], *([path, "3", "0.5"] for path in paths)]
