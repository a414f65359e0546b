"""Detectron's layers, GenerateProposals, and rotated boxes."""

import numpy as np
from harness import case, const, f32, given, i32, sweep


def corners(*shape, side=200, largest=80):
    random = np.random.default_rng(shape)
    start = random.uniform(-5, side, (*shape, 2))
    return np.float32(np.concatenate([start, start + random.uniform(1, largest, (*shape, 2))], -1))


def rotated(*shape, side=40):
    random = np.random.default_rng(shape)
    return given(
        np.float32(random.uniform([0, 0, 1, 1, -4], [side, side, side / 2, side / 2, 4], (*shape, 5)))
    )


LIMITS = [
    {"min_size": 0.0, "nms_threshold": 0.7, "pre_nms_count": 1000, "post_nms_count": 1000},
    {"min_size": 14.0, "nms_threshold": 0.2, "pre_nms_count": 90, "post_nms_count": 70},
    {"min_size": 5.0, "nms_threshold": 0.4, "pre_nms_count": 150, "post_nms_count": 9},
]

test_generate_proposals = sweep(
    case(
        "GenerateProposals",
        given(np.float32(info)),
        given(corners(7, 9, 3)),
        f32(2, 12, 7, 9, low=-1, high=1),
        f32(2, 3, 7, 9),
        normalized=normalized,
        nms_eta=1.0,
        roi_num_type=kind,
        **limits,
    )
    for limits in LIMITS
    for info, normalized, kind in (
        ([[200, 150, 1], [120, 220, 2]], True, "i64"),
        ([[200, 220, 0.5, 2]] * 2, False, "i32"),
    )
)

test_single_image_proposals = sweep(
    case(
        "ExperimentalDetectronGenerateProposalsSingleImage",
        given(np.float32([300, 280, 2])),
        given(corners(189)),
        f32(12, 7, 9, low=-0.5, high=0.5),
        f32(3, 7, 9, low=0),
        **limits,
    )
    for limits in LIMITS
)


def grid(view=list, **attributes):
    settings = {"flatten": True, "h": 0, "w": 0, "stride_x": 0.0, "stride_y": 0.0} | attributes
    return case(
        "ExperimentalDetectronPriorGridGenerator",
        f32(3, 4),
        f32(1, 2, 5, 7),
        f32(1, 3, 33, 50),
        view=view,
        **settings,
    )


test_prior_grid = sweep(
    grid(),
    grid(flatten=False, stride_x=4.0, stride_y=2.5),
    grid(h=2, w=3, view=lambda outputs: [outputs[0][:18]]),  # OpenVINO leaves the rest unwritten
)

test_best_regions = sweep(
    case("ExperimentalDetectronTopKROIs", f32(50, 4), f32(50), max_rois=most) for most in (1, 20, 50)
)

test_detection_output = sweep(
    case(
        "ExperimentalDetectronDetectionOutput",
        given(np.concatenate([corners(38), np.zeros((2, 4), np.float32)])),
        f32(40, 20, low=-6, high=9),
        f32(40, 5, low=0, high=1),
        given(np.float32([[200, 200, 1]])),
        score_threshold=least,
        nms_threshold=0.2,
        max_delta_log_wh=1.2,
        num_classes=5,
        post_nms_count=per_class,
        max_detections_per_image=rows,
        class_agnostic_box_regression=False,
        deltas_weights=[10.0, 9.0, 5.0, 4.0],
    )
    for least, per_class, rows in (
        (0.05, 2000, 200),
        (0.05, 2000, 10),
        (0.5, 3, 12),
        (0.5, 3, 11),
        (2.0, 5, 4),
    )
)

test_feature_pyramid = sweep(
    case(
        "ExperimentalDetectronROIFeatureExtractor",
        given(
            np.concatenate([corners(20, largest=600), corners(9, largest=9), np.zeros((1, 4), np.float32)])
        ),
        *(f32(1, 19, 640 // stride, 512 // stride) for stride in (8, 16, 32, 64)),
        output_size=size,
        sampling_ratio=ratio,
        pyramid_scales=[8, 16, 32, 64, 128],
        aligned=aligned,
        tolerance=2e-4,
    )
    for size, ratio, aligned in ((7, 2, False), (3, 0, True), (2, 3, True))
)

test_rotated_alignment = sweep(
    case(
        "ROIAlignRotated",
        f32(2, 11, 17, 22),
        rotated(9),
        i32(9, low=0, high=1),
        pooled_h=3,
        pooled_w=2,
        sampling_ratio=ratio,
        spatial_scale=scale,
        clockwise_mode=clockwise,
        tolerance=2e-4,
    )
    for ratio, scale in ((0, 0.5), (2, 0.6), (3, 1.0))
    for clockwise in (False, True)
)

test_rotated_suppression = sweep(
    case(
        "NMSRotated",
        rotated(2, 90),
        f32(2, 3, 90, low=0, high=1),
        most,
        const(threshold),
        const(0.1),
        sort_result_descending=by_score,
        output_type=kind,
        clockwise=clockwise,
    )
    for most, threshold, by_score, kind in ((100, 0.3, True, "i64"), (7, 0.05, False, "i32"))
    for clockwise in (False, True)
)
