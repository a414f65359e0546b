/* The loops that many layers share, at sizes that cross their chunks and batches. Layers that are their own
 * reference are compared with another way to the same result. */
#include "tests/support/harness.h"

#include <math.h>
#include <stdio.h>

/* An element of a table of 0, 1, 2, ... is its own place. */
static const test_case picking[] = {
    {"i = i32[700]~0:49; g = Gather(i32[3,50]~iota, i, const i64[]{1}); a = Add(i, const i32[3,1]{0,50,100});"
     "Subtract(g, a)",
     "i32[3,700]{0}"},
    {"i = i64[2,300]~-50:49; g = Gather(i64[2,50]~iota, i, const i64[]{1}) batch_dims=1;"
     "m = FloorMod(i, const i64[]{50}); a = Add(m, const i64[2,1]{0,50}); Subtract(g, a)",
     "i64[2,300]{0}"},
    {"Gather(u8[3,3]~iota, i32[3]{2,3,-3}, const i64[]{0})", "u8[3,3]{6,7,8,0,0,0,0,1,2}"},
    {"Gather([2,3]~iota, u64[2]{1,0}, const i64[]{0})", "[2,3]{3,4,5,0,1,2}"},
    {"Gather([2,5,9,31], const i32[3]{4,0,2}, const i64[]{1})"},
    {"Gather([2,5,9,31], i32[2,1]{4,1}, const i64[]{1}) batch_dims=1"},
    {"i = i32[90,7]~0:19; g = GatherElements(i32[20,7]~iota, i) axis=0; m = Multiply(i, const i32[]{7});"
     "a = Add(m, const i32[7]~iota); Subtract(g, a)",
     "i32[90,7]{0}"},
    {"i = i32[300,3]~0:3; g = GatherND(i32[4,5,6]~iota, i); m = MatMul(i, const i32[3]{30,6,1}); Subtract(g, "
     "m)",
     "i32[300]{0}"},
    {"i = i32[600]~iota; GatherElements([599], i) axis=0",
     .error = "index 599 is outside an axis of size 599"},
    {"GatherND([2,9], i32[2,2]{1,8,2,0})", .error = "index 2 is outside an axis of size 2"},
    {"k = const i64[]{1}; i = FloorMod(i32[40,600]~iota, const i32[]{3});"
     "ScatterElementsUpdate([40,3]{1}, i, [40,600]{2}, k) reduction=sum",
     "[40,3]{401}"},
    {"i = FloorMod(i32[600,1]~iota, const i32[]{3}); ScatterNDUpdate([3,19]{1}, i, [600,19]{2}) "
     "reduction=sub",
     "[3,19]{-399}"},
    {"ScatterUpdate(i32[2,2]{9}, i32[600]{1}, i32[2,600]~iota, const i64[]{1})", "i32[2,2]{9,599,9,1199}"},
    {"t = [30,37]; i = i32[2,600]~0:29; b = EmbeddingBagPacked(t, i) reduction=mean; g = Gather(t, i, const "
     "i64[]{0});"
     "m = ReduceMean(g, const i64[]{1}); Subtract(b, m)",
     "[2,37]{0}"},
};

