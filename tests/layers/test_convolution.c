/* Convolution: worked values, invalid cases, and each engine against the reference at sizes around its tiles.
 */
#include "tests/support/harness.h"

#define ROW "[1,1,5]{1,2,3,4,5}, const [1,1,3]{1,10,100}"

static const test_case cases[] = {
    {"Convolution(" ROW ")", .expect = "[1,1,3]{321,432,543}"},
    {"Convolution(" ROW ") pads_begin=1 pads_end=2 strides=2", .expect = "[1,1,3]{210,432,54}"},
    {"Convolution(" ROW ") dilations=2", .expect = "[1,1,1]{531}"},
    {"Convolution(" ROW ") pads_begin=-1 pads_end=0", .expect = "[1,1,2]{432,543}"},
    {"Convolution([1,1,4]{1,2,3,4}, const [1,1,2]{1,10}) auto_pad=same_upper",
     .expect = "[1,1,4]{21,32,43,4}"},
    {"Convolution([1,1,4]{1,2,3,4}, const [1,1,2]{1,10}) auto_pad=same_lower",
     .expect = "[1,1,4]{10,21,32,43}"},
    {"Convolution(" ROW ") auto_pad=valid pads_begin=3 pads_end=3", .expect = "[1,1,3]{321,432,543}"},
    {"GroupConvolution([1,2,1,2]{1,2,3,4}, const [2,1,1,1,2]{1,10,2,20})", .expect = "[1,2,1,1]{21,86}"},
    {"BinaryConvolution([1,1,1,3]{1,0,1}, const u1[1,1,1,2]{1}) mode=xnor-popcount pad_value=1 "
     "pads_begin=0,1 pads_end=0,0",
     .expect = "[1,1,1,3]{0,2,-2}"},
    {"y = BinaryConvolution([1,9,6,7], const u8[10,9,3,3]~0:1) mode=xnor-popcount pad_value=-1 "
     "pads_begin=1,1 pads_end=1,1",
     .plan = "y.kernel=bits"},
    {"Convolution(i32[1,1,3]{16777217,-2,3}, const i32[1,1,2]{1,10})", .expect = "i32[1,1,2]{16777197,28}"},
    {"GroupConvolution(u8[1,2,2]{1,2,3,4}, const u8[2,1,1,2]{1,10,2,20}) pads_begin=1 pads_end=0",
     .expect = "u8[1,2,2]{10,21,60,86}"},
    {"ConvolutionBackpropData(i64[1,1,2]{1,-2}, const i64[1,1,2]{1,10}) strides=2",
     .expect = "i64[1,1,4]{1,10,-2,-20}"},
    {"Convolution([0,3,5,5], const [4,3,3,3])", .expect = "[0,4,3,3]"},

    {"Convolution([1,3,5,5], const [4,2,3,3])", .error = "has 3 channels"},
    {"Convolution([1,3,5,5], const [4,3,3])", .error = "do not suit"},
    {"Convolution([1,3,5,5], const [0,3,3,3])", .error = "do not suit"},
    {"Convolution([3,5], const [4,5])", .error = "rank 3 to 5"},
    {"Convolution([1,3,2,5], const [4,3,3,3])", .error = "does not fit"},
    {"Convolution([1,3,5,5], const [4,3,3,3]) strides=0,1", .error = "strides"},
    {"Convolution([1,3,5,5], const [4,3,3,3]) dilations=1", .error = "dilations"},
    {"Convolution(i32[1,3,5,5], const [4,3,3,3])", .error = "type i32 with weights of type f32"},

    /* Weights that are inputs, or half-size. */
    {"Convolution([2,9,7,7], [19,9,3,3]) pads_begin=1,1 pads_end=1,1"},
    {"GroupConvolution([1,6,7,7], [6,1,1,3,3])"},
    {"Convolution([1,17,9,9], const f16[21,17,3,3])"},
    {"Convolution([1,17,9,9], const f16[21,17,1,1])"},
    {"Convolution([1,33,3,5], const f16[71,33,3,3]) pads_begin=1,1 pads_end=1,0"},
    {"Convolution([1,200,1,3], const f16[90,200,1,1])"},
    {"GroupConvolution([1,17,9,9], const f16[17,1,1,3,3])"},

    /* One and three spatial axes, groups, and windows wholly in the padding. */
    {"Convolution([2,10,61], const [18,10,5]) strides=2 pads_begin=2 pads_end=1"},
    {"Convolution([2,9,5,6,25], const [10,9,3,2,3]) strides=2,1,1 pads_begin=1,0,1 pads_end=1,1,1"},
    {"Convolution([1,2,5,6,7], const [5,2,2,2,2]) dilations=2,1,3 pads_begin=1,1,1 pads_end=0,0,0"},
    {"GroupConvolution([1,11,4,5,9], const [11,1,1,3,3,3]) pads_begin=1,1,1 pads_end=1,1,1"},
    {"GroupConvolution([2,27,6,30], const [3,11,9,3,3]) pads_begin=1,1 pads_end=1,1"},
    {"GroupConvolution([1,64,9,9], const [16,4,4,3,3]) pads_begin=1,1 pads_end=1,1 strides=2,2"},
    {"GroupConvolution([1,5,6,6], const [5,3,1,3,3])"},
    {"GroupConvolution([1,36,6,6], const [3,10,12,1,1])"},
    {"Convolution([1,9,3,3], const [9,9,3,3]) pads_begin=5,4 pads_end=4,6"},
    {"Convolution([1,9,4,30], const [9,9,1,1]) pads_begin=1,1 pads_end=2,2"},
    {"y = GroupConvolution([2,8,4,41], const [8,1,1,3,3]) pads_begin=1,1 pads_end=1,1; "
     "b = Add(y, const [8,1,1]); PReLU(b, const [8])"},
    {"y = GroupConvolution([1,4,3,50], const [4,1,1,2,5]) dilations=1,3 pads_begin=0,9 pads_end=2,20; "
     "Swish(y)"},
    {"GroupConvolution([1,2,3,90], const [2,1,1,3,3]) strides=2,1 pads_begin=0,-2 pads_end=0,0"},
    {"GroupConvolution([1,2,1,2], const [2,1,1,1,4]) pads_begin=0,3 pads_end=0,1"},
    {"GroupConvolution([1,9,3,3], const [9,1,1,3,3]) pads_begin=5,9 pads_end=4,11"},

    /* Kernels of one row or one column. */
    {"y = Convolution([1,64,12,30], const [64,64,1,3]) pads_begin=0,1 pads_end=0,1; Sigmoid(y)",
     .plan = "y.kernel=winograd"},
    {"y = Convolution([2,19,23,5], const [21,19,7,1]) pads_begin=3,1 pads_end=3,0; Add(y, [2,21,23,6])"},
    {"Convolution([1,9,23,9], const [10,9,4,1]) strides=2,2"},
    {"Convolution([1,9,3,41], const [10,9,1,13]) dilations=1,2 pads_begin=0,6 pads_end=0,6"},

    /* Weights beyond the cache: panels split over threads, and Winograd's weights transformed as they are
       used. */
    {"y = Convolution([1,150,9,7], const [149,150,3,3]) pads_begin=1,1 pads_end=1,1; a = Add(y, "
     "[1,149,9,7]); PReLU(a, const [149])"},
    {"Convolution([1,70,11,11], const f16[90,70,5,5]) strides=2,2"},
    {"Convolution([1,70,3,320], const [17,70,3,3])", .force = "Convolution.kernel=winograd-lean"},
    {"Convolution([1,130,7,7], const [140,130,3,3]) pads_begin=1,1 pads_end=1,1"},
    {"Convolution([1,300,13,13], const [150,300,1,1])"},

    {"y = Convolution([1,32,28,28], const [32,32,3,3])", .plan = "y.kernel=winograd y.layout=channels-last"},
    {"y = Convolution([1,3,32,32], const [16,3,3,3]) strides=2,2", .plan = "y.kernel=direct Reorder=1"},
    {"y = Convolution([1,32,9,9], const [32,32,1,1])", .plan = "y.kernel=pointwise"},
    {"y = GroupConvolution([1,32,9,9], const [32,1,1,3,3])", .plan = "y.kernel=depthwise"},
    {"y = Convolution([1,32,9,9]@blocked8, const [32,32,1,1])", .force = "y.layout=channels-last",
     .plan = "Reorder=2"},
};

