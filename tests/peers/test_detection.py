"""Detection, sampling at run-time positions, and CTC decoding."""

from itertools import product

import numpy as np
from harness import case, const, f32, given, i32, sweep

BOTH = (True, False)
RANDOM = np.random.default_rng(1)


def boxes(*shape, scale=1.0):
    """Well-formed corners that overlap often."""
    low = RANDOM.uniform(-0.05, 0.6, (*shape, 2))
    return (np.concatenate([low, low + RANDOM.uniform(0.1, 0.5, low.shape)], -1) * scale).astype(np.float32)


def numbered(images, corners):
    return np.column_stack([images, corners]).astype(np.float32)


def scores(*shape):
    return f32(*shape, low=0, high=1)


def prior_box(operator="PriorBox", **attributes):
    return case(
        operator,
        [3, 4],
        [90, 120],
        **{"offset": 0.3, "variance": [0.1, 0.1, 0.2, 0.2], **attributes},
    )


test_prior_boxes = sweep(
    [
        prior_box(
            min_size=[10.0, 30.0],
            max_size=[20.0, 70.0],
            aspect_ratio=[2.0, 3.0, 0.5],
            flip=flip,
            clip=flip,
            step=step,
            min_max_aspect_ratios_order=order,
        )
        for flip, step, order in product(BOTH, (0.0, 16.0), BOTH)
    ],
    [
        prior_box(
            "PriorBox-1",
            min_size=[0.1, 0.3],
            aspect_ratio=[1.0, 2.0],
            scale_all_sizes=False,
            step=step,
        )
        for step in (-1.0, 0.25)
    ],
    [
        prior_box(fixed_size=[32.0, 21.5], density=[3.0, 2.0], step=16.0, **ratios)
        for ratios in ({"aspect_ratio": [2.0]}, {"fixed_ratio": [1.5]})
    ],
    [
        prior_box(
            "PriorBoxClustered",
            width=[9.0, 80.0],
            height=[30.0, 4.0],
            clip=clip,
            **steps,
        )
        for clip, steps in product(BOTH, [{}, {"step": 8.0}, {"step_w": 8.0, "step_h": 12.0}])
    ],
)

PRIORS, CLASSES = 60, 4


def detection_output(operator="DetectionOutput", images=2, refined=False, **changes):
    attributes = {
        "keep_top_k": [25],
        "top_k": 30,
        "nms_threshold": 0.45,
        "confidence_threshold": 0.2,
        "normalized": True,
        "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
        "share_location": True,
        "variance_encoded_in_target": False,
        "background_label_id": 0,
        **changes,
    }
    priors = (
        boxes(PRIORS) if attributes["normalized"] else numbered(np.zeros(PRIORS), boxes(PRIORS, scale=50))
    )
    planes = [priors.ravel()]
    if not attributes["variance_encoded_in_target"]:
        planes.append(RANDOM.uniform(0.1, 0.2, priors.size))
    offsets = f32(
        images,
        PRIORS * 4 * (1 if attributes["share_location"] else CLASSES),
        low=-0.2,
        high=0.2,
    )
    inputs = [offsets, scores(images, PRIORS * CLASSES), given([planes], np.float32)]
    return case(
        operator,
        *inputs,
        *([scores(images, PRIORS * 2), offsets] if refined else []),
        **attributes,
    )


test_detection_output = sweep(
    detection_output("DetectionOutput-1", num_classes=CLASSES),
    [
        detection_output(**{key: True})
        for key in (
            "variance_encoded_in_target",
            "clip_before_nms",
            "clip_after_nms",
            "decrease_label_id",
        )
    ],
    [detection_output(keep_top_k=[keep], top_k=top) for keep, top in [(-1, 5), (-1, -1), (200, -1)]],
    [detection_output(background_label_id=label) for label in (-1, 2)],
    detection_output(code_type="caffe.PriorBoxParameter.CORNER"),
    detection_output(share_location=False),
    detection_output(
        normalized=False,
        variance_encoded_in_target=True,
        input_width=60,
        input_height=50,
        images=1,
    ),
    detection_output(refined=True, objectness_score=0.4, images=1),
)


