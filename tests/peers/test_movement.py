"""Layers that move elements or change shapes."""

import itertools

import numpy as np
from harness import boolean, case, const, f32, given, i32, i64, layer, sweep, u8

TYPES = (f32, i64, u8)
X = f32(2, 6, 4, 9)
FAR = 2**31 - 1

test_shapes = sweep(
    [
        case("Reshape", f32(2, 3, 4), shape, special_zero=True)
        for shape in ([0, -1], [4, 0, 2], [0, 0, 2, 2], [-1])
    ],
    case("Reshape", f32(2, 0, 4), [0, 5], special_zero=False),
    case("Reshape", f32(0, 3, 4), [0, -1], special_zero=True),
    case("Reshape", f32(1, 1), [], special_zero=False),
    case("Reshape", f32(2, 6), given([3, 4]), special_zero=False),
    [
        case(op, f32(1, 3, 1, 2), *axes)
        for op in ("Squeeze-1", "Squeeze")
        for axes in ([], [[0]], [[-2, 0]], [[1]])
    ],
    [case("Unsqueeze", i32(3, 2), axes) for axes in (0, [-1], [3, 1])],
    case("ShapeOf-1", X),
    [case("ShapeOf", f32(2, 3, dynamic=True), output_type=t) for t in ("i32", "i64")],
    case("Identity", X),
)

test_transpose = sweep(
    [case("Transpose", f32(2, 9, 3, 17), list(order)) for order in itertools.permutations(range(4))],
    [case("Transpose", t(3, 4, 5), order) for t in TYPES for order in ([], [1, 2, 0])],
    case("Transpose", f32(2, 3, 2, 3, 2, 3), [0, 1, 4, 2, 5, 3]),
    [case("ShuffleChannels", X, axis=axis, group=group) for axis, group in ((1, 2), (1, 3), (-1, 3), (0, 2))],
    [
        case(op, f32(*shape), block_size=block, mode=mode)
        for mode in ("blocks_first", "depth_first")
        for block in (2, 3)
        for op, shape in (
            ("DepthToSpace", (2, 36, 3, 9)),
            ("DepthToSpace", (1, 216, 2, 1, 2)),
            ("SpaceToDepth", (2, 3, 6, 18)),
            ("SpaceToDepth", (2, 3, 12)),
        )
    ],
)

test_joining = sweep(
    [
        case("Concat", t(2, 3, 4, 5), t(2, 3, 4, 5), const(t(2, 3, 4, 5)), axis=a)
        for t in TYPES
        for a in (0, 1, -1)
    ],
    case("Concat", f32(1, 3, 4), f32(1, 0, 4), f32(1, 9, 4), axis=1),
    [case("Split", X, axis, num_splits=n) for axis, n in ((0, 2), (1, 3), (-2, 4), (3, 1))],
    [
        case("VariadicSplit", X, axis, lengths)
        for axis, lengths in ((1, [1, 5]), (3, [2, -1, 3]), (-2, [0, 4]))
    ],
    [
        case("Tile", t(2, 3, 4), repeats)
        for t in TYPES
        for repeats in ([1, 2, 3], [2], [2, 1, 2, 1], [1, 0, 1])
    ],
    [case("Broadcast", t(3, 1), [2, 3, 5]) for t in (*TYPES, boolean)],
    case("Broadcast-1", f32(), [2, 3]),
    case("Broadcast", f32(1, 3, 1, 1), [2, 3, 4, 5]),
    case("Broadcast", f32(2, 1, 4), [3, 1], mode="bidirectional"),
    [case(op, f32(3, 5), [2, 3, 4, 5], [1, 3], mode="explicit") for op in ("Broadcast-1", "Broadcast")],
)


def strided(*operands, **masks):
    keys = ("begin", "end", "new_axis", "shrink_axis", "ellipsis")
    return case(
        "StridedSlice", *operands, **{f"{k}_mask": masks.get(k, [0] * len(operands[1])) for k in keys}
    )


