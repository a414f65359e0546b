"""Generated cases of the layers that take or find indices."""

import math

import numpy as np
from generated import generated
from harness import boolean, case, const, f32, given, i32, i64, u8


def indices(draw, shape, low, high):
    return draw.operand(draw.pick(i32, i64)(*shape, low=low, high=high))


def tuples(draw, shape, sizes, negative=True):
    """Indices of this shape, and a last axis with a position in each of `sizes`."""
    rows = [[draw.randrange(-size * negative, size) for size in sizes] for _ in range(math.prod(shape))]
    return draw.operand(given(np.reshape(rows, [*shape, len(sizes)]), draw.pick("i4", "i8")))


@generated("Gather-1", "Gather-7", "Gather")
def test_gather(draw, operator):
    shape = draw.shape()
    axis = draw.randrange(len(shape))
    batch = 0 if operator == "Gather-1" else draw.randint(0, axis)
    picks = shape[:batch] + draw.shape(ranks=(0, 2), empty=0.1)
    size = shape[axis]
    # The specification gives zeros for an index out of range. The CPU plugin may read outside the data.
    outside = operator == "Gather" and draw.chance(0.3)
    low, high = (-size - 2, size + 1) if outside else (-size * (operator == "Gather"), size - 1)
    spelt = batch - len(picks) if batch < len(picks) and draw.chance(0.3) else batch
    return case(
        operator,
        draw.operand(draw.pick(f32, f32, i64, u8)(*shape)),
        indices(draw, picks, low, high),
        draw.setting(draw.spell(axis, len(shape))),
        oracle="evaluate" if outside else "cpu",
        **({} if operator == "Gather-1" else {"batch_dims": spelt}),
    )


@generated()
def test_gather_elements(draw):
    shape = draw.shape()
    axis, picks = draw.axis(len(shape)), list(shape)
    picks[axis] = draw.randint(0, 8)
    where = indices(draw, picks, -shape[axis], shape[axis] - 1)
    return case("GatherElements", draw.operand(draw.pick(f32, i64, u8)(*shape)), where, axis=axis)


@generated("GatherND-5", "GatherND")
def test_gather_nd(draw, operator):
    shape = draw.shape(ranks=(1, 5), sizes=(1, 4))
    batch = draw.randrange(len(shape))
    depth = draw.randint(1, len(shape) - batch)
    where = tuples(draw, shape[:batch] + draw.ints(draw.randint(0, 2), 1, 3), shape[batch : batch + depth])
    return case(operator, draw.operand(draw.pick(f32, i64, u8)(*shape)), where, batch_dims=batch)


@generated()
def test_gather_tree(draw):
    steps, batch, beams = draw.ints(3, 1, 6)
    dtype = draw.pick("i4", "f4")

    def whole(shape, high):
        return given(np.reshape(draw.ints(math.prod(shape), 0, high), shape), dtype)

    # As TensorFlow. The CPU plugin leaves a sequence of length 0 unwritten.
    def trace(tokens, parents, lengths, end):
        paths = np.full_like(tokens, end)
        for item, beam in np.ndindex(batch, beams):
            parent = beam
            for time in reversed(range(min(int(lengths[item]), steps))):
                paths[time, item, beam], parent = tokens[time, item, parent], int(parents[time, item, parent])
        return np.where(np.cumsum(paths == end, axis=0) > 0, end, paths)

    shape, lengths = [steps, batch, beams], whole([batch], steps + 1)
    oracle = "cpu" if lengths.values.all() else trace
    return case("GatherTree", whole(shape, 6), whole(shape, beams - 1), lengths, whole([], 6), oracle=oracle)


@generated()
def test_scatter_update(draw):
    shape = draw.shape()
    axis, kind = draw.randrange(len(shape)), draw.pick(f32, i32, u8)
    places = np.array(draw.sample(range(shape[axis]), draw.randint(0, shape[axis])), draw.pick("i4", "i8"))
    places = places.reshape(
        draw.pick([-1], [places.size, 1], [1, places.size], [] if places.size == 1 else [-1])
    )
    updates = kind(*shape[:axis], *places.shape, *shape[axis + 1 :])
    spelt = draw.setting(draw.spell(axis, len(shape)))
    return case("ScatterUpdate", draw.operand(kind(*shape)), draw.operand(given(places)), updates, spelt)


