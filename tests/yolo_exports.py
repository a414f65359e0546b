"""Checks `irrun run`, without flags, against Ultralytics' own pipeline.

    python tests/yolo_exports.py build/irrun [NAME_PART ...]

The package builds each network from its configuration with seeded weights, and exports it. Nothing is
downloaded. `./dev test yolo` installs what this needs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SCRATCH = tempfile.TemporaryDirectory()
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=SCRATCH.name)
# Importing openvino reports to Intel, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import torch  # noqa: E402
import ultralytics  # noqa: E402

ultralytics.settings.update(sync=False)

SIDE, CANDIDATES = 320, 20
# Only the first is padded by whole mask cells. Elsewhere Ultralytics blurs its masks by resizing twice.
SIZES = [(500, 275), (213, 350)]
PIXEL, SCORE, MASK_OVERLAP = 1, 2e-3, 0.98
CASES = {
    "yolo11n": {},
    "yolo11n-seg": {},
    "yolo11n-pose": {},
    "yolo11n-obb": {},
    "yolo11n-cls": {},
    "yolov8n, dynamic": {"dynamic": True},
    "yolov8n-seg, with NMS": {"nms": True},
    "yolo11n-pose, as ONNX": {"format": "onnx", "simplify": False},
    "yolo26n": {},
    "yolo26n-pose": {},
}


def pictures(folder):
    rng = np.random.default_rng(0)
    for index, size in enumerate(SIZES):
        blobs = Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8))
        blobs.resize(size, Image.Resampling.BICUBIC).save(path := folder / f"{index}.png")
        yield path


def seeded(name, files):
    """Fresh weights give every place the same score. So the normalisations are fitted to the pictures, and
    the classes' biases are set so that some places pass the threshold."""
    torch.manual_seed(0)
    yolo = ultralytics.YOLO(f"{name}.yaml")
    network, head = yolo.model, yolo.model.model[-1]
    padded = [ImageOps.pad(Image.open(file), (SIDE, SIDE), color=(114, 114, 114)) for file in files]
    pixels = torch.tensor(np.stack(padded).transpose(0, 3, 1, 2) / 255, dtype=torch.float32)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.constant_(layer.weight, 0.5)
    ends = [level[-1] for key in ("cv3", "one2one_cv3") for level in getattr(head, key, None) or []]
    logits = {}
    hooks = [end.register_forward_hook(lambda end, _, y: logits.update({end: y})) for end in ends]
    with torch.no_grad():
        for end in ends:
            end.weight *= 2
        network.train()(pixels)
        network.eval()(pixels)
        for end, hook in zip(ends, hooks, strict=True):
            hook.remove()
            end.bias -= logits[end].amax(1).flatten(1).topk(CANDIDATES).values[:, -1].min() + 1
    return yolo


def decoded(mask):
    runs = np.repeat(np.arange(len(mask["counts"])) % 2, mask["counts"])
    return runs.astype(bool).reshape(mask["size"], order="F")


def compare_classes(output, result):
    classes, scores = ([entry[key] for entry in output["top"]] for key in ("class", "score"))
    expected = np.array([result.probs.top5conf, result.probs.data[classes]])
    error = np.abs(scores / expected - 1).max()
    assert error < 0.05, f"scores differ by {error:.1%}"  # Pillow rounds to whole levels as it resizes
    return f"the best five scores within {error:.2%}"


def compare_detections(output, result, all_of_them=True):
    turned = result.obb is not None
    theirs, ours = result.obb if turned else result.boxes, output["detections"]
    assert len(theirs) > 0 and (len(ours) == len(theirs) or not all_of_them), (
        f"{len(ours)} detections, not {len(theirs)}"
    )
    places = np.array([np.mean(each["corners"], 0)[:2] if turned else each["pixels"] for each in ours])
    expected = (theirs.xywhr[:, :2] if turned else theirs.xyxy).numpy()
    if result.keypoints is not None:
        places = np.hstack([places, [np.ravel(each["points"]) for each in ours]])
        expected = np.hstack([expected, result.keypoints.data.flatten(1).numpy()])
    classes = np.array([each["class"] for each in ours])
    worst, overlaps = 0.0, []
    for index, place in enumerate(expected):
        scores = np.abs([each["score"] - float(theirs.conf[index]) for each in ours])
        fits = (classes == int(theirs.cls[index])) & (scores < SCORE)
        distances = np.where(fits, np.abs(places - place).max(1), np.inf)
        best = np.where(distances <= PIXEL, scores, np.inf).argmin()
        match, worst = ours[best], max(worst, distances[best])
        assert match["label"] == result.names[match["class"]]
        if turned:
            apart = np.array(match["corners"])[:, np.newaxis, :2] - theirs.xyxyxyxy[index].numpy()
            worst = max(worst, np.abs(apart).max(2).min(0).max())
        if result.masks is not None and result.masks.shape[1:] == result.orig_shape:
            a, b = decoded(match["mask"]), result.masks.data[index].numpy() > 0
            overlaps.append(((a & b).sum(), (a | b).sum()))
    assert worst <= PIXEL, f"a place differs by {worst:.2f} pixels"
    report = f"{len(ours)} detections within {worst:.3f} pixels"
    if not overlaps:
        return report
    overlap = np.divide(*np.sum(overlaps, 0))
    assert overlap >= MASK_OVERLAP, f"masks overlap by {overlap:.3f}"
    return f"{report}, masks overlap by {overlap:.3f}"


def check(program, case, folder):
    name, options, files = case.partition(",")[0], CASES[case], list(pictures(folder))
    seeded(name, files).save(weights := folder / f"{name}.pt")
    exported = ultralytics.YOLO(weights).export(**{"format": "openvino", "imgsz": SIDE} | options)
    original = ultralytics.YOLO(weights)
    for file in files:
        (result,) = original(file, imgsz=SIDE, rect="dynamic" in options, retina_masks=False)
        output = json.loads(subprocess.check_output([program, "run", exported, "-i", file, "--json"]))
        compare = compare_detections if result.probs is None else compare_classes
        yield compare(output["outputs"][0], result)
        if result.masks is not None and file == files[0]:
            # For masks in the picture's size, it also drops the detections that lie wholly in the padding.
            (result,) = original(file, imgsz=SIDE, rect=False, retina_masks=True)
            yield compare_detections(output["outputs"][0], result, all_of_them=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("parts", nargs="*", default=[""])
    args, failed = parser.parse_args(), False
    for case in (case for case in CASES if any(part in case for part in args.parts)):
        try:
            reports = check(args.program.resolve(), case, Path(tempfile.mkdtemp(dir=SCRATCH.name)))
            print(f"ok    {case}: {'; '.join(reports)}", flush=True)
        except AssertionError as failure:
            print(f"FAIL  {case}: {failure}", flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
