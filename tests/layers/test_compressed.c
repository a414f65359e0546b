/* Weights that stay compressed, and the fusions of language models. */
#include "tests/support/harness.h"

#define WIDE " destination_type=f32; "
#define ROWS_OF(table) "Gather(" table ", i32[2,3]~-9:9, const i64[]{0})"
/* w is [columns, depth]; g is the same in groups. */
#define BY_CHANNEL(w, type, columns, depth)                                                                  \
    w "c = Convert(const " type "[" columns "," depth "])" WIDE w "z = Convert(const " type "[" columns      \
      ",1])" WIDE w "d = Subtract(" w "c, " w "z); " w "s = Convert(const f16[" columns                      \
      ",1]~0.001:0.01)" WIDE w " = Multiply(" w "d, " w "s); "
#define TIMES(x, w) "MatMul(" x ", " w ") transpose_b=true"
#define RMS(x)                                                                                               \
    "p = Power(" x ", const []{2}); m = ReduceMean(p, const i64[1]{-1}) keep_dims=true; "                    \
    "e = Add(m, const []{0.01}); r = Sqrt(e); i = Divide(const []{1}, r); u = Multiply(" x ", i); "

/* Makes the graph a language model's. */
#define KEPT(name)                                                                                           \
    "; " name " = ReadValue(const [1,1,2,4]) variable_shape=1,1,?,4 variable_id=" name "; " name             \
    "a = Assign(" name ") variable_id=" name "; " name "s = ShapeOf(" name "a)"
#define WITH_CACHES KEPT("k") KEPT("v") "; ScaledDotProductAttention([1,1,1,4], k, v)"

/* Activations are rounded to 16 bits in each group. */
#define WORDS 3e-4

static void go_fast(irr_options *options) {
    assert_ok(irr_options_set(options, IRR_OPTION_PRECISION, IRR_PRECISION_FAST));
}

static void check(const char *graph, double tolerance, bool fast) {
    test_check(&(test_case){graph, .plan = "y.kernel=compressed", .tolerance = tolerance,
                            .configure = fast ? go_fast : NULL});
}

static void each_type_meets_any_number_of_rows(void **state) {
    (void)state;
    static const char *const types[] = {"u8", "i8", "u4", "i4", "nf4", "f4e2m1", "bf16", "f16"};
    static const int rows[] = {1, 3, 17}, groups[] = {8, 64, 96};
    for (int t = 0; t < TEST_LENGTH(types); t++)
        for (int i = 0; i < 4; i++) {
            const int group = groups[(t + i) % 3];
            const char *zeros = t < 4 ? types[t] : NULL;
            check(test_format(
                      "c = Convert(const %s[37,2,%d])" WIDE "%s s = Convert(const f16[37,2,1])" WIDE
                      "m = Multiply(%s, s); w = Reshape(m, const i64[2]{37,-1}) special_zero=false; "
                      "y = " TIMES("[%d,%d]", "w") WITH_CACHES,
                      types[t], group,
                      zeros ? test_format("z = Convert(const %s[37,2,1])" WIDE "d = Subtract(c, z);", zeros)
                            : "",
                      zeros ? "d" : "c", rows[i < 3 ? i : 2], 2 * group),
                  i < 3 ? WORDS : 6e-2, i == 3);
        }
}

