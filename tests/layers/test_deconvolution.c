/* Convolution backward-data: worked values, mkl-dnn's shapes, layouts, fusion and invalid cases. */
#include "tests/support/harness.h"
#include <string.h>

#define DENSE "y = ConvolutionBackpropData"
#define GROUPED "y = GroupConvolutionBackpropData"
#define ROW DENSE "([1,1,3]{1,2,3}, const [1,1,3]{1,10,100}"

static const test_case values[] = {
    {ROW ") strides=2", "[1,1,7]{1,10,102,20,203,30,300}"},
    {ROW ") strides=2 pads_begin=1 pads_end=1", "[1,1,5]{10,102,20,203,30}"},
    {ROW ") dilations=2 pads_end=-1", "[1,1,8]{1,2,13,20,130,200,300,0}"},
    {ROW ") dilations=2 output_padding=1", "[1,1,8]{1,2,13,20,130,200,300,0}"},
    {ROW ") strides=2 pads_begin=1 pads_end=1 output_size=6", "[1,1,6]{10,102,20,203,30,300}"},
    {ROW ", const i64[1]{4}) strides=2 pads_begin=2", "[1,1,4]{102,20,203,30}"},
    {ROW ", i32[1]{6}) strides=2 auto_pad=same_upper", "[1,1,6]{10,102,20,203,30,300}"},
    {ROW ", const i32[1]{6}) strides=2 auto_pad=same_lower", "[1,1,6]{1,10,102,20,203,30}"},
    {ROW ") strides=2 auto_pad=same_upper pads_begin=1 pads_end=1", "[1,1,7]{1,10,102,20,203,30,300}"},
    {DENSE "([1,1,1]{2}, const [1,1,3]{1,10,100}) strides=5 pads_begin=1", "[1,1,2]{20,200}"},
    {GROUPED "([1,2,2]{1,2,3,4}, const [2,1,1,1]{10,100}) strides=2", "[1,2,3]{10,0,20, 300,0,400}"},
    {DENSE "(i16[1,1,3]{1,2,3}, const i16[1,1,3]{1,10,-100}) strides=2",
     "i32[1,1,7]{1,10,-98,20,-197,30,-300}", .plan = "y.kernel=planar"},
    {DENSE "(i16[1,2,1]{-32768}, const i16[2,1,1]{-32768})", "i32[1,1,1]{-2147483648}"},
    {DENSE "([1,1,0], const [1,1,3])", "[1,1,2]{0}"},
    {DENSE "([0,6,4,4], const [6,4,3,3]) pads_begin=1,1 pads_end=1,1 output_size=4,4", "[0,4,4,4]"},
    {DENSE "([0,6,0,4], const [6,4,3,3]) pads_begin=1,1 pads_end=1,1 output_size=0,4", "[0,4,0,4]"},
    {DENSE "([0,6,2,4], const [6,4,1,3]) pads_begin=1,1 pads_end=1,1 output_size=0,4", "[0,4,0,4]"},
};

static const test_case kernels[] = {
    {DENSE "([2,9,3,4,5], const [9,10,3,2,4]) strides=2,3,2 pads_begin=1,0,1 dilations=1,2,1"},
    {DENSE "(i16[2,3,3,4,5], i16[3,5,3,2,4]) strides=2,3,2 pads_begin=1,0,1 dilations=2,1,1"},
    {GROUPED "([1,12,3,4,9], const [12,1,1,2,3,4]) strides=3,2,2 pads_end=-2,1,0"},
    {GROUPED "([1,19,5,9], const [19,1,1,4,4]) strides=2,2 pads_begin=1,1 pads_end=1,1"},
    {GROUPED "([1,19,5,9], [19,1,1,4,4]) strides=2,2 pads_begin=1,1 pads_end=1,1"},
    {DENSE "([2,9,300], const [9,3,16]) strides=8 pads_begin=4 pads_end=4"},
    {DENSE "([1,17,6,7], [17,18,3,3]) strides=2,2"},
    {DENSE "([2,20,1,1], const [20,33,4,4])"},
    {DENSE "([1,8,4,4], const [8,17,1,2]) strides=3,4 output_padding=2,1"},
    {DENSE "([1,3,2,2], const [3,2,2,2]) strides=40,40", .plan = "y.kernel=reference"},
    {DENSE "([1,36,20,200], const [36,4,3,3]) strides=3,3", .plan = "y.kernel=planar"},
    {DENSE "([1,32,24,24], const [32,32,3,3]) pads_begin=1,1 pads_end=1,1", .plan = "y.kernel=winograd"},
    {DENSE "([1,96,6,6], const [96,64,4,4]) strides=2,2 pads_begin=1,1 pads_end=1,1"},
    {DENSE "([2,12,7,11], const [12,19,5,5]) strides=2,2 pads_begin=1,2 pads_end=2,1"},
    {DENSE "([1,5,4,6]@channels-last, const [5,7,3,3]) strides=2,2"},
    {DENSE "([1,21,4,6]@blocked8, const [21,7,3,3]) strides=2,2"},
    {DENSE "(i16[1,21,4,6]@blocked16, const i16[21,7,3,3]) strides=2,2"},
};

