/* Convolutions and MatMul of 8-bit codes: the engines, and the forms in which files hold the weights. */
#include "layers/kernels/integer/winograd.h"
#include "tests/support/fixture.h"
#include "tests/support/integers.h"
#include <math.h>
#include <stdio.h>

#define X(dims) SKEWED("x", DATA(dims))
#define ON(name) .plan = "i8=1 y.kernel=" name, .force = "y.kernel=" name
#define WINOGRAD ON("winograd-6x6")
#define IN_INTEGERS .plan = "i8=1"
#define IN_FLOATS .plan = "i8=0", .tolerance = 1e-4
#define BACKWARD(x, dims, attributes) FILTER("y", "ConvolutionBackpropData", x, dims, attributes)
#define PADDED(mode) "p = Pad(x, const i64[4]{0,0,1,2}, const i64[4]{0,0,2,1}) pad_mode=" mode "; "

static const test_case direct[] = {
    {X("[1,8,9,11]") CONVOLUTION("y", "x", "[19,8,3,3]", SAME), ON("direct")},
    {X("[2,5,7,6]") CONVOLUTION("y", "x", "[70,5,3,2]", "strides=2,1 pads_begin=2,0 pads_end=0,3"),
     ON("direct")},
    {X("[1,12,9,10]") CONVOLUTION("y", "x", "[33,12,2,3]", "dilations=2,3"), ON("direct")},
    {X("[1,6,20,5]") CONVOLUTION("y", "x", "[7,6,2,2]", "dilations=17,2 strides=1,2" SAME), ON("direct")},
    {X("[1,8,9,9]") CONVOLUTION("y", "x", "[5,8,3,3]", "pads_begin=-1,-2 pads_end=-2,0"), ON("direct")},
    {X("[1,7,9,9]") CONVOLUTION("y", "x", "[5,7,3,3]", "pads_begin=-1,4 pads_end=5,-2"), ON("direct")},
    {X("[1,16,9,9]") CONVOLUTION("y", "x", "[17,16,1,1]", "strides=2,2"), ON("direct")},
    {X("[2,6,230]") CONVOLUTION("y", "x", "[9,6,5]", "pads_begin=2 pads_end=2"), ON("direct")},
    {X("[2,5,4,5,6]") CONVOLUTION("y", "x", "[9,5,2,3,2]", "strides=2,1,1 pads_begin=1,1,0 pads_end=1,0,1"),
     ON("direct")},
    {X("[1,8,4,5,6]") CONVOLUTION("y", "x", "[9,8,2,2,2]", "dilations=2,1,2"), ON("direct")},
    {X("[2,20,5,7]") CONVOLUTION("y", "x", "[130,20,1,1]", ""), ON("pointwise")},
    {X("[1,64,8,12]") CONVOLUTION("y", "x", "[48,64,1,1]", ""),
     ON("pointwise")}, /* AMX reads these in place */
    {X("[1,24,6,7]") GROUPS("y", "x", "[3,17,8,3,3]", SAME), ON("direct")},
    {X("[2,15,6,7]") GROUPS("y", "x", "[3,66,5,1,1]", ""), ON("pointwise")},
    {X("[1,6,6,7]") GROUPS("y", "x", "[6,2,1,3,3]", SAME), ON("direct")},
    {X("[1,9,6,7]") PADDED("reflect") CONVOLUTION("y", "p", "[8,9,3,3]", ""), .plan = "i8=1 Pad=0"},
    {X("[1,8,6,7]") PADDED("edge") CONVOLUTION("y", "p", "[8,8,2,3]", "strides=2,2"), .plan = "i8=1 Pad=0"},
    {X("[1,8,6,7]") PADDED("symmetric") GROUPS("y", "p", "[8,1,1,3,3]", ""), .plan = "i8=1 p.gives=u8"},

    /* First layers. */
    {X("[2,3,17,37]") CONVOLUTION("y", "x", "[16,3,7,7]", "strides=2,2 pads_begin=3,3 pads_end=3,3"),
     ON("planar")},
    {X("[2,4,9,21]") CONVOLUTION("y", "x", "[8,4,1,1]", ""), ON("planar")},
    {X("[1,2,9,21]") PADDED("reflect") CONVOLUTION("y", "p", "[8,2,3,3]", ""), ON("planar")},
    {X("[1,1,3,4,19]") CONVOLUTION("y", "x", "[5,1,2,2,2]", "dilations=1,1,2"), IN_INTEGERS},
    {X("[1,4,5,19]") GROUPS("y", "x", "[2,3,2,3,3]", SAME), ON("planar")},

    {X("[2,8,5,6]") BACKWARD("x", "[8,19,4,3]", "strides=2,2" SAME), IN_INTEGERS},
    {X("[1,7,4,5]") BACKWARD("x", "[7,5,2,1]", "strides=3,2 output_padding=1,1"), IN_INTEGERS}, /* no taps */
    {X("[1,8,5,6]") BACKWARD("x", "[8,9,3,3]", "dilations=2,1"), IN_INTEGERS},
    {X("[1,5,3,3,4]") BACKWARD("x", "[5,6,2,3,2]", "strides=2,2,1"), IN_INTEGERS},
    {X("[1,12,5,4]") FILTER("y", "GroupConvolutionBackpropData", "x", "[2,6,5,3,3]", "strides=2,1"),
     IN_INTEGERS},
};

