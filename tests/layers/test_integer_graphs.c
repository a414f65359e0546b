/* The layers around the products of a quantised network, which work on codes too. */
#include "runtime/base/cpu.h"
#include "tests/support/fixture.h"
#include "tests/support/integers.h"
#include "tests/support/internal.h"

/* The linker sends the library's question here. With 0 the plan assumes the CPU's usual cache. */
static int64_t cache_bytes;

int64_t __wrap_irr_cpu_cache_bytes(void) {
    return cache_bytes;
}

/* x is on a grid, c is a convolution of it, and q is that on a grid. All are [2,19,5,6]. */
#define X SKEWED("x", DATA("[2,19,5,6]"))
#define C X CONVOLUTION("c", "x", "[19,19,1,1]", "")
#define Q C SIGNED("q", "c")

/* An integer product, for which codes are worth keeping. */
#define READ(x, channels) CONVOLUTION("end", x, "[3," #channels ",1,1]", "")

#define WHOLE_NUMBERS(y, dims) WIDENED(y, "i8" dims)
#define ALL_FUSED "Add=0 Multiply=0 Subtract=0 Divide=0 ReLU=0 PReLU=0 Clamp=0 Dequantize=0"

#define GATED(dims)                                                                                          \
    {                                                                                                        \
        "g = Convert(i8" dims ") destination_type=f32; " Q "m = Multiply(g, q); Add(m, g)",                  \
            .plan = "c.arithmetic=i8 " ALL_FUSED                                                             \
    }

static const test_case epilogues[] = {
    {C WHOLE_NUMBERS("b", "[19,1,1]") "s = Add(c, b); r = ReLU(s); " UNSIGNED("u", "r") READ("u", 19),
     .plan = "i8=2 c.fused=Add+ReLU+FakeQuantize c.gives=u8"},
    {Q "s = Add(x, q); r = ReLU(s); " GRID("u", "r", "[]{0}", "[]{510}") READ("u", 19),
     .plan = "i8=2 c.fused=FakeQuantize+Add+ReLU+FakeQuantize " ALL_FUSED},
    {Q CONVOLUTION("d", "x", "[19,19,3,3]", SAME) SKEWED("p", "d") "s = Add(q, p); " SIGNED("u", "s"),
     .plan = "i8=2 " ALL_FUSED},
    {C "r = Convert(i8[2,19,5,6]) destination_type=f32; Add(c, r)", .plan = "c.arithmetic=i8 c.fused=Add"},
    {Q "s = Add(q, q); output(q)", .plan = "i8=1 c.gives=u8", .force = ""},
    {Q "m = Multiply(q, x); s = Add(m, const []{3}); " GRID("u", "s", "[]{-2048}", "[]{2032}"),
     .plan = "i8=1 " ALL_FUSED},
    {C WHOLE_NUMBERS("k", "[19,1,1]") "a = Clamp(c) min=-20 max=30; m = Multiply(a, k); r = ReLU(m); "
                                      "s = Subtract(const []{7}, r); d = Divide(s, const []{-4}); n = "
                                      "Negative(d); t = Subtract(n, k)",
     .plan = "i8=1 Negative=0 " ALL_FUSED},
    {C WHOLE_NUMBERS("k", "[19]") "p = PReLU(c, k); " SIGNED("u", "p"), .plan = "i8=1 " ALL_FUSED},
    {Q "p = PReLU(q, const []{0.25}); r = PReLU(p, const [1]{-2}); s = Add(r, x)", .plan = "i8=1 " ALL_FUSED},
    {C PER_CHANNEL("p", "c", "[19,1,1]") GROUPS("d", "p", "[19,1,1,3,3]", SAME) "Add(d, p)",
     .plan = "i8=2 " ALL_FUSED},

    /* Gates, for each image, for each channel and for all. */
    GATED("[2,19,1,1]"),
    GATED("[19,1,1]"),
    GATED("[1]"),

    /* Along other axes than the channels. */
    {Q WHOLE_NUMBERS("k", "[6]") "m = Multiply(q, k); " PER_CHANNEL("p", "m", "[5,1]") "Add(p, q)",
     .plan = "i8=1"},
    {Q WHOLE_NUMBERS("k", "[2,1,1,1]") "m = Add(q, k); p = PReLU(m, k); " SIGNED("u", "p"), .plan = "i8=1"},
    {Q WHOLE_NUMBERS("k", "[5,6]") "m = Add(q, k); " SIGNED("u", "m") READ("u", 19), .plan = "i8=2"},

    /* What comes before the first grid. */
    {WHOLE_NUMBERS("k", "[19,1,1]") "a = Convert(u8[2,19,5,6]) destination_type=f32; s = Subtract(a, k); "
                                    "m = Multiply(s, const []{0.25}); " SKEWED("x", "m") READ("x", 19),
     .plan = "i8=1 s.fused=Multiply+FakeQuantize"},

    {SKEWED("x", DATA("[2,7,70]")) FILTER("m", "MatMul", "x", "[70,70]", "")
         WHOLE_NUMBERS("b", "[70]") "s = Add(m, b); r = Add(s, x); " SIGNED("q", "r")
             FILTER("y", "MatMul", "q", "[70,3]", ""),
     .plan = "i8=2 m.gives=u8 " ALL_FUSED},
    {X FILTER("b", "ConvolutionBackpropData", "x", "[19,19,2,2]", "strides=2,2")
         SIGNED("r", DATA("[2,19,10,12]")) "s = Add(b, r); " SIGNED("u", "s"),
     .plan = "i8=1 Add=0"},
};

