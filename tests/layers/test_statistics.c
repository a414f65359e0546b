/* Reductions, normalisation, softmax, ranking and searching. */
#include "tests/support/harness.h"

static const test_case reductions[] = {
    {"x = [2,2]{3,-4,1,2}; k = const i64[]{1}; a = ReduceSum(x, k); b = ReduceMean(x, k); c = ReduceL1(x, k);"
     "d = ReduceL2(x, k); e = ReduceProd(x, k); f = ReduceMax(x, k); g = ReduceMin(x, k) keep_dims=true",
     .expect = "[2]{-1,3}; [2]{-0.5,1.5}; [2]{7,3}; [2]{5,2.236068}; [2]{-12,2}; [2]{3,2}; [2,1]{-4,1}"},
    {"x = i32[3]{-3,-4,-1}; k = const i64[]{0}; a = ReduceMean(x, k); b = ReduceMax(x, k); c = ReduceL1(x, "
     "k)",
     .expect = "i32[]{-2}; i32[]{-1}; i32[]{8}"},
    {"x = boolean[3,2]{0,0,0,1,1,1}; k = const i64[]{1}; a = ReduceLogicalAnd(x, k); b = ReduceLogicalOr(x, "
     "k)",
     .expect = "boolean[3]{0,0,1}; boolean[3]{0,1,1}"},
    {"ReduceL2(i32[2]{2,2}, const i64[]{0})", .expect = "i32[]{2}"},
    {"ReduceProd([2,0], const i64[]{1})", .expect = "[2]{1}"},
    {"ReduceSum([2]{1,2}, const i64[0])", .expect = "[2]{1,2}"},
    {"ReduceSum([2,2,2]~iota, const i64[2]{0,2})", .expect = "[2]{10,18}"},
    {"ReduceL2([1,3,190,181], const i64[2]{2,3}) keep_dims=true"},
    {"ReduceMean([2,70,23,25]~0:1, const i64[2]{2,3})"},
    {"x = [3]{1,2,4}; a = CumSum(x); b = CumSum(x, const i64[]{0}) exclusive=true reverse=true",
     .expect = "[3]{1,3,7}; [3]{6,4,0}"},
    {"SoftMax([1,3]{1000,1000,-1000})", .expect = "[1,3]{0.5,0.5,0}"},
    {"LogSoftmax([2,1]{0,1}) axis=0", .expect = "[2,1]{-1.313262,-0.313262}"},

    {"x = [2,2]{1,2,3,4}; a = Inverse(x); b = Inverse(x) adjoint=true",
     .expect = "[2,2]{-2,1,1.5,-0.5}; [2,2]{-2,1.5,1,-0.5}"},

    {"Inverse([2,3])", .error = "not square"},
    {"ReduceSum([2], const i64[]{1})", .error = "out of range"},
    {"ReduceSum(boolean[2], const i64[]{0})", .error = "boolean"},
    {"ReduceLogicalOr([2], const i64[]{0})", .error = "f32"},
    {"CumSum([])", .error = "rank"},
    {"SoftMax([3])", .error = "out of range"},
    {"SoftMax(i32[1,3])", .error = "float type"},
};

/* Added one by one in f32, equal terms drift by a part in a thousand. */
static const test_case long_sums[] = {
    {"y = CumSum([100000]{0.1}); Gather(y, const i64[]{-1}, const i64[]{0})", .expect = "[]{10000}",
     .tolerance = 1e-5},
    {"NormalizeL2([40000,2]{0.3}, const i64[]{0}) eps=0", .expect = "[40000,2]{0.005}", .tolerance = 1e-6},
    {"ReduceMean([1,3,300,301]{0.1}, const i64[2]{2,3})", .expect = "[1,3]{0.1}", .tolerance = 5e-6},
    {"ReduceL1([700,70], const i64[]{0})"},
    {"x = Concat([1,2]{0}, [50000,2]{-2.302585093}) axis=0; y = LogSoftmax(x) axis=0; ReduceMax(y, const "
     "i64[]{0})",
     .expect = "[2]{-8.51739317}", .tolerance = 1e-6},
    {"x = Concat([1]{0}, [200000]{-2.302585093}) axis=0; y = LogSoftmax(x) axis=0; ReduceMax(y, const "
     "i64[]{0})",
     .expect = "[]{-9.90353755}", .tolerance = 1e-6},
    /* The first pixel is far from all others. */
    {"x = Concat([1,2,1]{0}, [1,2,255]{0.7}) axis=2; MVN(x) normalize_variance=true eps=0",
     .tolerance = 2e-5},
};

