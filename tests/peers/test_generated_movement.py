"""Generated cases of the layers that move elements or change shapes."""

import math

import numpy as np
from generated import generated
from harness import case, f32, given, i32, i64, u8

FAR = 2**31 - 1


def data(draw, shape):
    return draw.operand(draw.pick(f32, f32, i32, i64, u8)(*shape))


def oracle_for(x, *settings):
    """The CPU plugin gives junk for some empty tensors, and for some settings that only the run knows."""
    return "cpu" if all(x.shape) and not x.dynamic and all(one.constant for one in settings) else "evaluate"


def bound(draw, size):
    return draw.pick(FAR, -FAR) if draw.chance(0.15) else draw.randint(-size - 3, size + 3)


def step(draw):
    return draw.pick(1, 1, -1, -1, 2, -2, 3, -5, 40)


@generated()
def test_strided_slice(draw):
    shape = draw.shape(empty=0.05)
    kinds = [
        draw.pick("range", "range", "shrink_axis" if all(shape) else "range")
        for _ in range(draw.randint(1, len(shape)))
    ]
    sizes = shape[: len(kinds)]
    if draw.chance(0.3):
        at = draw.randint(0, len(kinds))
        sizes = [*shape[:at], 1, *shape[len(shape) - len(kinds) + at :]]
        kinds.insert(at, "ellipsis")
    while draw.chance(0.25) and len(kinds) < 6:
        at = draw.randint(0, len(kinds))
        kinds.insert(at, "new_axis")
        sizes.insert(at, 1)
    begin, end, steps = [], [], []
    for kind, size in zip(kinds, sizes, strict=True):
        single = kind == "shrink_axis"
        begin.append(draw.randrange(-size, size) if single else bound(draw, size))
        end.append(begin[-1] + 1 if single else bound(draw, size))
        steps.append(1 if single else step(draw))
    masks = {f"{key}_mask": [int(k == key) for k in kinds] for key in ("new_axis", "shrink_axis", "ellipsis")}
    masks |= {
        f"{key}_mask": [int(k == "range" and draw.chance(0.3)) for k in kinds] for key in ("begin", "end")
    }
    bounds = [draw.setting(values, "i8") for values in (begin, end, steps)]
    x = data(draw, shape)
    return case("StridedSlice", x, *bounds, oracle=oracle_for(x, *bounds), **masks)


def slicing(draw, shape):
    """Start, stop, step and perhaps axes, and the same as a numpy index."""
    listed = draw.chance(0.7)
    axes = draw.axes(len(shape), 1) if listed else list(range(draw.randint(1, len(shape))))
    columns, index = [], [slice(None)] * len(shape)
    for axis in axes:
        size = shape[axis]
        start, stop, stride = bound(draw, size), bound(draw, size), step(draw)
        columns.append((start, stop, stride, axis))
        index[axis] = slice(max(start, -size), stop, stride)
    dtype = draw.pick("i4", "i8")
    return [draw.setting(values, dtype) for values in zip(*columns, strict=True)][: 3 + listed], tuple(index)


@generated()
def test_slice(draw):
    shape = draw.shape(empty=0.05)
    x, bounds = data(draw, shape), slicing(draw, shape)[0]
    return case("Slice", x, *bounds, oracle=oracle_for(x, *bounds))


@generated()
def test_slice_scatter(draw):
    shape = draw.shape(ranks=(1, 3), sizes=(3, 8))
    bounds, index = slicing(draw, shape)
    kind = draw.pick(f32, i32)

    # The CPU plugin reads outside the updates for some bounds, and there is no reference loop.
    def scatter(x, updates, *_):
        x = x.copy()
        x[index] = updates
        return x

    updates = kind(*np.empty(shape)[index].shape)
    return case("SliceScatter", draw.operand(kind(*shape)), updates, *bounds, oracle=scatter)


