"""The CSV of the Ray example. tests/package runs the whole of it."""

import csv
import io
import runpy
import sys
import types

import numpy as np
from program import ROOT


def test_a_path_stays_in_its_cell(monkeypatch):
    for module in ("ray", "irrun"):
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
    write_table = runpy.run_path(str(ROOT / "examples/score_with_ray.py"))["write_table"]
    paths = ["/a\rb.png", "/a\nb.png", "/a\r\nb.png", '/a,"b".png']
    stream = io.StringIO(newline="")
    write_table([{"path": path, "class": np.int64(3), "score": np.float32(0.5)} for path in paths], stream)
    stream.seek(0)
    assert list(csv.reader(stream)) == [["path", "class", "score"], *([path, "3", "0.5"] for path in paths)]
