/* State over hundreds of steps, and how often the steps are planned. */
#include "tests/support/fixture.h"
#include <irrun/layer.h>

enum { STEPS = 400 };

static int plannings;

static irr_status count_planning(irr_layer *layer) {
    (void)layer;
    plannings++;
    return IRR_OK;
}

static irr_status pass_on(const irr_run_info *run) {
    return irr_tensor_copy(&run->inputs[0], &run->outputs[0]);
}

static void add_counting_layer(irr_options *options) {
    irr_registry *registry;
    const irr_layer_type type = {sizeof type, "Counted", .infer = count_planning, .run = pass_on};
    assert_ok(irr_registry_create(&registry));
    assert_ok(irr_registry_add(registry, &type));
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
}

static test_fixture open_counted(const char *graph) {
    test_fixture fixture = {0};
    plannings = 0;
    assert_ok(test_graph_build(&(test_case){graph, .configure = add_counting_layer}, &fixture.graph));
    test_fixture_replan(&fixture);
    assert_true(irr_plan_is_stateful(fixture.plan));
    return fixture;
}

static const irr_tensor *step_with(const test_fixture *fixture, int value) {
    *(float *)fixture->graph.inputs.at[0].data = (float)value;
    assert_ok(irr_request_run(fixture->request));
    return irr_request_output(fixture->request, 0);
}

static void state_of_a_fixed_size_is_planned_once(void **state) {
    (void)state;
    test_fixture fixture = open_counted("x = [1]; r = ReadValue(const [1]{0}) variable_id=v; s = Add(r, x);"
                                        "y = Counted(s); Assign(s) variable_id=v");
    for (int round = 0; round < 2; round++) {
        for (int step = 1, sum = 1; step <= STEPS; sum += ++step)
            assert_true(*(const float *)step_with(&fixture, step)->data == (float)sum);
        irr_request_reset_state(fixture.request);
    }
    assert_int_equal(plannings, 1);
    test_fixture_close(&fixture);
}

static void growing_state_is_planned_at_most_once_a_step(void **state) {
    (void)state;
    test_fixture fixture =
        open_counted("x = [1]; r = ReadValue() variable_id=v variable_shape=? variable_type=f32;"
                     "s = Concat(r, x) axis=0; y = Counted(s); Assign(s) variable_id=v");
    for (int round = 0; round < 2; round++) {
        for (int step = 0; step < STEPS; step++) {
            const irr_tensor *history = step_with(&fixture, round + step);
            assert_int_equal(history->dims[0], step + 1);
            for (int i = 0; i <= step; i++)
                assert_true(((const float *)history->data)[i] == (float)(round + i));
        }
        irr_request_reset_state(fixture.request);
    }
    assert_in_range(plannings, 1, 2 * STEPS);
    test_fixture_close(&fixture);
}

static void a_variable_can_be_a_scalar(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open("x = []{2}; r = ReadValue() variable_id=v variable_shape='' variable_type=f32;"
                          "y = Add(r, x); output(y); Assign(y) variable_id=v",
                          NULL);
    test_assert_run(fixture.request, "[]{2}");
    test_assert_run(fixture.request, "[]{4}");
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_of_a_fixed_size_is_planned_once),
        cmocka_unit_test(growing_state_is_planned_at_most_once_a_step),
        cmocka_unit_test(a_variable_can_be_a_scalar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
