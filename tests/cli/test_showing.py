"""What `run` prints for a person, and what it draws."""

import numpy as np
import pytest
import tiny
from PIL import Image
from program import as_json, irrun, refusal, saved

DETECTIONS = np.zeros((1, 1, 10, 7), np.float32)
DETECTIONS[0, 0, :4] = [
    [0, 1, 0.9, 0.25, 0.25, 0.75, 0.75],
    [0, 2, 0.3, -5, 0, 1e30, 1],
    [-1, 0, 0, 0, 0, 0, 0],
    [0, 1, 0.99, 0, 0, 1, 1],  # past the end of the list
]
CLASSES = np.arange(30).reshape(1, 6, 5) % 4
PALETTE = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]])
RAMP = np.linspace(0, 255, 60).round().astype(np.float32).reshape(1, 3, 4, 5)


@pytest.fixture
def grey(tmp_path):
    Image.new("RGB", (40, 20), (9, 9, 9)).save(tmp_path / "grey.png")
    return tmp_path / "grey.png"


def giving(array, picture):
    return [tiny.constant_output(picture.parent, array), "-i", picture]


def drawn(array, picture, *flags):
    message = irrun(*giving(array, picture), "-o", picture.with_name("y.png"), *flags).stderr
    return np.asarray(Image.open(picture.with_name("y.png"))), message


def test_the_top_five(grey):
    lines = irrun(*giving(np.float32([[3, 9, 1, 7, 8, 2, 7]]), grey), "--top", 5).stdout.splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["1", "4", "3", "6", "0"]


def test_shape_and_range(grey):
    assert irrun(*giving(RAMP, grey)).stdout == "y: f32 [1,3,4,5], range 0 to 255\n"


@pytest.mark.parametrize(
    "file",
    [
        "zéro\n\ntwo, too\n".encode(),
        "# classes\r\nzéro \r\n\r\ntwo, too\r\n\r\n".encode("utf-8-sig"),
        "zéro\r\rtwo, too".encode(),
        "zéro\r\n\r\ntwo, too\r\n".encode("utf-16"),
        "\ufeffzéro\n\ntwo, too".encode("utf-16-be"),
    ],
)
def test_labels_as_editors_save_them(grey, file):
    grey.with_name("labels").write_bytes(file)
    (output,) = as_json(*giving(np.float32([[3, 2, 1]]), grey), "--labels", grey.with_name("labels"))[
        "outputs"
    ]
    assert [entry["label"] for entry in output["top"]] == ["zéro", None, "two, too"]


@pytest.mark.parametrize(
    ("file", "cause"), [(b"z\xe9ro", "UTF-8"), (b"a\0b\0", "UTF-8"), (b"\n", "no labels")]
)
def test_bad_labels(grey, file, cause):
    grey.with_name("labels").write_bytes(file)
    assert cause in refusal(*giving(np.float32([[3, 2, 1]]), grey), "--labels", grey.with_name("labels"))


@pytest.mark.parametrize(
    ("text", "first", "names"),
    [("cat\ndog", 1, ["cat", "dog", None]), ("none\nbee\ncat\ndog", -1, ["cat", "dog", "bee"])],
)
def test_labels_of_another_length(grey, text, first, names):
    grey.with_name("labels").write_text(text)
    words = [*giving(np.float32([[1, 3, 2]]), grey), "--labels", grey.with_name("labels")]
    assert f"has {len(text.split())} labels, but output 'y' has 3 classes" in refusal(
        *words, "-o", grey.with_name("y.npy")
    )
    assert not grey.with_name("y.npy").exists()
    assert [entry["label"] for entry in as_json(*words, "--first-label", first)["outputs"][0]["top"]] == names


def test_labels_end_before_a_detected_class(grey):
    grey.with_name("labels").write_text("cat\ndog\n")
    words = [*giving(DETECTIONS, grey), grey, "--labels", grey.with_name("labels")]
    assert refusal(*words).count("at least 3 classes") == 1
    assert as_json(*words, "--first-label", 1)["outputs"][0]["detections"][0]["label"] == "cat"


def test_labels_go_to_the_output_that_they_fit(grey):
    graph = tiny.Graph()
    graph.input("picture", (1, 3, 8, 8))
    heads = [tiny.times(graph, f"y{n}", graph.constant(np.float32([range(n)])), 1) for n in (3, 2)]
    grey.with_name("labels").write_text("no\nyes\n")
    report = as_json(
        graph.save(grey.with_name("net.xml"), *heads), "-i", grey, "--labels", grey.with_name("labels")
    )
    assert "top" not in report["outputs"][0]
    assert report["outputs"][1]["top"][0]["label"] == "yes"