static void pointwise_tiles(void **state) {
    (void)state;
    static const int columns[] = {1, 7, 8, 9, 16, 17, 24, 25, 33, 48, 49, 64, 65, 90};
    for (int i = 0; i < TEST_LENGTH(columns); i++)
        for (int rows = 1; rows <= 9; rows++)
            test_check_graph("Convolution([1,%d,1,%d], const [%d,%d,1,1])", 3 + rows + i, rows + i % 2 * 24,
                             columns[i], 3 + rows + i);
}

/* Direct and Winograd, over kernel sizes, strides, dilations and unequal pads. */
static void dense_windows(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 60; i++) {
        const int kh = 1 + i % 7, kw = i % 3 ? kh : (int)test_random(&seed, 1, 9),
                  channels = (int)test_random(&seed, 1, 20);
        const int stride = i % 5 == 1 ? 2 : i % 11 == 0 ? 3 : 1, dilation = i % 4 == 2 ? 2 : 1;
        test_check_graph("Convolution([%d,%d,%d,%d], const [%d,%d,%d,%d]) strides=%d,%d dilations=%d,%d "
                         "pads_begin=%d,%d pads_end=%d,%d",
                         1 + i % 2, channels, kh * dilation + i % 9,
                         kw * dilation + (int)test_random(&seed, 0, 30), (int)test_random(&seed, 1, 35),
                         channels, kh, kw, stride, i % 7 ? stride : 1, dilation, dilation, kh / 2, i % 3,
                         i % 2, kw / 2);
    }
}