test_slicing = sweep(
    strided(X, [0, 1, -3], [2, 5, 100], [1, 2, 1]),
    strided(X, [0, 2], [1, 5], [1, 1], begin=[1, 0], end=[1, 0]),
    strided(X, [1, 4, 0], [0, 0, 0], [-1, -2, -1], begin=[0, 0, 1], end=[1, 0, 1]),
    strided(X, [1, -1], [2, 0], [1, 1], shrink_axis=[1, 1]),
    strided(X, [0, 0, 2], [0, 0, 7], [1, 1, 2], new_axis=[1, 0, 0], ellipsis=[0, 1, 0]),
    strided(
        X,
        [0, 1, 0],
        [0, 2, 0],
        [1, 1, 1],
        ellipsis=[1, 0, 0],
        shrink_axis=[0, 1, 0],
        new_axis=[0, 0, 1],
    ),
    strided(i64(4), [3], [1], [1]),
    [case("Slice", t(2, 6, 9), [1, -1], [FAR, -FAR], [2, -3], [1, -1]) for t in TYPES],
    case("Slice", X, [1, 2], [2, 5], [1, 1]),
    case("Slice", X, given([1]), given([4]), [1], [1]),
    case("SliceScatter", X, f32(2, 3, 4, 2), [0, 7], [6, 2], [2, -3], [1, 3]),
    case("Reverse-1", X, [1, 3], mode="index"),
    case("Reverse-1", X, [True, False, True, False], mode="mask"),
    [
        case("Roll", X, shifts, axes)
        for shifts, axes in (([2, 2], [1, 3]), ([-1, 11, 2], [2, -1, 2]), ([0], [0]))
    ],
    [
        case(
            "ReverseSequence",
            f32(3, 3, 2),
            given([1, 3, 2], np.int32),
            batch_axis=b,
            seq_axis=1 - b,
        )
        for b in (0, 1)
    ],
)

MODES = ("constant", "edge", "reflect", "symmetric")

test_padding = sweep(
    [
        case("Pad-1", t(2, 4, 4, 5), [0, 1, 2, 3], [1, 0, 3, 2], pad_mode=mode)
        for mode in MODES
        for t in (f32, i32)
    ],
    [case("Pad", X, [0, -2, 3, -1], [0, 1, -2, -3], pad_mode=mode, oracle="evaluate") for mode in MODES],
    [
        case("Pad", X, [0, 0, 1, 1], [0, 2, 1, 1], value, pad_mode="constant", oracle="evaluate")
        for value in (1.5, f32())
    ],
    case("SpaceToBatch", X, [1, 1, 2, 3], [0, 0, 1, 2], [0, 0, 1, 1]),
    case("SpaceToBatch", i32(2, 5, 6, 3), [1, 3, 2, 1], [0, 0, 0, 0], [0, 1, 0, 0]),
    case("BatchToSpace", f32(12, 3, 3, 4), [1, 1, 2, 3], [0, 0, 1, 2], [0, 0, 1, 1]),
    case(
        "BatchToSpace",
        i32(4, 2, 3, 2, 2),
        [1, 2, 1, 1, 2],
        [0, 1, 0, 0, 0],
        [0, 0, 0, 0, 1],
    ),
    [
        case(
            "ExtractImagePatches",
            f32(2, 3, 8, 9),
            sizes=[2, 3],
            strides=strides,
            rates=[1, 2],
            auto_pad=pad,
        )
        for pad in ("valid", "same_upper", "same_lower")
        for strides in ([1, 1], [3, 2])
    ],
    case(
        "Col2Im",
        f32(2, 12, 12),
        [4, 5],
        [2, 2],
        strides=[1, 1],
        dilations=[1, 1],
        pads_begin=[0, 0],
        pads_end=[0, 0],
    ),
    case(
        "Col2Im",
        f32(12, 9),
        [5, 5],
        [2, 3],
        strides=[2, 1],
        dilations=[1, 2],
        pads_begin=[1, 1],
        pads_end=[1, 1],
    ),
)


def distinct(*shape):
    """Rows that are permutations, so that no two updates meet."""
    return given(np.argsort(np.random.default_rng(0).random(shape), axis=-1))


