/* Products on 16-bit codes: those of the fast precision, and floats split into terms for AMX. */
#include "runtime/base/options.h"
#include "tests/support/harness.h"
#include <math.h>
#include <string.h>

#define SAME " pads_begin=1,1 pads_end=1,1"

/* Rounding two operands to bf16 errs by 2.3e-3 of a sum's usual size, and the worst of many by five times
 * that. ReLU halves the mean that the harness divides by. */
#define ROUGH 4e-2

static void fast(irr_options *options) {
    assert_ok(irr_options_set(options, IRR_OPTION_PRECISION, IRR_PRECISION_FAST));
}

static void fast_without_dot_products(irr_options *options) {
    fast(options);
    options->withheld = IRR_CPU_AVX_VNNI | IRR_CPU_AVX512_VNNI | IRR_CPU_QUICK_BF16 | IRR_CPU_AMX;
}

static void every_kernel_is_near_f32(void **state) {
    (void)state;
    static const char *const graphs[] = {
        "y = Convolution([2,37,9,11], const [83,37,1,1]); b = Add(y, const [83,1,1]); ReLU(b)",
        "y = Convolution([1,64,7,7], const f16[130,64,1,1]); r = Add(y, [1,130,7,7]); Swish(r)",
        "Convolution([1,16,14,14], const [24,16,1,1]) strides=2,2",
        ("y = Convolution([1,17,12,25], const [20,17,3,3])" SAME "; Multiply(y, const [20,1,1])"),
        ("Convolution([1,9,11,10], const f16[33,9,3,3]) dilations=2,1 strides=1,2" SAME),
        "Convolution([1,3,19,30], const [16,3,7,7]) strides=2,2 pads_begin=3,3 pads_end=3,3",
        "Convolution([2,6,5,150], const [7,6,2,3]) dilations=2,3 pads_begin=2,5 pads_end=0,-1",
        ("p = Pad([1,5,9,8], const i64[4]{0,0,2,2}, const i64[4]{0,0,2,2}) pad_mode=reflect; "
         "y = Convolution(p, const [12,5,5,5]); Add(y, [1,12,9,8])"),
        "Convolution([1,8,4,5,6], const [5,8,2,3,3])",
        "Convolution([1,10,4,30], const [16,10,1,3])",
        ("GroupConvolution([1,27,8,8], const [3,18,9,3,3])" SAME),
        "ConvolutionBackpropData([1,11,7,8], const [11,19,4,3]) strides=2,2",
        "GroupConvolutionBackpropData([1,16,5,5], const [2,8,5,2,2]) strides=2,2",
        "MatMul([1,33], const [33,150])",
        "y = MatMul([2,19,65], const f16[70,65]) transpose_b=true; b = Add(y, const [70]); Gelu(b)",
        "y = MatMul([21,1601], const [1601,17]); r = ReLU(y); Add(r, [21,17])",
        "y = MatMul([300,8], const [8,16]); Multiply(y, const [16])",
        "ScaledDotProductAttention([2,3,70,17], [2,3,45,17], [2,3,45,20], [2,1,70,45]) causal=false",
        "ScaledDotProductAttention([1,2,99,32], [1,2,99,32], [1,2,99,9]) causal=true",
        "s = MatMul([2,20,16], [2,16,33]); p = SoftMax(s) axis=2; MatMul(p, [2,33,8])",
    };
    for (int i = 0; i < TEST_LENGTH(graphs); i++)
        test_check(&(test_case){graphs[i], .tolerance = ROUGH, .configure = fast});
    test_check(&(test_case){graphs[0], .tolerance = ROUGH, .configure = fast_without_dot_products});
}

/* A row of pixels is one call, so these reach every shape of tile. */
static void every_tile_is_near_f32(void **state) {
    (void)state;
    for (int rows = 1; rows <= 8; rows++)
        for (int columns = 8 + rows; columns <= 64; columns += 16)
            test_check(
                &(test_case){test_format("Convolution([1,5,1,%d], const [%d,5,1,2])", rows + 1, columns),
                             .tolerance = ROUGH, .configure = fast});
}

static void only_the_fast_precision_rounds(void **state) {
    (void)state;
    test_graph graph;
    assert_ok(test_graph_build(&(test_case){"y = MatMul([64,128], const [128,128])"}, &graph));
    for (int precision = IRR_PRECISION_F32; precision <= IRR_PRECISION_FAST; precision++) {
        irr_options *options;
        irr_plan *plan;
        test_tensors outputs;
        irr_report *report;
        assert_ok(irr_options_create(&options));
        assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, IRR_ISA_AVX2));
        assert_ok(irr_options_set(options, IRR_OPTION_PRECISION, precision));
        assert_ok(irr_plan_create(graph.network, options, &plan));
        assert_ok(test_graph_run(&graph, options, &outputs, &report));
        if (strcmp(irr_plan_isa(plan), "avx2") == 0)
            test_assert_plan(report,
                             precision == IRR_PRECISION_FAST ? "y.kernel=i16-packed" : "y.kernel=packed");
        irr_report_free(report);
        test_tensors_free(&outputs);
        irr_plan_free(plan);
        irr_options_free(options);
    }
    test_graph_free(&graph);
}