static const test_case searches[] = {
    {"n = NonZero(u8[3,5,70]{1}); m = MatMul(const i64[3]{350,70,1}, n); Subtract(m, const i64[1050]~iota)",
     "i64[1050]{0}"},
    {"b = Bucketize([700]~iota, const [700]~iota); Subtract(b, const i64[700]~iota)", "i64[700]{0}"},
    {"b = Bucketize([700]~iota, const i32[699]~iota); Subtract(b, const i64[700]~iota)", "i64[700]{0}"},
    {"c = CumSum([3,70]{1}, const i64[]{0}) exclusive=true; Subtract(c, const [3,1]~iota)", "[3,70]{0}"},
    {"c = CumSum([6,70]{1}, const i64[]{1}) exclusive=true; Subtract(c, const [70]~iota)", "[6,70]{0}"},
    {"c = CumSum([2100]{1}) exclusive=true; Subtract(c, const [2100]~iota)", "[2100]{0}"},
    {"c = CumSum([2,2100]{1}, const i64[]{1}) reverse=true; Add(c, const [2100]~iota)", "[2,2100]{2100}"},
    {"c = CumSum([1025]{1}) reverse=true exclusive=true; Add(c, const [1025]~iota)", "[1025]{1024}"},
    /* NaN that comes first is pushed off. */
    {"x = Concat([1,1,300]{nan}, [1,2,300]{-inf}, [1,1,300]{nan}) axis=1; v, i = TopK(x, const i64[]{1}) "
     "axis=1",
     "[1,1,300]{-inf}; i32[1,1,300]{1}"},
    {"x = Convert(i32[2,70,300]) destination_type=f32; v, i = TopK(x, const i64[]{2}) axis=1 mode=min "
     "index_element_type=i64"},
    /* Every element beats those before it. */
    {"v, i = TopK([1000]~iota, const i64[]{100}); s = Add(i, const i32[100]~iota); d = Convert(s) "
     "destination_type=f32;"
     "Add(v, const [100]~iota)",
     "[100]{999}; [100]{999}"},
    /* Integers are ranked without a bar. */
    {"x = i32[3000]~-400:400; k = const i64[]{70}; f = Convert(x) destination_type=f32; v, i = TopK(f, k) "
     "mode=min;"
     "w, j = TopK(x, k) mode=min; d = Convert(w) destination_type=f32; Subtract(v, d); Subtract(i, j)",
     "[70]{0}; i32[70]{0}"},
    {"v, i = TopK([300]{-inf}, const i64[]{20})", "[20]{-inf}; i32[20]~iota"},
    {"v, i = TopK([300]{5}, const i64[]{20})", "[20]{5}; i32[20]~iota"},
    {"v, i = TopK([300]{nan}, const i64[]{70})", "[70]{nan}; i32[70]~iota"},
    {"x = Broadcast([5]{nan,2,-inf,2,7}, const i64[2]{9,5}); v, i = TopK(x, const i64[]{5}) "
     "index_element_type=i64;"
     "Subtract(i, const i64[5]{4,1,3,2,0}); ReduceMax(v, const i64[]{1})",
     "i64[9,5]{0}; [9]{7}", .plan = "v.kernel=top-lanes"},
};

