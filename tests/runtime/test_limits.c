/* The limits that planning and running enforce, and graphs that are very long or very wide. */
#include "tests/support/fixture.h"
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIMIT(function, option, value)                                                                       \
    static void function(irr_options *options) {                                                             \
        assert_ok(irr_options_set(options, option, value));                                                  \
    }
LIMIT(three_layers, IRR_OPTION_MAX_LAYERS, 3)
LIMIT(rank_two, IRR_OPTION_MAX_RANK, 2)
LIMIT(ten_long, IRR_OPTION_MAX_DIMENSION, 10)
LIMIT(one_megabyte, IRR_OPTION_MAX_MEMORY, 1 << 20)

#define REFUSED(limit) .error = "(IRR_OPTION_MAX_" #limit ")", .status = IRR_ERROR_LIMIT
#define FILLED(name, value, dims) name " = Broadcast(const []{" #value "}, const i64[2]{" dims "}); "
#define GIGABYTES_6 "40000,40000"

static const test_case refusals[] = {
    {"a = ReLU([2]); b = ReLU(a); ReLU(b)", .configure = three_layers, REFUSED(LAYERS)},
    {"ReLU([2,2,2])", .configure = rank_two, REFUSED(RANK)},
    {"Unsqueeze([2,2], const i64[]{0})", .configure = rank_two, REFUSED(RANK)},
    {"x = [10]; ReLU(x)", .configure = ten_long, .expect = "[10]"},
    {"x = [10]; Concat(x, x) axis=0", .configure = ten_long, REFUSED(DIMENSION)},
    {"ReLU([?11])", .configure = ten_long, REFUSED(DIMENSION)},
    {"NonZero([4,4]{1})", .configure = ten_long, REFUSED(DIMENSION)},
    {"x = [100000]; Sin(x); Cos(x); Tanh(x)", .configure = one_megabyte, REFUSED(MEMORY)},

    /* The memory limit is on the sum of the parts around a shape that depends on data, of state, and of
       tables. */
    {"a = Sin([150000]); output(a); Broadcast([1], i64[1]{150000})", .configure = one_megabyte,
     REFUSED(MEMORY)},
    {"x = [100000]; a = Assign(x) variable_id=a; Assign(x) variable_id=b", .configure = one_megabyte,
     REFUSED(MEMORY)},
    {"Interpolate([1,1,1], const i64[1]{100000}, const i64[1]{2}) mode=cubic shape_calculation_mode=sizes",
     .configure = one_megabyte, REFUSED(MEMORY)},

    /* Past the default limits: one tensor, a sum of tensors, a sum of constants, and sizes that overflow. */
    {"Add([100000,1], [1,100000])", REFUSED(MEMORY)},
    {"a = Add([40000,1], [1,40000]); Sin(a); Cos(a); Tanh(a)", REFUSED(MEMORY)},
    {FILLED("a", 1, GIGABYTES_6) FILLED("b", 2, GIGABYTES_6) FILLED("c", 3, GIGABYTES_6), REFUSED(MEMORY)},
    {FILLED("a", 1, GIGABYTES_6) "b = Multiply([1], a); Sin(b); Cos(b)", REFUSED(MEMORY)},
    {"x = Broadcast([1], const i64[3]{1,9,268435456}); a = MaxPool-1(x) kernel=2 strides=1; Sin(x)",
     REFUSED(MEMORY)},
    {"Broadcast([1], i64[2]{100000,100000})", REFUSED(MEMORY)},
    {"Broadcast([1], const i64[4]{268435456})", REFUSED(MEMORY)},
    {"Broadcast([1], const i64[1]{268435457})", REFUSED(DIMENSION)},
};

static long peak_kilobytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss : 0;
}

/* The exit status for a process that has only this to do. Its peak starts from what it holds at the fork. */
static int refuse_cheaply(const test_case *row) {
    const long before = peak_kilobytes();
    irr_options *options = test_options_with(IRR_OPTION_THREADS, 1);
    if (row->configure)
        row->configure(options);
    test_graph graph;
    test_tensors outputs;
    irr_status status = test_graph_build(row, &graph);
    status = status ? status : test_graph_run(&graph, options, &outputs, NULL);
    return status != row->status || !before || peak_kilobytes() - before > 100 << 10;
}

static void refusals_take_little_memory(void **state) {
    (void)state;
    for (const test_case *row = refusals; row < refusals + TEST_LENGTH(refusals); row++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(refuse_cheaply(row));
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (status != 0)
            fail_msg("not refused within 100 MB: %s", row->graph);
    }
}

static irr_status run_with_size(const test_fixture *fixture, int64_t size) {
    *(int64_t *)fixture->graph.inputs.at[1].data = size;
    return irr_request_run(fixture->request);
}