@generated("none", "sum", "sub", "prod", "min", "max")
def test_scatter_nd(draw, reduction):
    shape = draw.shape()
    depth, kind = draw.randint(1, len(shape)), draw.pick(f32, i32)
    counts = draw.ints(draw.randint(0, 2), 1, 2)
    operands = draw.operand(kind(*shape)), tuples(draw, counts, shape[:depth]), kind(*counts, *shape[depth:])
    if reduction == "none" and draw.chance():
        return case("ScatterNDUpdate-4", *operands)
    return case("ScatterNDUpdate", *operands, reduction=reduction)


@generated("none", "sum", "prod", "min", "max", "mean")
def test_scatter_elements(draw, reduction):
    shape = draw.shape()
    axis, kind = draw.axis(len(shape)), draw.pick(f32, i32)
    picks = [draw.randint(1, size) for size in shape]
    picks[axis] = draw.randint(1, 6)
    return case(
        "ScatterElementsUpdate",
        draw.operand(kind(*shape)),
        indices(draw, picks, -shape[axis], shape[axis] - 1),
        kind(*picks),
        draw.setting(axis),
        reduction=reduction,
        use_init_val=draw.chance(),
        # The specification and PyTorch round a mean of integers down, and the CPU plugin towards zero.
        oracle="evaluate" if reduction == "mean" and kind is i32 else "cpu",
    )


@generated("TopK-1", "TopK-3", "TopK")
def test_top_k(draw, operator):
    shape = draw.shape()
    axis = draw.axis(len(shape))
    # Ties have a defined order only in a stable sort.
    stable = operator == "TopK" and draw.chance()
    distinct = np.reshape(draw.sample(range(-20000, 20000), math.prod(shape)), shape)
    x = i32(*shape, low=-2, high=2) if stable else given(distinct, draw.pick("f4", "f4", "i4"))
    k, mode, order = (
        draw.pick(1, draw.randint(0, shape[axis] + 1)),
        draw.pick("max", "min"),
        draw.pick("value", "index"),
    )
    bits = draw.pick(32, 64)

    # The specification cuts k to the axis. The CPU plugin writes outside its outputs, refuses 0, and with a
    # k of 1 is not stable.
    def best(x, _):
        places = np.argsort(-x if mode == "max" else x, axis, "stable").take(
            np.arange(min(k, shape[axis])), axis
        )
        places = np.sort(places, axis) if order == "index" else places
        return [np.take_along_axis(x, places, axis), places.astype(f"int{bits}")]

    return case(
        operator,
        draw.operand(x),
        draw.setting(k),
        axis=axis,
        mode=mode,
        sort=order,
        index_element_type=f"i{bits}",
        oracle="cpu" if stable < k <= shape[axis] else best,
        **({"stable": True} if stable else {}),
    )


@generated("OneHot-1", "OneHot")
def test_one_hot(draw, operator):
    shape, depth, kind = draw.shape(ranks=(0, 3), empty=0.05), draw.randint(1, 7), draw.pick(f32, i32, u8)
    mode = (
        {"negative_indices_mode": draw.pick("ignore_negative", "normalize")} if operator == "OneHot" else {}
    )
    where = indices(draw, shape, -depth - 2, depth + 1)
    values = draw.setting(kind()), draw.setting(kind())
    return case(operator, where, draw.setting(depth), *values, axis=draw.axis(len(shape) + 1), **mode)


@generated()
def test_non_zero(draw):
    shape = draw.shape(empty=0.1)
    x = draw.pick(boolean(*shape), i32(*shape, low=-1, high=1), u8(*shape, high=1), f32(*shape))
    return case("NonZero", draw.operand(x), output_type=draw.pick("i32", "i64"))


