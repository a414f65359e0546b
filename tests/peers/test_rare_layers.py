"""Losses, segments, histograms, video frames and grouped products.

Functions stand in for OpenVINO where its CPU plugin has no such layer.
"""

import itertools
from statistics import NormalDist

import numpy as np
from harness import case, const, f32, given, i8, i32, sweep, u8

test_ctc_loss = sweep(
    case(
        "CTCLoss",
        f32(4, 30, 6, low=-5, high=5),
        given(np.int32([30, 25, 9, 1])),
        i32(4, 30, low=low, high=low + 4),
        given(np.int32([12, 1, 4, 1])),
        *blank,
        preprocess_collapse_repeated=collapse,
        ctc_merge_repeated=merge,
        unique=unique,
    )
    for collapse, merge, unique in itertools.product((False, True), repeat=3)
    for low, blank in ((0, []), (1, [np.int32(0)]))
)

NUMBERS = np.int32([1, 1, 1, 2, 5, 5, 7])

test_segment_max = sweep(
    case("SegmentMax", data, numbers, *count, fill_mode=mode)
    for data, numbers in (
        (f32(7, 3, 7), given(NUMBERS)),
        (f32(7), NUMBERS),
        (i32(7, 2), given(NUMBERS)),
        (i8(7, 2), NUMBERS),
    )
    for count, mode in (([], "zero"), ([np.int32(4)], "lowest"), ([given(np.int32(10))], "lowest"))
)

test_sparse_rows = sweep(
    case("SparseFillEmptyRows", f32(len(positions)), shape, given(np.asarray(positions, kind)), f32())
    for positions in ([[2, 1], [0, 2], [2, 0], [5, 3]], [[1, 0]], [[i, 1] for i in range(7)])
    for shape, kind in ((np.int32([7, 4]), np.int32), (given(np.int64([7, 4])), np.int64))
)

test_histogram = sweep(
    case("Histc-17", data, bins=bins, min=low, max=high, preserve_input_type=kept)
    for data in (
        f32(30, 40),
        i32(500),
        given(np.float32([3, 3])),
        given(np.arange(41, dtype=np.float32) / 10),
    )
    for bins, low, high, kept in ((10, 0.0, 0.0, True), (7, -1.0, 2.5, False))
)


def inverse_erf(x):
    return np.float32(np.vectorize(NormalDist().inv_cdf)((np.float64(x) + 1) / 2) / np.sqrt(2))


# OpenVINO's own has two or three digits.
test_inverse_erf = sweep(
    case("ErfInv-17", given(np.float32([0, 1e-20, 1, -1, 1.5, np.nan, 0.9999, -0.5])), tolerance=1e-2),
    case("ErfInv-17", f32(2, 5, 301, low=-1, high=1), oracle=inverse_erf, tolerance=2e-6),
    case("ErfInv-17", given(np.float32(1 - 0.6 ** np.arange(33))), oracle=inverse_erf, tolerance=2e-6),
)


def frame(picture, order, single_plane):
    weights = np.array([[257, 504, 98], [-148, -291, 439], [439, -368, -71]])
    rounded = (lambda x: np.floor(x + 0.5)) if picture.dtype == np.uint8 else np.asarray
    yuv = rounded(np.clip((picture[..., ::order] @ weights.T + [16000, 128000, 128000]) / 1000, 0, 255))
    n, h, w, _ = picture.shape
    planes = [yuv[..., :1], rounded(yuv[..., 1:].reshape(n, h // 2, 2, w // 2, 2, 2).mean((2, 4)))]
    if single_plane:
        planes = [np.concatenate([plane.reshape(n, -1, w, 1) for plane in planes], 1)]
    return [plane.astype(picture.dtype) for plane in planes]


test_video_frames = sweep(
    case(
        name,
        picture,
        single_plane=single,
        oracle=lambda x, order=order, single=single: frame(x, order, single),
    )
    for name, order in (("RGBtoNV12-17", 1), ("BGRtoNV12-17", -1))
    for picture in (u8(2, 6, 10, 3, high=255), f32(2, 4, 6, 3, low=-50, high=400))
    for single in (False, True)
)


def grouped(rows, matrices, ends=None):
    groups = rows if ends is None else np.split(rows, ends[:-1])
    products = [group @ matrix.T for group, matrix in zip(groups, matrices, strict=True)]
    return np.stack(products) if ends is None else np.concatenate(products)


test_grouped_products = sweep(
    case("GroupedMatMul-17", f32(40, 33), const(f32(4, 21, 33)), given(np.int32([1, 1, 35, 40]))),
    case("GroupedMatMul-17", f32(3, 5, 33), const(f32(3, 21, 33))),
    case("GroupedMatMul-17", f32(9, 33), f32(2, 21, 33), given(np.int64([2, 9])), oracle=grouped),
    case("GroupedMatMul-17", f32(3, 5, 33), f32(3, 21, 33), oracle=grouped),
)
