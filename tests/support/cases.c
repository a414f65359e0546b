/* Running one case in every way that its graph can be planned. */
#include "tests/support/internal.h"

static const char *const isa_names[] = {"portable", "neon", "avx2", "avx512", "amx"};

static const int thread_counts[] = {1, 2, 5};

/* Slow builds leave out the last pool, and run a forced offer once, unless no other build can run it. */
#if TEST_EMULATED || defined(__SANITIZE_ADDRESS__)
enum { BRIEF = 1 };
#else
enum { BRIEF = 0 };
#endif

typedef struct trial {
    const test_case *row;
    test_graph graph;
    test_tensors reference;
    irr_pool *pools[TEST_LENGTH(thread_counts) - BRIEF];
} trial;

/* One way to plan. With an offer, tensors are bound in its layouts, so that its kernel meets the guards. */
typedef struct variant {
    irr_isa isa;
    const char *layer;
    const irr_offer_info *offer;
} variant;

static irr_status open_request(const test_graph *graph, const irr_options *options,
                               const test_tensors *inputs, irr_request **request) {
    irr_plan *plan;
    *request = NULL;
    TEST_TRY(irr_plan_create(graph->network, options, &plan));
    const irr_status status = irr_request_create(plan, request);
    irr_plan_free(plan);
    TEST_TRY(status);
    for (int i = 0; i < inputs->count; i++)
        TEST_TRY(irr_request_set_input(*request, i, &inputs->at[i]));
    return IRR_OK;
}

irr_status test_graph_run(const test_graph *graph, const irr_options *options, test_tensors *outputs,
                          irr_report **report) {
    irr_request *request;
    outputs->count = 0;
    irr_status status = open_request(graph, options, &graph->inputs, &request);
    if (status == IRR_OK)
        status = irr_request_run(request);
    for (int i = 0; status == IRR_OK && i < irr_network_output_count(graph->network); i++) {
        const irr_tensor *output = irr_request_output(request, i);
        test_tensors_add(outputs, test_tensor_convert(output, output->type, IRR_PLAIN));
    }
    if (status == IRR_OK && report)
        status = irr_request_report(request, report);
    irr_request_free(request);
    return status;
}

static irr_status run_once(trial *t, bool reference, test_tensors *outputs) {
    irr_options *options = test_options(t->row);
    assert_ok(irr_options_set(options, IRR_OPTION_THREADS, 1));
    assert_ok(irr_options_set(options, IRR_OPTION_REFERENCE, reference));
    test_force(options, reference ? NULL : t->row->force);
    const irr_status status = test_graph_run(&t->graph, options, outputs, NULL);
    irr_options_free(options);
    return status;
}

static void check_failure(const test_case *row, irr_status status) {
    assert_fails(status, row->error);
    if (row->status != IRR_OK)
        assert_int_equal(status, row->status);
}

static void check_reference(const trial *t) {
    const char *text = t->row->expect;
    for (int i = 0; text && !test_at_end(&text); i++) {
        assert_true(i < t->reference.count);
        test_operand expected = test_read_tensor(&text, 0);
        if (expected.seeded)
            test_tensor_free(&expected.tensor);
        char what[32];
        (void)snprintf(what, sizeof what, "reference output %d", i);
        test_assert_close(&t->reference.at[i], &expected.tensor, t->row->tolerance, what);
        test_tensor_free(&expected.tensor);
        test_accept(&text, ";");
    }
}

static irr_options *variant_options(const trial *t, const variant *v, irr_pool *pool) {
    irr_options *options = test_options(t->row);
    irr_options_set_pool(options, pool);
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, v->isa));
    if (t->row->plan) /* so that the claims hold whatever cache this CPU has */
        assert_ok(irr_options_set(options, IRR_OPTION_STANDARD_CPU, 1));
    test_force(options, t->row->force);
    if (v->offer) {
        assert_ok(irr_options_force_kernel(options, v->layer, v->offer->kernel));
        assert_ok(irr_options_force_layout(options, v->layer, v->offer->output_layout));
    }
    return options;
}