@generated("flat", "along an axis")
def test_unique(draw, variant):
    shape = draw.shape(ranks=(1, 3), sizes=(1, 4))
    values = np.reshape(draw.ints(math.prod(shape), -1, draw.pick(0, 5)), shape)
    axis = None if variant == "flat" else draw.axis(len(shape))
    in_order, types = draw.chance(), [draw.pick("i4", "i8") for _ in range(2)]

    # Along an axis, OpenVINO gets the indices and the counts wrong. This is ONNX's Unique.
    def unique(x, _):
        found, firsts, inverse, counts = np.unique(x, True, True, True, axis)
        order = np.arange(len(firsts)) if in_order else np.argsort(firsts)
        places = [array.astype(types[0]) for array in (firsts[order], np.argsort(order)[inverse.ravel()])]
        return [found.take(order, axis), *places, counts[order].astype(types[1])]

    return case(
        "Unique",
        draw.operand(given(values, draw.pick("f4", "i4", "i1"))),
        *([] if axis is None else [axis]),
        sorted=in_order,
        index_element_type=f"i{8 * int(types[0][1])}",
        count_element_type=f"i{8 * int(types[1][1])}",
        oracle="cpu" if axis is None else unique,
    )


def halves(draw, shape, dtype):
    """Values that often meet."""
    whole = np.reshape(draw.ints(math.prod(shape), -8, 8), shape)
    return (whole / 2 if dtype == "f4" else whole).astype(dtype)


@generated()
def test_bucketize(draw):
    x = halves(draw, draw.shape(empty=0.05), draw.pick("f4", "i4", "i8"))
    bounds = np.sort(halves(draw, [draw.randint(0, 7)], draw.pick("f4", "i4", "i8")))
    return case(
        "Bucketize",
        draw.operand(given(x)),
        draw.setting(given(bounds)),
        with_right_bound=draw.chance(),
        output_type=draw.pick("i32", "i64"),
    )


@generated()
def test_search_sorted(draw):
    shape, dtype = draw.shape(), draw.pick("f4", "i4", "i8")
    bounds = np.sort(halves(draw, [*draw.pick([], shape[:-1]), draw.randint(1, 9)], dtype))
    values = given(halves(draw, shape, dtype))
    return case("SearchSorted", draw.operand(given(bounds)), values, right_mode=draw.chance())


@generated(
    "EmbeddingBagPackedSum",
    "EmbeddingBagPacked",
    "EmbeddingBagOffsetsSum",
    "EmbeddingBagOffsets",
    "EmbeddingSegmentsSum",
)
def test_embedding(draw, operator):
    shape, kind = draw.shape(ranks=(2, 3)), draw.pick(f32, f32, i32)
    bags, count = draw.randint(1, 5), draw.randint(1, 8)
    picks = [bags, count] if "Packed" in operator else [count]
    operands = [draw.pick(const, draw.operand)(kind(*shape)), i32(*picks, low=0, high=shape[0] - 1)]
    optional = [kind(*picks)]
    if "Offsets" in operator:
        operands.append(given(sorted([0, *draw.ints(bags - 1, 0, count)]), "i4"))
    if "Segments" in operator:
        operands += [given(sorted(draw.ints(count, 0, bags - 1)), "i4"), draw.setting(bags, "i4")]
    if "Packed" not in operator:
        optional.insert(0, np.int32(draw.randrange(-(operator == "EmbeddingBagOffsets"), shape[0])))
    attributes = {} if operator.endswith("Sum") else {"reduction": draw.pick("sum", "mean")}
    most = len(optional) - (attributes.get("reduction") == "mean")

    # As PyTorch, but for the default row. The CPU plugin fails on an empty bag after the last index.
    def by_offsets(table, picks, offsets, default=-1, weights=None):
        rows = table[picks] if weights is None else (table[picks].T * weights).T
        fold = np.mean if attributes.get("reduction") == "mean" else np.sum
        empty = table[default] * (default >= 0)
        return np.array([fold(bag, 0) if len(bag) else empty for bag in np.split(rows, offsets[1:])]).astype(
            table.dtype
        )

    oracle = by_offsets if "Offsets" in operator and operands[2].values[-1] == count else "cpu"
    return case(operator, *operands, *optional[: draw.randint(0, most)], oracle=oracle, **attributes)