#define DEPTHWISE(dims, kernel, attributes)                                                                  \
    { X(dims) GROUPS("y", "x", kernel, attributes), ON("depthwise") }

static const test_case depthwise[] = {
    DEPTHWISE("[2,83,6,9]", "[83,1,1,3,3]", SAME),
    DEPTHWISE("[1,32,9,9]", "[32,1,1,3,3]", "strides=2,2" SAME),
    DEPTHWISE("[1,16,8,8]", "[16,1,1,3,3]", "strides=2,2 pads_begin=0,0 pads_end=1,1"),
    DEPTHWISE("[1,16,3,130]", "[16,1,1,3,3]", SAME),
    DEPTHWISE("[1,16,2,1]", "[16,1,1,3,3]", SAME),
    DEPTHWISE("[1,21,9,12]", "[21,1,1,5,5]", "pads_begin=2,2 pads_end=2,2"),
    DEPTHWISE("[1,17,9,30]", "[17,1,1,2,7]", "strides=1,3 dilations=3,2 pads_begin=4,-1 pads_end=-1,15"),
    DEPTHWISE("[2,19,20]", "[19,1,1,4]", "pads_begin=3 pads_end=0"),
    DEPTHWISE("[1,18,4,5,8]", "[18,1,1,3,3,3]", "pads_begin=1,1,1 pads_end=1,1,1"),
    DEPTHWISE("[1,16,4,5,8]", "[16,1,1,3,1,3]", "pads_begin=1,0,1 pads_end=1,0,1"),
    {PER_CHANNEL("x", DATA("[2,70,5,8]"), "[1,70,1,1]") GROUPS("y", "x", "[70,1,1,3,3]", SAME),
     ON("depthwise")},
    {PER_CHANNEL("x", DATA("[1,19,5,4]"), "[19,1,1]")
         FILTER("y", "GroupConvolutionBackpropData", "x", "[19,1,1,4,2]", "strides=2,3"),
     ON("depthwise")},
};

static const test_case winograd[] = {
    {X("[1,8,8,8]") CONVOLUTION("y", "x", "[32,8,3,3]", SAME), WINOGRAD},
    {X("[2,9,7,13]") CONVOLUTION("y", "x", "[35,9,3,3]", SAME), WINOGRAD},
    {X("[1,67,5,6]") CONVOLUTION("y", "x", "[7,67,3,3]", "pads_begin=3,-1 pads_end=0,2"), WINOGRAD},
    {X("[1,8,5,250]") CONVOLUTION("y", "x", "[3,8,3,3]", ""), WINOGRAD},
    {X("[1,8,37,33]") CONVOLUTION("y", "x", "[3,8,3,3]", SAME), WINOGRAD},
    {X("[1,10,3,6,6]") CONVOLUTION("y", "x", "[9,10,1,3,3]", "pads_begin=1,1,1 pads_end=0,1,1"), WINOGRAD},
    {X("[1,12,6,7]") PADDED("reflect") CONVOLUTION("y", "p", "[8,12,3,3]", ""), WINOGRAD},
    {X("[1,8,5,6]") BACKWARD("x", "[8,9,3,3]", SAME), WINOGRAD},
    {X("[1,8,4,5]") BACKWARD("x", "[8,9,6,6]", "strides=2,2"), WINOGRAD},
};

#define MATMUL(x, dims, attributes) FILTER("y", "MatMul", x, dims, attributes)

