/* MatMul and Einsum. */
#include "tests/support/harness.h"
#include <math.h>
#include <unistd.h>

#define A "[2,3]{1,2,3,4,5,6}"

static const test_case products[] = {
    {"MatMul(" A ", [3,2]{1,0,0,1,1,1})", .expect = "[2,2]{4,5,10,11}"},
    {"MatMul(" A ", const [2,3]{1,0,1,0,1,1}) transpose_b=true", .expect = "[2,2]{4,5,10,11}"},
    {"MatMul(" A ", [2,1]{1,10}) transpose_a=true", .expect = "[3,1]{41,52,63}"},
    {"MatMul([2]{1,10}, " A ") transpose_a=true", .expect = "[3]{41,52,63}"},
    {"MatMul(" A ", [3]{1,10,100})", .expect = "[2]{321,654}"},
    {"MatMul([2]{1,2}, [2]{3,4})", .expect = "[]{11}"},
    {"MatMul([2,1,1,2]{1,2,3,4}, [2,2,1]{1,0,0,1})", .expect = "[2,2,1,1]{1,2,3,4}"},
    {"MatMul(i32[1,2]{2147483647,1}, i32[2,1]{1,1})", .expect = "i32[1,1]{-2147483648}"},
    {"MatMul(i64[1,1]{9007199254740993}, i64[1,1]{3})", .expect = "i64[1,1]{27021597764222979}"},
    {"MatMul([2,0], [0,3])", .expect = "[2,3]{0}"},
    {"MatMul([0,2], const [2,3])", .expect = "[0,3]"},
    {"MatMul([2,3], [2,3])", .error = "cannot multiply [2,3] by [2,3]"},
    {"MatMul([2,2,3], [3,3,2])", .error = "do not broadcast"},
    {"MatMul([], [1])", .error = "scalar"},
    {"MatMul([1,1], i32[1,1])", .error = "f32 by i32"},

    {"MatMul([3,1,7,20], [4,20,35])", .expect = "[3,4,7,35]"},
    {"MatMul([3,4,20,7], const [3,1,35,20]) transpose_a=true transpose_b=true"},
    {"MatMul([5,3,20], const [20,70])"},
    {"MatMul([2,531,24], const [128,24]) transpose_b=true"},
    {"y = MatMul([1,200,512], const [512,512])", .plan = "y.kernel=packed"},
};

static const test_case fusions[] = {
    {"y = MatMul([1,13,40], const [40,128]); b = Add(y, const [128]); Gelu(b)", .plan = "nodes=3"},
    {"y = MatMul([2,13,40], const [40,128]); b = Add(y, const [1,1,128]); Add(b, [2,13,128])",
     .plan = "Add=0"},
    {"x = [1,14,128]; y = MatMul(x, const [128,128]); r = ReLU(y); Add(r, x)", .plan = "Add=0"},
    {"y = MatMul([3,40], const [40,70]); s = Multiply(y, const []); Add(s, const [70])", .plan = "nodes=3"},
    /* The depth goes in several chunks. */
    {"y = MatMul([1,30,800], const f16[800,70]); b = Add(y, const [70]); r = Add(b, [1,30,70]); Gelu(r)",
     .plan = "nodes=4"},
    {"y = MatMul([1,30,1600], const [1600,20]); r = ReLU(y); Add(r, [1,30,20])", .plan = "nodes=4"},
    {"x = [1,30,800]; z = Abs(x); y = MatMul(x, const [800,800]); s = Multiply(y, const [800]); Add(s, z)",
     .plan = "Add=0"},
    {"y = MatMul([1,40], const [40,264]); b = Add(y, const [264]); r = Add(b, [1,264]); Gelu(r)",
     .plan = "nodes=4"},
    {"y = MatMul([1,8,8], const [8,8]); Add(y, const [8,1])", .plan = "Add=1"},
    {"y = MatMul([8,8], const [8]); Add(y, const [8])"},
    {"t = Transpose([2,9,3,8], const i64[4]{0,2,1,3}); u = Transpose([2,20,3,8], const i64[4]{0,2,3,1}); "
     "MatMul(t, u)",
     .plan = "Transpose=0"},
    {"t = Transpose([9,2,8], const i64[3]{1,2,0}); MatMul(t, const [9,20])"},
};

