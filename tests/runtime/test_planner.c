/* Layout selection, tensors that share memory, the arena, stages and continuations. */
#include "tests/support/fixture.h"
#include <stdlib.h>

#define SAME " pads_begin=1,1 pads_end=1,1; "
#define CONV(name, input) name " = Convolution(" input ", const [16,16,3,3]~-0.2:0.2)" SAME
#define X "x = [1,16,16,16]; "
#define PIXELS "x = [1,16,16,16]@channels-last; "
#define HALVES(names, input, axis) names " = Split(" input ", const i64[]{" #axis "}) num_splits=2; "
#define SOFTMAX(name, input) name " = SoftMax(" input ") axis=1; "

static const test_case layouts[] = {
    {X CONV("a", "x") "p = MaxPool-1(a) kernel=2,2 strides=2,2;" CONV("b", "p"),
     .plan = "p.layout=channels-last"},
    {PIXELS CONV("a", "x") CONV("b", "a"), .plan = "Reorder=1"},
    /* Two readers share one reorder. */
    {PIXELS CONV("a", "x") "Reshape(a, const i64[1]{-1}) special_zero=false; CumSum(a)", .plan = "Reorder=1"},
    {"x = [2,5,3,3]@blocked8; a = Sigmoid(x); b = Add(a, [2,5,3,3]@channels-last); Add(b, const [2,5,3,3])"},
    {"y = ReLU([1,5,3,3])", .force = "y.layout=channels-last", .plan = "y.layout=channels-last Reorder=2"},
    {"y = ReLU([1,5,1,1])", .force = "y.layout=channels-last", .plan = "y/plain.kernel=view"},
    {"y = ReLU([1,5,3,3])", .force = "y.kernel=other", .error = "no offer with the forced"},
    {"y = ReLU([1,5,3,3])", .force = "z.kernel=other", .error = "cannot force layer 'z'"},
    /* Constants and shapes fold away, and so does what leads to no output. */
    {"x = [2,3]; s = ShapeOf(x); t = Multiply(s, const i64[2]{3,0}); u = Maximum(t, const i64[]{1}); "
     "Reshape(x, u) special_zero=false",
     .expect = "[6,1]", .plan = "nodes=3 Reshape.kernel=view"},
};

static const test_case sharing[] = {
    /* Outputs that are an input, a constant, empty, or one tensor twice. */
    {"x = [2]{1,2}; output(x)", .expect = "[2]{1,2}"},
    {"x = [1,5,2,2]@blocked4; output(x); ReLU(x)"},
    {"c = const [1,3,1,2]~iota; output(c); Negative(c)",
     .expect = "[1,3,1,2]~iota; [1,3,1,2]{0,-1,-2,-3,-4,-5}"},
    {"ReLU([0,3])", .expect = "[0,3]"},
    {"a = Negative([2]{1,2}); output(a); Reshape(a, const i64[2]{1,2}) special_zero=false",
     .expect = "[2]{-1,-2}; [1,2]{-1,-2}"},

    /* A tensor keeps its value while somebody still wants it. */
    {"a = Negative([2]{1,-2}); ReLU(a); Abs(a)", .expect = "[2]{0,2}; [2]{1,2}"},
    {"a = Negative([2]{1,-2}); output(a); ReLU(a)", .expect = "[2]{-1,2}; [2]{0,2}"},
    {"a = Negative([2]{1,-2}); v = Unsqueeze(a, const i64[]{0}); ReLU(v); Abs(a)",
     .expect = "[1,2]{0,2}; [2]{1,2}"},
    {X CONV("a", "x") "output(a); ReLU(a)", .plan = "a.fused="},
    {X CONV("a", "x") "b = ReLU(a); c = Tanh(a); d = Sigmoid(a); e = Add(b, c); Multiply(e, d)"},
    {X CONV("a", "x") CONV("b", "x") "output(b); Add(a, b)"},

    /* Parts that lie inside their whole. */
    {X CONV("a", "x") CONV("b", "x") "c = Concat(a, b, a) axis=1; output(b); ReLU(c)"},
    {X CONV("a", "x") CONV("b", "a") "c = Concat(a, b) axis=1; d = Concat(b, c, x) axis=1; Tanh(a); Tanh(c)"},
    {X CONV("a", "x") HALVES("p, q", "a", 1) "r = ReLU(p); Concat(q, r, p) axis=1; Sigmoid(a)"},
    {X CONV("a", "x") HALVES("p, q", "a", 2) HALVES("r, s", "q", 1) "ReLU(r); Tanh(p)"},
    {"x = [4]{1,-2,3,-4};" HALVES("p, q", "x", 0) "r = ReLU(q); Concat(r, p) axis=0",
     .expect = "[4]{3,0,1,-2}"},
    {"a = Negative([0]); b = Negative([1]{3}); Concat(a, b, a) axis=0", .expect = "[1]{-3}"},
};