def proposal(operator="Proposal-4", info=(96.0, 112.0, 1.0), **changes):
    attributes = {
        "base_size": 16,
        "feat_stride": 16,
        "min_size": 4,
        "ratio": [0.5, 2.0],
        "scale": [2.0, 3.0, 5.0],
        "pre_nms_topn": 100,
        "post_nms_topn": 20,
        "nms_thresh": 0.6,
        **changes,
    }
    return case(
        operator,
        scores(2, 12, 6, 7),
        f32(2, 24, 6, 7, low=-0.4, high=0.4),
        given(info),
        **attributes,
    )


test_proposal = sweep(
    proposal("Proposal-1", post_nms_topn=90),
    proposal(info=(96.0, 112.0, 1.0, 2.0), min_size=16),
    proposal(clip_before_nms=False, clip_after_nms=True, normalize=True),
    proposal(framework="tensorflow", box_size_scale=5.0, box_coordinate_scale=10.0),
)

MAP = f32(2, 12, 9, 11)
IMAGES = [0, 1, 1, 0, 1]
PIXELS, FRACTIONS = (
    given(numbered(IMAGES, boxes(5, scale=20))),
    given(numbered(IMAGES, boxes(5).clip(0, 0.99))),
)

test_regions = sweep(
    [
        case(
            "ROIPooling",
            MAP,
            regions,
            pooled_h=h,
            pooled_w=w,
            output_size=[h, w],
            spatial_scale=0.5,
            method=method,
        )
        for (regions, method), (h, w) in product([(PIXELS, "max"), (FRACTIONS, "bilinear")], [(3, 2), (1, 1)])
    ],
    case(
        "PSROIPooling",
        MAP,
        PIXELS,
        output_dim=3,
        group_size=2,
        spatial_scale=0.5,
        mode="average",
        spatial_bins_x=1,
        spatial_bins_y=1,
    ),
    [
        case(
            "PSROIPooling",
            MAP,
            FRACTIONS,
            output_dim=2,
            group_size=size,
            spatial_scale=1.0,
            mode="bilinear",
            spatial_bins_x=3,
            spatial_bins_y=2,
        )
        for size in (1, 4)
    ],
    [
        case(
            "DeformablePSROIPooling",
            f32(2, 16, 9, 11),
            PIXELS,
            *offsets,
            output_dim=4,
            group_size=2,
            spatial_scale=0.5,
            mode="bilinear_deformable",
            spatial_bins_x=3,
            spatial_bins_y=2,
            trans_std=0.1,
            part_size=2,
        )
        for offsets in ([], [f32(5, 2, 2, 2)], [f32(5, 4, 2, 2)])
    ],
    [
        case(
            "ROIAlign",
            MAP,
            given(boxes(5, scale=24)),
            given(IMAGES),
            pooled_h=2,
            pooled_w=3,
            spatial_scale=0.5,
            sampling_ratio=ratio,
            mode=mode,
            aligned_mode=aligned,
        )
        for ratio, mode, aligned in product(
            (0, 2), ("avg", "max"), ("asymmetric", "half_pixel_for_nn", "half_pixel")
        )
    ],
    case(
        "ROIAlign-3",
        MAP,
        given(boxes(5)),
        given(IMAGES),
        pooled_h=2,
        pooled_w=2,
        spatial_scale=2.0,
        sampling_ratio=0,
        mode="avg",
    ),
)

test_grid_sample = sweep(
    case(
        "GridSample",
        f32(2, 9, 5, 6),
        f32(2, 4, 7, 2, low=-3, high=3),
        mode=mode,
        padding_mode=padding,
        align_corners=aligned,
        tolerance=1e-4,
    )
    for mode, padding, aligned in product(
        ("bilinear", "bicubic", "nearest"), ("zeros", "border", "reflection"), BOTH
    )
)