#define CURVE(layer)                                                                                         \
    { Q "m = Multiply(q, const []{0.03125}); " layer, .plan = "i8=1 nodes=6", .tolerance = 1e-5 }

static const test_case curves[] = {
    CURVE("Sigmoid(m)"),
    CURVE("t = Tanh(m); Swish(t)"),
    CURVE("h = HSwish(m); Add(h, x)"),
    CURVE("g = Gelu(m); ReLU(g)"),
};

#define POOL(type, attributes) Q "p = " type "(q) " attributes "; "
#define RESIZE(x, sizes, mode)                                                                               \
    "p = Interpolate(" x ", const i64[2]{" sizes                                                             \
    "}, const i64[2]{2,3}) shape_calculation_mode=sizes mode=" mode "; "
#define MEAN(x, axes, keep) "p = ReduceMean(" x ", const i64" axes ") keep_dims=" #keep "; "
#define POOLS_CODES "p.arithmetic=u8"

static const test_case windows[] = {
    {POOL("MaxPool-1", "kernel=3,3 strides=2,2" SAME) READ("p", 19), .plan = POOLS_CODES " i8=2 p.gives=u8"},
    {POOL("MaxPool", "kernel=2,3 dilations=2,2 strides=2,1 rounding_type=ceil" SAME) READ("p", 19),
     .plan = POOLS_CODES " i8=2"},
    {PER_CHANNEL("x", DATA("[1,70,3,4,5]"),
                 "[70,1,1,1]") "p = MaxPool-1(x) kernel=2,2,3; " GROUPS("y", "p", "[70,1,1,1,2,2]", ""),
     .plan = POOLS_CODES " i8=1"},
    {SIGNED("x", DATA("[2,5,40]")) "p = MaxPool-1(x) kernel=3 strides=2; " CONVOLUTION("y", "p", "[3,5,1]",
                                                                                       ""),
     .plan = POOLS_CODES " i8=1"},
    {POOL("AvgPool", "kernel=2,2 strides=2,2 exclude-pad=true" SAME) SIGNED("u", "p") READ("u", 19),
     .plan = POOLS_CODES " i8=2 p.fused=FakeQuantize"},
    {POOL("AvgPool", "kernel=2,4 exclude-pad=false" SAME), .plan = POOLS_CODES},
    {POOL("AvgPool", "kernel=3,3 exclude-pad=true" SAME), .plan = POOLS_CODES, .tolerance = 1e-6},
    {SKEWED("x", DATA("[1,5,2,70]")) CONVOLUTION("c", "x", "[83,5,1,1]", "")
         PER_CHANNEL("q", "c", "[83,1,1]") "p = AvgPool(q) kernel=2,1 exclude-pad=true",
     .plan = POOLS_CODES},
    {Q "p = AdaptiveAvgPool(q, const i64[2]{2,4})", .plan = POOLS_CODES, .tolerance = 1e-6},
    {SKEWED("x", DATA("[2,150,4,4]")) MEAN("x", "[2]{2,3}", false) SKEWED("q", "p")
         FILTER("y", "MatMul", "q", "[150,3]", ""),
     .plan = "i8=1"},
    {SKEWED("x", DATA("[2,5,4,4]")) CONVOLUTION("c", "x", "[150,5,1,1]", "") SIGNED("q", "c")
         MEAN("q", "[2]{-1,2}", false) SKEWED("u", "p") FILTER("y", "MatMul", "u", "[150,3]", ""),
     .plan = POOLS_CODES " i8=2"},
    {Q RESIZE("q", "11,4", "nearest") READ("p", 19), .plan = POOLS_CODES " i8=2"},

    /* Squeeze and excitation. */
    {SKEWED("x", DATA("[2,19,4,4]")) CONVOLUTION("c", "x", "[19,19,1,1]", "") SIGNED("q", "c")
         MEAN("q", "[2]{2,3}", true) SIGNED("s", "p") CONVOLUTION("e", "s", "[19,19,1,1]", "")
             RANGES("g", "e", "[]{-32}", "[]{31.75}", "[]{0}", "[]{0.99609375}",
                    256) "m = Multiply(q, g); " SIGNED("u", "m") READ("u", 19),
     .plan = POOLS_CODES " i8=3 Dequantize=0"},

    {Q RESIZE("q", "10,12", "linear_onnx"), .plan = "p.arithmetic=f32", .tolerance = 1e-6},
    {Q MEAN("q", "[1]{3}", true), .plan = "p.arithmetic=f32", .tolerance = 1e-5},
    {POOL("AvgPool", "kernel=2,2 pads_begin=2,2 pads_end=0,0 exclude-pad=false"), .plan = "p.arithmetic=f32"},
    {C RANGES("q", "c", "[]{-128}", "[]{127}", "[]{127}", "[]{-128}", 256) "p = MaxPool-1(q) kernel=2,2",
     .plan = "p.arithmetic=f32"},
    {C PER_CHANNEL("q", "c", "[6]") "p = MaxPool-1(q) kernel=2,2", .plan = "p.arithmetic=f32"},
    {Q "p, i = MaxPool(q) kernel=2,2", .plan = "p.arithmetic=f32"},
};

