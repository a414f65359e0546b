"""Generated cases of the layers that make and decode the boxes of detectors."""

from functools import partial

import numpy as np
from boxes import boxes, generator, numbered, scores
from generated import generated
from harness import case, const, f32, given, i32


def prior_case(draw, operator, **attributes):
    index = draw.pick("i4", "i8")
    # Where the sizes come at run time, OpenVINO rounds half of an odd `fixed_size` down, but not otherwise.
    setting = const if "fixed_size" in attributes else draw.setting
    return case(
        operator,
        setting(draw.ints(2, 1, 4), index),
        setting(draw.ints(2, 20, 300), index),
        offset=draw.pick(0.5, 0.5, 0.0, 0.3),
        variance=draw.pick([], [0.3], [0.1, 0.1, 0.2, 0.25]),
        clip=draw.chance(),
        **attributes,
    )


def lengths(draw, count):
    return [draw.randint(8, 200) / 2 for _ in range(count)]


@generated("PriorBox-1", "PriorBox-8")
def test_prior_box(draw, operator):
    count, kind = draw.randint(1, 3), draw.pick("caffe", "caffe", "mxnet", "dense")
    attributes = {
        "aspect_ratio": draw.sample([1.0, 2.0, 3.0, 0.5, 1.5], draw.randint(0, 3)),
        "flip": draw.chance(),
        "step": draw.pick(0.0, 8.0, 13.5),
    }
    if kind == "caffe":
        attributes |= {"min_size": lengths(draw, count), "max_size": lengths(draw, draw.pick(0, count))}
    elif kind == "mxnet":
        sizes = [size / 100 for size in lengths(draw, count)]
        attributes |= {"min_size": sizes, "scale_all_sizes": False, "step": draw.pick(-1.0, 0.0, 0.25)}
    else:
        attributes |= {
            "fixed_size": lengths(draw, count),
            "density": [float(density) for density in draw.ints(count, 1, 3)],
            "fixed_ratio": draw.pick([], [1.0], [2.5]),
        }
        if attributes["fixed_ratio"]:  # OpenVINO makes room for the aspect ratios too, and leaves junk there
            attributes["aspect_ratio"] = []
    if operator == "PriorBox-8":
        attributes["min_max_aspect_ratios_order"] = draw.chance()
    return prior_case(draw, operator, **attributes)


@generated()
def test_prior_box_clustered(draw):
    count = draw.randint(1, 4)
    steps = {key: draw.pick(0.0, 8.0, 13.5) for key in ("step", "step_w", "step_h")}
    sizes = {"width": lengths(draw, count), "height": lengths(draw, count)}
    return prior_case(draw, "PriorBoxClustered", **sizes, **steps)


@generated("DetectionOutput-1", "DetectionOutput-8")
def test_detection_output(draw, operator):
    images, count, classes = draw.randint(1, 3), draw.randint(1, 24), draw.randint(2, 4)
    shared, normalized, encoded = draw.chance(0.7), draw.chance(0.8), draw.chance(0.3)
    priors = []
    for _ in range(draw.pick(1, images)):
        corners = (
            boxes(draw, count) if normalized else numbered(np.zeros(count), boxes(draw, count, scale=50))
        )
        priors.append([corners.ravel(), *[generator(draw).uniform(0.1, 0.2, corners.size)] * (not encoded)])
    offsets = f32(images, count * 4 * (1 if shared else classes), low=-0.3, high=0.3)
    operands = [offsets, given(scores(draw, images, count * classes)), given(priors, "f4")]
    # With a first stage, OpenVINO divides priors that are in pixels by the image's size twice.
    operands += [given(scores(draw, images, count * 2)), offsets] * (normalized and draw.chance(0.2))
    return case(
        operator,
        *operands,
        **({"num_classes": classes} if operator.endswith("1") else {}),
        background_label_id=draw.pick(0, 0, -1, classes - 1),
        top_k=draw.pick(-1, 1, 5, 100),
        keep_top_k=[draw.pick(-1, 1, 7, 100)],
        nms_threshold=draw.pick(0.0, 0.2, 0.45, 1.0),
        confidence_threshold=draw.pick(0.0, 0.01, 0.5, 1.0),
        code_type="caffe.PriorBoxParameter." + draw.pick("CORNER", "CENTER_SIZE"),
        share_location=shared,
        variance_encoded_in_target=encoded,
        normalized=normalized,
        input_width=60,
        input_height=50,
        clip_before_nms=draw.chance(0.3),
        clip_after_nms=draw.chance(0.3),
        decrease_label_id=draw.chance(0.2),
        objectness_score=0.4,
    )