static const test_case matrices[] = {
    {X("[2,35,40]") MATMUL("x", "[40,70]", ""), ON("packed")},
    {X("[7,33]") MATMUL("x", "[130,33]", "transpose_b=true"), ON("packed")},
    {X("[310,64]") MATMUL("x", "[1,64,3]", ""), ON("packed")},
    {X("[21]") MATMUL("x", "[21,5]", ""), ON("packed")},
    {X("[5,1]") MATMUL("x", "[1,9]", ""), ON("packed")},
    {X("[2,2,5,9]") MATMUL("x", "[9,1]", ""), ON("packed")},
    {X("[9,1]") MATMUL("x", "[9,4]", "transpose_a=true"), ON("packed")},
    {X("[9,5]") MATMUL("x", "[9,4]", "transpose_a=true"), IN_FLOATS},
    {X("[2,5,9]") MATMUL("x", "[2,9,4]", ""), IN_FLOATS},
    {X("[5,9]") MATMUL("x", "[9]", ""), IN_FLOATS},
};

/* (codes - zeros) * scales */
#define STORED(codes, zeros, scales)                                                                         \
    WIDENED("c", codes) WIDENED("z", zeros) WIDENED("s", scales) "d = Subtract(c, z); w = Multiply(d, s); "
#define DENSE X("[1,9,5,6]") "y = Convolution(x, w)" SAME
#define BY_CHANNEL X("[1,19,5,8]") "y = GroupConvolution(x, w)" SAME
#define PRODUCT X("[5,24]") "y = MatMul(x, w)"
#define SCALES(dims) "i8" dims "~-2:3"

static const test_case weights[] = {
    {STORED("i8[19,9,3,3]~-128:127", "i8[]{0}", SCALES("[19,1,1,1]")) DENSE, IN_INTEGERS},
    {STORED("i8[19,9,3,3]~-128:127", "i8[19,1,1,1]~-128:127", SCALES("[19,1,1,1]")) DENSE, IN_INTEGERS},
    {STORED("u8[19,9,3,3]", "u8[]{128}", "i8[]{1}") DENSE, WINOGRAD},
    {STORED("u8[19,9,3,3]~0:200", "u8[19,1,1,1]~80:120", "i8[]{1}") DENSE, WINOGRAD},
    {STORED("u8[19,9,3,3]", "u8[19,1,1,1]", "i8[]{1}") DENSE, IN_INTEGERS},
    {STORED("u8[19,9,3,3]", "f16[]{100.25}", "i8[]{1}") DENSE, IN_INTEGERS},
    {STORED("u4[19,9,3,3]", "u8[19,1,1,1]~0:15", SCALES("[19,1,1,1]")) DENSE, IN_INTEGERS},
    {STORED("i4[19,9,3,3]", "i8[]{0}", "f16[]{0.5}") DENSE, IN_INTEGERS},
    {STORED("u8[19,1,1,3,3]", "u8[19,1,1,1,1]", SCALES("[19,1,1,1,1]")) BY_CHANNEL, ON("depthwise")},
    {STORED("u8[19,1,1,3,3]", "f16[]{7.5}", "i8[]{1}") BY_CHANNEL, ON("direct")},
    {STORED("u8[24,70]", "u8[1,70]", SCALES("[70]")) PRODUCT, IN_INTEGERS},
    {STORED("u8[70,24]", "u8[70,1]", SCALES("[70,1]")) PRODUCT " transpose_b=true", IN_INTEGERS},
    {STORED("u8[6,3,3,3]", "u8[6,1,1,1]",
            SCALES("[6,1,1,1]")) "r = Reshape(w, const i64[5]{2,3,3,3,3}) "
                                 "special_zero=false; " X("[1,6,5,5]") "GroupConvolution(x, r)" SAME,
     IN_INTEGERS},
    {STORED("u8[5,7,3,2]", "u8[1,7,1,1]", SCALES("[7,1,1]"))
         X("[1,5,4,4]") "ConvolutionBackpropData(x, w) strides=2,3",
     IN_INTEGERS},
    {STORED("u8[2,3,4,2,2]", "u8[2,1,1,1,1]", SCALES("[2,1,1,1,1]"))
         X("[1,6,4,4]") "GroupConvolutionBackpropData(x, w)",
     IN_INTEGERS},

    /* Behind a FakeQuantize, whose input range may be anything. */
    {RANGES("w", "const [19,9,3,3]", "[19,1,1,1]~-1:-0.5", "[19,1,1,1]~0.5:1", "[]{-127}", "[]{127}", 255)
         DENSE,
     WINOGRAD},
    {RANGES("w", "const [24,7]", "[]{1}", "[]{-1}", "[]{-0.75}", "[]{3}", 16) PRODUCT, IN_INTEGERS},
    {GRID("w", "const [2,9,3,3]~-99:99", "[2,1,1,1]{0,-10.25}", "[2,1,1,1]{0,244.75}") DENSE, IN_INTEGERS},

    /* A scale or a zero point that changes within a sum. */
    {STORED("u8[19,9,3,3]", "u8[]{128}", SCALES("[1,9,1,1]")) DENSE, IN_FLOATS},
    {STORED("u8[24,24]", "u8[24,1]", "i8[]{1}") PRODUCT, IN_FLOATS},
    {STORED("u8[24,24]", "u8[]{1}", SCALES("[24]")) PRODUCT " transpose_b=true", IN_FLOATS},
    {STORED("u8[5,5,3,2]", "u8[]{1}", SCALES("[5,1,1,1]")) X("[1,5,4,4]") "ConvolutionBackpropData(x, w)",
     IN_FLOATS},
    {STORED("u8[7,2,12]", "u8[7,2,1]", "i8[]{1}") "r = Reshape(w, const i64[2]{7,24}) special_zero=false; " X(
         "[5,24]") "MatMul(x, r) transpose_b=true",
     IN_FLOATS},
    {STORED("i16[24,7]~-300:300", "i8[]{0}", "i8[]{1}") PRODUCT, IN_FLOATS},
    {RANGES("w", "const [24,7]", "[]{-1}", "[]{1}", "[]{-128}", "[]{128}", 257) PRODUCT, IN_FLOATS},
};

