/* Region-restricted convolution: worked values, shapes, properties and invalid cases. */
#include "tests/support/harness.h"

#define FORWARD "y = RegionRestrictedConvolution"
#define DATA "dx = RegionRestrictedConvolutionBackwardData"
#define FILTER "dw = RegionRestrictedConvolutionBackwardFilter"

#define WORKED                                                                                               \
    "x = [1,1,4,4]~iota; dy = [1,1,3,3]{1,2,3,4,5,6,7,8,9}; rin = i32[1,4,4]{1 1 1 1  0 1 1 1  0 0 1 1  0 "  \
    "1 1 1};"                                                                                                \
    "rout = i32[1,3,3]{0 1 1  1 0 0  1 0 1};"

static const test_case values[] = {
    {WORKED FORWARD "(x, const [1,1,2,2]{1}, rin, rout)", "[1,1,3,3]{4 14 18  5 9 0  13 9 50}"},
    {WORKED DATA "(const [1,1,2,2]{1}, dy, rin, rout)", "[1,1,4,4]{0 2 5 3  1 6 5 3  0 13 9 9  0 7 9 9}"},
    {WORKED FILTER "(x, dy, rin, rout) filter_shape=1,1,2,2", "[1,1,2,2]{170 132  203 259}"},
    {WORKED FILTER "(x, dy, rin, rout) filter_shape=1,1,2,2 mode=convolution", "[1,1,2,2]{259 203  132 170}"},
    {DATA "(const [2,1,1,2,2]{1,2,3,4,5,6,7,8}, [1,2,1,1]{1,2}, u8[1,2,2]{1}, u8[1,1,1]{1})",
     "[1,2,2,2]{1 2 3 4 10 12 14 16}"},
    {FORWARD "([1,1,1,2]{1,10}, const [1,1,1,2]{1,2}, u8[1,1,2]{0}, u8[1,1,1]{0}) mode=convolution",
     "[1,1,1,1]{12}"},
    {FORWARD "(f16[1,1,1,2]{1,10}, const f16[1,1,1,2]{1,2}, u8[1,1,2]{0}, u8[1,1,1]{0})", "[1,1,1,1]{21}"},
    /* What another region holds does not matter, nor do labels that agree in their low byte. */
    {FORWARD "([1,2,1,2]{1,nan,2,inf}, const [2,1,1,1,2]{1}, i32[1,1,2]{7,263}, i32[1,1,1]{7})",
     "[1,2,1,1]{1,2}"},
    {FORWARD "([1,2,1,2]{1,nan,2,inf}, const [1,2,1,2]{1}, i32[1,1,2]{7,263}, i32[1,1,1]{7})",
     "[1,1,1,1]{3}"},
    {"m = u8[1,9,9]~0:1;" FORWARD
     "([1,20,9,9], const [20,1,1,3,3], m, m) pads=1,1; a = Multiply(y, const [1,20,1,1]);"
     "b = Add(a, const [1,20,1,1]); r = ReLU([1,20,9,9]); c = Add(b, r); ReLU(c)",
     .plan = "y.kernel=masked-depthwise Add=0"},
    {"m = u8[1,9,9]~0:1;" DATA
     "(const [9,20,3,3], [1,9,9,9], m, m) pads=1,1; b = Add(dx, const [1,20,1,1]); ReLU(b)",
     .plan = "dx.kernel=direct Add=0"},
    {"m = u8[1,6,40]~0:1;" FORWARD "([1,100,6,40], const [100,1,1,31,31], m, m) pads=15,15"},
    {"m = u8[1,3,3]~0:1;" FILTER "([1,140,3,3], [1,7,3,3], m, m) filter_shape=7,140,1,1"},
    {"m = u8[1,7,7]~0:1;" FILTER "([1,107,7,7], [1,107,7,7], m, m) filter_shape=107,1,1,7,7 pads=3,3"},
};

#define MASKS "u8[1,4,4], u8[1,3,3]"
#define OPERANDS "[1,2,4,4], [3,2,2,2], "

