"""Spatial, convolution and detection layers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from convert import import_openvino
from workers.tensors import Array

from .case import Case, Node, case, f32, fractions, given, graph, layer, u8, unchecked, weights

X = f32(1, 64, 56, 56)


def window(stride: int, pad: int) -> dict[str, object]:
    return {"strides": [stride] * 2, "dilations": [1, 1], "pads_begin": [pad] * 2, "pads_end": [pad] * 2}


def spatial() -> Iterator[Case]:
    pool = {"kernel": [3, 3], "strides": [2, 2], "pads_begin": [1, 1], "pads_end": [1, 1]}
    yield case("MaxPool-1", X, **pool)
    yield case("MaxPool: with indices", X, dilations=[1, 1], **pool)
    yield case("MaxPool-1: u8", u8(1, 64, 56, 56), **pool)
    yield case("AvgPool-14", X, **pool, **{"exclude-pad": True})
    yield case("AvgPool-14: u8", u8(1, 64, 56, 56), **pool, **{"exclude-pad": True})
    yield case("AdaptiveAvgPool", X, [6, 6])
    yield case("AdaptiveMaxPool", X, [6, 6], index_element_type="i32")
    sized = {"shape_calculation_mode": "sizes", "cube_coeff": -0.5}
    for mode in ("nearest", "linear_onnx", "cubic"):
        yield case(f"Interpolate: {mode}", f32(1, 64, 28, 28), [56, 56], [2, 3], mode=mode, **sized)
    for mode in ("nearest", "linear", "bicubic_pillow"):
        for kind, picture in (("f32", f32(1, 360, 480, 3)), ("u8", u8(1, 360, 480, 3))):
            yield case(
                f"Interpolate: {mode}, {kind} picture", picture, [224, 224], [1, 2], mode=mode, **sized
            )
    grid = f32(1, 96, 96, 2, low=-1, high=1)
    for mode in ("bilinear", "nearest", "bicubic"):
        yield case(f"GridSample: {mode}", f32(1, 16, 96, 96), grid, mode=mode, padding_mode="zeros")
    yield case("GridSample: mirrored", f32(1, 16, 96, 96), grid, mode="bilinear", padding_mode="reflection")
    yield case("GridSample: a picture", f32(1, 3, 96, 96), grid, mode="bilinear", padding_mode="border")


def binary_convolution(x: Node) -> Node:
    ov = import_openvino()
    signs = ov.Tensor(ov.Type.u1, [64, 64, 3, 3])
    signs.data[:] = np.random.default_rng(0).integers(0, 256, signs.data.shape, np.uint8)
    zero, one = (np.full((1, 64, 1, 1), value, np.float32) for value in (0, 1))
    bits = layer("FakeQuantize", x, zero, zero, zero, one, levels=2)
    attributes = {"mode": "xnor-popcount", "pad_value": 1.0, "auto_pad": "explicit", **window(1, 1)}
    return layer("BinaryConvolution", bits, ov.op.Constant(signs), **attributes)


def convolutions() -> Iterator[Case]:
    small = f32(1, 64, 28, 28)
    yield case("Convolution", small, weights(64, 64, 3, 3), **window(1, 1))
    yield case("GroupConvolution", X, weights(64, 1, 1, 3, 3), **window(1, 1))
    yield case("ConvolutionBackpropData", small, weights(64, 32, 4, 4), **window(2, 1))
    yield case("GroupConvolutionBackpropData", small, weights(64, 1, 1, 4, 4), **window(2, 1))
    deformed = small, f32(1, 18, 28, 28), weights(64, 64, 3, 3)
    yield case("DeformableConvolution", *deformed, group=1, deformable_group=1, **window(1, 1))
    yield graph("BinaryConvolution", binary_convolution, X)


def boxes(*shape: int, scale: float = 1) -> Array:
    """Corners within 0 to `scale`."""
    random = np.random.default_rng(0)
    low = random.uniform(0, 0.7, (*shape, 2))
    return np.concatenate([low, low + random.uniform(0.05, 0.3, low.shape)], -1) * scale


def rare_scores(*shape: int) -> Array:
    """Distinct, and mostly near 0, as a trained detector's are."""
    count = int(np.prod(shape))
    return ((np.random.default_rng(0).permutation(count).reshape(shape) + 1) / count) ** 40


def regions() -> Iterator[Case]:
    features, corners = f32(1, 128, 38, 50), boxes(100, scale=600)
    numbered = given(np.column_stack([np.zeros(100), corners]))
    pooled = {"pooled_h": 7, "pooled_w": 7, "spatial_scale": 1 / 16}
    yield case("ROIPooling", features, numbered, output_size=[7, 7], method="max", **pooled)
    yield case("ROIAlign", features, given(corners), given([0] * 100), sampling_ratio=2, mode="avg", **pooled)
    maps, bins = f32(1, 8 * 49, 38, 50), {"output_dim": 8, "group_size": 7, "spatial_scale": 1 / 16}
    yield case("PSROIPooling", maps, numbered, mode="average", spatial_bins_x=1, spatial_bins_y=1, **bins)
    bins |= {"spatial_bins_x": 4, "spatial_bins_y": 4, "trans_std": 0.1, "part_size": 7}
    yield case(
        "DeformablePSROIPooling", maps, numbered, f32(100, 2, 7, 7), mode="bilinear_deformable", **bins
    )


def detection() -> Iterator[Case]:
    yield from regions()
    sizes = given([38, 38]), given([300, 300])
    prior = {"offset": 0.5, "variance": [0.1, 0.1, 0.2, 0.2], "step": 8.0}
    yield case("PriorBox", *sizes, min_size=[30.0], max_size=[60.0], aspect_ratio=[2.0], flip=True, **prior)
    yield case("PriorBoxClustered", *sizes, width=[9.0, 30.0, 80.0], height=[30.0, 9.0, 60.0], **prior)
    yield case(
        "DetectionOutput",
        f32(1, 1917 * 4),
        given(rare_scores(1, 1917 * 21)),
        [[boxes(1917).ravel(), np.full(1917 * 4, 0.1)]],
        keep_top_k=[100],
        top_k=100,
        nms_threshold=0.45,
        confidence_threshold=0.05,
        normalized=True,
        code_type="caffe.PriorBoxParameter.CENTER_SIZE",
    )
    yield case(
        "Proposal-4",
        given(rare_scores(1, 18, 38, 50)),
        f32(1, 36, 38, 50, low=-0.3, high=0.3),
        given([600.0, 800.0, 1.0]),
        base_size=16,
        feat_stride=16,
        min_size=16,
        ratio=[0.5, 1.0, 2.0],
        scale=[8.0, 16.0, 32.0],
        pre_nms_topn=6000,
        post_nms_topn=300,
        nms_thresh=0.7,
    )
    found = given(boxes(1, 4000)), given(rare_scores(1, 20, 4000))
    yield case("NonMaxSuppression", *found, 100, 0.5, 0.25)
    limits = {"score_threshold": 0.25, "keep_top_k": 100, "nms_top_k": 400, "sort_result_type": "score"}
    yield case("MulticlassNms", *found, iou_threshold=0.5, **limits)
    yield unchecked(case("MatrixNms", *found, post_threshold=0.25, **limits))
    yolo = {"coords": 4, "classes": 80, "num": 3, "mask": [0, 1, 2], "axis": 1, "end_axis": 3}
    for label, softmax in (("", False), (": softmax", True)):
        yield case(f"RegionYolo{label}", f32(1, 255, 26, 26), do_softmax=softmax, anchors=[1.0], **yolo)
    yield case("ReorgYolo", fractions(1, 64, 52, 52), stride=[2])