@generated("Pad-1", "Pad")
def test_pad(draw, operator):
    shape = draw.shape(sizes=(2, 6))
    mode = draw.pick("constant", "edge", "reflect", "symmetric")
    before, after = [], []
    for size in shape:
        most = {"reflect": size - 1, "symmetric": size}.get(mode, 7)
        least = 0 if operator == "Pad-1" else -(size // 2)
        before.append(draw.randint(least, min(most, 7)) * draw.chance(0.7))
        after.append(draw.randint(least, min(most, 7)) * draw.chance(0.7))
    kind = draw.pick(f32, i32, u8)
    value = [draw.setting(kind())] * draw.chance()
    pads = draw.setting(before, "i8"), draw.setting(after, "i8")
    x = draw.operand(kind(*shape))
    return case(operator, x, *pads, *value, pad_mode=mode, oracle=oracle_for(x, *pads, *value))


@generated()
def test_roll(draw):
    shape = draw.shape(empty=0.05)
    axes = [draw.axis(len(shape)) for _ in range(draw.randint(1, 4))]
    shifts = draw.ints(len(axes), -45, 45) if draw.chance(0.8) else draw.randint(-9, 9)
    operands = data(draw, shape), draw.setting(shifts), draw.setting(axes)
    if isinstance(shifts, int):  # with unknown dims and several axes, OpenVINO gives an empty tensor
        return case("Roll", *operands, oracle=lambda x, *_: [np.roll(x, shifts, axes)])
    return case("Roll", *operands)


@generated()
def test_reverse(draw):
    shape = draw.shape(empty=0.05)
    if draw.chance():
        return case("Reverse-1", data(draw, shape), [draw.chance() for _ in shape], mode="mask")
    axes = draw.ints(draw.randint(1, len(shape)), 0, len(shape) - 1)
    return case("Reverse-1", data(draw, shape), draw.setting(axes), mode="index")


@generated()
def test_reverse_sequence(draw):
    shape = draw.shape(ranks=(2, 5))
    batch, time = (draw.spell(axis, len(shape)) for axis in draw.sample(range(len(shape)), 2))
    lengths = draw.setting(draw.ints(shape[batch], 0, shape[time]))
    return case("ReverseSequence", data(draw, shape), lengths, batch_axis=batch, seq_axis=time)


@generated()
def test_tile(draw):
    repeats = [draw.pick(1, 1, 1, 2, 2, 3, 0) for _ in range(draw.randint(1, 5))]
    return case("Tile", data(draw, draw.shape(ranks=(0, 4), empty=0.05)), draw.setting(repeats))


@generated("numpy", "bidirectional", "explicit")
def test_broadcast(draw, mode):
    target = draw.shape(ranks=(1, 5), empty=0.1)
    count = draw.randint(mode == "explicit", len(target))
    axes = sorted(draw.sample(range(len(target)), count)) if mode == "explicit" else range(-count, 0)
    shape = [draw.pick(1, target[axis]) for axis in axes]
    if mode == "bidirectional":
        target = [draw.pick(1, size) for size in target][draw.randrange(len(target)) :]
    operator = "Broadcast" if mode == "bidirectional" else draw.pick("Broadcast-1", "Broadcast")
    mapping = [axes] if mode == "explicit" else []
    oracle = "cpu" if all(target) else "evaluate"  # the CPU plugin does not stretch 1 to 0
    return case(operator, data(draw, shape), draw.setting(target), *mapping, mode=mode, oracle=oracle)


@generated()
def test_reshape(draw):
    shape = draw.shape(ranks=(0, 4), empty=0.2)
    kept = draw.randint(0, len(shape))
    rest = draw.sample(shape[kept:], len(shape) - kept) + [1] * draw.randint(0, 2)
    cut = draw.randint(0, len(rest))
    target = [*shape[:kept], math.prod(rest[:cut]), *rest[cut:]]
    copies = draw.chance()
    for axis in range(kept):
        target[axis] *= not (copies and draw.chance())
    if draw.chance() and (copies or 0 not in target):  # beside a true 0, any size would do for -1
        target[draw.randrange(len(target))] = -1
    return case("Reshape", data(draw, shape), draw.setting(target), special_zero=copies)


@generated("Squeeze-1", "Squeeze")
def test_squeeze(draw, operator):
    shape = [draw.pick(1, 1, 1, 2, 3, 0) for _ in range(draw.randint(1, 5))]
    axes = [draw.axis(len(shape)) for _ in range(draw.randint(0, 3))]
    return case(operator, f32(*shape), *[np.array(axes, "i8")] * draw.chance(0.9))


@generated()
def test_unsqueeze(draw):
    shape = draw.shape(ranks=(0, 4), empty=0.1)
    count = draw.randint(1, 3)
    axes = draw.axes(len(shape) + count, count)[:count]
    axes += draw.sample(axes, draw.chance(0.3))
    return case("Unsqueeze", data(draw, shape), axes)


@generated()
def test_transpose(draw):
    shape = draw.shape(ranks=(1, 6), sizes=(1, 4), empty=0.05)
    order = draw.sample(range(len(shape)), len(shape) * draw.chance(0.9))
    x = data(draw, shape)
    return case("Transpose", x, draw.setting(order), oracle=oracle_for(x))


@generated()
def test_concat(draw):
    shape = draw.shape(empty=0.05)
    axis, kind, parts = draw.axis(len(shape)), draw.pick(f32, f32, i64, u8), []
    for _ in range(draw.randint(1, 4)):
        shape[axis] = draw.pick(0, 1, 2, 3, 8, 17)
        parts.append(draw.operand(kind(*shape)))
    return case("Concat", *parts, axis=axis)


@generated()
def test_split(draw):
    shape = draw.shape(empty=0.05)
    axis, count = draw.axis(len(shape)), draw.randint(1, 4)
    shape[axis] *= count
    return case("Split", data(draw, shape), axis, num_splits=count)


@generated()
def test_variadic_split(draw):
    shape = draw.shape()
    axis, lengths = draw.axis(len(shape)), [draw.pick(0, 1, 2, 3, 8) for _ in range(draw.randint(1, 4))]
    shape[axis] = sum(lengths)
    if draw.chance():
        lengths[draw.randrange(len(lengths))] = -1
    return case("VariadicSplit", data(draw, shape), draw.pick(axis, [axis]), draw.setting(lengths))


@generated("SpaceToBatch", "BatchToSpace")
def test_batches(draw, operator):
    count = draw.randint(1, 4)
    blocks, cells = draw.ints(count, 1, 3), draw.ints(count, 1, 4)
    whole = [block * cell for block, cell in zip(blocks, cells, strict=True)]
    before = [draw.randrange(size) * draw.chance() for size in whole]
    after = [draw.randrange(size - pad) * draw.chance() for size, pad in zip(whole, before, strict=True)]
    batch = draw.randint(1, 2)
    if operator == "SpaceToBatch":
        shape = [batch, *(np.array(whole) - before - after).tolist()]
    else:
        shape = [batch * math.prod(blocks), *cells]
    # The CPU plugin lets data into a margin that is wider than a block.
    narrow = all(max(margins) < block for block, *margins in zip(blocks, before, after, strict=True))
    oracle = "cpu" if narrow else "evaluate"
    return case(operator, data(draw, shape), [1, *blocks], [0, *before], [0, *after], oracle=oracle)


@generated("SpaceToDepth", "DepthToSpace")
def test_depth(draw, operator):
    shape, block = draw.shape(ranks=(3, 5), sizes=(1, 3)), draw.randint(1, 3)
    if operator == "SpaceToDepth":
        shape[2:] = [size * block for size in shape[2:]]
    else:
        shape[1] *= block ** (len(shape) - 2)
    return case(operator, data(draw, shape), block_size=block, mode=draw.pick("blocks_first", "depth_first"))


@generated()
def test_shuffle_channels(draw):
    shape = draw.shape(ranks=(1, 5), sizes=(1, 4))
    axis, group = draw.axis(len(shape)), draw.randint(1, 4)
    shape[axis] *= group
    return case("ShuffleChannels", data(draw, shape), axis=axis, group=group)


@generated("Range-1", "Range")
def test_range(draw, operator):
    dtype = draw.pick("f4", "f4", "i4", "i8")
    unit = draw.pick(1, 0.5, 0.1, 0.3) if dtype == "f4" else 1
    numbers = draw.randint(-20, 20), draw.randint(-20, 20), draw.pick(1, -1, 2, -2, 3, -7)
    bounds = [draw.setting(number * unit, dtype) for number in numbers]
    types = ("f32", "i32", "i64") if unit == 1 else ("f32",)
    output = {} if operator == "Range-1" else {"output_type": draw.choice(types)}
    # The CPU plugin ignores the step's sign when it counts, where the specification and ONNX give nothing.
    return case(operator, *bounds, oracle="evaluate", **output)


@generated()
def test_eye(draw):
    sizes = [draw.setting(draw.randint(0, 6), "i4") for _ in range(2)]
    batch = [np.array(draw.ints(draw.randint(1, 2), 0, 3), "i4")] * draw.chance()
    diagonal = given(draw.randint(-7, 7), "i4")
    return case("Eye", *sizes, diagonal, *batch, output_type=draw.pick("f32", "i32", "u8"))