test_gather = sweep(
    [case("Gather", t(3, 4, 5), i32(2, 3, low=-3, high=2), axis) for t in TYPES for axis in (0, 1, -1)],
    [case(op, X, i64(5, low=0, high=5), 1) for op in ("Gather-1", "Gather-7", "Gather")],
    case("Gather", X, 2, 1),
    case("Gather", f32(4, 2), given([1, 4, -5]), 0),
    [
        case("Gather", X, i32(2, 6, 3, low=0, high=3), axis, batch_dims=b)
        for axis, b in ((2, 1), (3, 2), (2, -1))
    ],
    [
        case("GatherElements", t(3, 3, 3), i32(3, 3, 3, low=-3, high=2), axis=a)
        for t in TYPES
        for a in (0, 1, -1)
    ],
    case("GatherElements", f32(3, 4), i64(3, 7, low=0, high=3), axis=1),
    [
        case(op, f32(2, 3, 4, 5), i32(2, 3, depth, low=-2, high=1), batch_dims=b)
        for op in ("GatherND-5", "GatherND")
        for depth, b in ((1, 0), (4, 0), (2, 1), (1, 2))
    ],
    case(
        "GatherTree",
        i32(5, 2, 3, low=0),
        i32(5, 2, 3, low=0, high=2),
        given([3, 5], np.int32),
        np.int32(7),
    ),
)

test_scatter = sweep(
    [case("ScatterUpdate", t(2, 5, 3), given([[4, 0], [1, 2]]), t(2, 2, 2, 3), 1) for t in TYPES],
    case("ScatterUpdate", f32(3, 4), 2, f32(3), -1, oracle="evaluate"),
    case("ScatterNDUpdate-4", f32(4, 3, 2), given([[1, 2], [3, 0], [-4, -1]]), f32(3, 2)),
    [
        case(
            "ScatterNDUpdate",
            t(4, 3),
            given([[1], [3], [1]]),
            t(3, 3),
            reduction=reduction,
        )
        for t in (f32, i32)
        for reduction in ("sum", "sub", "prod", "min", "max")
    ],
    case("ScatterElementsUpdate-3", f32(3, 5), distinct(2, 4), f32(2, 4), 1),
    [
        case(
            "ScatterElementsUpdate",
            t(4, 3),
            i32(6, 2, low=-4, high=1),
            t(6, 2),
            0,
            reduction=r,
            use_init_val=init,
            oracle="evaluate",
        )
        for t in (f32, i32)
        for r in ("sum", "prod", "min", "max", "mean")
        for init in (True, False)
    ],
)

TABLE = f32(6, 2, 3)
PICKS = i32(5, low=0, high=5)
OFFSETS = given([0, 2, 2, 4], np.int32)

test_embedding = sweep(
    [case("EmbeddingBagPackedSum", TABLE, i32(3, 4, low=0, high=5), *more) for more in ([], [f32(3, 4)])],
    case("EmbeddingBagPacked", TABLE, i32(3, 4, low=0, high=5), reduction="mean"),
    [case("EmbeddingBagOffsetsSum", TABLE, PICKS, OFFSETS, *more) for more in ([], [np.int32(1), f32(5)])],
    case("EmbeddingBagOffsets", TABLE, PICKS, OFFSETS, np.int32(-1), reduction="mean"),
    [
        case(
            "EmbeddingSegmentsSum",
            TABLE,
            PICKS,
            given([0, 0, 2, 2, 3], np.int32),
            np.int32(5),
            *more,
        )
        for more in ([], [np.int32(1)], [np.int32(1), f32(5)])
    ],
)


test_patterns = sweep(
    [
        case("Range-1", given(a), b, c, oracle="evaluate")
        for a, b, c in ((2, 23, 3), (5, -4, -2), (3, 1, 1), (0.5, 2.6, 0.25))
    ],
    [case("Range", given(1), 9.0, 2, output_type=t) for t in ("f32", "i32", "i64")],
    case(
        lambda x, *bounds: layer("Add", x, layer("Range", *bounds, output_type="i64")),
        i64(4),
        0,
        4,
        1,
    ),
    [
        case("Eye", 3, 4, given(d), *batch, output_type=t)
        for d, t in ((0, "f32"), (-1, "i32"))
        for batch in ([], [[2]])
    ],
    [case("OneHot-1", i32(2, 3, low=-1, high=4), 4, 5.0, -1.0, axis=axis) for axis in (0, 1, -1)],
    case(
        "OneHot",
        i64(7, low=-5, high=4),
        4,
        1,
        0,
        axis=1,
        negative_indices_mode="normalize",
    ),
)