/* A product in i32, from u8 inputs. */
#define WHOLE(type, data, zero, weights, attributes)                                                         \
    "a = Convert(u8" data ") destination_type=i32; " zero "; x = Subtract(a, z); " weights "; y = " type     \
    "(x, w) " attributes "; Convert(y) destination_type=f32"
#define GIVEN_ZERO "z = Convert(u8[]{93}) destination_type=i32"
#define NARROW(dims, zeros)                                                                                  \
    "c = Convert(const u8" dims ") destination_type=i32; o = Convert(const u8" zeros                         \
    ") destination_type=i32; w = Subtract(c, o)"

static const test_case whole_numbers[] = {
    {WHOLE("MatMul", "[2,5,40]", GIVEN_ZERO, "w = const i32[40,19]~-128:127", ""), IN_INTEGERS},
    {WHOLE("MatMul", "[5,40]", GIVEN_ZERO, "w = const i32[40,19]~-250:5", ""), IN_INTEGERS},
    {WHOLE("MatMul", "[5,40]", "z = const i32[]{255}", NARROW("[40,19]", "[19]"), ""), IN_INTEGERS},
    {WHOLE("Convolution", "[1,9,5,6]", GIVEN_ZERO, "w = const i32[7,9,3,3]~-128:127", SAME), WINOGRAD},
    {WHOLE("Convolution", "[1,3,5,6]", GIVEN_ZERO, NARROW("[7,3,3,3]", "[]"), SAME), IN_INTEGERS},
    {WHOLE("GroupConvolution", "[1,9,5,6]", GIVEN_ZERO, "w = const i32[9,1,1,3,3]", SAME), IN_INTEGERS},
    {WHOLE("MatMul", "[5,40]", GIVEN_ZERO, "w = const i32[40,19]~-300:300", ""), IN_FLOATS},
    {WHOLE("MatMul", "[5,40]", "z = const i32[]{256}", "w = const i32[40,19]", ""), IN_FLOATS},
    {WHOLE("MatMul", "[2,40]", "z = const i32[2,1]{1,2}", "w = const i32[40,19]", ""), IN_FLOATS},
};

#define SQUARE(attributes) CONVOLUTION("y", "x", "[7,8,3,3]", attributes)
#define FROM(low, high) GRID("x", DATA("[1,8,5,6]"), "[]{" #low "}", "[]{" #high "}")