static const test_case rewritten[] = {
    {"ReduceL2([3,4,5,6], const i64[2]{1,3}) keep_dims=true", .plan = "Transpose=1"},
    {"ReduceSum(i32[3,4,5,6], const i64[2]{1,3})", .plan = "Transpose=1"},
    {"MVN([3,4,5,6], const i64[2]{1,3}) normalize_variance=true eps=0.01", .plan = "Transpose=2"},
    {"Power(i32[3]{-3,2,50000}, const i32[]{2})", "i32[3]{9,4,-1794967296}",
     .plan = "Power.kernel=elementwise"},
    {"Power(i64[70], const i64[]{7}); Power(u8[70], const u8[]{8})"},
    {"t = Transpose([40,2,2]~iota, const i64[3]{0,2,1}); d = Subtract(t, const [40,2,2]~iota);"
     "Subtract(d, const [2,2]{0,1,-1,0})",
     "[40,2,2]{0}"},
    {"x = [3,5,17]; t = Tile(x, const i64[3]{1,1,2}); c = Concat(x, x) axis=2; Subtract(t, c)",
     "[3,5,34]{0}"},
    {"v, i = TopK([20,30], const i64[]{7}) sort=index", .plan = "v.kernel=top-lanes"},
    {"ReduceL2([150,3], const i64[]{1}); ReduceL1(i32[2,700,3], const i64[]{1})"},
    {"Einsum([3,4,5]) equation=abc->ca", .plan = "Einsum=0"},
    {"Einsum([3,3,5]) equation=aac->ca", .plan = "Einsum=1"},
    {"MaxPool(i8[1,19,9,9]) kernel=3,3 strides=2,2 pads_begin=1,1 pads_end=1,1", .plan = "Convert=2"},
    {"AvgPool(u8[1,19,19,19]) kernel=2,3 strides=1,1 pads_begin=1,1 pads_end=1,1 exclude-pad=true"},
    {"MatMul(i8[2,7,9], i8[9,5])", .plan = "Convert=3"},
    {"y = Greater([2,5,7,90], [90]); Convert(y) destination_type=f32", .plan = "Convert=0"},
    {"y = Multiply([2,5,7,9], const []{300}); Convert(y) destination_type=i8", .plan = "Convert=0"},
    {"y = Add(i32[700], i32[700]); Convert(y) destination_type=f32", .plan = "Convert=0"},
    {"y = Add(u8[700], u8[700]); Convert(y) destination_type=f32", .plan = "Convert=1"}, /* it wraps first */
    {"m = Multiply([1,3,40,40], const [3,1,1]{128,256,512}); c = Clamp(m) min=0 max=255; Convert(c) "
     "destination_type=u8",
     .plan = "Convert=0"},
    {"c = Clamp([5]{-7,3.9,300,nan,inf}) min=0 max=255; Convert(c) destination_type=u8",
     "u8[5]{0,3,255,0,255}", .plan = "Clamp=0"},
    {"c = Clamp([2]{-7,300}) min=0 max=254; Convert(c) destination_type=u8", "u8[2]{0,254}"},
    {"m = Multiply([1,3,40,40], const [3,1,1]{8,16,32}); c = ReLU(m); Convert(c) destination_type=i16",
     .plan = "Convert=0"},
    {"m = Multiply([2,9,11,3], const [3]); a = Add(m, [2,9,11,3]); PReLU(a, const [1,1,1,3])",
     .plan = "Elementwise=1"},
    {"m = Multiply([150,19], const [19]~50:90); r = ReLU(m); Convert(r) destination_type=u8",
     .plan = "Convert=0"},
    {"m = Multiply([3,1100], const [1100]~50:90); c = Add(m, [3,1100]); Convert(c) destination_type=i32",
     .plan = "Convert=0", .tolerance = 1},
    {"p = const i64[4]{0,0,3,3}; x = Pad([1,1,20,40], p, p) pad_mode=reflect; y = Convolution(x, const "
     "[1,1,7,7])",
     .plan = "y.kernel=planar"},
};

