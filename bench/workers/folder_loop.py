"""Scores a folder as OpenVINO's samples would. usage: NET.xml FOLDER THREADS [KEY VALUE]...

It prints a CSV row for each of the five best classes of each picture.
"""

from __future__ import annotations

import csv
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

# Importing openvino reports to Intel, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
cv2, ov = import_module("cv2"), import_module("openvino")


def main(xml: str, folder: str, threads: str, *pairs: str) -> None:
    cv2.setNumThreads(int(threads))
    core = ov.Core()
    model = core.read_model(xml)
    _, _, height, width = model.input().shape
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    steps.input().model().set_layout(ov.Layout("NCHW"))
    config = {"INFERENCE_NUM_THREADS": threads, **dict(zip(pairs[::2], pairs[1::2], strict=True))}
    request = core.compile_model(steps.build(), "CPU", config).create_infer_request()
    table = csv.writer(sys.stdout)
    table.writerow(["file", "class", "score"])
    for path in sorted(Path(folder).iterdir()):
        pixels = cv2.resize(cv2.imread(str(path)), (width, height))
        scores = request.infer(pixels[np.newaxis])[0].ravel()
        table.writerows((path, best, scores[best]) for best in np.argsort(-scores)[:5])


if __name__ == "__main__":
    main(*sys.argv[1:])