static const test_case grids[] = {
    {UNSIGNED("x", DATA("[1,8,5,6]")) SQUARE(SAME), IN_INTEGERS},
    {FROM(-255, 0) SQUARE(SAME), IN_INTEGERS},
    {RANGES("x", DATA("[1,8,5,6]"), "[]{-64}", "[]{176}", "[]{-3}", "[]{12}", 16) SQUARE(SAME), IN_INTEGERS},
    {RANGES("x", DATA("[1,8,5,6]"), "[]{0}", "[]{255}", "[]{100}", "[]{-155}", 256) SQUARE(SAME),
     IN_INTEGERS},
    {RANGES("x", DATA("[1,2,5,6]"), "[2,1,1]{0,-255}", "[]{255}", "[]{0}", "[]{255}", 256)
         CONVOLUTION("y", "x", "[7,2,3,3]", SAME),
     IN_INTEGERS},

    /* No code stands for zero, which only matters to padding. */
    {FROM(-100.25, 154.75) SQUARE(""), ON("direct")},
    {FROM(-100.25, 154.75) SQUARE(""), WINOGRAD},
    {FROM(-100.25, 154.75) GROUPS("y", "x", "[8,1,1,3,3]", ""), ON("depthwise")},
    {FROM(-100.25, 154.75) STORED("u8[7,8,1,1]", "f16[]{9.5}", "i8[]{1}") "Convolution(x, w)", IN_INTEGERS},
    {FROM(-100.25, 154.75) PADDED("edge") CONVOLUTION("y", "p", "[7,8,3,3]", ""), IN_INTEGERS},
    {FROM(20, 275) SQUARE(""), IN_INTEGERS},
    {FROM(-100.25, 154.75) SQUARE(SAME), IN_FLOATS},
    {FROM(-100.25, 154.75) BACKWARD("x", "[8,3,2,2]", ""), IN_FLOATS},
    {FROM(20, 275) SQUARE(SAME), IN_FLOATS},

    /* As ranges in f16 leave it: the padding is off by a thirty-second of a step. */
    {FROM(-100.03125, 154.96875) SQUARE(SAME), IN_INTEGERS, .tolerance = 2e-3},

    {PER_CHANNEL("x", DATA("[1,8,5,6]"), "[1,8,1,1]") SQUARE(SAME), IN_FLOATS},
    {PER_CHANNEL("x", DATA("[1,8,5,8]"), "[8]") GROUPS("y", "x", "[8,1,1,3,3]", SAME), IN_FLOATS},
    {PER_CHANNEL("x", DATA("[1,8,5,6]"), "[8,1,1]") GROUPS("y", "x", "[8,2,1,3,3]", SAME), IN_FLOATS},
    {PER_CHANNEL("x", DATA("[1,8,5,6]"), "[8,1,1]") PADDED("edge") GROUPS("y", "p", "[8,1,1,3,3]", ""),
     IN_FLOATS},
    {PER_CHANNEL("x", DATA("[5,8]"), "[8]") MATMUL("x", "[8,3]", ""), IN_FLOATS},
    {FROM(255, 0) SQUARE(SAME), IN_FLOATS},
    {RANGES("x", DATA("[1,8,5,6]"), "[]{9}", "[]{9}", "[]{-1}", "[]{1}", 2) SQUARE(SAME), IN_FLOATS},
    {RANGES("x", DATA("[1,8,5,6]"), "[]{0}", "[]{256}", "[]{0}", "[]{256}", 257) SQUARE(SAME), IN_FLOATS},
    {"h = []{255}; x = FakeQuantize(" DATA(
         "[1,8,5,6]") ", const []{0}, h, const []{0}, h) levels=256; " SQUARE(SAME),
     IN_FLOATS},
};

/* Quicker than test_check_integers(), since no offer is forced. */
static void compare_with_reference(const char *graph_text, const char *claims) {
    const test_case row = {graph_text, .plan = claims};
    test_graph graph;
    test_tensors expected;
    irr_options *options = test_options_with(IRR_OPTION_REFERENCE, 1);
    assert_ok(test_graph_build(&row, &graph));
    assert_ok(test_graph_run(&graph, options, &expected, NULL));
    test_assert_same_everywhere(&row, &graph, &expected);
    test_tensors_free(&expected);
    test_graph_free(&graph);
    irr_options_free(options);
}