#define OTHER(channels) CONVOLUTION("d", "x", "[" #channels ",19,3,3]", SAME)
#define PAD(value, mode)                                                                                     \
    Q "p = Pad(q, const i64[4]{0,2,0,-1}, const i64[4]{0,0,1,2}" value ") pad_mode=" mode "; " READ("p", 21)
#define STORED_WEIGHTS WIDENED("k", "u8[5,57,3,2]") WIDENED("z", "u8[5,1,1,1]~90:160") "w = Subtract(k, z); "
#define AS_CODES(products) .plan = "i8=" #products " Dequantize=0"

static const test_case moves[] = {
    {Q OTHER(13) SIGNED("r", "d") "j = Concat(q, r) axis=1; " READ("j", 32), .plan = "i8=3 j.gives=u8"},
    {Q OTHER(13)
         SIGNED("r", "d") "j = Concat(q, r) axis=1; s = Add(q, x); p = MaxPool-1(r) kernel=2,2; " GROUPS(
             "g", "q", "[19,1,1,3,3]", SAME) CONVOLUTION("h", "r", "[5,13,3,3]", SAME) READ("j", 32),
     .plan = "i8=5 j.gives=u8"},
    {Q OTHER(19) SIGNED("r", "d") "j = Concat(q, r, q) axis=3; " READ("j", 19), AS_CODES(3)},
    {Q "j = Concat(q, x) axis=1; " READ("j", 38), .plan = "i8=3 Concat=0"},
    {Q "j = Concat(q, x, q) axis=1; " STORED_WEIGHTS "Convolution(j, w)" SAME, .plan = "i8=4 Concat=0"},
    {Q "j = Concat(q, x) axis=2; " READ("j", 19), .plan = "i8=1 j.gives=f32"},
    {Q "a, b = VariadicSplit(q, const i64[]{1}, const i64[2]{7,12}); " READ("b", 12)
         CONVOLUTION("e", "a", "[3,7,3,3]", SAME),
     AS_CODES(3)},
    {Q "a, b = Split(q, const i64[]{3}) num_splits=2; s = Add(a, b); " SIGNED("u", "s"), AS_CODES(1)},
    {Q "s = Slice(q, const i64[2]{3,4}, const i64[2]{15,0}, const i64[2]{1,-2}, const i64[2]{1,2}); " READ(
         "s", 12),
     AS_CODES(2)},
    {PAD("", "constant"), AS_CODES(2)},
    {PAD(", const []{-7}", "constant"), AS_CODES(2)},
    {PAD(", const []{0.5}", "reflect"), AS_CODES(2)},
    {PAD(", const []{0.5}", "constant"), .plan = "i8=1"},
    {PAD(", const []{128}", "constant"), .plan = "i8=1"},
    {PAD(", []{3}", "constant"), .plan = "i8=1"},
    {Q "t = Transpose(q, const i64[4]{0,2,3,1}); r = Reshape(t, const i64[2]{60,19}) "
       "special_zero=false; " FILTER("y", "MatMul", "r", "[19,4]", ""),
     AS_CODES(2)},
    {X OTHER(12) SIGNED("q", "d") "s = ShuffleChannels(q) axis=1 group=3; b = DepthToSpace(s) block_size=2 "
                                  "mode=depth_first; " READ("b", 3),
     AS_CODES(2)},
    {C PER_CHANNEL("q", "c", "[19,1,1]") "t = Transpose(q, const i64[4]{0,3,2,1}); " GROUPS(
         "y", "t", "[6,1,1,1,1]", ""),
     .plan = "i8=1"},

    /* A grid that is repeated, and one that only nearly is. */
    {Q "r = Reshape(q, const i64[4]{2,19,3,10}) special_zero=false; " SIGNED("u", "r") READ("u", 19),
     .plan = "i8=2 FakeQuantize=1 c.fused=FakeQuantize"},
    {Q "p = MaxPool-1(q) kernel=2,2; " RANGES("u", "p", "[]{-127.5}", "[]{127.5}", "[]{-128}", "[]{127}", 256)
         READ("u", 19),
     .plan = "i8=2 FakeQuantize=2"},
};