static const test_case normalisation[] = {
    {"MVN([1,2,2]{0,2,5,9}) normalize_variance=true eps=0", .expect = "[1,2,2]{-1,1,-1,1}"},
    {"MVN([1,2,2]{0,2,5,9}) across_channels=true", .expect = "[1,2,2]{-4,-2,1,5}"},
    {"MVN([2,1]{0,4}, const i64[1]{0}) normalize_variance=true eps=2 eps_mode=outside_sqrt",
     .expect = "[2,1]{-0.5,0.5}"},
    {"MVN([1,2,70,70]{77.7}) normalize_variance=true eps=1e-9", .expect = "[1,2,70,70]{0}"},
    {"MVN([2,3,70,71]~100:102) normalize_variance=true eps=1e-9"},
    {"y = MVN([2,9,19,17]) normalize_variance=true eps=1e-5; a = Multiply(y, const [9,1,1]); b = Add(a, "
     "const [9,1,1]);"
     "c = Add(b, [2,9,19,17]); ReLU(c)",
     .plan = "y.fused=Multiply+Add+Add+ReLU"},
    {"x = Abs([1,6,50,50]); y = GroupNormalization(x, [6], [6]) num_groups=2; a = Swish(y); Add(a, x)",
     .plan = "y.fused=Swish+Add"},
    {"y = MVN([2,5,19], const i64[1]{2}); a = Multiply(y, const [19]); b = Add(a, const [19]); Add(b, "
     "[2,5,19])"},
    {"GroupNormalization([1,4]{0,2,5,9}, [4]{1,2,3,4}, [4]{10}) num_groups=2", .expect = "[1,4]{9,12,7,14}"},
    {"BatchNormInference([1,2]{3,5}, [2]{1,2}, [2]{10}, [2]{1}, [2]{3,15}) epsilon=1",
     .expect = "[1,2]{11,12}"},
    {"k = const [4]~1:2; y = Convolution([1,3,5,5], const [4,3,1,1]); BatchNormInference(y, k, k, k, k)",
     .plan = "BatchNormInference=0 Multiply=0 Add=0"},
    {"NormalizeL2([2,2]{3,4,0.3,0.4}, const i64[]{1}) eps=1 eps_mode=max",
     .expect = "[2,2]{0.6,0.8,0.3,0.4}"},
    {"NormalizeL2([2]{-3,0}, const i64[0]) eps=1", .expect = "[2]{1,0}"},
    {"GRN([1,2]{1,2}) bias=4", .expect = "[1,2]{0.333333,0.666667}"},
    {"LRN([1,3]{1,2,3}, const i64[1]{1}) size=3 alpha=3 beta=1 bias=2",
     .expect = "[1,3]{0.142857,0.125,0.2}"},

    {"MVN(i32[1,2,2])", .error = "float type"},
    {"GroupNormalization([1,4], [4], [4]) num_groups=3", .error = "num_groups"},
    {"BatchNormInference([1,2], [2], [2], [2], [3])", .error = "must have shape [2]"},
    {"NormalizeL2([2], const i64[]{0}) eps_mode=min", .error = "eps_mode"},
    {"GRN([2])", .error = "rank"},
    {"LRN([1,3], const i64[1]{1}) size=0", .error = "size"},
};