static const test_case products[] = {
    {"MatMul(i32[2,13,37]~-32767:32767, const i32[37,53]~-32768:32767)", .plan = "MatMul.kernel=whole"},
    {"MatMul(i32[250,4], i32[50,4]~-40000:40000) transpose_b=true"},
    {"MatMul(i32[5,7]~-99999:99999, i32[3,5,20]) transpose_a=true"},
    {"y = MatMul([2,150,3], const [3,3]); a = Add(y, const [3]); ReLU(a)", .plan = "y.kernel=turned"},
    {"MatMul(i64[2,7,9], i64[9,5])", .plan = "MatMul.kernel=whole"},
    {"MatMul(i64[1,2]{2000000000,2000000000}, i64[2,1]{1,2})", "i64[1,1]{6000000000}"},
    {"y = MatMul([300,19], const [19,1])"},
    {"z = const []{0}; q = FakeQuantize([1,9,6,7], z, z, z, const []{1}) levels=2;"
     "BinaryConvolution(q, const u8[10,9,3,3]~0:1) mode=xnor-popcount pad_value=0 pads_begin=1,1 "
     "pads_end=1,1",
     .plan = "FakeQuantize=0"},
    {"t = const [1,70,1,1]; q = FakeQuantize([2,70,9,11], t, t, const []{-1}, const []{1}) levels=2;"
     "y = BinaryConvolution(q, const u1[21,70,3,4]~0:1) mode=xnor-popcount pad_value=1 pads_begin=1,2 "
     "pads_end=1,0;"
     "m = Multiply(y, const [21,1,1]); a = Add(m, [2,21,9,10]); ReLU(a)",
     .plan = "FakeQuantize=0 y.fused=Multiply+Add+ReLU"},
    {"z = const []{0}; q = FakeQuantize([1,9,6,7], z, const []{0.5}, z, const []{1}) levels=2;"
     "BinaryConvolution(q, const u8[10,9,2,2]~0:1) mode=xnor-popcount pad_value=-1 strides=2,3 dilations=3,2 "
     "pads_end=2,2",
     .plan = "FakeQuantize=1"},
    {"BinaryConvolution([1,33,4,5,6], const u1[3,33,2,2,3]~0:1) mode=xnor-popcount pad_value=0 "
     "pads_begin=1,0,1"},
    /* Every bit differs, which fills the counters. */
    {"BinaryConvolution([1,2000,1,1]{1}, const u1[2,2000,1,1]{0}) mode=xnor-popcount pad_value=0",
     "[1,2,1,1]{-2000}"},
    {"BinaryConvolution([1,9,6,7], const u8[10,9,3,3]~0:1) mode=xnor-popcount pad_value=0.3 pads_begin=1,1 "
     "pads_end=1,1"},
    {"y = MatMul([3,50,4,4], [3,50,4,4]); a = Add(y, const [4]); ReLU(a)", .plan = "y.kernel=small"},
    {"y = MatMul([7,1,3,6], [9,13,3]) transpose_a=true transpose_b=true; Add(y, [7,9,6,13])"},
    {"MatMul([40,1,16], const [40,16,16])"},
    {"MatMul([257,8], [5,8]) transpose_b=true"},
};

static void test_lines(void **state) {
    (void)state;
    static const char *const reducers[] = {"Sum", "Mean", "L1", "Prod", "Max", "Min"};
    static const char *const types[] = {"i32", "i64", "u8", "i16", "u32"};
    static const int sizes[] = {1, 3, 8, 17, 70, 1100};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        const int n = sizes[i], m = sizes[TEST_LENGTH(sizes) - 1 - i];
        for (int axis = 0; axis < 2; axis++) {
            test_check_graph("Reduce%s(%s[%d,%d], const i64[]{%d})", reducers[(i + 3 * axis) % 6],
                             types[(i + axis) % 5], n, m, axis);
            test_check_graph("x = Less([%d,%d], const []{0.9}); ReduceLogical%s(x, const i64[]{%d})", n, m,
                             i % 2 ? "And" : "Or", axis);
            /* Integers as floats have many ties. */
            test_check_graph("x = Convert(i32[%d,%d]) destination_type=f32; v, i = TopK(x, const i64[]{%d}) "
                             "axis=%d mode=%s",
                             n, m + 8, 1 + 6 * i, axis, i % 2 ? "max" : "min");
        }
        test_check_graph("MVN([2,%d,%d], const i64[1]{1}) normalize_variance=true eps=0.01", n, m);
        test_check_graph("LRN([2,%d,%d], const i64[2]{1,2}) size=5 alpha=0.5 beta=0.6", n, m);
    }
}

static void test_bytes(void **state) {
    (void)state;
    static const char *const layers[] = {"Subtract", "Maximum",      "Minimum",
                                         "Less",     "GreaterEqual", "BitwiseXor"};
    for (int i = 0; i < 2 * TEST_LENGTH(layers); i++)
        test_check_graph("%s(%s[70,67], %s[%s])", layers[i / 2], i % 2 ? "i8" : "u8", i % 2 ? "i8" : "u8",
                         i % 3 ? "67" : "70,1");
}