static void make_bindings(const trial *t, const variant *v, test_tensors *inputs, test_tensors *outputs) {
    for (int i = 0; i < t->graph.inputs.count; i++) {
        const irr_tensor *input = &t->graph.inputs.at[i];
        const bool offered = v->offer && input->rank >= 3 && input->layout == IRR_PLAIN;
        test_tensors_add(inputs, test_tensor_convert(input, input->type,
                                                     offered ? v->offer->input_layout : input->layout));
    }
    for (int i = 0; i < t->reference.count; i++) {
        const irr_tensor *output = &t->reference.at[i];
        const irr_layout layout = v->offer && output->rank >= 3 ? v->offer->output_layout : IRR_PLAIN;
        test_tensors_add(outputs, test_tensor_like(output, output->type, layout));
    }
}

/* Leaves NaN wherever the request's memory takes it. The run may fail. */
static void poison(irr_request *request, const test_tensors *inputs) {
    test_tensors poisoned = {0};
    for (int i = 0; i < inputs->count; i++) {
        const irr_tensor *input = &inputs->at[i];
        irr_tensor nans = test_tensor_like(input, input->type, IRR_PLAIN);
        test_tensors_add(&poisoned, test_tensor_convert(input->type <= IRR_F64 ? &nans : input, input->type,
                                                        input->layout));
        test_tensor_free(&nans);
        assert_ok(irr_request_set_input(request, i, &poisoned.at[i]));
    }
    (void)irr_request_run(request);
    irr_request_reset_state(request);
    for (int i = 0; i < inputs->count; i++)
        assert_ok(irr_request_set_input(request, i, &inputs->at[i]));
    test_tensors_free(&poisoned);
}

static void run_variant(const trial *t, const variant *v, irr_pool *pool, bool after_poison, const char *what,
                        test_tensors *outputs, irr_report **report) {
    test_tensors inputs = {0};
    make_bindings(t, v, &inputs, outputs);
    irr_options *options = variant_options(t, v, pool);
    irr_request *request;
    irr_status status = open_request(&t->graph, options, &inputs, &request);
    for (int i = 0; status == IRR_OK && i < outputs->count; i++)
        status = irr_request_set_output(request, i, &outputs->at[i]);
    if (status == IRR_OK && after_poison)
        poison(request, &inputs);
    if (status == IRR_OK)
        status = irr_request_run(request);
    if (status != IRR_OK)
        TEST_FAIL("%s: %s", what, irr_last_error());
    if (report)
        assert_ok(irr_request_report(request, report));
    for (int i = 0; after_poison && i < inputs.count; i++)
        test_assert_close(&inputs.at[i], &t->graph.inputs.at[i], TEST_EXACT, "an input after the run");
    irr_request_free(request);
    irr_options_free(options);
    test_tensors_free(&inputs);
}

static void check_variant(const trial *t, const variant *v, irr_report **report) {
    char what[1024];
    (void)snprintf(what, sizeof what, "%.700s\n  on %s, %s", t->row->graph, isa_names[v->isa],
                   v->offer ? test_format("'%s' forced to %s, %s", v->layer, v->offer->kernel,
                                          irr_layout_name(v->offer->output_layout))
                            : "as planned");
    test_tensors first = {0}, again = {0};
    run_variant(t, v, t->pools[0], false, what, &first, report);
    for (int i = 0; i < first.count; i++) {
        test_assert_close(&first.at[i], &t->reference.at[i], t->row->tolerance, what);
        test_assert_zero_tail(&first.at[i], what);
    }
    const bool repeated = !BRIEF || !v->offer || v->isa == IRR_ISA_AMX;
    for (int pool = 1; repeated && pool < TEST_LENGTH(t->pools); pool++) {
        run_variant(t, v, t->pools[pool], pool == 1, what, &again, NULL);
        for (int i = 0; i < first.count; i++)
            if (memcmp(again.at[i].data, first.at[i].data, irr_tensor_bytes(&first.at[i])) != 0)
                TEST_FAIL("%s: output %d has other bits on more threads, or after a run on NaN", what, i);
        test_tensors_free(&again);
    }
    test_tensors_free(&first);
}

static bool can_force(const irr_node_info *node) {
    return strcmp(node->type, "Input") != 0 && strcmp(node->type, "Output") != 0 &&
           strcmp(node->type, "Reorder") != 0;
}