static const test_case hoists[] = {
    {C OTHER(13) "j = Concat(c, d) axis=1; r = ReLU(j); " UNSIGNED("u", "r") READ("u", 32),
     .plan = "i8=3 c.gives=u8 d.gives=u8 ReLU=0"},
    {C OTHER(13) CONVOLUTION("e", "x", "[5,19,1,1]",
                             "") "i = Concat(d, e) axis=1; j = Concat(c, i) "
                                 "axis=1; " WHOLE_NUMBERS("k", "[37]") "p = PReLU(j, k); " PER_CHANNEL(
                                     "u", "p", "[37,1,1]") GROUPS("y", "u", "[37,1,1,2,2]", ""),
     .plan = "i8=4 c.gives=u8 d.gives=u8 e.gives=u8"},
    {C "p = MaxPool-1(c) kernel=2,2; r = ReLU(p); " UNSIGNED("u", "r") READ("u", 19),
     .plan = "i8=2 p.gives=u8 c.gives=u8 Dequantize=0"},
    {C "p = MaxPool-1(c) kernel=2,2; " PER_CHANNEL("u", "p", "[19,1,1]"), .plan = "p.gives=u8 c.gives=u8"},
    {C OTHER(13) "j = Concat(c, d) axis=1; r = ReLU(j); p = MaxPool-1(r) kernel=2,2; " UNSIGNED("u", "p")
         READ("u", 32),
     .plan = "i8=3"},
    {C OTHER(13) "j = Concat(c, d) axis=1; p = MaxPool-1(j) kernel=2,2; " SIGNED("u", "p") READ("u", 32),
     .plan = "i8=3"},
    {Q "j = Concat(q, x, " DATA("[2,2,5,6]") ") axis=1; " UNSIGNED("u", "j") READ("u", 40),
     .plan = "i8=2 c.gives=u8 j.gives=u8", .force = ""},
    {C "j = Concat(c, const [2,2,5,6]~-99:99, [2,0,5,6]) axis=1; " SIGNED("u", "j") READ("u", 21),
     .plan = "c.type=Convolution"},
    {C "j = Concat(c, c) axis=1; " PER_CHANNEL("u", "j", "[38,1,1]") GROUPS("y", "u", "[38,1,1,1,1]", ""),
     .plan = "i8=2 j.gives=f32"},
    {C "p = MaxPool-1(c) kernel=2,2; " RANGES("u", "p", "[]{-128}", "[]{127}", "[]{127}", "[]{-128}", 256)
         READ("u", 19),
     .plan = "i8=2 p.arithmetic=f32"},
    {C "p = MaxPool-1(c) kernel=2,2; output(p); " SIGNED("u", "p") READ("u", 19),
     .plan = "i8=2 p.arithmetic=f32"},
};