static void every_tile_is_exact(void **state) {
    (void)state;
    static const int sizes[] = {1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 47, 49, 63, 64, 65};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        const int columns = sizes[i], depth = sizes[(i * 5 + 3) % 16],
                  rows = sizes[(i * 7 + 2) % 16] + 2 * (i % 2);
        char text[1024];
        (void)snprintf(text, sizeof text, X("[%d,%d]") MATMUL("x", "[%d,%d]", ""), rows, depth, depth,
                       columns);
        compare_with_reference(text, "i8=1");
        (void)snprintf(text, sizeof text, X("[1,%d,3,%d]") GROUPS("y", "x", "[%d,1,1,3,3]", SAME), columns,
                       i + 1, columns);
        compare_with_reference(text, "i8=1");
    }
}

/* Every weight of an output channel is the same, so a sum is that times the codes under the window. */
static void sum_extremes(const char *kernel, int channels, int side, bool varied) {
    enum { OUTPUTS = 5, SIZE = 6 };
    static const int weight[OUTPUTS] = {127, -128, 65, -64, 1};
    char text[1024], claims[64];
    (void)snprintf(claims, sizeof claims, "y.kernel=%s", kernel);
    (void)snprintf(
        text, sizeof text,
        UNSIGNED(
            "x",
            "[1,%d,6,6]%s") "c = Broadcast(const i8[5,1,1,1]{127,-128,65,-64,1}, const "
                            "i64[4]{5,%d,%d,%d}); w = Convert(c) destination_type=f32; y = Convolution(x, w)",
        channels, varied ? "~-1000:9000" : "{255}", channels, side, side);
    const test_case row = {text, .plan = "i8=1", .force = claims};
    test_graph graph;
    assert_ok(test_graph_build(&row, &graph));
    const int size = SIZE - side + 1;
    test_tensors expected = {1, {test_tensor(test_format("[1,5,%d,%d]", size, size), 0)}};
    const float(*x)[SIZE][SIZE] = graph.inputs.at[0].data;
    for (int i = 0; i < size * size; i++) {
        int64_t sum = 0;
        for (int k = 0; k < channels * side * side; k++)
            sum += lrintf(
                fminf(fmaxf(x[k / side / side][i / size + k / side % side][i % size + k % side], 0), 255));
        for (int c = 0; c < OUTPUTS; c++)
            ((float *)expected.at[0].data)[c * size * size + i] = (float)(sum * weight[c]);
    }
    test_assert_same_everywhere(&row, &graph, &expected);
    test_tensors_free(&expected);
    test_graph_free(&graph);
}

static void the_largest_sums_neither_saturate_nor_wrap(void **state) {
    (void)state;
    const int reach = IRR_WINOGRAD_REACH / (9 * 128 * 255); /* in channels */
    for (int varied = 0; varied < 2; varied++) {
        sum_extremes("pointwise", 70, 1, varied);
        sum_extremes("direct", 131, 3, varied);
        sum_extremes("winograd-6x6", reach, 3, varied);
        sum_extremes("winograd-6x6", reach + 1, 3, varied);
        sum_extremes("winograd-6x6", 3 * reach, 3, varied);
    }
    test_check_integers(&(test_case){UNSIGNED("x", "[1,16,3,3]{255}")
                                         WIDENED("w", "i8[16,1,1,3,3]{-128}") "y = GroupConvolution(x, w)",
                                     "[1,16,1,1]{-293760}", ON("depthwise")});
}

static void a_sum_that_could_pass_32_bits_stays_in_floats(void **state) {
    (void)state;
    compare_with_reference(UNSIGNED("x", "[1,65793]{128}") WIDENED("w", "i8[65793,1]{-128}") "MatMul(x, w)",
                           "i8=1");
    compare_with_reference(UNSIGNED("x", "[1,65794]{128}") WIDENED("w", "i8[65794,1]{-128}") "MatMul(x, w)",
                           "i8=0");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_tile_is_exact),
                                       cmocka_unit_test(the_largest_sums_neither_saturate_nor_wrap),
                                       cmocka_unit_test(a_sum_that_could_pass_32_bits_stays_in_floats)};
    return TEST_RUN_INTEGER_CASES(direct) + TEST_RUN_INTEGER_CASES(depthwise) +
           TEST_RUN_INTEGER_CASES(winograd) + TEST_RUN_INTEGER_CASES(matrices) +
           TEST_RUN_INTEGER_CASES(weights) + TEST_RUN_INTEGER_CASES(whole_numbers) +
           TEST_RUN_INTEGER_CASES(grids) + cmocka_run_group_tests(tests, NULL, NULL);
}