static void depthwise_windows(void **state) {
    (void)state;
    static const int kernels[] = {3, 5, 3, 1, 2, 7, 3, 4, 6, 13};
    uint64_t seed = 2;
    for (int i = 0; i < 90; i++) {
        const int k = kernels[i % 10], stride = 1 + i / 10 % 3, dilation = 1 + i / 30,
                  channels = (int)test_random(&seed, 2, 35);
        const int pad = (int)test_random(&seed, 0, k / 2 * (int64_t)dilation);
        test_check_graph("GroupConvolution([%d,%d,%d,%d], const [%d,1,1,3,%d]) strides=%d,%d dilations=1,%d "
                         "pads_begin=1,%d pads_end=1,%d",
                         1 + i % 2, channels, 3 + i % 3,
                         k * dilation + (int)test_random(&seed, 0, 16 * (int64_t)stride), channels, k,
                         1 + i % 2, stride, dilation, pad, k / 2);
    }
}

static void few_output_channels(void **state) {
    (void)state;
    for (int columns = 1; columns <= 4; columns++)
        for (int width = 1; width < 200; width = width * 3 + columns) {
            test_check_graph("Convolution([1,32,1,%d], const f16[%d,32,1,1])", width, columns);
            test_check_graph("y = Convolution([2,16,3,%d], const [%d,16,3,3]) pads_begin=1,1 pads_end=1,1; "
                             "a = Multiply(y, const [%d,1,1]); b = Add(a, [2,%d,3,%d]); PReLU(b, const [%d])",
                             width, columns, columns, columns, width, columns);
        }
}

static void depthwise_3x3_segments(void **state) {
    (void)state;
    static const char *const endings[] = {"Negative(y)", "ReLU(y)", "Clamp(y) min=-1 max=0.5",
                                          "PReLU(y, const [])"};
    static const int widths[] = {1, 2, 3, 24, 30, 31, 49, 61, 121, 250};
    for (int i = 0; i < 40; i++) {
        const int channels = i % 3 ? 35 : 16, stride = 1 + i / 20,
                  dilation = stride == 1 && i % 7 == 3 ? 2 : 1;
        test_check_graph("y = GroupConvolution([1,%d,4,%d], const [%d,1,1,3,3]) strides=%d,%d dilations=1,%d "
                         "pads_begin=1,%d pads_end=1,%d; %s",
                         channels, widths[i % 10], channels, stride, stride, dilation,
                         i % 10 && i / 10 % 2 ? 0 : dilation, dilation, endings[i % 4]);
    }
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(pointwise_tiles), cmocka_unit_test(dense_windows),
                                        cmocka_unit_test(depthwise_windows),
                                        cmocka_unit_test(few_output_channels),
                                        cmocka_unit_test(depthwise_3x3_segments)};
    return TEST_RUN_CASES(cases) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
