"""Classes, boxes, masks and key points, in the pixels of the picture. The picture is 256x128 and the input
64x64, so a letterbox takes (x, y) of the input to (4 x, 4 y - 64)."""

import csv
import io

import numpy as np
import pytest
import tiny
from PIL import Image
from program import as_json, irrun, refusal

# Centre, size, and the scores of two classes.
ROWS = np.zeros((20, 6))
ROWS[:4] = [
    [20, 30, 10, 8, 0.1, 0.6],  # another class than the next, so it stays
    [20, 30, 10, 8, 0.9, 0.1],
    [20, 30, 10, 9, 0.8, 0.1],  # suppressed
    [60, 20, 20, 20, 0.2, 0.3],  # partly outside
]
FINAL = np.zeros((20, 6))
FINAL[:3] = [[15, 26, 25, 34, 0.9, 0], [15, 26, 25, 34, 0.6, 1], [50, 10, 70, 30, 0.3, 1]]
BOX = [60, 40, 100, 72]
FOUND = [("cat", 0.9, BOX), ("sea_lion", 0.6, BOX), ("sea_lion", 0.3, [200, 0, 256, 56])]


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (256, 128), (9, 9, 9)).save(tmp_path / "p.png")
    return tmp_path / "p.png"


def columns(*extras):
    return np.hstack([ROWS, np.tile(extras, (len(ROWS), 1))]).T[np.newaxis]


def detections(network, picture, *flags):
    return as_json(network, "-i", picture, *flags)["outputs"][0]["detections"]


def in_short(found):
    return [(each["label"], round(each["score"], 4), np.round(each["pixels"], 3).tolist()) for each in found]


@pytest.mark.parametrize(
    "head",
    [columns()[0], np.insert(ROWS * [1, 1, 1, 1, 1 / 0.9, 1 / 0.9], 4, 0.9, axis=1), FINAL],
    ids=["v8", "v5", "end-to-end"],
)
def test_yolo_heads(picture, head):
    assert in_short(detections(tiny.detector(picture.parent, [head]), picture)) == FOUND


@pytest.mark.parametrize(
    ("flags", "scores"),
    [
        (["--threshold", 0.5], [0.9, 0.6]),
        (["--iou", 0.9], [0.9, 0.8, 0.6, 0.3]),
        (["--set", "agnostic_nms=YES"], [0.9, 0.3]),
    ],
)
def test_thinning(picture, flags, scores):
    found = detections(tiny.detector(picture.parent, columns()), picture, *flags)
    assert [each["score"] for each in found] == pytest.approx(scores)


@pytest.mark.parametrize(
    ("resize", "box"),
    [("stretch", [60, 52, 100, 68]), ("fit", [60, 104, 100, 128]), ("crop", [94, 52, 114, 68])],
)
def test_boxes_follow_the_resizing(picture, resize, box):
    found = detections(tiny.detector(picture.parent, columns()), picture, "--resize", resize)
    assert in_short(found)[0][2] == box


def test_a_mask_lies_inside_its_box(picture):
    prototypes = np.zeros((1, 3, 16, 16))
    prototypes[0, 1] = np.where(np.arange(16) < 5, 1, -1)  # the picture's first 80 columns
    found = detections(tiny.detector(picture.parent, columns(0, 1, 0), prototypes), picture)
    assert in_short(found) == FOUND[:2]  # the third has an empty mask
    counts, expected = found[0]["mask"]["counts"], np.zeros((128, 256))
    expected[40:72, 60:80] = 1
    assert np.array_equal(np.repeat(np.arange(len(counts)) % 2, counts), expected.ravel("F"))


def test_key_points(picture):
    network = tiny.detector(picture.parent, columns(18, 28, 0.75, 70, 32, 0.25))
    assert detections(network, picture)[0]["points"] == [[72, 48, 0.75], [256, 64, 0.25]]