static const test_case invalid[] = {
    {FORWARD "(i32[1,2,4,4], i32[3,2,2,2], " MASKS ")", .error = "must be floats"},
    {FORWARD "(" OPERANDS "u8[1,4,4], i32[1,3,3])", .error = "both be i32 or both be u8"},
    {FORWARD "(" OPERANDS "i64[1,4,4], i64[1,3,3])", .error = "both be i32 or both be u8"},
    {FORWARD "(" OPERANDS "u8[1,1,4,4], u8[1,3,3])", .error = "rank 3"},
    {FORWARD "(" OPERANDS "u8[1,4,5], u8[1,3,3])", .error = "rin is [1,4,5]"},
    {FORWARD "(" OPERANDS "u8[1,4,4], u8[2,3,3])", .error = "rout is [2,3,3]"},
    {FORWARD "(" OPERANDS MASKS ") format=NHWC", .error = "format"},
    {FORWARD "(" OPERANDS MASKS ") mode=sideways", .error = "mode"},
    {FORWARD "(" OPERANDS MASKS ") strides=0,1", .error = "strides"},
    {FORWARD "(" OPERANDS MASKS ") pads=-1,0", .error = "pads"},
    {FORWARD "(" OPERANDS MASKS ") dilations=4,1", .error = "does not fit"},
    {FORWARD "([1,3,4,4], [3,2,2,2], " MASKS ")", .error = "channels"},
    {FORWARD "([0,2,4,4], [3,2,2,2], u8[0,4,4], u8[0,3,3])", .error = "empty"},
    {FORWARD "([1,2,4,4], [0,2,2,2], " MASKS ")", .error = "empty"},
    {FORWARD "([1,2,4], [3,2,2], " MASKS ")", .error = "rank 4"},
    {FORWARD "([1,2,4,4], [3,2,2], " MASKS ")", .error = "rank 4 or 5"},
    {DATA "([3,2,2,2], [1,2,3,3], " MASKS ")", .error = "channels"},
    {DATA "([3,2,2,2], [1,3,3,4], " MASKS ")", .error = "does not suit"},
    {FILTER "([1,2,4,4], [1,3,3,3], " MASKS ")", .error = "filter_shape"},
    {FILTER "([1,2,4,4], [1,3,3,3], " MASKS ") filter_shape=3,2,-2,2", .error = "empty"},
    {FILTER "([1,2,4,4], [1,4,3,3], " MASKS ") filter_shape=3,2,2,2", .error = "disagrees"},
};

typedef struct shape {
    int n, g, ic, oc; /* channels per group */
    int in[2], kernel[2], stride[2], pad[2], dilation[2];
    bool wide_masks, flipped, constant;
    bool one_region; /* in the output; the input still has three */
} shape;

static int output_size(const shape *s, int k) {
    return (s->in[k] + 2 * s->pad[k] - (s->kernel[k] - 1) * s->dilation[k] - 1) / s->stride[k] + 1;
}

static const char *filter_of(const shape *s) {
    return test_format("%s%d,%d,%d,%d", s->g > 1 ? test_format("%d,", s->g) : "", s->oc, s->ic, s->kernel[0],
                       s->kernel[1]);
}

/* The inputs are x, dy, rin and rout; the outputs y, dx and dw. */
static const char *three_passes(const shape *s) {
    const char *type = s->wide_masks ? "i32" : "u8", *filter = filter_of(s);
    const char *steps = test_format("strides=%d,%d pads=%d,%d dilations=%d,%d mode=%s", s->stride[0],
                                    s->stride[1], s->pad[0], s->pad[1], s->dilation[0], s->dilation[1],
                                    s->flipped ? "convolution" : "cross_correlation");
    const int height = output_size(s, 0), width = output_size(s, 1);
    return test_format("x = [%d,%d,%d,%d]; dy = [%d,%d,%d,%d]; rin = %s[%d,%d,%d]~0:2; rout = "
                       "%s[%d,%d,%d]~0:%d; w = %s [%s];" FORWARD "(x, w, rin, rout) %s;" DATA
                       "(w, dy, rin, rout) %s;" FILTER "(x, dy, rin, rout) %s filter_shape=%s",
                       s->n, s->g * s->ic, s->in[0], s->in[1], s->n, s->g * s->oc, height, width, type, s->n,
                       s->in[0], s->in[1], type, s->n, height, width, s->one_region ? 0 : 2,
                       s->constant ? "const" : "", filter, steps, steps, steps, filter);
}