static const test_case ranking[] = {
    {"v, i = TopK([5]{1,7,3,7,5}, const i64[]{3})", .expect = "[3]{7,7,5}; i32[3]{1,3,4}"},
    {"v, i = TopK(i32[4]{4,-1,3,-2}, i64[]{2}) mode=min sort=index index_element_type=i64",
     .expect = "i32[2]{-1,-2}; i64[2]{1,3}"},
    {"v, i = TopK([2]{1,2}, const i64[]{5})", .expect = "[2]{2,1}; i32[2]{1,0}"},
    {"v, i = TopK([1,40,2]{3}, const i64[]{1}) axis=1", .expect = "[1,1,2]{3}; i32[1,1,2]{0}",
     .plan = "v.kernel=top-1"},
    {"NonZero([2,2]{0,1,2,0})", .expect = "i64[2,2]{0,1,1,0}"},
    {"NonZero(boolean[3]{0})", .expect = "i64[1,0]"},
    {"a, b, c, d = Unique([4]{5,1,5,3})",
     .expect = "[3]{1,3,5}; i64[3]{1,3,0}; i64[4]{2,0,2,1}; i64[3]{1,1,2}"},
    {"a, b, c, d = Unique(i32[2,3]{5,1,5,2,2,2}, const i64[]{1}) sorted=false",
     .expect = "i32[2,2]{5,1,2,2}; i64[2]{0,1}; i64[3]{0,1,0}; i64[2]{2,1}"},
    {"Bucketize([4]{0,1,1.5,3}, i32[2]{1,2})", .expect = "i64[4]{0,0,1,2}"},
    {"SearchSorted([2,2]{1,2,5,6}, [2,1]{2,2}) right_mode=true", .expect = "i64[2,1]{2,0}"},

    {"v, i = TopK([2], const i64[]{-1})", .error = "negative"},
    {"NonZero([2]) output_type=u8", .error = "i32 or i64"},
    {"a, b, c, d = Unique([0])", .expect = "[0]; i64[0]; i64[0]; i64[0]"},
    {"a, b, c, d = Unique([4], const i64[]{1})", .error = "out of range"},
    {"SearchSorted([2,2], [3,1])", .error = "do not suit"},
};

static void test_lines_around_the_vector(void **state) {
    (void)state;
    static const char *const reducers[] = {"Sum", "Mean", "L1", "L2", "Prod", "Max", "Min"};
    static const int sizes[] = {1, 2, 7, 8, 9, 16, 17, 33, 67};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        const int c = sizes[i];
        const char *reducer = reducers[i % TEST_LENGTH(reducers)];
        test_check_graph("Reduce%s([2,%d,3,23], const i64[2]{2,3}) keep_dims=true", reducer, c);
        test_check_graph("Reduce%s([2,%d,3,23], const i64[1]{1}) keep_dims=%d", reducer, c, i % 2);
        test_check_graph("%s([2,%d,3,23]~-9:9)", i % 3 ? "SoftMax" : "LogSoftmax", c);
        test_check_graph("MVN([2,%d,3,%d]) normalize_variance=true eps=0.01 across_channels=%d", c, c, i % 2);
        test_check_graph("NormalizeL2([2,%d,3,23], const i64[]{1}) eps=0.01", c);
        test_check_graph("LRN([2,%d,3], const i64[]{1}) size=5 alpha=0.5 beta=%g", c, 0.25 * (1 + i % 3));
        test_check_graph("v, i = TopK([2,%d,3,7], const i64[]{1}) axis=1 mode=%s", c, i % 2 ? "max" : "min");
    }
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(test_lines_around_the_vector)};
    return TEST_RUN_CASES(reductions) + TEST_RUN_CASES(long_sums) + TEST_RUN_CASES(normalisation) +
           TEST_RUN_CASES(ranking) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