/* The elements of a table of 0, 1, 2, ... show where they came from. */
static void test_narrow_transposes(void **state) {
    (void)state;
    static const int sizes[][2] = {{3, 2000}, {2000, 3}, {100, 150}, {40, 9}};
    char graph[512], zeros[32];
    for (int i = 0; i < 2 * TEST_LENGTH(sizes); i++) {
        const int rows = sizes[i / 2][0], columns = sizes[i / 2][1];
        const char *type = i % 2 ? "i16" : "u8";
        snprintf(graph, sizeof graph,
                 "x = i32[%d,%d]~iota; o = const i64[2]{1,0}; n = Convert(x) destination_type=%s; a = "
                 "Transpose(n, o);"
                 "t = Transpose(x, o); b = Convert(t) destination_type=%s; Subtract(a, b)",
                 rows, columns, type, type);
        snprintf(zeros, sizeof zeros, "%s[%d,%d]{0}", type, columns, rows);
        test_check(&(test_case){graph, zeros});
    }
}

static void test_pictures(void **state) {
    (void)state;
    static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear_pillow", "bicubic_pillow"};
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    char graph[256];
    for (int i = 0; i < 2 * TEST_LENGTH(modes); i++) {
        snprintf(graph, sizeof graph,
                 "y = Interpolate(u8[2,13,21,%d], const i64[2]{%s}, const i64[2]{1,2}) mode=%s "
                 "shape_calculation_mode=sizes",
                 1 + i % 3, i % 2 ? "31,9" : "4,37", modes[i / 2]);
        test_check(&(test_case){graph, .plan = i < 2 ? "y.kernel=resize-picks" : "y.kernel=resize-integers",
                                .tolerance = i >= 2});
    }
    for (int i = 0; i < 12; i++)
        test_check_graph("GridSample([1,3,%d,7], [1,3,19,2]~-6:6) mode=%s padding_mode=%s align_corners=%d",
                         i % 5 + 1, i % 2 ? "nearest" : "bilinear", paddings[i % 3], i / 6);
}

/* The real parts, by the definition. The lengths have each kind of factor. */
static void test_fourier_lengths(void **state) {
    (void)state;
    static const int lengths[] = {1, 32, 60, 62, 37};
    char graph[768], zeros[32];
    for (int i = 0; i < TEST_LENGTH(lengths); i++) {
        const int n = lengths[i];
        snprintf(
            graph, sizeof graph,
            "x = [19,%d,2]; two = const i64[]{2}; p = Multiply(const [%d,1]~iota, const [%d]~iota);"
            "q = Mod(p, const []{%d}); a = Multiply(q, const []{%.9g}); c = Cos(a); s = Sin(a);"
            "re = Gather(x, const i64[]{0}, two); im = Gather(x, const i64[]{1}, two); u = MatMul(re, c);"
            "v = MatMul(im, s); w = Add(u, v); f = DFT(x, const i64[1]{1}); g = Gather(f, const i64[]{0}, "
            "two);"
            "Subtract(g, w); b = IDFT(f, const i64[1]{1}); e = Subtract(b, x); ReduceMax(e, two)",
            n, n, n, n, 2 * M_PI / n);
        snprintf(zeros, sizeof zeros, "[19,%d]{0}; [19,%d]{0}", n, n);
        test_check(&(test_case){graph, zeros, .tolerance = 2e-3});
    }
    test_check(
        &(test_case){"w = [8]~1:2; n = const i64[]{8}; h = const i64[]{2}; s = STFT([2,50]~iota, w, n, h) "
                     "transpose_frames=true; ISTFT(s, w, n, h)",
                     "[2,50]~iota"});
}

int main(void) {
    const struct CMUnitTest sweeps[] = {
        cmocka_unit_test(test_lines), cmocka_unit_test(test_bytes), cmocka_unit_test(test_narrow_transposes),
        cmocka_unit_test(test_pictures), cmocka_unit_test(test_fourier_lengths)};
    return TEST_RUN_CASES(picking) + TEST_RUN_CASES(searches) + TEST_RUN_CASES(rewritten) +
           TEST_RUN_CASES(products) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