#define PAIR(x, type, first, last)                                                                           \
    RANGES("f", x, "[]{-18.5}", "[]{109}", "[]{" #first "}", "[]{" #last "}", 256)                           \
    "n = Convert(f) destination_type=" #type "; v = Convert(n) destination_type=f32; "

/* As converters spell ONNX's DynamicQuantizeLinear, with a product in i32 after it. */
#define DYNAMIC(data, axes, product, weights)                                                                \
    "x = " data "; axes = const i64" axes "; least = ReduceMin(x, axes); most = ReduceMax(x, axes); "        \
    "low = Minimum(least, const []{0}); high = Maximum(most, const []{0}); span = Subtract(high, low); "     \
    "scale = Divide(span, const []{255}); a = Negative(low); b = Divide(a, scale); c = Round(b) "            \
    "mode=half_to_even; "                                                                                    \
    "zero = Convert(c) destination_type=u8; d = Divide(x, scale); r = Round(d) mode=half_to_even; "          \
    "e = Convert(zero) destination_type=f32; s = Add(r, e); l = Clamp(s) min=0 max=255; "                    \
    "q = Convert(l) destination_type=u8; i = Convert(q) destination_type=i32; "                              \
    "z = Convert(zero) destination_type=i32; t = Subtract(i, z); w = const i32" weights "~-128:127; "        \
    "y = " product "; f = Convert(y) destination_type=f32; m = Multiply(f, scale); "

static const test_case spellings[] = {
    {C PAIR("c", u8, 0, 255) "s = Subtract(v, const []{0}); m = Multiply(s, const []{1}); " READ("m", 19),
     .plan = "i8=2 Convert=0"},
    {PAIR(DATA("[2,19,5,6]"), u8, 0,
          255) "s = Subtract(v, const []{37}); x = Multiply(s, const []{0.5}); " READ("x", 19),
     .plan = "i8=1 Convert=0"},
    {C PAIR("c", i8, -128,
            127) "a = Multiply(v, const []{2}); b = Multiply(v, const []{-0.5}); output(n); " READ("a", 19),
     .plan = "c.arithmetic=i8 end.arithmetic=i8"},
    {WHOLE_NUMBERS("k", "[19,1,1]")
         C PAIR("c", u8, 0, 255) "s = Subtract(v, k); m = Multiply(s, const []{2}); " GROUPS(
             "y", "m", "[19,1,1,2,2]", ""),
     .plan = "i8=2 Convert=0"},
    {PAIR(DATA("[2,19,5,6]"), u8, 0, 127.5) "x = Multiply(v, const []{0.5}); " READ("x", 19), .plan = "i8=0"},
    {DYNAMIC("[2,9,40]~-3:5", "[3]{0,1,2}", "MatMul(t, w)", "[40,19]"),
     .plan = "i8=1 Round=1 y.fused=Multiply"},
    {DYNAMIC("[1,8,5,6]~-3:5", "[4]{0,1,2,3}", "Convolution(t, w)" SAME, "[19,8,3,3]"),
     .plan = "i8=1 Round=1"},
    {DYNAMIC("[3,8]{0}", "[2]{0,1}", "MatMul(t, w)", "[8,2]"), "[3,2]{0}", .plan = "i8=1"},

    /* The same layers on whole numbers are no quantisation. */
    {"d = Divide(i32[40]~0:900, i32[]{7}); r = Round(d) mode=half_to_even; e = Convert(u8[]{3}) "
     "destination_type=i32; "
     "s = Add(r, e); l = Clamp(s) min=0 max=255; Convert(l) destination_type=u8"},
};

#define TALL(channels) SKEWED("x", DATA("[2," #channels ",61,26]"))
#define EXPAND TALL(8) CONVOLUTION("a", "x", "[24,8,1,1]", "") SIGNED("b", "a")

static const test_case chains[] = {
    {EXPAND GROUPS("c", "b", "[24,1,1,3,3]", "strides=1,2" SAME) UNSIGNED("d", "c") READ("d", 24)},
    {EXPAND GROUPS("c", "b", "[24,1,1,3,3]", "dilations=3,1 pads_begin=3,1 pads_end=3,1") SIGNED("d", "c")
         CONVOLUTION("e", "d", "[24,24,1,1]", "") SIGNED("f", "e") "s = Add(f, b); " SIGNED("u", "s")
             READ("u", 24)},
    {EXPAND "p = MaxPool-1(b) kernel=3,3" SAME "; m = AvgPool(p) kernel=2,2 exclude-pad=true; " SIGNED(
        "u", "m") CONVOLUTION("y", "u", "[3,24,3,2]", "strides=2,1 pads_begin=7,0 pads_end=7,0")},
    {SIGNED("g", DATA("[2,24,1,1]")) "h = Add(g, g); output(h); " EXPAND RESIZE(
        "b", "83,20", "nearest") "m = Multiply(p, h); " GRID("u", "m", "[]{-8192}", "[]{8128}")
         READ("u", 24)},
    {SKEWED("x", DATA("[1,8,23,98]")) CONVOLUTION("a", "x", "[16,8,3,3]", SAME) SIGNED("b", "a")
         CONVOLUTION("y", "b", "[8,16,3,3]", SAME),
     .force = "a.kernel=winograd-6x6 y.kernel=winograd-6x6"},
};

static void check_chain(const test_case *row) {
    cache_bytes = (row->force ? 32 : 28) << 10;
    test_graph graph;
    test_tensors outputs;
    irr_report *report;
    irr_options *options = test_options(row);
    test_force(options, row->force);
    assert_ok(test_graph_build(row, &graph));
    assert_ok(test_graph_run(&graph, options, &outputs, &report));
    int chained = 0;
    for (int i = 0; i < irr_report_node_count(report); i++)
        chained += irr_report_node(report, i)->chained && irr_report_node(report, i)->arithmetic == IRR_I8;
    assert_true(chained);
    test_tensors_free(&outputs);
    irr_report_free(report);
    irr_options_free(options);
    options = test_options_with(IRR_OPTION_REFERENCE, 1);
    assert_ok(test_graph_run(&graph, options, &outputs, NULL));
    test_assert_same_everywhere(row, &graph, &outputs);
    test_tensors_free(&outputs);
    irr_options_free(options);
    test_graph_free(&graph);
    cache_bytes = 0;
}

/* No multiplication may be fused with an addition on one CPU only. */
static void any_scales_give_the_same_bits_everywhere(void **state) {
    (void)state;
    const test_case row = {
        GRID("x", "[2,19,9,9]", "[]{-0.7}", "[]{1.1}") WIDENED(
            "k",
            "i8[19,19,1,1]~-128:127") "w = Multiply(k, const [19,1,1,1]~0.001:0.003); c = Convolution(x, w); "
                                      "b = Add(c, const [19,1,1]); output(b); " GRID(
                                          "q", "b", "[19,1,1]~-2:-1", "[19,1,1]~1:2")
                                          GROUPS("d", "q", "[19,1,1,1,1]",
                                                 "") "s = Add(d, x); "
                                                     "m = Multiply(s, q); " GRID(
                                                         "u", "m", "[]{-0.9}",
                                                         "[]{1.3}") "p = AvgPool(u) kernel=3,3 "
                                                                    "exclude-pad=true" SAME,
        .plan = "i8=2 p.arithmetic=u8"};
    test_graph graph;
    assert_ok(test_graph_build(&row, &graph));
    test_assert_same_everywhere(&row, &graph, NULL);
    test_graph_free(&graph);
}

/* A code cannot hold NaN. */
static void infinities_take_the_ends_of_a_grid_and_nan_the_lowest(void **state) {
    (void)state;
    const test_case row = {SIGNED("x", "[6,1]{inf,-inf,nan,3e38,-3e38,-nan}")
                               WIDENED("w", "i8[1,1]{1}") "MatMul(x, w)",
                           .plan = "i8=1"};
    test_graph graph;
    test_tensors expected = {1, {test_tensor("[6,1]{127,-128,-128,127,-128,-128}", 0)}};
    assert_ok(test_graph_build(&row, &graph));
    test_assert_same_everywhere(&row, &graph, &expected);
    test_tensors_free(&expected);
    test_graph_free(&graph);
}

typedef struct sightings {
    irr_tensor by_id[256];
    int compared;
} sightings;

static void keep_or_compare(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    sightings *seen = user;
    assert_in_range(id, 0, TEST_LENGTH(seen->by_id) - 1);
    if (seen->compared < 0) {
        seen->by_id[id] = test_tensor_convert(tensor, tensor->type, IRR_PLAIN);
        return;
    }
    assert_non_null(seen->by_id[id].data);
    test_assert_close(tensor, &seen->by_id[id], TEST_EXACT, layer);
    seen->compared++;
}

static void an_observer_sees_the_floats_that_codes_stand_for(void **state) {
    (void)state;
    static const char graph[] = C OTHER(13) "j = Concat(c, d) axis=1; r = ReLU(j); " SKEWED("q", "r")
        CONVOLUTION("e", "q", "[7,32,1,1]", "") "p = MaxPool-1(e) kernel=2,2; " PER_CHANNEL(
            "u", "p", "[7,1,1]") GROUPS("y", "u", "[7,1,1,2,2]", "") SIGNED("z", "y");
    sightings seen = {.compared = -1};
    for (int reference = 1; reference >= 0; reference--, seen.compared += seen.compared < 0) {
        test_fixture f = test_fixture_open(graph, test_options_with(IRR_OPTION_REFERENCE, reference));
        irr_request_observe(f.request, keep_or_compare, &seen);
        assert_ok(irr_request_run(f.request));
        test_fixture_close(&f);
    }
    assert_int_equal(seen.compared, 4); /* x, q, u and z */
    for (int id = 0; id < TEST_LENGTH(seen.by_id); id++)
        if (seen.by_id[id].data)
            test_tensor_free(&seen.by_id[id]);
}

/* Two operands that are made in integers, on any two grids. */
#define BOTH(first, a_dims, second, b_dims) Q first("a", DATA(a_dims)) second("b", DATA(b_dims)) "output(q); "
#define FINE(y, x) GRID(y, x, "[]{-0.578125}", "[]{3.40625}") /* in 64ths, with the zero point 37 */
#define CENTRED(y, x) GRID(y, x, "[]{-2}", "[]{1.984375}")
#define HEADS(query, key, more)                                                                              \
    Q query("a", "[2,3,70,12]~-2:3")                                                                         \
        key("b", "[2,3,53,12]~-2:3") "output(q); "                                                           \
                                     "y = ScaledDotProductAttention(a, b, [2,3,53,5]" more

static const test_case computed_operands[] = {
    {BOTH(SKEWED, "[2,3,50,37]", SIGNED, "[3,37,70]") "y = MatMul(a, b)", .plan = "y.arithmetic=i8"},
    {BOTH(UNSIGNED, "[9,130]", SKEWED, "[2,17,130]") "y = MatMul(a, b) transpose_b=true",
     .plan = "y.arithmetic=i8"},
    {BOTH(SIGNED, "[8,4]", UNSIGNED, "[4,1]") "y = MatMul(a, b); " GRID("z", "y", "[]{-32768}", "[]{32512}"),
     .plan = "y.arithmetic=i8 y.fused=FakeQuantize"},
    {BOTH(SKEWED, "[20,9]", SKEWED, "[20,7]") "y = MatMul(a, b) transpose_a=true",
     .plan = "y.arithmetic=f32"},
    {HEADS(CENTRED, FINE, ")"), .plan = "y.arithmetic=i8", .tolerance = 1e-4},
    {HEADS(FINE, CENTRED, ") causal=true"), .plan = "y.arithmetic=i8", .tolerance = 1e-4},
    {HEADS(FINE, FINE, ", [2,1,1,53], []~0:1)"), .plan = "y.arithmetic=i8", .tolerance = 1e-4},
    {HEADS(CENTRED, CENTRED, ", boolean[70,53])"), .plan = "y.arithmetic=i8", .tolerance = 1e-4},
    {Q FINE("a", "[1,20,3,8]~-2:3") "output(q); t = Transpose(a, const i64[4]{0,2,1,3}); "
                                    "y = ScaledDotProductAttention(t, t, [1,3,20,8])",
     .plan = "y.arithmetic=i8 Transpose=0", .tolerance = 1e-4},
};

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_scales_give_the_same_bits_everywhere),
        cmocka_unit_test(infinities_take_the_ends_of_a_grid_and_nan_the_lowest),
        cmocka_unit_test(an_observer_sees_the_floats_that_codes_stand_for)};
    return TEST_RUN_INTEGER_CASES(epilogues) + TEST_RUN_INTEGER_CASES(curves) +
           TEST_RUN_INTEGER_CASES(windows) + TEST_RUN_INTEGER_CASES(moves) + TEST_RUN_INTEGER_CASES(hoists) +
           TEST_RUN_INTEGER_CASES(spellings) + TEST_RUN_INTEGER_CASES(computed_operands) +
           test_run_cases(check_chain, "chains", chains, TEST_LENGTH(chains)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
