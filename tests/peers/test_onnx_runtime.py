"""Against ONNX Runtime: its own operators, quantised graphs, bodies and old opsets."""

import numpy as np
import openvino as ov
import pytest
from onnx_harness import agrees, build, codes, converted, floats, in_onnx_runtime, rng
from program import irrun

MS = "com.microsoft"
f32, i8, u8, i32, i64 = np.float32, np.int8, np.uint8, np.int32, np.int64
CASES = {}


def case(name, text, inputs, constants=None, tolerance=1e-4, **options):
    CASES[name] = (text, inputs, constants or {}, options), tolerance


def scales(*shape):
    return rng.uniform(0.01, 0.02, shape).astype(f32)


# ---- Quantised. One code in 255 may differ. ----

STEP = 0.011
STEPS = {"s": f32(0.031), "z": u8(120), "t": f32(0.093), "u": u8(101)}
FILTER = {
    "w": codes(i8, 6, 2, 3, 3),
    "ws": scales(6),
    "wz": np.zeros(6, i8),
    "b": codes(i8, 6).astype(i32) * 9,
}
PICTURE = {"x": floats(1, 4, 7, 8)}
case(
    "qdq",
    """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) k = DequantizeLinear<axis=0>(w, ws, wz)
    bs = Mul(s, ws) f = DequantizeLinear<axis=0>(b, bs) c = Conv<group=2, pads=[1,1,1,1]>(d, k, f)
    r = QuantizeLinear(c, t, u) y = DequantizeLinear(r, t, u) e = DequantizeLinear(q, t, u)""",
    PICTURE,
    STEPS | FILTER,
    STEP,
    outputs="y e q",
)
case(
    "qdq by channel",
    "q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)",
    PICTURE,
    {"s": scales(4), "z": i8([-3, 0, 5, 9])},
    STEP,
)
case(
    "qlinear",
    f"""q = QuantizeLinear(x, s, z) c = QLinearConv<group=2>(q, s, z, w, ws, wz, t, u, b)
    p = MaxPool<kernel_shape=[2,2]>(c)
    l = {MS}.QLinearLeakyRelu<alpha=0.2>(p, t, u, t, u) a = {MS}.QLinearAdd(l, t, u, p, t, u, t, z)
    j = {MS}.QLinearConcat<axis=1>(t, u, a, t, z, l, t, u) g = {MS}.QLinearGlobalAveragePool(j, t, u, t, u)
    v = {MS}.QLinearAveragePool<kernel_shape=[2,2]>(j, t, u, t, u)
    m = {MS}.QLinearMul(l, t, u, g1, s, z, t, u)
    f = Flatten(g) y = {MS}.QGemm<transB=1>(f, t, u, n, ws, wz, b, t, u)
    o = {MS}.QLinearSigmoid(y, t, u, r, zero)
    e = {MS}.QLinearSoftmax<axis=1, opset=13>(y, t, u, r, zero)""",
    PICTURE,
    STEPS | FILTER | {"n": codes(i8, 6, 12) // 2, "r": f32(1 / 256), "zero": u8(0), "g1": u8([150])},
    0.04,
    outputs="y v m o e",
)
MATRIX = {"w": codes(i8, 16, 6) // 2, "ws": scales(6), "wz": i8([1, 0, -2, 3, 0, 1]), "b": floats(6)}
TOKENS = {"x": floats(2, 5, 16)}
case(
    "dynamic",
    f"""q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z, wz) f = Cast<to=1>(p) m = Mul(s, ws)
    y = Mul(f, m)
    v = {MS}.MatMulIntegerToFloat(q, w, s, ws, z, wz, b) u = {MS}.DynamicQuantizeMatMul(x, w, ws, wz, b)""",
    TOKENS,
    MATRIX,
    2e-3,
    outputs="y v u",
)
for bits, depth, zeros in [
    (4, 64, ""),
    (4, 96, "packed"),
    (4, 40, "floats"),
    (8, 64, "packed"),
    (2, 96, "packed"),
]:
    count, given = -(-depth // 32), "z" if zeros else '""'
    weights = {"w": codes(u8, 6, count, 4 * bits), "s": scales(6 * count), "b": floats(6)}
    if zeros:
        weights["z"] = codes(u8, 6 * -(-count * bits // 8)) if zeros == "packed" else floats(6 * count) + 8
    case(
        f"{bits} bits, {depth} deep, {zeros}",
        f'y = {MS}.MatMulNBits<K={depth}, N=6, bits={bits}, block_size=32>(x, w, s, {given}, "", b)',
        {"x": floats(2, 3, depth)},
        weights,
    )
for zeros in ("", ", z"):
    case(
        f"compressed table{zeros}",
        f"y = {MS}.GatherBlockQuantized<block_size=16>(w, x, s{zeros})",
        {"x": i64([[3, 0, 8]])},
        {"w": codes(u8, 9, 32), "s": scales(9, 4), "z": codes(u8, 9, 2)},
    )

# ---- Fused transformer layers ----

NORM = {"g": floats(16), "b": floats(16), "c": floats(16)}
case(
    "normalisations",
    f"""y, "", "", s = {MS}.SkipLayerNormalization<epsilon=1e-5>(x, k, g, b, c)
    r = SimplifiedLayerNormalization(x, g)
    u, "", "", t = {MS}.SkipSimplifiedLayerNormalization(x, k, g)""",
    TOKENS | {"k": floats(2, 5, 16)},
    NORM,
    outputs="y s r u t",
)
case(
    "activations",
    f"""y = {MS}.BiasGelu(x, b) u = {MS}.FastGelu(x, b) v = {MS}.QuickGelu(x) w = {MS}.Gelu(x)
    p = {MS}.FusedMatMul<transB=1, alpha=0.5>(x, x) s = Sigmoid(x) q = Mul(s, x)
    h = HardSigmoid<alpha=0.16666667>(x)
    r = Mul(x, h)""",
    TOKENS,
    NORM,
    outputs="y u v w p q r",
)
MASK = i32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
case(
    "embedding",
    f"y, n, s = {MS}.EmbedLayerNormalization(x, t, words, places, kinds, g, b, m)",
    {"x": i32([[1, 5, 2, 0, 8], [3, 3, 7, 0, 0]]), "t": 1 - MASK, "m": MASK},
    NORM | {"words": floats(9, 16), "places": floats(7, 16), "kinds": floats(2, 16)},
    outputs="y n s",
)
PACKED = {"w": floats(16, 48) / 4, "b": floats(48)}
for name, mask in {"lengths": i32([5, 3]), "keys": MASK, "pairs": np.tril(np.ones((2, 5, 5), i32))}.items():
    case(f"attention, {name}", f"y = {MS}.Attention<num_heads=2>(x, w, b, m)", TOKENS | {"m": mask}, PACKED)
case(
    "attention with a past",
    f'y, p = {MS}.Attention<num_heads=2, unidirectional=1, scale=0.2>(x, w, b, "", past)',
    TOKENS | {"past": floats(2, 2, 2, 3, 8)},
    PACKED,
    outputs="y p",
)
case(
    "attention of unequal widths",
    f'y = {MS}.Attention<num_heads=2, qkv_hidden_sizes=[12,12,24]>(x, w, b, "", "", a)',
    TOKENS | {"a": floats(1, 2, 5, 5)},
    PACKED,
)
case(
    "quantised attention",
    f"y = {MS}.QAttention<num_heads=2>(x, w, b, s, ws, m, z, wz)",
    {"x": codes(u8, 2, 5, 16), "m": MASK},
    STEPS | {"w": codes(i8, 16, 48) // 2, "b": floats(48), "ws": f32(0.002), "wz": i8(0)},
)
case(
    "multi-head",
    f"y = {MS}.MultiHeadAttention<num_heads=2>(x, k, v, b, m, a)",
    {"x": floats(2, 3, 16), "k": floats(2, 5, 16), "v": floats(2, 5, 16), "m": MASK, "a": floats(2, 2, 3, 5)},
    PACKED,
)
PAST = {"pk": floats(1, 2, 4, 16), "pv": floats(1, 2, 4, 16)}
case(
    "multi-head with a past",
    f'y, a, b = {MS}.MultiHeadAttention<num_heads=2, unidirectional=1>(x, k, v, "", "", "", pk, pv)',
    {"x": floats(1, 3, 32), "k": floats(1, 3, 32), "v": floats(1, 3, 32)} | PAST,
    outputs="y a b",
)
TABLES = {"cos": floats(12, 8), "sin": floats(12, 8)}
for name, places, more in [
    ("places", i64([[0, 3, 4, 1, 9]] * 2), ""),
    ("offset", i64([3]), "<interleaved=1>"),
    ("part", i64([[0, 3, 4, 1, 9]] * 2), "<num_heads=1, rotary_embedding_dim=16>"),
]:
    case(
        f"rotary, {name}",
        f"y = {MS}.RotaryEmbedding{more}(x, p, cos, sin)",
        {"x": floats(2, 5, 32), "p": places},
        TABLES,
    )
GROUPED = f"y, a, b = {MS}.GroupQueryAttention<num_heads=4, kv_num_heads=2"
for name, count, past, more in [
    ("prompt", 5, 0, "do_rotary=1"),
    ("step", 1, 4, "do_rotary=1, rotary_interleaved=1"),
    ("window", 3, 4, "local_window_size=3, softcap=2.0"),
]:
    state = {key: array[:, :, :past] for key, array in PAST.items()}
    state |= {"n": i32([past + count - 1]), "t": np.array(past + count, i32)}
    parts = {"x": floats(1, count, 64), "k": floats(1, count, 32), "v": floats(1, count, 32)}
    case(
        f"grouped, {name}",
        f"{GROUPED}, {more}>(x, k, v, pk, pv, n, t, cos, sin)",
        parts | state,
        TABLES,
        outputs="y a b",
    )
    case(
        f"grouped and packed, {name}",
        f'{GROUPED}, {more}>(x, "", "", pk, pv, n, t, cos, sin)',
        {"x": floats(1, count, 128)} | state,
        TABLES,
        outputs="y a b",
    )

# ---- Bodies, functions and sequences ----

for count in (0, 3, 9):
    case(
        f"loop of {count}",
        """h = Relu(x) y, z = Loop(n, yes, x) <body = g (int64 i, bool c, float[2,3] a)
        => (bool d, float[2,3] b, float[2,3] e) {
            f = Cast<to=1>(i) d = Less(f, four) odd = Mod(i, two) p = Cast<to=9>(odd)
            b = If(p) <then_branch = t () => (float[2,3] r) { r = MatMul(a, w) },
                       else_branch = s () => (float[2,3] q) { q = Add(a, h) }>
            e = Mul(b, f) }>""",
        {"x": floats(2, 3), "n": np.array(count)},
        {"yes": np.array(True), "four": f32(4), "two": i64(2), "w": floats(3, 3)},
        outputs="y z",
    )
case(
    "growing loop",
    """y = Loop(n, "", x) <body = g (int64 i, bool c, float[N] a) => (bool d, float[M] b) {
        d = Identity(c) b = Concat<axis=0>(a, x) }>""",
    {"x": floats(2)},
    {"n": i64(3)},
)
case(
    "scan",
    """y, z = Scan(a, x, x) <num_scan_inputs=2, scan_input_axes=[1,-1], scan_input_directions=[0,1],
    scan_output_axes=[1],
        scan_output_directions=[1], body = g (float[2] s, float[2] p, float[2] q)
        => (float[2] t, float[2] o) {
        m = Mul(p, s) t = Add(m, q) o = Mul(q, k) }>""",
    {"a": floats(2), "x": floats(2, 4), "k": floats(2)},
    outputs="y z",
)
case(
    "functions",
    "a = local.Twice<slope=0.3>(x) y = local.Leak(a)",
    {"x": floats(2, 3)},
    functions="""<domain: "local", opset_import: ["": 21]> Leak <slope: float = 0.5> (p) => (q)
    { q = LeakyRelu<alpha: float = @slope>(p) }
    <domain: "local", opset_import: ["": 21, "local": 1]> Twice <slope> (p) => (r) {
        q = local.Leak<slope: float = @slope>(p) r = local.Leak<slope: float = @slope>(q) }""",
)
case(
    "sequences",
    """s = SplitToSequence<axis=1>(x, two) a = SequenceAt(s, last) n = SequenceLength(s)
    t = SplitToSequence<axis=1, keepdims=0>(x) b = SequenceAt(t, two) c = SequenceAt(t, last)
    v = SplitToSequence<axis=1>(x, parts) d = SequenceAt(v, last)
    l = SequenceConstruct(b, c) m = SequenceInsert(l, b) e = SequenceErase(m, zero)
    y = ConcatFromSequence<axis=1, new_axis=1>(e)""",
    {"x": floats(2, 5)},
    {"two": i64(2), "last": i64(-1), "zero": i64(0), "parts": i64([2, 3])},
    outputs="y a n d",
)

# ---- Old opsets, and attributes that the node tests leave out ----

case(
    "opset 7",
    """a = Softmax<axis=1>(x) b = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(x) c = Clip<min=-0.5>(x)
    d = Slice<starts=[1], ends=[-1], axes=[3]>(x) e = Pad<pads=[0,0,1,0,0,0,0,2], value=1.5>(x)
    f, i = TopK<k=2>(x)
    g, h = Split<axis=1, split=[1,3]>(x) j = Unsqueeze<axes=[0]>(x) k = Squeeze<axes=[1]>(j) l = PRelu(x, s)
    m = Hardmax<axis=2>(x) n = ReduceMean<axes=[1], keepdims=0>(x)
    o = Upsample<scales=[1.0,1.0,2.0,3.0]>(x)""",
    {"x": floats(1, 4, 6, 4)},
    {"s": floats(4)},
    outputs="a b c d e f i g h k l m n o",
    opset=7,
)
for kind, gates, more in [
    ("LSTM", 4, ""),
    ("GRU", 3, ", linear_before_reset=1"),
    ("GRU", 3, ", clip=0.7"),
    ("RNN", 1, ""),
]:
    case(
        f"{kind} both ways{more}",
        f'y, h = {kind}<hidden_size=3, direction="bidirectional"{more}>(x, w, r, b, n, s)',
        {"x": floats(4, 2, 5), "n": i32([4, 2]), "s": floats(2, 2, 3)},
        {"w": floats(2, gates * 3, 5), "r": floats(2, gates * 3, 3), "b": floats(2, gates * 6)},
        outputs="y h",
    )
for more in (
    'auto_pad="SAME_LOWER"',
    'auto_pad="SAME_UPPER"',
    "output_shape=[14,16]",
    "pads=[1,0,0,1], output_padding=[1,0]",
):
    case(
        f"transposed, {more}",
        f"y = ConvTranspose<strides=[2,2], group=2, {more}>(x, w, b)",
        PICTURE,
        {"w": floats(4, 3, 3, 3), "b": floats(6)},
    )
case(
    "pools",
    """y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1>(x)
    u, i = MaxPool<kernel_shape=[2,3], strides=[2,2], storage_order=1, ceil_mode=1>(x)
    r = MaxRoiPool<pooled_shape=[2,2], spatial_scale=0.5>(x, boxes)""",
    PICTURE,
    {"boxes": f32([[0, 2, 0, 12, 10]])},
    outputs="y u i r",
)
for more in (
    'mode="linear", antialias=1, exclude_outside=1',
    'mode="cubic", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5',
    'mode="linear", coordinate_transformation_mode="align_corners"',
):
    case(f"resize, {more}", f'y = Resize<{more}>(x, "", "", n)', PICTURE, {"n": i64([1, 4, 3, 5])})
case(
    "from the end",
    'g = Gather<axis=1>(x, i) y = Einsum<equation="...ij, ...kj -> ...ik">(g, g)',
    TOKENS | {"i": i64([-1, 2, -5])},
)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime(name, tmp_path):
    (text, inputs, constants, options), tolerance = CASES[name]
    agrees(build(text, inputs, constants, **options), inputs, tmp_path, tolerance)


@pytest.mark.parametrize(
    "name", ["from the end", "qdq", "4 bits, 96 deep, packed", "loop of 3", "scan", "LSTM both ways"]
)
def test_openvino_runs_the_conversion(name, tmp_path):
    (text, inputs, constants, options), tolerance = CASES[name]
    model = build(text, inputs, constants, **options)
    exact = {
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        "LP_TRANSFORMS_MODE": "NO",
    }
    results = ov.Core().compile_model(converted(model, tmp_path), "CPU", exact)(inputs).to_tuple()
    for got, want in zip(results, in_onnx_runtime(model, inputs), strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())


@pytest.mark.parametrize("name", ["qdq", "qlinear"])
def test_codes_that_are_undone_leave_no_arithmetic_behind(name, tmp_path):
    (text, inputs, constants, _), _ = CASES[name]
    model = build(
        f"{text} end = DequantizeLinear({'r' if name == 'qdq' else 'y'}, t, u)", inputs, constants, "end"
    )
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    plan = irrun("info", tmp_path / "model.onnx", "--plan").stdout
    assert "FakeQuantize" in plan
    assert "Round" not in plan
