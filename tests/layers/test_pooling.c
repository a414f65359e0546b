/* MaxPool, AvgPool and their adaptive forms. */
#include "tests/support/harness.h"

static const test_case cases[] = {
    {"MaxPool([1,1,4,4]~iota) kernel=2,2 strides=2,2", .expect = "[1,1,2,2]{5,7,13,15}"},
    {"MaxPool([1,1,3]{-1,-2,-3}) kernel=2 pads_begin=1 pads_end=1", .expect = "[1,1,4]{-1,-1,-2,-3}"},
    {"MaxPool([1,1,5]{1,5,2,4,3}) kernel=2 dilations=2", .expect = "[1,1,3]{2,5,3}"},
    {"MaxPool([1,1,5]~iota) kernel=2 strides=2 rounding_type=ceil", .expect = "[1,1,3]{1,3,4}"},
    {"MaxPool([1,1,3]~iota) kernel=2 strides=2 pads_begin=1 pads_end=1 rounding_type=ceil",
     .expect = "[1,1,3]"},
    {"MaxPool([1,1,3]~iota) kernel=2 strides=2 pads_begin=1 pads_end=1 rounding_type=ceil_torch",
     .expect = "[1,1,2]{0,2}"},
    {"MaxPool([1,1,3]~iota) kernel=2 auto_pad=same_upper", .expect = "[1,1,3]{1,2,2}"},
    {"MaxPool([1,1,3]~iota) kernel=2 auto_pad=same_lower", .expect = "[1,1,3]{0,1,2}"},
    {"MaxPool([1,1,3]~iota) kernel=2 auto_pad=valid pads_begin=1", .expect = "[1,1,2]{1,2}"},
    {"MaxPool(i8[1,1,4]{-5,-3,7,-9}) kernel=2 strides=2", .expect = "i8[1,1,2]{-3,7}"},
    {"y, i = MaxPool([1,2,4]{1,1,0,2, 4,3,5,6}) kernel=2 strides=2",
     .expect = "[1,2,2]{1,2,4,6}; i64[1,2,2]{0,3,4,7}"},
    {"y, i = MaxPool([1,2,4]{1,1,0,2, 4,3,5,6}) kernel=2 strides=2 axis=-1 index_element_type=i32",
     .expect = "[1,2,2]{1,2,4,6}; i32[1,2,2]{0,3,0,3}"},
    {"y, i = MaxPool([1,8,4,4]) kernel=2,2; ShapeOf(i)", .plan = "y.kernel=pool"},
    {"y, i = MaxPool([1,2,1]{5,6}) kernel=1 pads_end=1",
     .expect = "[1,2,2]{5,-3.4028235e38,6,-3.4028235e38}; i64[1,2,2]{0,0,1,1}"},
    {"MaxPool([0,3,4,4]) kernel=2,2", .expect = "[0,3,3,3]"},

    {"AvgPool([1,1,2,2,2]~iota) kernel=2,2,2", .expect = "[1,1,1,1,1]{3.5}"},
    {"AvgPool([1,1,2]{3,6}) kernel=3 pads_begin=1 pads_end=1 exclude-pad=true", .expect = "[1,1,2]{4.5,4.5}"},
    {"AvgPool([1,1,2]{3,6}) kernel=3 pads_begin=1 pads_end=1 exclude-pad=false", .expect = "[1,1,2]{3,3}"},
    {"AvgPool([1,1,4]{3,6,9,12}) kernel=3 strides=2 pads_begin=1 pads_end=1 rounding_type=ceil "
     "exclude-pad=false",
     .expect = "[1,1,3]{3,9,4}"},
    {"AvgPool([1,1,3]{2,4,8}) kernel=2 strides=2 rounding_type=ceil exclude-pad=false",
     .expect = "[1,1,2]{3,8}"},
    {"AvgPool(i32[1,2,6]{1,1,1,0,0,0, 3,3,3,2,2,2}) kernel=6", .expect = "i32[1,2,1]{0,2}"},
    {"AvgPool([1,1,1]{5}) kernel=1 pads_end=1 exclude-pad=true", .expect = "[1,1,2]{5,0}"},
    {"AvgPool([1,1,6]~iota) kernel=1 strides=3 auto_pad=same_upper rounding_type=ceil",
     .expect = "[1,1,2]{0,3}"},

    /* Summed one by one in f32, these means are off by 1e-4 and more. */
    {"AvgPool([1,2,200,200]{0.1}) kernel=200,200", .expect = "[1,2,1,1]{0.1}", .tolerance = 1e-5},
    {"AvgPool([1,1,40000]{0.1}) kernel=40000", .expect = "[1,1,1]{0.1}", .tolerance = 1e-5},
    {"AdaptiveAvgPool([1,1,40,1000,2]{0.1}, const i64[3]{1,1,2})", .expect = "[1,1,1,1,2]{0.1}",
     .tolerance = 1e-5},
    {"AvgPool([1,131,25,27]) kernel=24,25 pads_begin=1,1 exclude-pad=true"},
    {"AvgPool([1,3,2,1300]) kernel=2,600 strides=1,70 dilations=1,2"},

    {"AdaptiveAvgPool([1,1,5]~iota, const i64[1]{3})", .expect = "[1,1,3]{0.5,2,3.5}"},
    {"AdaptiveAvgPool([1,9,7,5], i32[2]{4,8})", .expect = "[1,9,4,8]"},
    {"y, i = AdaptiveMaxPool([1,2,3]{1,3,2, 6,5,4}, const i64[1]{2})",
     .expect = "[1,2,2]{3,3,6,5}; i64[1,2,2]{1,1,0,1}"},
    {"y, i = AdaptiveMaxPool([1,70,4,5]{2}, const i64[2]{1,1})", .expect = "[1,70,1,1]{2}; i64[1,70,1,1]{0}",
     .plan = "y.kernel=pool"},

    {"MaxPool([4,4]) kernel=2", .error = "rank 3, 4 or 5"},
    {"MaxPool([1,1,4,4])", .error = "kernel"},
    {"MaxPool([1,1,4,4]) kernel=2", .error = "kernel"},
    {"MaxPool([1,1,4]) kernel=2 strides=0", .error = "strides"},
    {"MaxPool([1,1,4]) kernel=2 pads_begin=-1", .error = "pads_begin"},
    {"AvgPool([1,1,4]) kernel=5", .error = "does not fit"},
    {"y, i = MaxPool([1,1,4]) kernel=2 index_element_type=f32", .error = "index_element_type"},
    {"AdaptiveAvgPool([1,1,4,4], const i64[1]{2})", .error = "do not suit"},
    {"AdaptiveAvgPool([1,1,4], const i64[1]{-2})", .error = "out of range"},
};