static void megengine_shapes(void **state) {
    (void)state;
    static const int rows[][6] = {{1, 1, 8, 4, 2, 1},
                                  {20, 1, 12, 4, 30, 1},
                                  {20, 1, 8, 4, 30, 3},
                                  {20, 5, 3, 4, 30, 3},
                                  {20, 25, 1, 1, 30, 3}};
    for (int i = 0; i < 2 * TEST_LENGTH(rows); i++) {
        const int *r = rows[i / 2];
        const shape s = {r[0],
                         r[1],
                         r[2],
                         r[3],
                         {r[4], r[4]},
                         {r[5], r[5]},
                         {1, 1},
                         {0, 0},
                         {1, 1},
                         .wide_masks = i % 2,
                         .constant = true};
        test_check(&(test_case){three_passes(&s)});
    }
}

static shape random_shape(uint64_t *seed) {
    const bool depthwise = test_random(seed, 0, 1);
    shape s = {.n = (int)test_random(seed, 1, 2),
               .g = (int)(depthwise ? test_random(seed, 2, 40) : test_random(seed, 1, 2)),
               .wide_masks = test_random(seed, 0, 1)};
    s.ic = depthwise ? 1 : (int)test_random(seed, 1, 20);
    s.oc = depthwise ? 1 : (int)test_random(seed, 1, 20);
    s.constant = test_random(seed, 0, 2);
    for (int k = 0; k < 2; k++) {
        s.kernel[k] = (int)test_random(seed, 1, 5);
        s.stride[k] = test_random(seed, 0, 1) ? 1 : (int)test_random(seed, 2, 3);
        s.pad[k] = (int)test_random(seed, 0, 3);
        s.dilation[k] = (int)test_random(seed, 1, 2);
        s.in[k] = (s.kernel[k] - 1) * s.dilation[k] + (int)test_random(seed, 1, k ? 31 : 5);
    }
    return s;
}

static void kernels_agree(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 40; i++) {
        shape s = random_shape(&seed);
        s.flipped = i % 2;
        test_check(&(test_case){three_passes(&s)});
    }
}

static void tiles_of_one_region(void **state) {
    (void)state;
    for (int k = 2; k <= 33; k += k < 16 ? 1 : 5)
        test_check(&(test_case){three_passes(
            &(shape){1, 19, 1, 1, {3, 10 + k}, {2, k}, {1, 1}, {1, k - 1}, {1, 1}, .one_region = true})});
}

/* Adds to the graph, as its fourth output, the sum over labels L of (rout == L) * conv(x * (rin == L), w). */
static const char *with_masked_convolutions(const shape *s) {
    const char *graph = test_format("%s; one = const i64[1]{1}; sum0 = const []{0}", three_passes(s));
    for (int label = 0; label < 3; label++)
        graph = test_format(
            "%s; l = const %s[]{%d}; a = Equal(rin, l); b = Unsqueeze(a, one); masked = Select(b, x, sum0);"
            "c = %sConvolution(masked, w) strides=%d,%d pads_begin=%d,%d pads_end=%d,%d dilations=%d,%d;"
            "d = Equal(rout, l); e = Unsqueeze(d, one); f = Select(e, c, sum0); sum%d = Add(sum%d, f)",
            graph, s->wide_masks ? "i32" : "u8", label, s->g > 1 ? "Group" : "", s->stride[0], s->stride[1],
            s->pad[0], s->pad[1], s->pad[0], s->pad[1], s->dilation[0], s->dilation[1], label + 1, label);
    return graph;
}

/* Forward is the sum of masked convolutions, and <y, dy> = <x, dx> = <w, dw>. */
static void passes_are_consistent(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 40; i++) {
        shape s = random_shape(&seed);
        s.constant = false;
        test_graph graph;
        test_tensors outputs;
        assert_ok(test_graph_build(&(test_case){with_masked_convolutions(&s)}, &graph));
        assert_ok(test_graph_run(&graph, NULL, &outputs, NULL));
        test_assert_close(&outputs.at[0], &outputs.at[3], 0, "the forward pass");
        test_assert_adjoint(&graph.inputs.at[0], &outputs.at[0], &graph.inputs.at[1], &outputs.at[1]);
        test_assert_adjoint(&graph.inputs.at[4], &outputs.at[0], &graph.inputs.at[1], &outputs.at[2]);
        test_tensors_free(&outputs);
        test_graph_free(&graph);
    }
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(megengine_shapes), cmocka_unit_test(kernels_agree),
                                        cmocka_unit_test(tiles_of_one_region),
                                        cmocka_unit_test(passes_are_consistent)};
    return TEST_RUN_CASES(values) + TEST_RUN_CASES(invalid) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