#define NORMALISED(channels)                                                                                 \
    "; a = Multiply(y, const [1," channels ",1,1]); b = Add(a, const [1," channels ",1,1]); "

static const test_case fused[] = {
    {DENSE "([1,9,5,6], const [9,20,4,4]) strides=2,2" NORMALISED("20") "ReLU(b)",
     .plan = "ReLU=0 Add=0 Multiply=0"},
    {DENSE "([1,9,5,6], const [9,3,1,1]) strides=2,2" NORMALISED("3") "Tanh(b)", .plan = "Tanh=0"},
    {DENSE "([2,9,5,6], const [9,3,2,2]) strides=2,2" NORMALISED(
         "3") "r = ReLU([2,3,10,12]); c = Add(b, r); Sigmoid(c)",
     .plan = "Add=0"},
    {GROUPED
     "([1,10,5,9], const [10,1,1,2,2]) strides=2,2" NORMALISED("10") "c = ReLU(b); Add(c, [1,10,10,18])",
     .plan = "Add=0"},
    {DENSE "([1,8,5,6], const [8,1,2,2]) strides=2,2; z = Convolution([1,8,10,12], const [8,8,1,1]); c = "
           "Concat(y, z) axis=1;"
           "Convolution(c, const [8,9,1,1])"},
    {DENSE "([1,9,5,6], const [9,5,2,2]) strides=2,2" NORMALISED("5") "c = Add(b, [1,5,10,12]); ReLU(c)"},
    {DENSE
     "([1,9,5,6], const [9,5,2,2]) strides=2,2" NORMALISED("5") "c = ReLU(b); Multiply(c, const [1,5,1,1])"},
    /* Large enough to run band by band. */
    {DENSE "([1,9,100,130], const [9,3,3,3]) strides=3,3; a = ReLU(y); z = Convolution(a, const [1,3,3,3]) "
           "pads_begin=1,1 pads_end=1,1",
     .plan = "y.kernel=planar z.kernel=planar", .force = ""},
    {"x = Convolution([1,1,96,96], const [24,1,1,1]);" DENSE
     "(x, const [24,24,1,3]) strides=2,2 pads_begin=0,1 pads_end=-1,0;"
     "z = ConvolutionBackpropData(y, const [24,2,3,2]) strides=2,2 pads_begin=1,0; Convolution(z, const "
     "[8,2,1,1])",
     .force = "z.kernel=planar z.layout=channels-last"},
};

#define VALID_STEPS " pads_begin=1,1 pads_end=1,1"