def scored_regions(images, outputs):
    """Each image's rows up to its end mark, after which OpenVINO's scores are junk, or up to the boxes that
    are too small, which all score 0 and so have no order."""
    rows = np.column_stack(outputs).reshape(images, -1, 6)
    return [image[np.logical_and.accumulate((image[:, 0] >= 0) & (image[:, 5] > 0))] for image in rows]


@generated("Proposal-1", "Proposal-4")
def test_proposal(draw, operator):
    images, rows, columns, stride = draw.randint(1, 2), *draw.ints(2, 1, 5), draw.pick(8, 16)
    ratios, scales = (
        draw.sample(values, draw.randint(1, 3)) for values in ([0.5, 1.0, 2.67], [0.5, 2.0, 4.0])
    )
    anchors, tried = len(ratios) * len(scales), draw.pick(1, 10, 40, 6000)
    scored = operator == "Proposal-4"  # else boxes that are too small cannot be told from the rest
    zoom = draw.pick([1.0], [1.5], [1.0, 2.0]) if scored else [1.0]
    info = [rows * stride + 5.0, columns * stride + 3.0, *zoom]
    return case(
        operator,
        given(scores(draw, images, 2 * anchors, rows, columns)),
        f32(images, 4 * anchors, rows, columns, low=-0.4, high=0.4),
        given(info),
        base_size=draw.pick(8, 16, 21),
        feat_stride=stride,
        min_size=draw.pick(1, 1, 4, 10) if scored else 1,
        ratio=ratios,
        scale=scales,
        pre_nms_topn=tried,
        post_nms_topn=min(draw.pick(1, 5, 30), tried, anchors * rows * columns),  # or OpenVINO crashes
        nms_thresh=draw.pick(0.3, 0.7, 1.0),
        clip_before_nms=draw.chance(0.7),
        clip_after_nms=draw.chance(0.3),
        normalize=draw.chance(0.3),
        box_size_scale=draw.pick(1.0, 5.0),
        box_coordinate_scale=draw.pick(1.0, 10.0),
        framework=draw.pick("", "", "tensorflow"),
        view=partial(scored_regions, images) if scored else list,
        tolerance=1e-4,
    )


@generated()
def test_region_yolo(draw):
    coordinates, classes, anchors = draw.pick(4, 4, 2, 5), draw.pick(1, 3, 20), draw.randint(1, 4)
    softmax = draw.chance()
    mask = draw.sample(range(anchors), draw.randint(1, anchors))
    channels = (anchors if softmax else len(mask)) * (coordinates + 1 + classes)
    first, last = sorted(draw.ints(2, 0, 3))
    return case(
        "RegionYolo",
        f32(draw.randint(1, 2), channels, *draw.shape((2, 2)), low=-9, high=9),
        coords=coordinates,
        classes=classes,
        num=anchors,
        do_softmax=softmax,
        mask=mask,
        axis=draw.spell(first, 4),
        end_axis=draw.spell(last, 4),
        anchors=[1.0],
    )


@generated()
def test_reorg_yolo(draw):
    stride = draw.randint(1, 3)
    shape = (
        draw.randint(1, 2),
        stride * stride * draw.randint(1, 3),
        *(stride * n for n in draw.ints(2, 1, 4)),
    )
    return case("ReorgYolo", draw.operand(draw.pick(f32, f32, i32)(*shape)), stride=[stride])