static void check_offers(const trial *t, irr_isa isa, const irr_node_info *node) {
    for (int i = 0; i < node->offer_count; i++)
        if (strcmp(node->offers[i]->kernel, "reference") != 0)
            check_variant(t, &(variant){isa, node->name, node->offers[i]}, NULL);
}

/* A rewrite may give several nodes one name, and forcing would then hit them all. */
static bool has_own_name(const irr_report *report, const irr_node_info *node) {
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *other = irr_report_node(report, i);
        if (other != node && can_force(other) && strcmp(other->name, node->name) == 0)
            return false;
    }
    return true;
}

static bool cpu_has(irr_isa isa) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_THREADS, 1));
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, isa));
    irr_network *network;
    irr_plan *plan;
    irr_id id;
    assert_ok(irr_network_create(NULL, &network));
    assert_ok(irr_network_add_input(network, "x", &(irr_tensor){0}, &id));
    assert_ok(irr_network_add_output(network, id));
    assert_ok(irr_plan_create(network, options, &plan));
    const bool has = strcmp(irr_plan_isa(plan), isa_names[isa]) == 0;
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    return has;
}

static void check_tuned(trial *t) {
    for (int i = 0; i < TEST_LENGTH(t->pools); i++)
        assert_ok(irr_pool_create(thread_counts[i], &t->pools[i]));
    const char *claims = t->row->plan;
    irr_enable_amx();
    for (int isa = IRR_ISA_AMX; isa >= (TEST_EMULATED ? IRR_ISA_NEON : IRR_ISA_PORTABLE); isa--) {
        if (!cpu_has(isa))
            continue;
        irr_report *report;
        check_variant(t, &(variant){.isa = isa}, &report);
        if (isa != IRR_ISA_AMX) {
            test_assert_plan(report, claims);
            claims = NULL;
        }
        for (int i = 0; !t->row->force && i < irr_report_node_count(report); i++) {
            const irr_node_info *node = irr_report_node(report, i);
            if (can_force(node) && has_own_name(report, node))
                check_offers(t, isa, node);
        }
        irr_report_free(report);
    }
    for (int i = 0; i < TEST_LENGTH(t->pools); i++)
        irr_pool_free(t->pools[i]);
}

static void check_row(const test_case *row) {
    trial t = {.row = row};
    const irr_status built = test_graph_build(row, &t.graph);
    if (row->error) {
        check_failure(row, built != IRR_OK ? built : run_once(&t, false, &t.reference));
        if (built == IRR_OK && !row->force)
            check_failure(row, run_once(&t, true, &t.reference));
    } else {
        if (built != IRR_OK || run_once(&t, true, &t.reference) != IRR_OK)
            TEST_FAIL("%.700s\n  %s", row->graph, irr_last_error());
        check_reference(&t);
        check_tuned(&t);
    }
    test_tensors_free(&t.reference);
    test_graph_free(&t.graph);
}

/* The row's texts may be test_format()'s, whose buffers the check uses too. */
void test_check(const test_case *row) {
    test_case copy = *row;
    const char **texts[] = {&copy.graph, &copy.expect, &copy.error,  &copy.plan,
                            &copy.force, &copy.inputs, &copy.weights};
    char *owned[TEST_LENGTH(texts)];
    for (int i = 0; i < TEST_LENGTH(texts); i++)
        *texts[i] = owned[i] = *texts[i] ? strdup(*texts[i]) : NULL;
    check_row(&copy);
    for (int i = 0; i < TEST_LENGTH(texts); i++)
        free(owned[i]);
}

void test_check_graph(const char *format, ...) {
    char graph[4096];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(graph, sizeof graph, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof graph - 1);
    test_check(&(test_case){graph});
}

static void (*row_check)(const test_case *row);

static void run_row(void **state) {
    row_check(*state);
}

int test_run_cases(void (*check)(const test_case *row), const char *group, const test_case *cases,
                   int count) {
    row_check = check;
    struct CMUnitTest tests[count];
    char names[count][104];
    for (int i = 0; i < count; i++) {
        (void)snprintf(names[i], sizeof names[i], "%.24s[%d] %.64s", group, i, cases[i].graph);
        tests[i] = (struct CMUnitTest){names[i], run_row, NULL, NULL, (void *)&cases[i]};
    }
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}