static const test_case invalid[] = {
    {DENSE "([1,6,4,4], const [6,0,3,3])" VALID_STEPS, .error = "empty", IRR_ERROR_INVALID},
    {DENSE "([1,0,4,4], const [0,4,3,3])" VALID_STEPS, .error = "empty", IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,0,3])" VALID_STEPS, .error = "empty", IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [216]) weights_layout=oihw filter_shape=6,-4,3,3", .error = "filter_shape",
     IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,3,3]) pads_begin=-1,1", .error = "pads_begin", IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,3,3]) strides=0,0", .error = "strides", IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,3,3]) dilations=1,0", .error = "dilations", IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,3,3]) output_size=5,4" VALID_STEPS, .error = "gives 5, but the data has 4",
     IRR_ERROR_INVALID},
    {DENSE "([1,6,4,4], const [6,4,3,3]) pads_begin=4,4 pads_end=4,4", .error = "output size -2"},
    {DENSE "([1,6,4,4], const [6,4,3,3], const i64[2]{4,-4})", .error = "output size -4"},
    {DENSE "([1,6,4,4], const [6,4,3,3], const i64[1]{4})", .error = "1 sizes for 2"},
    {DENSE "([1,6,4,4], const [6,4,3,3], const i64[2]{6}) output_size=6,6", .error = "both"},
    {DENSE "([1,5,4,4], const [6,4,3,3])", .error = "channels"},
    {DENSE "([1,6,4,4], const [6,4,3])", .error = "rank 4"},
    {GROUPED "([1,6,4,4], const [6,4,3,3])", .error = "rank 5"},
    {DENSE "([6,4], const [4,4])", .error = "rank 3, 4 or 5"},
    {DENSE "(i16[1,6,4,4], const [6,4,3,3])", .error = "type i16 with weights of type f32"},
    {DENSE "(boolean[1,6,4,4], const boolean[6,4,3,3])", .error = "cannot convolve"},
    {DENSE "([1,6,4,4], const [216]) weights_layout=hwio", .error = "needs the attribute 'filter_shape'"},
    {DENSE "([1,6,4,4], const [216]) weights_layout=OIhw8o8i filter_shape=6,4,3,3", .error = "576 elements"},
    {DENSE "([1,6,4,4], const [216]) weights_layout=oihh filter_shape=6,4,3,3", .error = "not a layout"},
    {DENSE "([1,6,4,4], const [216]) weights_layout=Oihw filter_shape=6,4,3,3", .error = "not a layout"},
    {DENSE "([1,6,4,4], const [216]) weights_layout=Oihw6 filter_shape=6,4,3,3", .error = "not a layout"},
};

/* ---- mkl-dnn's shapes, in the names of the forward convolution; pairs are H, W ---- */

typedef struct shape {
    int n, g, ic, in[2], oc, out[2], kernel[2], pad[2], stride[2], dilation[2]; /* 0 stands for a step of 1 */
} shape;

static const shape shapes[] = {
    {2, 1, 4, {4, 4}, 6, {4, 4}, {3, 3}, {1, 1}},
    {2, 1, 4, {4, 4}, 6, {2, 2}, {3, 3}},
    {2, 2, 4, {4, 4}, 6, {4, 4}, {3, 3}},
    {2, 1, 32, {13, 13}, 32, {12, 12}, {3, 3}},
    {2, 1, 32, {3, 3}, 32, {4, 4}, {3, 3}, {1, 1}},
    {2, 1, 32, {3, 3}, 32, {2, 2}, {3, 3}, {1, 1}},
    {2, 1, 32, {13, 13}, 48, {13, 13}, {1, 1}},
    {2, 4, 16, {10, 10}, 32, {10, 10}, {3, 3}, {1, 1}},
    {2, 1, 32, {1, 1}, 48, {2, 2}, {4, 4}, {2, 2}},
    {2, 1, 32, {28, 28}, 48, {13, 13}, {4, 4}, {0, 0}, {2, 2}},
    {2, 1, 32, {34, 71}, 48, {11, 23}, {7, 8}, {2, 1}, {3, 3}},
    {2, 1, 32, {6, 6}, 48, {2, 2}, {3, 3}, {0, 0}, {2, 2}},
    {2, 1, 17, {13, 13}, 23, {12, 12}, {3, 3}},
    {2, 1, 21, {13, 13}, 16, {12, 12}, {3, 3}},
    {2, 1, 23, {13, 13}, 19, {12, 12}, {3, 3}},
    {2, 1, 17, {13, 13}, 23, {13, 13}, {1, 1}},
    {2, 1, 21, {13, 13}, 16, {13, 13}, {1, 1}},
    {2, 1, 23, {13, 13}, 19, {13, 13}, {1, 1}},
    {2, 1, 4, {8, 8}, 6, {8, 8}, {3, 3}, {2, 2}, {1, 1}, {2, 2}},
    {2, 1, 4, {10, 10}, 6, {5, 5}, {3, 3}, {3, 3}, {2, 2}, {3, 3}},
    {2, 1, 8, {8, 8}, 8, {8, 2}, {3, 3}, {1, 1}, {1, 3}, {1, 3}},
    {2, 1, 32, {22, 22}, 32, {3, 3}, {7, 7}, {1, 1}, {2, 2}, {3, 3}},
    {2, 32, 32, {9, 9}, 32, {2, 2}, {5, 5}, {0, 0}, {3, 3}},
    {1, 16, 16, {16, 32}, 16, {16, 18}, {3, 3}, {1, 2}, {1, 2}},
    {2, 32, 32, {111, 111}, 32, {112, 112}, {1, 1}},
    {1, 8, 8, {500, 500}, 8, {698, 698}, {3, 3}, {100, 100}},
};