def test_options_with_nothing_to_act_on_are_named(grey):
    grey.with_name("labels").write_text("cat\n")
    message = irrun(*giving(RAMP, grey), "--labels", grey.with_name("labels"), "--threshold", 0.1).stderr
    assert "--labels had no effect" in message
    assert "--threshold had no effect" in message


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize(
    ("element_type", "low", "high"),
    [("i32", 2**24 + 1, 2**31 - 1), ("i64", 1 - 2**63, 2**62 + 1), ("u64", 2**53 + 1, 2**64 - 1)],
)
def test_integers_are_shown_exactly(tmp_path, element_type, low, high, count):
    x = np.array([high] + [low] * (count - 1), f"{element_type[0]}8")
    graph = tiny.Graph()
    words = [
        graph.save(tmp_path / "net.xml", graph.input("x", (count,), element_type)),
        "-i",
        saved(tmp_path / "x.npy", x),
    ]
    (output,) = as_json(*words)["outputs"]
    assert (output["min"], output["max"]) == (low, high)
    assert irrun(*words).stdout.endswith(
        f"values {high} {low}\n" if count == 2 else f"range {low} to {high}\n"
    )


def test_detections(grey):
    assert "1 detection with" in irrun(*giving(DETECTIONS, grey)).stdout
    (output,) = as_json(*giving(DETECTIONS, grey), "--threshold", 0.2)["outputs"]
    assert [row["class"] for row in output["detections"]] == [1, 2]
    assert output["detections"][0]["box"] == [0.25, 0.25, 0.75, 0.75]


def test_boxes_are_drawn_over_the_original_picture(grey):
    outline = np.zeros((20, 40), bool)
    outline[5:16, 10:31] = True
    outline[6:15, 11:30] = False
    assert np.array_equal((drawn(DETECTIONS, grey)[0] != 9).any(axis=2), outline)
    assert (drawn(DETECTIONS, grey, "--threshold", 0.2)[0][[0, -1]] != 9).all()


def test_boxes_are_drawn_over_a_tensor(tmp_path):
    picture, _ = drawn(DETECTIONS, saved(tmp_path / "x.npy", np.linspace(-1, 1, 192).reshape(1, 3, 8, 8)))
    assert picture.shape == (8, 8, 3)
    assert (picture[0, 0, 2], picture[7, 7, 0]) == (0, 255)


@pytest.mark.parametrize(
    ("array", "flags", "expected", "said"),
    [
        (RAMP, [], RAMP[0, ::-1], "0..255"),
        (RAMP / 255, ["--rgb"], RAMP[0], "0..1"),
        (RAMP.transpose(0, 2, 3, 1), ["--rgb"], RAMP[0], "0..255"),
        (RAMP - 100, ["--rgb", "--output-scale", 2], np.clip(2 * RAMP[0] - 200, 0, 255), "0..127.5"),
        (RAMP[:, :1], [], RAMP[0, :1], "0..255"),
    ],
)
def test_a_picture_says_its_range(grey, array, flags, expected, said):
    picture, message = drawn(array, grey, *flags)
    assert np.array_equal(np.atleast_3d(picture), expected.transpose(1, 2, 0))
    assert f"taken as {said}" in message


@pytest.mark.parametrize(
    "array", [CLASSES, np.float32(CLASSES), np.eye(4, dtype=np.float32)[CLASSES].transpose(0, 3, 1, 2)]
)
def test_a_mask_has_a_colour_per_class(grey, array):
    assert np.array_equal(drawn(array, grey)[0], PALETTE[CLASSES[0]])


def test_scores_are_not_a_picture(grey):
    assert ".npy" in refusal(*giving(np.float32([[1, 2]]), grey), "-o", grey.with_name("y.png"))
    assert not grey.with_name("y.png").exists()


def frames(network, arrays):
    folder = network.parent
    files = [saved(folder / f"{index}.npy", array) for index, array in enumerate(arrays)]
    irrun(network, "-i", *files, "-o", folder / "y.png")
    return [np.asarray(Image.open(folder / f"{index}.y.png")) for index in range(len(arrays))]


@pytest.mark.parametrize(("levels", "expected"), [([1, 200, 2], [1, 200, 2]), ([0.2, 1, 0], [51, 255, 0])])
def test_frames_share_a_scale(tmp_path, levels, expected):
    drawings = frames(
        tiny.identity(tmp_path, (1, 1, 4, 5)), [np.full((1, 1, 4, 5), level) for level in levels]
    )
    assert [drawing.max() for drawing in drawings] == expected


def test_a_frame_of_whole_numbers_is_no_mask_among_pictures(tmp_path):
    drawings = frames(tiny.identity(tmp_path, (1, 4, 5)), [np.full((1, 4, 5), level) for level in (7, 99.75)])
    assert [drawing.max() for drawing in drawings] == [7, 100]


def test_tensors_behind_boxes_share_a_scale(tmp_path):
    ramps = [np.linspace(0, high, 192).reshape(1, 3, 8, 8) for high in (1, 5)]
    assert [drawing[7, 7, 0] for drawing in frames(tiny.constant_output(tmp_path, DETECTIONS), ramps)] == [
        51,
        255,
    ]


def test_a_picture_that_would_be_white_is_refused(grey):
    assert "--output-scale" in refusal(*giving(RAMP * 16, grey), "-o", grey.with_name("y.png"))
    assert np.array_equal(
        drawn(RAMP * 16, grey, "--rgb", "--output-scale", 1 / 16)[0], RAMP[0].transpose(1, 2, 0)
    )