/* Each size is compiled with a constant of that size. */
static void earlier_runs_do_not_use_up_the_memory_limit(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open("x = [1]{2}; n = i64[1]{1}; c = Broadcast(const []{3}, n); Add(x, c)",
                          test_options_with(IRR_OPTION_MAX_MEMORY, 1 << 20));
    for (int64_t size = 100000; size < 100020; size++) {
        assert_ok(run_with_size(&fixture, size));
        assert_true(((const float *)irr_request_output(fixture.request, 0)->data)[size - 1] == 5);
        if (size % 8 == 0)
            assert_fails(run_with_size(&fixture, 2 * size), "MAX_MEMORY");
    }
    test_fixture_close(&fixture);
}

/* ---- Large graphs: recursion would overflow the stack, and quadratic work would take minutes ---- */

enum { LONG = 100000, WIDE = 20000 };

static irr_id add(irr_network *network, const char *type, int input_count, const irr_id *inputs) {
    irr_id id;
    assert_ok(irr_network_add_layer(network, type, "layer", (const char *[]){"axis", "0", NULL}, input_count,
                                    inputs, 1, &id));
    return id;
}

/* Every input is the number 3, and the last output must end with `expected`. Frees the network. */
static void check_network(irr_network *network, float expected) {
    irr_plan *plan;
    irr_request *request;
    assert_ok(irr_plan_create(network, NULL, &plan));
    assert_ok(irr_request_create(plan, &request));
    const irr_tensor three = {.rank = 1, {1}, &(float){3}};
    for (int i = 0; i < irr_plan_input_count(plan); i++)
        assert_ok(irr_request_set_input(request, i, &three));
    assert_ok(irr_request_run(request));
    const irr_tensor *output = irr_request_output(request, irr_plan_output_count(plan) - 1);
    assert_true(((const float *)output->data)[irr_tensor_count(output) - 1] == expected);
    irr_request_free(request);
    irr_plan_free(plan);
    irr_network_free(network);
}

static irr_id add_input(irr_network *network) {
    irr_id id;
    assert_ok(irr_network_add_input(network, "x", &(irr_tensor){.rank = 1, {1}}, &id));
    return id;
}

static irr_network *create_network(void) {
    irr_network *network;
    assert_ok(irr_network_create(NULL, &network));
    return network;
}

/* Half of it is folded, and half runs. */
static void a_long_chain(void **state) {
    (void)state;
    irr_network *network = create_network();
    irr_id ids[2] = {0};
    assert_ok(irr_network_add_constant(network, "c", &(irr_tensor){.data = &(float){1}}, &ids[0]));
    for (int i = 0; i < LONG / 2; i++)
        ids[0] = add(network, "Negative", 1, ids);
    ids[1] = add_input(network);
    for (int i = 0; i < LONG / 2; i++)
        ids[1] =
            i % 4 ? add(network, i % 4 == 1 ? "ReLU" : "CumSum", 1, &ids[1]) : add(network, "Add", 2, ids);
    assert_ok(irr_network_add_output(network, ids[1]));
    check_network(network, 3 + LONG / 8.0F);
}

/* Every other branch is an output too, which leaves the arena full of gaps. */
static void many_inputs_branches_and_outputs(void **state) {
    (void)state;
    irr_network *network = create_network();
    static irr_id ends[WIDE];
    const irr_id shared = add_input(network);
    for (int i = 0; i < WIDE; i++) {
        const irr_id sum = add(network, "Add", 2, (irr_id[]){shared, add_input(network)});
        ends[i] = add(network, "CumSum", 1, &sum);
        if (i % 2)
            assert_ok(irr_network_add_output(network, sum));
    }
    assert_ok(irr_network_add_output(network, add(network, "Concat", WIDE, ends)));
    check_network(network, 6);
}

static void many_variables(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("x = [1]{3}; output(x)", NULL);
    irr_network *network = fixture.graph.network;
    irr_id ids[2] = {0}, total = 0;
    for (int i = 0; i < WIDE / 4; i++) {
        const char *attributes[] = {"variable_id", test_format("state%d", i), NULL};
        assert_ok(irr_network_add_layer(network, "ReadValue", "read", attributes, 1, ids, 1, &ids[1]));
        total = add(network, "Add", 2, (irr_id[]){total, ids[1]});
        const irr_id next = add(network, "Negative", 1, &ids[1]);
        assert_ok(irr_network_add_layer(network, "Assign", "write", attributes, 1, &next, 1, NULL));
    }
    assert_ok(irr_network_add_output(network, total));
    test_fixture_replan(&fixture);
    for (int sign = 1; sign >= -1; sign -= 2) {
        assert_ok(irr_request_run(fixture.request));
        assert_true(*(float *)irr_request_output(fixture.request, 1)->data ==
                    3 + (float)(sign * 3 * WIDE) / 4);
    }
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_take_little_memory),
        cmocka_unit_test(earlier_runs_do_not_use_up_the_memory_limit),
        cmocka_unit_test(a_long_chain),
        cmocka_unit_test(many_variables),
        cmocka_unit_test(many_inputs_branches_and_outputs),
    };
    const int failed = TEST_RUN_CASES(refusals);
    return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