static const char *steps_of(const shape *s) {
    int stride[2], dilation[2], end[2];
    for (int k = 0; k < 2; k++) {
        stride[k] = s->stride[k] ? s->stride[k] : 1;
        dilation[k] = s->dilation[k] ? s->dilation[k] : 1;
        end[k] = (s->out[k] - 1) * stride[k] + (s->kernel[k] - 1) * dilation[k] + 1 - s->in[k] - s->pad[k];
    }
    return test_format("strides=%d,%d dilations=%d,%d pads_begin=%d,%d pads_end=%d,%d", stride[0], stride[1],
                       dilation[0], dilation[1], s->pad[0], s->pad[1], end[0], end[1]);
}

static const char *weights_of(const shape *s) {
    return test_format("[%d,%d,%d,%d,%d]", s->g, s->oc / s->g, s->ic / s->g, s->kernel[0], s->kernel[1]);
}

static void check_shape(const shape *s, const char *type, const char *output_type) {
    const bool large = s->in[0] > 100; /* one offer is enough */
    test_check(&(test_case){test_format(GROUPED "(%s[%d,%d,%d,%d], const %s%s) output_size=%d,%d %s", type,
                                        s->n, s->oc, s->out[0], s->out[1], type, weights_of(s), s->in[0],
                                        s->in[1], steps_of(s)),
                            test_format("%s[%d,%d,%d,%d]", output_type, s->n, s->ic, s->in[0], s->in[1]),
                            .force = large ? "" : NULL});
}

static void float_shapes(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(shapes); i++)
        check_shape(&shapes[i], "f32", "f32");
}

static void integer_shapes(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(shapes); i++)
        if (shapes[i].in[0] < 500)
            check_shape(&shapes[i], "i16", "i32");
}

static shape random_shape(uint64_t *seed) {
    shape s = {.n = (int)test_random(seed, 1, 2), .g = (int)test_random(seed, 1, 3)};
    s.ic = s.g * (int)test_random(seed, 1, 20);
    s.oc = s.g * (int)test_random(seed, 1, 12);
    for (int k = 0; k < 2; k++) {
        s.in[k] = (int)test_random(seed, 1, k ? 40 : 12);
        s.out[k] = (int)test_random(seed, 1, k ? 20 : 8);
        s.kernel[k] = (int)test_random(seed, 1, 5);
        s.pad[k] = (int)test_random(seed, 0, 3);
        s.stride[k] = (int)test_random(seed, 1, 4);
        s.dilation[k] = (int)test_random(seed, 1, 3);
    }
    return s;
}

static void is_the_adjoint_of_forward(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 60; i++) {
        const shape s = random_shape(&seed);
        test_graph graph;
        test_tensors outputs;
        assert_ok(test_graph_build(
            &(test_case){test_format("w = const %s; GroupConvolution([%d,%d,%d,%d], w) %s;" GROUPED
                                     "([%d,%d,%d,%d], w) %s",
                                     weights_of(&s), s.n, s.ic, s.in[0], s.in[1], steps_of(&s), s.n, s.oc,
                                     s.out[0], s.out[1], steps_of(&s))},
            &graph));
        assert_ok(test_graph_run(&graph, NULL, &outputs, NULL));
        test_assert_adjoint(&graph.inputs.at[0], &outputs.at[0], &graph.inputs.at[1], &outputs.at[1]);
        test_tensors_free(&outputs);
        test_graph_free(&graph);
        check_shape(&s, i % 4 ? "f32" : "i16", i % 4 ? "f32" : "i32");
    }
}

/* ---- Weight layouts: the graph makes them from plain weights, by Pad, Reshape and Transpose ---- */

