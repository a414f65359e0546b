"""`irrun.Vision`. The command's tests cover the kinds of resizing and of heads, which it shares."""

import pickle
import runpy
import sys
import types

import irrun
import numpy as np
import pytest
import tiny
from PIL import Image
from program import ROOT

PICTURE = np.zeros((128, 256, 3), np.uint8)


def head(*extras):
    rows = np.zeros((20, 6 + len(extras)))
    rows[3] = [20, 30, 10, 8, 0.1, 0.5, *extras]
    return rows.T[np.newaxis]


def test_a_model_s_folder_gives_boxes_and_masks(tmp_path):
    tiny.detector(tmp_path, head(1, 0), np.ones((1, 2, 16, 16)))
    vision = pickle.loads(pickle.dumps(irrun.Vision(tmp_path)))
    assert (vision.labels, vision.settings["pad_value"]) == (("cat", "sea_lion"), "114")
    (found,) = vision(PICTURE)
    assert (found.label, found.score, found.box) == ("sea_lion", 0.5, (60, 40, 100, 72))
    assert found.mask.shape == (128, 256)
    assert found.mask.sum() == found.mask[40:72, 60:100].sum() == 32 * 40


def test_keywords_override_the_metadata(tmp_path):
    path = tiny.detector(tmp_path, head(18, 28, 1))
    assert irrun.Vision(path, confidence_threshold=0.6)(PICTURE) == []
    (found,) = irrun.Vision(path, labels=["a", "b"], resize_type="standard")(PICTURE)
    assert (found.label, found.points.tolist()) == ("b", [[72, 56, 1]])


def test_every_form_of_a_picture_gives_one_class(tmp_path):
    vision, red = irrun.Vision(tiny.colour_classifier(tmp_path)), Image.new("RGB", (30, 20), "red")
    array = np.asarray(red)
    forms = [red, red.convert("P"), red.convert("RGBA"), array[::2, ::-3], array * np.uint16(257)]
    assert [vision(form)[0].class_id for form in forms] == [2] * len(forms)
    assert vision(array[..., ::-1], bgr=True)[0].class_id == 2


def test_the_ray_example_s_scorer(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", types.ModuleType("ray"))
    scorer = runpy.run_path(str(ROOT / "examples/score_with_ray.py"))["Scorer"]
    Image.new("RGB", (9, 5), "lime").save(tmp_path / "p.png")
    batch = {"path": ["p.png"], "bytes": [(tmp_path / "p.png").read_bytes()]}
    assert scorer(irrun.Vision(tiny.colour_classifier(tmp_path), topk=1))(batch)["class"].tolist() == [1]


def test_all_sizes_get_one_shape(tmp_path):
    vision = irrun.Vision(tiny.detector(tmp_path, head()))
    for height, width, place in [(1, 999, (0, 31, 64, 1)), (100, 50, (16, 0, 32, 64))]:
        array, framing = vision.prepare(np.zeros((height, width), np.uint8))
        assert (array.shape, framing[4:]) == ((1, 3, 64, 64), place)
        assert np.count_nonzero(array == 0) == 3 * place[2] * place[3]


@pytest.mark.parametrize(
    ("settings", "picture", "cause"),
    [
        ({"treshold": 1}, PICTURE, "no setting 'treshold'"),
        ({"labels": ["one"]}, PICTURE, "1 labels for 3 classes"),
        ({"task": "none"}, PICTURE, "no output is known"),
        ({}, np.float32(PICTURE), "u8 or u16"),
        ({}, PICTURE.transpose(2, 0, 1), "1, 3 or 4 channels"),
        ({}, PICTURE[:0], "needs pixels"),
        ({}, None, "a picture is an array"),
    ],
)
def test_mistakes_are_named(tmp_path, settings, picture, cause):
    with pytest.raises(irrun.Error, match=cause):
        irrun.Vision(tiny.colour_classifier(tmp_path), **settings)(picture)
