/* IRR_OPTION_RANDOM_WEIGHTS. Each graph is written as IR and read back without its weights: it must give
 * finite outputs of the same shapes, twice the same. */
#include "tests/support/fixture.h"
#include "tests/support/ir_text.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long graphs span lines
static const char *const graphs[] = {
    "Reshape([2,3,4], const i64[3]{0,2,-1}) special_zero=true",
    "x = [2,3,4]; s = ShapeOf(x); n = Gather(s, const i64[1]{1}, const i64[]{0}); t = Concat(const "
    "i64[1]{-1}, n) axis=0; Reshape(x, t) special_zero=false",
    "Squeeze([1,3,1], const i64[1]{2})",
    "Unsqueeze([3,2], const i64[2]{0,2})",
    "ReduceMean([1,3,4,5], const i64[2]{2,3}) keep_dims=true",
    "ReduceSum([2,3,4], const i64[1]{1}) keep_dims=false",
    "Transpose([2,3,4], const i64[3]{2,0,1})",
    "Pad([2,3], const i64[2]{0,3}, const i64[2]{1,0}) pad_mode=constant",
    "Tile([2,3], const i64[3]{2,1,3})",
    "Broadcast([3], const i64[2]{4,3})",
    "AdaptiveAvgPool([1,2,5,5], const i64[2]{2,3})",
    "ConvolutionBackpropData([1,2,3], const [2,4,3], const i64[1]{6}) strides=2 auto_pad=same_upper",
    "Slice([4,9], const i64[1]{1}, const i64[1]{8}, const i64[1]{2}, const i64[1]{1})",
    "StridedSlice([4,5,6], const i64[4]{1,0,0,1}, const i64[4]{2,0,0,4}, const i64[4]{1}) begin_mask=0 "
    "end_mask=0 shrink_axis_mask=1 new_axis_mask=0,1 ellipsis_mask=0,0,1",
    "a, b = Split([2,6], const i64[]{1}) num_splits=2",
    "a, b = VariadicSplit([5,2], const i64[]{0}, const i64[2]{1,-1})",
    "Gather([2,5,3], const i64[2,2]{4}, const i64[]{1})",
    "Gather([5,3], const i64[5]{4}, const i64[]{0})",
    "a, b = TopK([2,7], const i64[]{3}) axis=1 mode=max sort=value",
    "OneHot(i32[3]~0:3, const i64[]{4}, const []{1}, const []{0}) axis=-1",
    "Interpolate-4([1,2,3,4], const i64[2]{6,9}, const [2]{1}, const i64[2]{2,3}) mode=linear "
    "shape_calculation_mode=sizes",
    "Interpolate([1,7,4,2], const [2]{1.5,2}, const i64[2]{1,2}) mode=nearest shape_calculation_mode=scales",
    "MVN([1,2,3,4], const i64[2]{2,3}) eps=1e-5 normalize_variance=true eps_mode=inside_sqrt",
    "r = Range(const []{1}, const []{4}, const []{1}) output_type=f32; Add([3], r)",
    "r = Range(const i64[]{2}, const i64[]{4}, const i64[]{1}) output_type=i64; ReduceMean([1,7,5,5], r) "
    "keep_dims=true",
    "r = RandomUniform(const i64[2]{2,3}, const []{0}, const []{1}) output_type=f32 global_seed=1 op_seed=1; "
    "Add([1], r)",
    "y, h = GRUSequence([2,3,4], [2,1,5], const i64[2]{3}, const [1,15,4], const [1,15,5], const [1,15]) "
    "hidden_size=5 direction=forward",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static void run_without_weights(const char *graph_text, test_tensors *real, test_tensors invented[2]) {
    char folder[] = P_tmpdir "/irrun-test-XXXXXX", xml[sizeof folder + 10];
    assert_non_null(mkdtemp(folder));
    snprintf(xml, sizeof xml, "%s/net.xml", folder);
    test_graph graph;
    irr_options *options;
    assert_ok(test_graph_build(&(test_case){graph_text}, &graph));
    assert_ok(test_graph_run(&graph, NULL, real, NULL));
    assert_ok(irr_network_write(graph.network, xml, NULL));
    assert_int_equal(unlink(test_format("%s/net.bin", folder)), 0);
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_RANDOM_WEIGHTS, 1));
    for (int i = 0; i < 2; i++) {
        irr_network_free(graph.network);
        assert_ok(irr_network_read(xml, NULL, options, &graph.network));
        assert_ok(test_graph_run(&graph, NULL, &invented[i], NULL));
    }
    assert_int_equal(unlink(xml) | rmdir(folder), 0);
    irr_options_free(options);
    test_graph_free(&graph);
}

