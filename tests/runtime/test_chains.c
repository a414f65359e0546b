/* Nodes that run band by band. The tensors are larger than any level-2 cache that the planner assumes. */
#include "tests/support/fixture.h"

#define SAME " pads_begin=1,1 pads_end=1,1; "
#define EXPAND(name, in) name " = Convolution(" in ", const [32,8,1,1]); "
#define PROJECT(name, in) name " = Convolution(" in ", const [8,32,1,1]); "
#define DEPTHWISE(name, in) name " = GroupConvolution(" in ", const [32,1,1,3,3])"

static const char *const graphs[] = {
    "x = [2,8,170,110]; " EXPAND("a", "x") DEPTHWISE("b", "a") " strides=2,2" SAME PROJECT("c", "b"),
    /* Residual blocks: a streamed tensor has two consumers. */
    "x = [1,8,171,100]; " EXPAND("a", "x") DEPTHWISE("b", "a") SAME
    "c = Convolution(b, const [32,32,1,1]); d = Add(c, a); " DEPTHWISE("e", "d") " dilations=3,3" SAME,
    /* Two branches of different reach, and a stride that skips rows. */
    "x = [1,8,500,140]; " EXPAND(
        "a", "x") "p = MaxPool(a) kernel=2,2 strides=2,2 pads_begin=0,0 pads_end=0,0; "
                  "q = Convolution(a, const [32,32,1,1]) strides=2,2; " DEPTHWISE("r", "q") SAME "Add(r, p)",
    /* Winograd, whose rows come four at a time. */
    "x = [1,16,203,170]; a = Convolution(x, const [16,16,3,3])" SAME
    "b = Convolution(a, const [16,16,3,3])" SAME
    "c = Add(b, a); MaxPool(c) kernel=3,3 strides=2,2 pads_begin=1,1 pads_end=1,1",
    /* Rows that lie wholly in the padding. */
    "x = [1,8,170,110]; " EXPAND("a", "x") DEPTHWISE("b", "a") " pads_begin=9,1 pads_end=9,1",
};

/* These fit in the cache. They seed the fuzzer, which imitates caches that they do not fit in. */
#define SMALL "x = [1,8,60,20]; a = Convolution(x, const [8,8,1,1]); "
static const test_case small[] = {
    {SMALL "b = GroupConvolution(a, const [8,1,1,3,3])" SAME
           "c = Convolution(b, const [8,8,1,1]); Add(c, a)"},
    {SMALL "b = Convolution(a, const [8,8,3,3])" SAME "c = Convolution(b, const [3,8,3,3])" SAME "ReLU(c)"},
    {SMALL "p = MaxPool-1(a) kernel=2,2 strides=1,1; m = Multiply(p, const [1,8,1,1]); t = Tanh(m); "
           "Convolution(t, const [8,8,1,1])"},
    {SMALL "r = Interpolate(a, const i64[2]{70,21}, const i64[2]{2,3}) mode=linear_onnx "
           "shape_calculation_mode=sizes;"
           "GroupConvolution(r, const [8,1,1,3,3]) strides=1,2"},
    {"x = [1,16,12,150]; a = Convolution(x, const f16[16,16,3,3])" SAME
     "b = Convolution(a, const f16[16,16,3,3])" SAME "Add(b, a)"},
    {SMALL "d = ConvolutionBackpropData(a, const [8,8,2,2]) strides=2,1; Convolution(d, const [8,8,1,1])"},
};

static int count_chained(const test_graph *graph, irr_isa isa) {
    irr_options *options = test_options_with(IRR_OPTION_MAX_ISA, isa);
    irr_plan *plan;
    irr_report *report;
    assert_ok(irr_plan_create(graph->network, options, &plan));
    assert_ok(irr_plan_report(plan, &report));
    int chained = 0;
    for (int node = 0; node < irr_report_node_count(report); node++)
        chained += irr_report_node(report, node)->chained;
    irr_report_free(report);
    irr_plan_free(plan);
    irr_options_free(options);
    return chained;
}

/* As planned only: a forced offer would break the chain that is being tested. */
static void chains_match_the_reference(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(graphs); i++) {
        const test_case row = {graphs[i], .force = ""};
        test_graph graph;
        assert_ok(test_graph_build(&row, &graph));
        for (irr_isa isa = IRR_ISA_PORTABLE; isa <= IRR_ISA_AVX512; isa++)
            if (!count_chained(&graph, isa))
                fail_msg("no chain with instruction set %d in %s", isa, graphs[i]);
        test_graph_free(&graph);
        test_check(&row);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(chains_match_the_reference)};
    return TEST_RUN_CASES(small) + cmocka_run_group_tests(tests, NULL, NULL);
}
