#include "tests/support/integers.h"
#include "runtime/base/options.h"
#include "tests/support/internal.h"

enum {
    DOT_PRODUCTS =
        IRR_CPU_NEON_DOT | IRR_CPU_AVX_VNNI | IRR_CPU_AVX512_VNNI | IRR_CPU_QUICK_BF16 | IRR_CPU_AMX
};

static void run_on(const test_case *row, const test_graph *graph, irr_isa isa, irr_features withheld,
                   int threads, test_tensors *outputs) {
    irr_options *options = test_options(row);
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, isa));
    assert_ok(irr_options_set(options, IRR_OPTION_THREADS, threads));
    options->withheld = withheld;
    test_force(options, row->force);
    irr_report *report;
    assert_ok(test_graph_run(graph, options, outputs, &report));
    test_assert_plan(report, row->plan);
    irr_report_free(report);
    irr_options_free(options);
}

static void compare_on(const test_case *row, const test_graph *graph, irr_isa isa, irr_features withheld,
                       const test_tensors *expected) {
    for (int threads = 1; threads <= 3; threads += 2) {
        test_tensors outputs;
        run_on(row, graph, isa, withheld, threads, &outputs);
        for (int i = 0; i < outputs.count; i++)
            test_assert_close(&outputs.at[i], &expected->at[i], TEST_EXACT,
                              test_format("%.2000s\n  on instruction set %d%s, %d threads", row->graph, isa,
                                          withheld ? " without dot products" : "", threads));
        test_tensors_free(&outputs);
    }
}

void test_assert_same_everywhere(const test_case *row, const test_graph *graph,
                                 const test_tensors *expected) {
    irr_enable_amx();
    test_tensors first = {0};
    if (!expected)
        run_on(row, graph, IRR_ISA_PORTABLE, 0, 1, &first);
    irr_features features, below = ~0U;
    for (irr_isa isa = IRR_ISA_PORTABLE; isa <= IRR_ISA_AMX; isa++, below = features) {
        assert_ok(irr_cpu_features(isa, &features));
        if (features != below && (features || !TEST_EMULATED))
            compare_on(row, graph, isa, 0, expected ? expected : &first);
        if (features & ~below & ~DOT_PRODUCTS && features & DOT_PRODUCTS)
            compare_on(row, graph, isa, DOT_PRODUCTS, expected ? expected : &first);
    }
    test_tensors_free(&first);
}

void test_check_integers(const test_case *row) {
    test_case copy = *row;
    char *text = strdup(row->graph);
    copy.graph = text;
    copy.tolerance = row->tolerance ? row->tolerance : TEST_EXACT;
    test_check(&copy);
    if (copy.tolerance == TEST_EXACT) {
        test_graph graph;
        assert_ok(test_graph_build(&copy, &graph));
        test_assert_same_everywhere(&copy, &graph, NULL);
        test_graph_free(&graph);
    }
    free(text);
}