/* Returns the largest magnitude in the outputs. */
static double check(const char *graph) {
    test_tensors real = {0}, invented[2] = {0};
    run_without_weights(graph, &real, invented);
    assert_int_equal(invented[0].count, real.count);
    double largest = 0;
    for (int i = 0; i < real.count; i++) {
        irr_tensor shape = real.at[i], numbers = test_tensor_convert(&invented[0].at[i], IRR_F32, IRR_PLAIN);
        shape.data = NULL;
        test_assert_close(&invented[0].at[i], &shape, 0, graph);
        test_assert_close(&invented[0].at[i], &invented[1].at[i], TEST_EXACT, graph);
        for (int64_t k = 0; k < irr_tensor_count(&numbers); k++) {
            assert_true(isfinite(((float *)numbers.data)[k]));
            largest = fmax(largest, fabsf(((float *)numbers.data)[k]));
        }
        test_tensor_free(&numbers);
    }
    test_tensors_free(&real);
    test_tensors_free(&invented[0]);
    test_tensors_free(&invented[1]);
    return largest;
}

static void shapes_are_recovered(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(graphs); i++)
        check(graphs[i]);
}

static void deep_products_keep_their_size(void **state) {
    (void)state;
    static const char *const weights[] = {"const f16[200,200]", "w"};
    for (int kind = 0; kind < 2; kind++) {
        char graph[2048] = "q = Convert(const i8[200,200]) destination_type=f32; w = Multiply(q, const "
                           "[200,1]{0.001}); x0 = [1,200]";
        for (int i = 0; i < 12; i++)
            snprintf(graph + strlen(graph), sizeof graph - strlen(graph), "; x%d = MatMul(x%d, %s)", i + 1, i,
                     weights[kind]);
        const double largest = check(kind ? graph : strstr(graph, "x0"));
        assert_true(largest > 1e-5 && largest < 100);
    }
}

enum { EMPTY = 3 }; /* in place of a constant's rank: the second input is empty, and the rest are scalars */

/* A layer over x and constants. A rank of -1 stands for no output port. */
static irr_status plan_with_ranks(const char *type, int input_count, int from, int constant, int to) {
    static const char *const shapes[] = {"", "2", "2,2", [EMPTY] = "0"};
    static const char *const ports[] = {"", "<port id='9'/>", "<port id='9'><dim>2</dim></port>",
                                        "<port id='9'><dim>2</dim><dim>2</dim><dim>2</dim></port>"};
    char *xml;
    size_t size;
    FILE *stream = open_memstream(&xml, &size);
    fprintf(stream,
            "<net version='11'><layers>" IR_PARAMETER(0, "x", "f32", "%s") IR_LAYER(
                1, "c", "Const", "<data element_type='i64' shape='%s' offset='0' size='%d'/>" IR_OUTPUT(""))
                IR_RESULT(3)
                    IR_CONST(4, "i64", "", 0, 8) "<layer id='2' name='y' type='%s' version='opset11'><input>",
            shapes[from], shapes[constant], 8 << constant, type);
    for (int i = 0; i < input_count; i++)
        fprintf(stream, "<port id='%d'/>", i);
    fprintf(stream, "</input><output>%s</output></layer></layers><edges>" IR_EDGE(0, 2, 0) "%s",
            ports[to + 1], to < 0 ? IR_EDGE(0, 3, 0) : IR_EDGE(2, 3, 0));
    for (int i = 1; i < input_count; i++)
        fprintf(stream, "<edge from-layer='%d' from-port='9' to-layer='2' to-port='%d'/>",
                constant == EMPTY && i > 1 ? 4 : 1, i);
    fputs("</edges></net>", stream);
    assert_int_equal(fclose(stream), 0);
    irr_options *options = test_options_with(IRR_OPTION_RANDOM_WEIGHTS, 1);
    assert_ok(irr_options_set(options, IRR_OPTION_THREADS, 1));
    irr_network *network;
    irr_plan *plan = NULL;
    irr_status status = irr_network_read_memory(xml, size, NULL, 0, options, &network);
    if (status == IRR_OK)
        status = irr_plan_create(network, options, &plan);
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    free(xml);
    return status;
}

/* Constants are recovered from the declared shapes before any shape rule has checked those. */
static void declared_ranks_need_not_make_sense(void **state) {
    (void)state;
    assert_ok(plan_with_ranks("Gather", 3, 1, 1, 1));
    assert_fails(plan_with_ranks("Gather", 3, 0, EMPTY, 0), "layer 'y' (Gather)");
    for (int type = 0; irr_builtin_type(type); type++)
        for (int i = 0; i < 4 * 3 * 4 * 4; i++) {
            const irr_status status =
                plan_with_ranks(irr_builtin_type(type), 2 + i % 4, i / 4 % 3, i / 12 % 4, i / 48 - 1);
            if (status != IRR_OK)
                assert_fails(status, "layer '");
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(declared_ranks_need_not_make_sense),
                                       cmocka_unit_test(shapes_are_recovered),
                                       cmocka_unit_test(deep_products_keep_their_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
