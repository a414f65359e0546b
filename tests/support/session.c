#include "tests/support/session.h"
#include <string.h>

static void plan(test_session *session, const irr_options *options) {
    assert_ok(irr_plan_create(session->graph.network, options, &session->plan));
    assert_ok(irr_request_create(session->plan, &session->request));
    for (int i = 0; i < session->graph.inputs.count; i++)
        assert_ok(irr_request_set_input(session->request, i, &session->graph.inputs.at[i]));
}

test_session test_session_open(const char *graph, irr_options *options) {
    test_session session;
    assert_ok(test_graph_build(&(test_case){graph}, &session.graph));
    plan(&session, options);
    irr_options_free(options);
    return session;
}

void test_session_close(test_session *session) {
    irr_request_free(session->request);
    irr_plan_free(session->plan);
    test_graph_free(&session->graph);
}

irr_options *test_options_with(irr_option option, int64_t value) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, option, value));
    return options;
}

void test_session_replan(test_session *session) {
    irr_request_free(session->request);
    irr_plan_free(session->plan);
    plan(session, NULL);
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