static const test_case products[] = {
    {"c = Convert(const u8[2,3]{1,2,3,4,5,6})" WIDE "d = Subtract(c, const [2,1]{1,2.5}); "
     "w = Multiply(d, const [2,1]{2,-1}); y = " TIMES("[1,3]{1,1,1}", "w"),
     .expect = "[1,2]{6,-7.5}", .plan = "y.kernel=compressed"},
    {BY_CHANNEL("w", "u4", "5", "7") "y = " TIMES("[2,1,7]", "w"), .plan = "y.kernel=compressed",
     .tolerance = WORDS},
    {BY_CHANNEL("w", "u8", "300", "75") "y = " TIMES("[2,75]", "w"), .tolerance = WORDS},
    {BY_CHANNEL("w", "u4", "9", "8") "y = " TIMES("[701,8]", "w"), .tolerance = WORDS},
    {"w = Convert(const f16[35,75])" WIDE "y = " TIMES("[5,75]", "w") WITH_CACHES,
     .plan = "y.kernel=compressed"},
    {BY_CHANNEL("w", "i8", "33", "130") "y = " TIMES("[2,77,130]", "w"), .tolerance = WORDS},
    {"c = Convert(const i8[70,21])" WIDE
     "w = Multiply(c, const [1,21]); y = MatMul([70,5], w) transpose_a=true",
     .plan = "y.kernel=compressed", .tolerance = WORDS},
    {"c = Convert(const i4[16,9])" WIDE "d = Subtract(c, const []{0.5}); y = MatMul([16], d)",
     .plan = "y.kernel=compressed", .tolerance = WORDS},
    {BY_CHANNEL("w", "u8", "9", "8") "t = Transpose([3,2,8], const i64[3]{1,0,2}); y = " TIMES("t", "w"),
     .plan = "Transpose=0", .tolerance = WORDS},
    {"w = Convert(const u8[2,8]{3})" WIDE TIMES("[3,8]{0,0,0,0,0,0,0,0, 1,1,1,1,1,1,1,nan, 1,1,1,1,1,1,1,1}",
                                                "w"),
     .expect = "[3,2]{0,0,nan,nan,24,24}"},
    {"w = Convert(const bf16[35,75])" WIDE TIMES("[5,75]", "w"), .tolerance = 1e-2, .configure = go_fast},
    /* A huge activation, whose weight is zero, leaves the digits of its neighbours. */
    {"w = Convert(const u8[1,3]{0,1,2})" WIDE TIMES("[1,3]{1e5,0.25,1}", "w"), .expect = "[1,1]{2.25}"},
    {"w = Convert(const u8[1,2]{0,1})" WIDE TIMES("[5,2]{1,1, 2,2, 1e5,0.25, 3,3, -1e5,1}", "w"),
     .expect = "[5,1]{1,2,0.25,3,1}"},
    /* Parameters that vary along the depth in any other way, and matrices by the batch. */
    {"c = Convert(const u8[6,16])" WIDE "w = Multiply(c, const [16]); y = " TIMES("[2,16]", "w"),
     .plan = "y.kernel=packed"},
    {"w = Convert(const u8[2,6,16])" WIDE "y = " TIMES("[2,3,16]", "w"), .plan = "y.kernel=packed"},
};

#define PAIR BY_CHANNEL("a", "u4", "70", "40") BY_CHANNEL("b", "u8", "70", "40")
#define GATE(rows)                                                                                           \
    PAIR "x = [1," rows ",40]; " RMS("x") "n = Multiply(const [40], u); y = " TIMES(                         \
        "n", "a") "; "                                                                                       \
                  "s = Swish(y); z = " TIMES("n", "b") "; Multiply(s, z)"
#define HALF(from, to)                                                                                       \
    "Slice(x, const i64[1]{" from "}, const i64[1]{" to "}, const i64[1]{1}, const i64[1]{-1})"
#define ROTATE                                                                                               \
    "n = Multiply(b, const []{-1}); t = Concat(n, a) axis=-1; u = Multiply(x, [2,1,3,42]); "                 \
    "v = Multiply([2,1,3,42], t); Add(u, v)"