/* Returns false if this CPU has no such kernel. */
static bool run(const test_graph *graph, const char *kernel, test_tensors *outputs) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_REFERENCE, !kernel));
    if (kernel && !strstr(kernel, "split"))
        fast(options);
    irr_report *report;
    assert_ok(test_graph_run(graph, options, outputs, &report));
    bool offered = !kernel;
    for (int i = 0; kernel && i < irr_report_node_count(report); i++)
        for (int k = 0; k < irr_report_node(report, i)->offer_count; k++)
            offered |= strcmp(irr_report_node(report, i)->offers[k]->kernel, kernel) == 0;
    irr_report_free(report);
    if (kernel)
        test_tensors_free(outputs);
    if (kernel && offered) {
        assert_ok(irr_options_force_kernel(options, "y", kernel));
        assert_ok(test_graph_run(graph, options, outputs, NULL));
    }
    irr_options_free(options);
    return offered;
}

/* Each row of the output is within `limit` of its own norm, and is finite where the reference is. With
 * `same_infinities` it has the reference's others too. */
static void compare_rows(const test_graph *graph, const char *kernel, double limit, bool same_infinities) {
    test_tensors expected, found;
    if (!run(graph, kernel, &found))
        return;
    run(graph, NULL, &expected);
    const float *want = expected.at[0].data, *got = found.at[0].data;
    const int64_t length = found.at[0].dims[found.at[0].rank - 1];
    for (int64_t row = 0; row * length * 4 < irr_tensor_bytes(&found.at[0]); row++) {
        double errors = 0, squares = 0;
        for (int64_t i = row * length; i < (row + 1) * length; i++) {
            assert_int_equal(!isfinite(got[i]), !isfinite(want[i]));
            if (isfinite(want[i])) {
                errors += pow((double)got[i] - want[i], 2);
                squares += pow(want[i], 2);
            } else if (same_infinities) {
                assert_true(isnan(want[i]) ? isnan(got[i]) : got[i] == want[i]);
            }
        }
        if (errors > limit * limit * squares)
            fail_msg("%s: row %d errs by %g", kernel, (int)row, sqrt(errors / squares));
    }
    test_tensors_free(&expected);
    test_tensors_free(&found);
}

static void rows_of_any_size_keep_their_own_accuracy(void **state) {
    (void)state;
    static const char *const graphs[] = {"y = MatMul([9,200], const [200,40])",
                                         "y = MatMul([9,200], const f16[200,40])"};
    static const float sizes[] = {1, 1e30F, 1e-12F, 0, 1e6F};
    for (int g = 0; g < TEST_LENGTH(graphs); g++) {
        test_graph graph;
        assert_ok(test_graph_build(&(test_case){graphs[g]}, &graph));
        float(*x)[200] = graph.inputs.at[0].data;
        for (int row = 0; row < TEST_LENGTH(sizes); row++)
            for (int k = 0; k < 200; k++)
                x[row][k] *= sizes[row];
        x[5][199] = NAN;
        x[6][0] = -INFINITY;
        compare_rows(&graph, "i16-packed", 4e-4, false);
        x[7][3] = 3e38F;
        compare_rows(&graph, "bf16-packed", 5e-3, true);
        compare_rows(&graph, "split-packed", 5e-7, true);
        test_graph_free(&graph);
    }
}

static void a_large_feature_with_small_weights_costs_i16_nothing(void **state) {
    (void)state;
    test_graph graph;
    assert_ok(test_graph_build(
        &(test_case){
            "s = const [8,1]{1,1,1e-4,1,1,1,1,1}; w = Multiply(const [8,40], s); y = MatMul([9,8], w)"},
        &graph));
    for (int row = 0; row < 9; row++)
        ((float *)graph.inputs.at[0].data)[row * 8 + 2] *= 1e4F;
    compare_rows(&graph, "i16-packed", 2e-4, false);
    test_graph_free(&graph);
}

static void no_data_stays_in_its_windows(void **state) {
    (void)state;
    test_graph graph;
    assert_ok(
        test_graph_build(&(test_case){"y = Convolution([1,23,13,40], const [20,23,3,3])" SAME}, &graph));
    float *x = graph.inputs.at[0].data;
    x[90] = NAN;
    x[5000] = -99999;
    compare_rows(&graph, "bf16-lines", 1e-2, false);
    compare_rows(&graph, "i16-winograd-6x6", 3e-2, false);
    compare_rows(&graph, "i16-winograd-4x4", 3e-2, false);
    test_graph_free(&graph);
}

int main(void) {
    irr_enable_amx();
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_is_near_f32),
                                       cmocka_unit_test(every_tile_is_near_f32),
                                       cmocka_unit_test(only_the_fast_precision_rounds),
                                       cmocka_unit_test(rows_of_any_size_keep_their_own_accuracy),
                                       cmocka_unit_test(a_large_feature_with_small_weights_costs_i16_nothing),
                                       cmocka_unit_test(no_data_stays_in_its_windows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
