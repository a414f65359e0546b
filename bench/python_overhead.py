#!/usr/bin/env python3
"""Measures what the Python package adds to a call, on a network so small that the call is all there is."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import irrun
import irrun.openvino as ov
import numpy as np
from convert import ROOT

CALLS, ROUNDS = 1000, 25
PORT = '<port id="{}" precision="FP32"><dim>1</dim><dim>8</dim></port>'
NETWORK = f"""<net version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,8" element_type="f32"/>
  <output>{PORT.format(0)}</output></layer>
<layer id="1" name="y" type="Relu" version="opset1"><input>{PORT.format(0)}</input>
  <output>{PORT.format(1)}</output></layer>
<layer id="2" name="result" type="Result" version="opset1"><input>{PORT.format(0)}</input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="2" to-port="0"/>
</edges></net>"""


def microseconds(call: Callable[[], object]) -> float:
    return 1e6 * statistics.median(timeit.repeat(call, number=CALLS, repeat=ROUNDS)) / CALLS


def microseconds_in_c() -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        Path(file.name).write_text(NETWORK)
        command = [
            str(ROOT / "build/irrun"),
            "bench",
            file.name,
            "--random-weights",
            "-j1",
            "-t0.2",
            "--json",
        ]
        return 1e3 * float(json.loads(subprocess.check_output(command))["median_ms"])


def main() -> None:
    x = np.ones((1, 8), np.float32)
    static = irrun.Network(NETWORK.encode(), threads=1)
    dynamic = irrun.Network(NETWORK.encode(), threads=1, shapes=(-1, 8))
    compiled = ov.compile_model(NETWORK.encode(), "CPU", {"INFERENCE_NUM_THREADS": 1})
    in_c = microseconds_in_c()
    print(f"Python adds to a call that takes {in_c:.1f} us in C (target: under 20 us)")
    print(f"  by position    {microseconds(lambda: static(x)) - in_c:5.1f} us")
    print(f"  by name        {microseconds(lambda: static(x=x)['y']) - in_c:5.1f} us")
    print(f"  dynamic shape  {microseconds(lambda: dynamic(x)) - in_c:5.1f} us")
    print(f"  as OpenVINO    {microseconds(lambda: compiled(x)[0]) - in_c:5.1f} us")


if __name__ == "__main__":
    main()