static const test_case fusions[] = {
    {GATE("1"), .plan = "nodes=3 y.fused=Swish+MatMul+Multiply+RMSNorm", .tolerance = 1e-3},
    {GATE("14"), .plan = "nodes=3", .tolerance = 1e-3},
    {PAIR "x = [5,40]; y = " TIMES("x", "a") "; ReLU(y); " BY_CHANNEL("c", "i8", "9", "40") "z = " TIMES(
         "x", "c") "; Add(z, const [9]); t = " TIMES("x", "b") "; f = " TIMES("x", "b"),
     .plan = "MatMul=2", .tolerance = WORDS},
    {BY_CHANNEL("w", "u8", "40", "40") "x = Abs([13,40]); y = " TIMES(
         "x", "w") "; s = Multiply(y, const [40]); "
                   "z = Add(s, x); t = " TIMES("x", "w") "; Add(t, z)",
     .plan = "Add=0", .tolerance = WORDS},

    {"x = [1,2]{3,4}; " RMS("x") "Multiply(u, const [2]{1,10})", .expect = "[1,2]{0.848189,11.30918}",
     .plan = "nodes=3 RMSNorm=1"},
    {"x = [2,3,1100]; s = Multiply(x, x); m = ReduceMean(s, const i64[1]{2}) keep_dims=true; "
     "e = Add(const []{0.1}, m); r = Sqrt(e); Divide(x, r)",
     .plan = "nodes=3"},
    {"x = [3,3]; s = Multiply(x, x); m = ReduceMean(s, const i64[1]{0}) keep_dims=true; "
     "e = Add(const []{0.1}, m); r = Sqrt(e); Divide(x, r)",
     .plan = "RMSNorm=0"},

    {"x = [2,5,3,42]; a = " HALF("0", "21") "; b = " HALF("21", "99") "; " ROTATE,
     .plan = "Rotary=1 Concat=0"},
    {"x = [2,5,3,42]; a, b = Split(x, const i64[]{3}) num_splits=2; " ROTATE, .plan = "Rotary=1"},
    {"x = [2,5,3,42]; a = " HALF("1", "22") "; b = " HALF("21", "99") "; " ROTATE, .plan = "Rotary=0"},
    {"x = [2,5,3,42]; b, a = Split(x, const i64[]{3}) num_splits=2; " ROTATE, .plan = "Rotary=0"},
};

static const test_case convolutions[] = {
    {"c = Convert(const u8[130,57,3,3])" WIDE "d = Subtract(c, const [130,1,1,1]~120:130); "
     "w = Multiply(d, const [130,1,1,1]~0.001:0.01); "
     "y = Convolution([2,57,5,4], w) strides=2,1 dilations=1,2 pads_begin=1,2 pads_end=0,1; "
     "b = Add(y, const [1,130,1,1]); r = Add(b, [2,130,2,3]); Tanh(r)",
     .plan = "y.kernel=compressed Add=0", .tolerance = 1e-3},
    {"w = Convert(const i4[64,86,2,3,2])" WIDE "y = Convolution([1,86,3,3,2], w) pads_begin=1,0,0",
     .plan = "y.kernel=compressed", .tolerance = WORDS},
    {"c = Convert(const nf4[512,2,64])" WIDE "m = Multiply(c, const [512,2,1]); "
     "w = Reshape(m, const i64[3]{512,128,1}) special_zero=false; y = Convolution([1,128,5], w)",
     .plan = "y.kernel=compressed"},
};

static const test_case tables[] = {
    {"w = Convert(const f16[40,11])" WIDE "y = " ROWS_OF("w") "; " TIMES("y", "w") WITH_CACHES,
     .plan = "y.kernel=compressed MatMul.kernel=compressed"},
    {BY_CHANNEL("w", "u4", "7", "13") "y = " ROWS_OF("w"), .plan = "y.kernel=compressed",
     .tolerance = TEST_EXACT},
    {BY_CHANNEL("w", "i8", "40", "70") "y = " ROWS_OF("w") "; " TIMES("y", "w"), .tolerance = WORDS},
    {"c = Convert(const nf4[9,2,16])" WIDE "m = Multiply(c, const [9,2,1]); "
     "w = Reshape(m, const i64[2]{9,32}) special_zero=false; y = " ROWS_OF("w"),
     .plan = "y.kernel=compressed", .tolerance = TEST_EXACT},
    {"w = Convert(const bf16[9,5])" WIDE "y = " ROWS_OF("w"), .plan = "y.kernel=compressed",
     .tolerance = TEST_EXACT},
    {"w = Convert(const u8[3,3])" WIDE "y = Gather(w, i32[2]{2,0}, const i64[]{1})",
     .plan = "y.kernel=gather"},
};

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(each_type_meets_any_number_of_rows)};
    return cmocka_run_group_tests(sweeps, NULL, NULL) + TEST_RUN_CASES(products) + TEST_RUN_CASES(fusions) +
           TEST_RUN_CASES(convolutions) + TEST_RUN_CASES(tables);
}