static const test_case stages[] = {
    /* Small nodes side by side; one of them fails. */
    {"x = [4,300];" SOFTMAX("a", "x") "b = Exp(x); c = Erf(x); d = Tanh(x); e = Sin(x); f = Add(a, b); g = "
                                      "Add(c, d); Concat(e, f, g) axis=1"},
    {"x = [4,300]; Sin(x); Cos(x); bad = GatherND(x, i32[1,1]{9})", .error = "layer 'bad'"},

    /* Shapes that depend on data. */
    {TEST_DATA_DEPENDENT("[4]{0,5,0,7}"), .expect = "i32[1,2]{2,6}"},
    {TEST_DATA_DEPENDENT("[2]{0,0}"), .expect = "i32[1,0]"},
    {"x = [2,3]~iota; a = Negative(x); output(a); r = Reshape(a, i64[2]{3,2}) special_zero=false; Add(r, "
     "const [2]{10,20})",
     .expect = "[2,3]{0,-1,-2,-3,-4,-5}; [3,2]{10,19,8,17,6,15}"},
    {"n = NonZero([3]{1,0,1}); m = NonZero(n); s = ShapeOf(m); Broadcast(const []{7}, s)",
     .expect = "[2,1]{7,7}"},
    {X CONV("a", "x") "r = Reshape(a, i64[4]{1,16,8,32}) special_zero=false;" CONV("b", "r") "ReLU(a)"},
    {"Reshape([2,3], i64[1]{5}) special_zero=false", .error = "layer 'Reshape'"},
};

/* What the arena holds at its fullest, in tensors of 16 KiB. */
static void arena_is_reused(void **state) {
    (void)state;
    static const struct {
        const char *graph;
        int tensors;
    } rows[] = {
        {"a = CumSum([64,64]); b = CumSum(a); c = CumSum(b); d = CumSum(c); CumSum(d)", 2},
        {"a = CumSum([64,64]); b = Sin(a); c = Cos(b); Sin(c)", 1},
        {"x = [64,64]; a = CumSum(x); b = Sin(x); Concat(a, b) axis=0", 2},
        {"a = CumSum([128,64]);" HALVES("p, q", "a", 0) "Subtract(p, q)", 3},
        {"a = CumSum([64,64]); Reshape(a, const i64[1]{-1}) special_zero=false", 1},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        test_fixture fixture = test_fixture_open(rows[i].graph, NULL);
        irr_report *report;
        assert_ok(irr_plan_report(fixture.plan, &report));
        if (irr_report_arena_bytes(report) >> 14 != rows[i].tensors)
            fail_msg("%s needs %lld bytes", rows[i].graph, (long long)irr_report_arena_bytes(report));
        irr_report_free(report);
        test_fixture_close(&fixture);
    }
}

static void independent_small_nodes_come_together(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open("x = [8]; a = CumSum(x); b = CumSum(a); c = CumSum(x); Add(b, c)", NULL);
    irr_report *report;
    assert_ok(irr_plan_report(fixture.plan, &report));
    assert_string_equal(irr_report_node(report, 2)->name, "c");
    assert_memory_equal(irr_report_node(report, 4)->inputs, ((int[]){3, 2}), 2 * sizeof(int));
    irr_report_free(report);
    test_fixture_close(&fixture);
}

static void the_environment_caps_the_instruction_set(void **state) {
    (void)state;
    assert_int_equal(setenv("IRRUN_MAX_ISA", "portable", 1), 0);
    test_fixture fixture = test_fixture_open("ReLU([2])", NULL);
    assert_string_equal(irr_plan_isa(fixture.plan), "portable");
    test_fixture_close(&fixture);
    assert_int_equal(setenv("IRRUN_MAX_ISA", "sse", 1), 0);
    test_check(&(test_case){"ReLU([2])", .error = "IRRUN_MAX_ISA=sse is not one of"});
    assert_int_equal(unsetenv("IRRUN_MAX_ISA"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_is_reused),
        cmocka_unit_test(independent_small_nodes_come_together),
        cmocka_unit_test(the_environment_caps_the_instruction_set),
    };
    const int failed = TEST_RUN_CASES(layouts) + TEST_RUN_CASES(sharing) + TEST_RUN_CASES(stages);
    return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