typedef struct layout_case {
    const char *name, *type, *filter, *padding; /* all for 20 channels of data */
    int rank;
    const char *digits, *order;
} layout_case;

static const layout_case layouts[] = {
    {"oihw", "f32", "20,18,3,2", "0,0,0,0", 4, "20,18,3,2", "0,1,2,3"},
    {"hwio", "f32", "20,18,3,2", "0,0,0,0", 4, "20,18,3,2", "2,3,1,0"},
    {"hwigo", "f32", "2,10,9,3,2", "0,0,0,0,0", 5, "2,10,9,3,2", "3,4,2,0,1"},
    {"OIhw8o8i", "f32", "20,18,3,2", "4,6,0,0", 5, "3,8,3,8,6", "0,2,4,1,3"},
    {"gOIhw8o8i", "f32", "2,10,9,3,2", "0,6,7,0,0", 6, "2,2,8,2,8,6", "0,1,3,5,2,4"},
    {"OIhw16o16i", "f32", "20,18,3,2", "12,14,0,0", 5, "2,16,2,16,6", "0,2,4,1,3"},
    {"gOIhw16o16i", "f32", "2,10,9,3,2", "0,6,7,0,0", 4, "2,16,16,6", "0,3,1,2"},
    {"IOhw16o16i", "f32", "20,18,1,1", "12,14,0,0", 4, "2,16,2,16", "2,0,1,3"},
    {"gOhwi8o", "f32", "2,10,9,3,2", "0,6,0,0,0", 5, "2,2,8,9,6", "0,1,4,3,2"},
    {"gOhwi16o", "f32", "2,10,9,3,2", "0,6,0,0,0", 4, "2,16,9,6", "0,3,2,1"},
    {"Goihw8g", "f32", "20,1,1,3,2", "4,0,0,0,0", 3, "3,8,6", "0,2,1"},
    {"Goihw16g", "f32", "20,1,1,3,2", "12,0,0,0,0", 3, "2,16,6", "0,2,1"},
    {"OIhw8o16i2o", "i16", "20,18,3,2", "12,14,0,0", 6, "2,8,2,2,16,6", "0,3,5,1,4,2"},
    {"gOIhw8o16i2o", "i16", "2,10,9,3,2", "0,6,7,0,0", 5, "2,8,2,16,6", "0,4,1,3,2"},
};

static void weight_layouts(void **state) {
    (void)state;
    for (int i = 0; i < 2 * TEST_LENGTH(layouts); i++) {
        const layout_case *c = &layouts[i / 2];
        const int rank = strpbrk(c->name, "gG") ? 5 : 4;
        const char *layer = rank == 5 ? "GroupConvolutionBackpropData" : "ConvolutionBackpropData";
        test_graph graph;
        assert_ok(test_graph_build(
            &(test_case){test_format(
                "x = %s[1,20,3,4]; w = %s %s[%s]; p = Pad(w, const i64[%d]{0}, const i64[%d]{%s}) "
                "pad_mode=constant;"
                "r = Reshape(p, const i64[%d]{%s}) special_zero=false; t = Transpose(r, const i64[%d]{%s});"
                "a = %s(x, w); b = %s(x, t) weights_layout=%s filter_shape=%s",
                c->type, i % 2 ? "const" : "", c->type, c->filter, rank, rank, c->padding, c->rank, c->digits,
                c->rank, c->order, layer, layer, c->name, c->filter)},
            &graph));
        for (int reference = 0; reference < 2; reference++) {
            irr_options *options;
            test_tensors outputs;
            assert_ok(irr_options_create(&options));
            assert_ok(irr_options_set(options, IRR_OPTION_REFERENCE, reference));
            assert_ok(test_graph_run(&graph, options, &outputs, NULL));
            test_assert_close(&outputs.at[1], &outputs.at[0], 0, c->name);
            test_tensors_free(&outputs);
            irr_options_free(options);
        }
        test_graph_free(&graph);
    }
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(float_shapes), cmocka_unit_test(integer_shapes),
                                        cmocka_unit_test(is_the_adjoint_of_forward),
                                        cmocka_unit_test(weight_layouts)};
    return TEST_RUN_CASES(values) + TEST_RUN_CASES(kernels) + TEST_RUN_CASES(fused) +
           TEST_RUN_CASES(invalid) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
