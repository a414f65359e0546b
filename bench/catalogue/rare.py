"""Mask R-CNN's layers, rotated boxes, random numbers, and other layers that few networks have."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .case import Case, case, const, f32, fractions, given, i32, positive, unchecked, weights
from .vision import boxes, rare_scores

SIDE = 608  # of the picture


def detectron() -> Iterator[Case]:
    limits = {"min_size": 0.0, "nms_threshold": 0.7, "pre_nms_count": 1000, "post_nms_count": 1000}
    anchors, info = boxes(76, 76, 3, scale=SIDE), [SIDE, SIDE, 1.0]
    yield case(
        "GenerateProposals",
        given([info]),
        anchors,
        f32(1, 12, 76, 76, low=-0.3, high=0.3),
        given(rare_scores(1, 3, 76, 76) ** 0.1),
        **limits,
    )
    yield case(
        "ExperimentalDetectronGenerateProposalsSingleImage",
        given(info),
        anchors.reshape(-1, 4),
        f32(12, 76, 76, low=-0.3, high=0.3),
        given(rare_scores(3, 76, 76) ** 0.1),
        **limits,
    )
    grid = {"flatten": True, "h": 0, "w": 0, "stride_x": 8.0, "stride_y": 8.0}
    yield case(
        "ExperimentalDetectronPriorGridGenerator", f32(3, 4), f32(1, 1, 76, 76), f32(1, 1, 8, 8), **grid
    )
    yield case("ExperimentalDetectronTopKROIs", f32(5000, 4), given(rare_scores(5000) ** 0.1), max_rois=1000)
    strides = [4, 8, 16, 32]
    yield case(
        "ExperimentalDetectronROIFeatureExtractor",
        given(boxes(300, scale=SIDE)),
        *(f32(1, 64, SIDE // stride, SIDE // stride) for stride in strides),
        output_size=7,
        sampling_ratio=2,
        pyramid_scales=strides,
        aligned=False,
    )
    yield case(
        "ExperimentalDetectronDetectionOutput",
        given(boxes(1000, scale=SIDE)),
        f32(1000, 4 * 81),
        given(rare_scores(1000, 81) ** 4),
        given([info]),
        score_threshold=0.05,
        nms_threshold=0.5,
        max_delta_log_wh=4.135,
        num_classes=81,
        post_nms_count=2000,
        max_detections_per_image=100,
        class_agnostic_box_regression=False,
        deltas_weights=[10.0, 10.0, 5.0, 5.0],
    )


def rare() -> Iterator[Case]:
    rotated = np.random.default_rng(0).uniform([0, 0, 10, 10, -3], [SIDE, SIDE, 150, 150, 3], (1, 2000, 5))
    yield case("NMSRotated", given(rotated), given(rare_scores(1, 15, 2000)), 100, 0.3, 0.05)
    pooled = {"pooled_h": 7, "pooled_w": 7, "spatial_scale": 1 / 16, "sampling_ratio": 2}
    regions = given(rotated[0, :10]), given([0] * 10)  # OpenVINO takes 10 ms for each
    yield case("ROIAlignRotated", f32(1, 128, 38, 38), *regions, clockwise_mode=False, **pooled)

    seeds = {"global_seed": 7, "op_seed": 11}
    for alignment in ("tensorflow", "pytorch"):
        limits = given([0.0]), given([1.0])
        name = f"RandomUniform: {alignment}"
        yield unchecked(case(name, [192, 1000], *limits, output_type="f32", alignment=alignment, **seeds))
    drawn = {"convert_type": "i64", "with_replacement": True, **seeds}
    yield unchecked(case("Multinomial", fractions(4, 32000), 1, log_probs=False, **drawn))
    yield unchecked(case("Multinomial: logits", f32(4, 32000), 1, log_probs=True, **drawn))

    scales = const(positive(1, 64, 1, 1))
    yield case("FakeConvert", f32(1, 64, 56, 56), scales, destination_type="f8e4m3")
    yield unchecked(case("ErfInv-17", f32(1, 64, 56, 56, low=-0.99, high=0.99)))
    yield case("Histc-17", f32(200000), bins=64, min=-2.0, max=2.0)
    yield case("SegmentMax", f32(2000, 128), given(np.arange(2000) // 8, "i4"), fill_mode="zero")
    entries = given(np.stack([np.arange(5000) * 2, np.arange(5000) % 7], 1), "i4")
    yield case("SparseFillEmptyRows", f32(5000), given([10000, 7], "i4"), entries, 0.0)
    lengths = given([200] * 8, "i4"), i32(8, 200, high=62), given([40] * 8, "i4")
    yield case("CTCLoss", f32(8, 200, 64), *lengths)
    ends = given(np.arange(1, 9) * 16, "i4")
    yield case("GroupedMatMul-17", f32(128, 512), weights(8, 512, 512), ends)

    blocks = np.argsort(np.random.default_rng(0).random((1, 1, 128, 56)))[..., :16]
    lists = given(blocks, "i4"), given(np.full((1, 1, 128), 16), "i4")
    heads = f32(1, 8, 128, 64), f32(1, 2, 1024, 64), f32(1, 2, 1024, 64)
    yield case("SparseAttention-17", *heads, *lists, key_block_size=16)