static void kernels_match_the_reference(void **state) {
    (void)state;
    static const int channels[] = {1, 7, 16, 41, 149};
    static const char *const windows[] = {
        "9,8]) kernel=2,2 strides=2,2",
        "9,8]) kernel=3,3 strides=2,2 pads_begin=1,0 pads_end=1,1 rounding_type=ceil",
        "6,9]) kernel=5,5 auto_pad=same_upper exclude-pad=true",
        "9,9]) kernel=2,3 dilations=3,2 pads_begin=2,2 pads_end=1,1",
        "5,5]) kernel=5,5",
        "4,5,3]) kernel=2,3,2 strides=2,1,1 pads_begin=1,1,1",
        "19]) kernel=4 strides=3",
    };
    for (int c = 0; c < TEST_LENGTH(channels); c++)
        for (int w = 0; w < TEST_LENGTH(windows); w++)
            test_check_graph("%sPool([2,%d,%s", (c + w) % 2 ? "Max" : "Avg", channels[c], windows[w]);
    for (int w = 0; w < TEST_LENGTH(windows); w++)
        test_check_graph("y, i = MaxPool([2,%d,%s axis=%d index_element_type=%s", channels[(w + 1) % 5],
                         windows[w], w % 4, w % 2 ? "i32" : "i64");
}

/* The tensors in between outgrow the cache, and the concatenation gives the results a pitch. */
static void runs_in_bands_and_into_a_concatenation(void **state) {
    (void)state;
    test_check_graph("a = MaxPool([1,9,300,200]@channels-last) kernel=3,3 auto_pad=same_upper;"
                     "b = Interpolate(a, const i64[2]{350,201}, const i64[2]{2,3}) mode=linear_onnx;"
                     "AvgPool(b) kernel=3,2 strides=4,4 pads_begin=1,1");
    test_check_graph(
        "x = [2,9,6,5]@channels-last; a = MaxPool(x) kernel=5,5 auto_pad=same_upper;"
        "b = Interpolate([2,3,2,3]@channels-last, const i64[2]{6,5}, const i64[2]{2,3}) mode=cubic;"
        "c = Concat(a, b) axis=1; d = AvgPool(a) kernel=5,5 auto_pad=same_upper; e = MaxPool(c) kernel=2,2;"
        "Interpolate(b, const i64[2]{7,7}, const i64[2]{2,3}) mode=linear");
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(kernels_match_the_reference),
                                        cmocka_unit_test(runs_in_bands_and_into_a_concatenation)};
    return TEST_RUN_CASES(cases) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
