"""Generated cases of the layers that pool regions of interest."""

import numpy as np
from boxes import boxes, constantly, numbered, whole_boxes
from generated import generated
from harness import case, f32, given

SCALES = (1.0, 0.5, 0.25, 0.0625, 2.0, 0.3)


def map_and_regions(draw, channels, scale=None):
    """A feature map, and the images and corners of some regions: in pixels, or in fractions of it."""
    images, count, size = draw.randint(1, 3), draw.randint(1, 4), draw.ints(2, 2, 11)
    if scale is None:
        corners = boxes(draw, count)
    elif draw.chance(0.3):
        corners = whole_boxes(draw, count, size=max(size)) / np.float32(scale)
    else:
        corners = boxes(draw, count, scale=max(size) / scale)
    if draw.chance(0.03):
        count, corners = 0, corners[:0]
    elif draw.chance(0.1):
        corners[0] = corners[0, [2, 3, 0, 1]]
    return draw.operand(f32(images, channels, *size)), draw.ints(count, 0, images - 1), corners


@generated("max", "bilinear")
def test_roi_pooling(draw, method):
    scale, (rows, columns) = draw.choice(SCALES), draw.ints(2, 1, 7)
    features, images, corners = map_and_regions(draw, draw.pick(1, 3, 19), scale if method == "max" else None)
    return case(
        "ROIPooling",
        features,
        given(numbered(images, corners)),
        pooled_h=rows,
        pooled_w=columns,
        output_size=[rows, columns],
        spatial_scale=scale,
        method=method,
        tolerance=1e-4,
    )


@generated("ROIAlign-3", "ROIAlign-9")
def test_roi_align(draw, operator):
    scale = draw.choice(SCALES)
    features, images, corners = map_and_regions(draw, draw.pick(1, 3, 19), scale)
    recent = operator == "ROIAlign-9"
    alignment = draw.pick("asymmetric", "half_pixel_for_nn", "half_pixel") if recent else "asymmetric"
    ratio, (rows, columns), oracle = draw.pick(0, 0, 1, 2, 3), draw.ints(2, 1, 4), "cpu"
    empty = (corners[:, 2:] <= corners[:, :2]).any(1)
    if ratio == 0 and alignment != "asymmetric" and empty.any():
        # Such a region has no samples. OpenVINO gives NaN, where ONNX and torchvision give 0.
        images, corners = np.compress(empty, images), corners[empty]
        oracle = constantly(np.zeros((len(images), features.shape[1], rows, columns), "f4"))
    return case(
        operator,
        features,
        given(corners),
        given(images, draw.pick("i4", "i8")),
        pooled_h=rows,
        pooled_w=columns,
        spatial_scale=scale,
        sampling_ratio=ratio,
        mode=draw.pick("avg", "max"),
        **({"aligned_mode": alignment} if recent else {}),
        oracle=oracle,
        tolerance=1e-4,
    )


@generated("average", "bilinear")
def test_psroi_pooling(draw, mode):
    outputs, size, across, down = draw.ints(4, 1, 3)
    average = mode == "average"
    scale = draw.choice(SCALES) if average else draw.pick(1.0, 1.0, 0.5)
    channels = outputs * (size * size if average else across * down)
    features, images, corners = map_and_regions(draw, channels, scale if average else None)
    return case(
        "PSROIPooling",
        features,
        given(numbered(images, corners)),
        output_dim=outputs,
        group_size=size,
        spatial_scale=scale,
        mode=mode,
        spatial_bins_x=across,
        spatial_bins_y=down,
        tolerance=1e-4,
    )


@generated()
def test_deformable_psroi_pooling(draw):
    classes, per_class, size, parts = draw.ints(4, 1, 3)
    scale = draw.choice(SCALES)
    features, images, corners = map_and_regions(draw, classes * per_class * size * size, scale)
    return case(
        "DeformablePSROIPooling",
        features,
        given(numbered(images, corners)),
        *[f32(len(images), 2 * classes, parts, parts)] * draw.chance(0.7),
        output_dim=classes * per_class,
        group_size=size,
        spatial_scale=scale,
        mode="bilinear_deformable",
        spatial_bins_x=draw.randint(1, 4),
        spatial_bins_y=draw.randint(1, 4),
        trans_std=draw.pick(0.0, 0.1, 1.0),
        part_size=parts,
        tolerance=1e-4,
    )