static const test_case sums[] = {
    {"Einsum(" A ", [3,2]{1,0,0,1,1,1}) equation='ij,jk->ik'", .expect = "[2,2]{4,5,10,11}",
     .plan = "MatMul=1"},
    {"Einsum(" A ") equation=ba", .expect = "[3,2]{1,4,2,5,3,6}"},
    {"Einsum(" A ") equation='i... -> ...'", .expect = "[3]{5,7,9}"},
    {"Einsum(i32[2,2]{1,2,3,4}) equation=ii", .expect = "i32[]{5}"},
    {"Einsum([2,2]{1,2,3,4}) equation='ii->i'", .expect = "[2]{1,4}"},
    {"Einsum([2]{1,2}, [2]{3,4}) equation=i,j", .expect = "[2,2]{3,4,6,8}"},
    {"Einsum([1]{2}, [2]{3,4}) equation='i,i->'", .expect = "[]{14}"},
    {"Einsum([2,0], [0,2]) equation=ij,jk", .expect = "[2,2]{0}"},
    {"Einsum([2,5,3,8], [2,7,3,8]) equation='bqhd,bkhd->bhqk'", .expect = "[2,3,5,7]", .plan = "Einsum=0"},
    {"Einsum([4,1,5,6], [3,6,7]) equation='...ij,...jk'", .expect = "[4,3,5,7]"},
    {"Einsum([4,5], [5,6], [6,7,2]) equation='ab,bc,cde->da'", .expect = "[7,4]", .plan = "MatMul=2"},
    {"Einsum([4,4,5], [5,3]) equation='aab,bc->ca'", .expect = "[3,4]"},
    {"Einsum([2,3], [4,2]) equation=ij,jk", .error = "same label"},
    {"Einsum([2,3]) equation=ijk", .error = "3 axes"},
    {"Einsum([2,3]) equation=ij,jk", .error = "after its last input"},
    {"Einsum([2,3], [3]) equation=ij", .error = "1 terms for 2 inputs"},
    {"Einsum([2,3]) equation='ij->k'", .error = "in no input"},
    {"Einsum([2,3]) equation='i.j'", .error = "goes wrong"},
};

/* Each size in turn around the tile, the panel, the strip and the chunk of depth. The harness forces every
 * offer, so this also holds OpenBLAS, our kernels and the plain loop against each other. */
static void sizes_around_the_tile(void **state) {
    (void)state;
    static const int sizes[][3] = {{1, 9, 128},   {1, 400, 200},  {1, 70, 72},   {1, 33, 136},  {19, 790, 88},
                                   {2, 5, 15},    {3, 16, 16},    {4, 3, 17},    {5, 8, 65},    {6, 1, 64},
                                   {7, 385, 31},  {8, 12, 33},    {9, 7, 4},     {11, 10, 128}, {12, 2, 128},
                                   {13, 34, 127}, {14, 770, 128}, {23, 18, 250}, {265, 6, 128}};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        const int rows = sizes[i][0], depth = sizes[i][1], columns = sizes[i][2];
        test_check_graph("MatMul([1,%d,%d], [%d,%d])", rows, depth, depth, columns);
        test_check_graph("MatMul([1,%d,%d], const [%d,%d]) transpose_b=true", rows, depth, columns, depth);
        test_check_graph(
            "w = Convert(const f16[%d,%d]) destination_type=f32; MatMul([1,%d,%d], w) transpose_b=true",
            columns, depth, rows, depth);
    }
}

/* One feature in the millions with weights to match, and a row of padding that holds NaN. */
static void values_stay_in_their_rows_and_features(void **state) {
    (void)state;
    enum { ROWS = 64, DEPTH = 256, COLUMNS = 256, PADDING = 33 };
    test_graph graph;
    test_tensors outputs;
    assert_ok(test_graph_build(&(test_case){"MatMul([1,64,256], [256,256])"}, &graph));
    float *x = graph.inputs.at[0].data, *weights = graph.inputs.at[1].data;
    for (int i = 0; i < ROWS; i++)
        x[i * DEPTH + 3] *= 1e6F;
    for (int j = 0; j < COLUMNS; j++)
        weights[3 * COLUMNS + j] /= 1e6F;
    x[PADDING * DEPTH + 7] = NAN;
    assert_ok(test_graph_run(&graph, NULL, &outputs, NULL));
    const float *y = outputs.at[0].data;
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        double exact = 0;
        for (int k = 0; k < DEPTH; k++)
            exact += (double)x[i / COLUMNS * DEPTH + k] * weights[k * COLUMNS + i % COLUMNS];
        assert_true(i / COLUMNS == PADDING ? isnan(y[i]) : fabs(y[i] - exact) < 1e-4);
    }
    test_tensors_free(&outputs);
    test_graph_free(&graph);
}

/* Forcing fails where there is no such offer. */
static void openblas_is_a_candidate_on_every_instruction_set(void **state) {
    (void)state;
    if (access(IRR_OPENBLAS_PATH, R_OK) != 0)
        skip();
    test_check(&(test_case){"y = MatMul([2,70,300], const [70,270]) transpose_a=true",
                            .force = "y.kernel=openblas", .plan = "y.kernel=openblas"});
    test_check(
        &(test_case){"y = Convolution([2,9,20,21], const [11,9,3,3]) pads_begin=1,0 pads_end=1,2; ReLU(y)",
                     .force = "y.kernel=openblas", .plan = "y.kernel=openblas"});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_around_the_tile),
                                       cmocka_unit_test(openblas_is_a_candidate_on_every_instruction_set),
                                       cmocka_unit_test(values_stay_in_their_rows_and_features)};
    return TEST_RUN_CASES(products) + TEST_RUN_CASES(fusions) + TEST_RUN_CASES(sums) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
