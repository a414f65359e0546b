#include "tests/support/fixture.h"
#include <string.h>

static void plan(test_fixture *fixture, const irr_options *options) {
    assert_ok(irr_plan_create(fixture->graph.network, options, &fixture->plan));
    assert_ok(irr_request_create(fixture->plan, &fixture->request));
    for (int i = 0; i < fixture->graph.inputs.count; i++)
        assert_ok(irr_request_set_input(fixture->request, i, &fixture->graph.inputs.at[i]));
}

test_fixture test_fixture_open(const char *graph, irr_options *options) {
    test_fixture fixture;
    assert_ok(test_graph_build(&(test_case){graph}, &fixture.graph));
    plan(&fixture, options);
    irr_options_free(options);
    return fixture;
}

void test_fixture_close(test_fixture *fixture) {
    irr_request_free(fixture->request);
    irr_plan_free(fixture->plan);
    test_graph_free(&fixture->graph);
}

irr_options *test_options_with(irr_option option, int64_t value) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, option, value));
    return options;
}

void test_fixture_replan(test_fixture *fixture) {
    irr_request_free(fixture->request);
    irr_plan_free(fixture->plan);
    plan(fixture, NULL);
}

irr_tensor test_run(irr_request *request) {
    assert_ok(irr_request_run(request));
    const irr_tensor *output = irr_request_output(request, 0);
    return test_tensor_convert(output, output->type, output->layout);
}

void test_assert_run(irr_request *request, const char *expected) {
    irr_tensor tensor = test_tensor(expected, 0);
    assert_ok(irr_request_run(request));
    test_assert_close(irr_request_output(request, 0), &tensor, TEST_EXACT, expected);
    test_tensor_free(&tensor);
}

bool test_same_bits(const irr_tensor *a, const irr_tensor *b) {
    return a && b && irr_tensor_bytes(a) == irr_tensor_bytes(b) &&
           memcmp(a->data, b->data, (size_t)irr_tensor_bytes(a)) == 0;
}