def deformable(operator, *mask, group=1, **changes):
    attributes = {
        "strides": [2, 1],
        "dilations": [1, 2],
        "pads_begin": [1, 1],
        "pads_end": [1, 1],
        **changes,
    }
    operands = [
        f32(2, 8, 7, 6),
        f32(2, 24, 4, 6),
        const(f32(6, 8 // group, 3, 2)),
        *mask,
    ]
    return case(operator, *operands, group=group, deformable_group=2, **attributes)


test_deformable_convolution = sweep(
    [deformable("DeformableConvolution-1", group=group) for group in (1, 2)],
    [
        deformable("DeformableConvolution", *mask, bilinear_interpolation_pad=pad)
        for mask, pad in product([[], [f32(2, 12, 4, 6)]], BOTH)
    ],
    deformable("DeformableConvolution", auto_pad="same_upper"),
)

test_yolo = sweep(
    [
        case(
            "RegionYolo",
            f32(2, 24, 5, 7),
            coords=4,
            classes=3,
            num=3,
            do_softmax=softmax,
            mask=[0, 1, 2],
            axis=axis,
            end_axis=3,
            anchors=[1.0],
        )
        for softmax, axis in product(BOTH, (1, 2))
    ],
    [case("ReorgYolo", f32(2, 36, 6, 12), stride=[stride]) for stride in (1, 2, 3)],
)

BOXES, SCORES = given(boxes(2, 40)), scores(2, 3, 40)

test_non_max_suppression = sweep(
    [
        case(
            f"NonMaxSuppression-{opset}",
            BOXES,
            SCORES,
            6,
            0.4,
            0.3,
            sort_result_descending=ordered,
            box_encoding=encoding,
        )
        for opset, ordered, encoding in product((1, 3, 4, 5, 9), BOTH, ("corner", "center"))
    ],
    [case(f"NonMaxSuppression-{opset}", BOXES, SCORES, 30, 0.4, 0.3, 0.5) for opset in (5, 9)],
    case(
        "NonMaxSuppression",
        f32(2, 40, 4),
        SCORES,
        given(99),
        given(0.2),
        given(0.1),
        output_type="i32",
    ),
    case("NonMaxSuppression", BOXES, SCORES, 6, 0.4, 2.0),
)

ORDERS = [
    {"sort_result_type": order, "sort_result_across_batch": across}
    for order, across in product(("score", "classid"), BOTH)
]
WIDE_BOXES = given(boxes(2, 40, scale=9))

test_multiclass_nms = sweep(
    [
        case(
            "MulticlassNms",
            BOXES,
            SCORES,
            iou_threshold=0.4,
            score_threshold=0.3,
            keep_top_k=15,
            **order,
        )
        for order in ORDERS
    ],
    case(
        "MulticlassNms-8",
        WIDE_BOXES,
        SCORES,
        iou_threshold=0.8,
        nms_eta=0.9,
        nms_top_k=20,
        background_class=1,
        normalized=False,
        **ORDERS[1],
    ),
    case(
        "MulticlassNms",
        given(boxes(3, 40)),
        scores(3, 40),
        given([25, 15], np.int32),
        iou_threshold=0.4,
        **ORDERS[1],
    ),
    [
        case(
            "MatrixNms",
            BOXES,
            SCORES,
            score_threshold=0.3,
            post_threshold=0.2,
            keep_top_k=15,
            **order,
        )
        for order in ORDERS[:3]
    ],
    case(
        "MatrixNms",
        WIDE_BOXES,
        SCORES,
        decay_function="gaussian",
        nms_top_k=20,
        background_class=0,
        normalized=False,
        **ORDERS[1],
    ),
)

MASK = given(np.arange(9)[:, None] < [9, 4, 0], np.float32)

test_ctc = sweep(
    [case("CTCGreedyDecoder", f32(9, 3, 4), MASK, ctc_merge_repeated=merge) for merge in BOTH],
    [
        case(
            "CTCGreedyDecoderSeqLen",
            f32(3, 9, 4),
            i32(3, low=0, high=9),
            *blank,
            merge_repeated=merge,
            classes_index_type="i64",
        )
        for merge, blank in product(BOTH, ([], [np.int32(1)]))
    ],
)