def test_turned_boxes(picture):
    corners = detections(tiny.detector(picture.parent, columns(np.pi / 2)), picture, "--task", "obb")[0][
        "corners"
    ]
    assert sorted(np.round(corners, 3)[:, :2].tolist()) == [[64, 36], [64, 76], [96, 36], [96, 76]]


def test_boxes_with_labels_apart(picture):
    graph = tiny.Graph()
    graph.input("picture", (1, 3, 64, 64))
    boxes = tiny.times(graph, "boxes", graph.constant(np.float32([FINAL[:2, :5]])), 1)
    classes = graph.constant(np.int64([[0, 1]]))
    network = graph.save(
        picture.with_name("net.xml"), boxes, graph.layer("Maximum", "labels", classes, classes)
    )
    tiny.described(network, labels="cat sea_lion", resize_type="fit_to_window_letterbox")
    assert in_short(detections(network, picture)) == FOUND[:2]


@pytest.mark.parametrize(
    ("model_info", "scores"),
    [({"model_type": "Classification", "topk": 2}, [0.6, 0.3]), ({"multilabel": "True"}, [2 / 3])],
)
def test_a_classifier_gives_probabilities(picture, model_info, scores):
    logits = np.log(np.float32([[1, 6, 3]]) / 3.0001)
    network = tiny.described(tiny.constant_output(picture.parent, logits), labels="a b c", **model_info)
    top = as_json(network, "-i", picture)["outputs"][0]["top"]
    assert top[0]["label"] == "b"
    assert [entry["score"] for entry in top] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("shape", [(1, 10), (1, 70, 1, 1), (1, 84, 400), (1, 400, 4), (1, 255, 2, 2)])
def test_an_unknown_output_stays_a_tensor(picture, shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    words = [tiny.constant_output(picture.parent, values, (1, 3, 64, 64)), "-i", picture]
    assert not {"top", "detections"} & set(as_json(*words)["outputs"][0])
    assert "not known to be" in refusal(*words, "-o", picture.with_name("y.png"))
    assert "no rows" in refusal(*words, "--csv")


def table(*words):
    return list(csv.DictReader(io.StringIO(irrun(*words, "--csv").stdout)))


def test_a_row_per_detection(picture):
    rows = table(tiny.detector(picture.parent, columns()), "-i", picture, picture)
    sides = ("left", "top", "right", "bottom")
    assert [
        (row["label"], float(row["score"]), [float(row[key]) for key in sides]) for row in rows
    ] == 2 * FOUND
    assert {(row["file"], row["picture_width"]) for row in rows} == {(str(picture), "256")}


def test_text_stays_text_in_a_spreadsheet(picture, monkeypatch):
    monkeypatch.chdir(picture.parent)
    picture.rename('=1,"a"\n.png')
    picture.with_name("labels").write_text("@SUM(1)\na;+b\nzéro\n")
    network = tiny.constant_output(picture.parent, np.float32([[3, 2, 1]]))
    rows = table(network, "-i", '=1,"a"\n.png', "--labels", "labels")
    assert [row["label"] for row in rows] == ["'@SUM(1)", "a;'+b", "zéro"]
    assert {row["file"] for row in rows} == {'\'=1,"a"\n.png'}


def test_labels_and_scores_are_drawn(picture):
    def drawn(head, label, name="y.png"):
        network = tiny.detector(picture.parent, head, labels=f"{label} other")
        irrun(network, "-i", picture, "-o", picture.with_name(name), "--threshold", 0.7)
        return np.asarray(Image.open(picture.with_name(name)), int)

    first = drawn(columns(), "cat")
    assert (first[40:73, 60] != 9).any(axis=1).all()
    for other in (drawn(columns(), "cow"), drawn(np.where(columns() == 0.9, 0.85, columns()), "cat")):
        rows = np.flatnonzero((first != other).any(axis=(1, 2)))
        assert 29 <= rows.min() <= rows.max() < 40
    assert np.abs(drawn(columns(), "cat", "y.jpg") - first).mean() < 2
