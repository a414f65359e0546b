/* The library's own description, tensors, options and networks; and arguments that are NULL or out of range.
 */
#include "tests/support/fixture.h"
#include <irrun/graph.h>
#include <string.h>

#define assert_refused(call) assert_int_equal(call, IRR_ERROR_ARGUMENT)

static void describes_itself(void **state) {
    (void)state;
    assert_string_equal(irr_version(),
                        test_format("%d.%d.%d", IRR_VERSION_MAJOR, IRR_VERSION_MINOR, IRR_VERSION_PATCH));
    int convolutions = 0;
    for (int i = 0; irr_builtin_type(i); i++)
        convolutions += strcmp(irr_builtin_type(i), "Convolution") == 0;
    assert_int_equal(convolutions, 1);
    assert_null(irr_builtin_type(-1));
    assert_string_equal(irr_type_name(IRR_BF16), "bf16");
    assert_string_equal(irr_layout_name(IRR_CHANNELS_LAST), "channels-last");
    assert_null(irr_type_name(IRR_F8E8M0 + 1));
    assert_null(irr_layout_name(IRR_BLOCKED_16 + 1));
}

static void tensor_sizes(void **state) {
    (void)state;
    static const struct {
        irr_tensor tensor;
        int64_t count, bytes;
    } rows[] = {
        {{IRR_F32, IRR_PLAIN, 0}, 1, 4},
        {{IRR_F16, IRR_BLOCKED_8, 3, {2, 9, 5}}, 90, 320},
        {{IRR_U4, IRR_PLAIN, 1, {5}}, 5, 3},
        {{IRR_U1, IRR_PLAIN, 1, {9}}, 9, 2},
        {{IRR_I64, IRR_PLAIN, 2, {0, 7}}, 0, 0},
        {{IRR_F32, IRR_PLAIN, 2, {IRR_DYNAMIC, 7}}, -1, -1},
        {{IRR_F32, IRR_PLAIN, IRR_DYNAMIC}, -1, -1},
        {{IRR_F32, IRR_PLAIN, IRR_MAX_RANK + 1}, -1, -1},
        {{IRR_F32, IRR_PLAIN, 2, {INT64_C(1) << 32, INT64_C(1) << 32}}, -1, -1},
        {{IRR_F64, IRR_PLAIN, 1, {INT64_C(1) << 60}}, INT64_C(1) << 60, -1},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        assert_int_equal(irr_tensor_count(&rows[i].tensor), rows[i].count);
        assert_int_equal(irr_tensor_bytes(&rows[i].tensor), rows[i].bytes);
    }
}

static void tensor_copies(void **state) {
    (void)state;
    float values[] = {1, -2, 127, 4, 5, 6};
    int8_t bytes[8];
    const irr_tensor src = {IRR_F32, IRR_PLAIN, 3, {1, 3, 2}, values};
    irr_tensor dst = {IRR_I8, IRR_CHANNELS_LAST, 3, {1, 3, 2}, bytes};
    assert_ok(irr_tensor_copy(&src, &dst));
    assert_memory_equal(bytes, ((int8_t[]){1, 127, 5, -2, 4, 6}), 6);
    dst.layout = IRR_BLOCKED_4;
    assert_ok(irr_tensor_copy(&src, &dst));
    assert_memory_equal(bytes, ((int8_t[]){1, 127, 5, 0, -2, 4, 6, 0}), 8);

    const struct {
        irr_tensor dst;
        const char *error;
    } rows[] = {
        {{IRR_I8, IRR_PLAIN, 2, {3, 2}, bytes}, "cannot copy shape [1,3,2] into shape [3,2]"},
        {{IRR_U4, IRR_PLAIN, 3, {1, 3, 2}, bytes}, "cannot convert to u4"},
        {{IRR_I8, IRR_PLAIN, 3, {1, 3, 2}, NULL}, "no data"},
        {{IRR_F32, IRR_PLAIN, 3, {1, 3, 2}, (char *)values + 1}, "not aligned"},
        {{IRR_I8, IRR_CHANNELS_LAST, 2, {3, 2}, bytes}, "rank of at least 3"},
        {{IRR_I8, IRR_PLAIN, 1, {IRR_DYNAMIC}, bytes}, "not static"},
        {{IRR_F8E8M0 + 1, IRR_PLAIN, 0, {0}, bytes}, "type or layout"},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++)
        assert_fails(irr_tensor_copy(&src, &rows[i].dst), rows[i].error);
}

static void options_keep_their_values(void **state) {
    (void)state;
    irr_options *options = test_options_with(IRR_OPTION_THREADS, 3);
    assert_fails(irr_options_set(options, IRR_OPTION_THREADS, -1), "IRR_OPTION_THREADS must be in 0..");
    assert_fails(irr_options_set(options, IRR_OPTION_MAX_RANK, IRR_MAX_RANK + 1), "IRR_OPTION_MAX_RANK");
    assert_fails(irr_options_set(options, 99, 0), "unknown option");
    assert_int_equal(irr_options_get(options, IRR_OPTION_THREADS), 3);
    assert_int_equal(irr_options_get(NULL, IRR_OPTION_CACHED_SHAPES), 8);
    assert_int_equal(irr_options_get(options, 99), -1);
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, IRR_ISA_PORTABLE));
    test_fixture fixture = test_fixture_open("ReLU([2])", options);
    assert_int_equal(irr_plan_threads(fixture.plan), 3);
    assert_string_equal(irr_plan_isa(fixture.plan), "portable");
    assert_true(irr_plan_measure_peak(fixture.plan) > 0);
    test_fixture_close(&fixture);
}

static void ports_are_found_and_reshaped(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open(
        "x = [2,3]; side = [3]; h = Add(x, side); a, b = Split(h, const i64[]{0}) num_splits=2", NULL);
    irr_network *network = fixture.graph.network;
    int index;
    assert_int_equal(irr_network_ir_version(network), 11);
    assert_ok(irr_network_find_input(network, "side", &index));
    assert_int_equal(index, 1);
    assert_ok(irr_network_find_output(network, "a.1", &index));
    assert_int_equal(index, 1);
    assert_string_equal(irr_network_output(network, 1)->layer_type, "Split");
    assert_fails(irr_network_find_input(network, "h", &index), "the choices are 'x', 'side'");
    assert_fails(irr_network_expose(network, "nothing", NULL), "no tensor or layer is named");
    for (int again = 0; again < 2; again++) {
        assert_ok(irr_network_expose(network, "h", &index));
        assert_int_equal(index, 2);
    }
    assert_ok(irr_network_set_batch(network, 6));
    assert_int_equal(irr_network_input(network, 0)->tensor.dims[0], 6);
    assert_int_equal(irr_network_input(network, 1)->tensor.dims[0], 3);

    irr_plan *plan;
    assert_ok(irr_plan_create(network, NULL, &plan));
    assert_int_equal(irr_plan_input_count(plan), 2);
    assert_int_equal(irr_plan_output_count(plan), 3);
    assert_int_equal(irr_plan_output(plan, 1)->tensor.dims[0], 3);
    irr_plan_free(plan);

    /* The earlier plan is as it was. */
    assert_int_equal(irr_plan_output_count(fixture.plan), 2);
    assert_int_equal(irr_plan_input(fixture.plan, 0)->tensor.dims[0], 2);
    assert_ok(irr_request_run(fixture.request));
    test_fixture_close(&fixture);
}

static void a_refused_layer_leaves_no_trace(void **state) {
    (void)state;
    irr_network *network;
    irr_plan *plan;
    irr_id x, y, unknown = 7;
    assert_ok(irr_network_create(NULL, &network));
    assert_ok(irr_network_add_input(network, "x", &(irr_tensor){0}, &x));
    assert_fails(irr_plan_create(network, NULL, &plan), "no outputs");
    assert_fails(irr_network_add_layer(network, "Odd", "y", NULL, 1, &unknown, 1, &y), "no tensor with id 7");
    assert_fails(irr_network_add_layer(network, "Odd", "y", (const char *[]){"key", NULL}, 1, &x, 1, &y),
                 "has no value");
    assert_fails(irr_network_add_layer(network, "Split", "y", NULL, 1, &x, INT32_MAX, NULL),
                 "IRR_OPTION_MAX_LAYERS");
    assert_ok(irr_network_add_output(network, x));
    assert_ok(irr_plan_create(network, NULL, &plan));
    irr_plan_free(plan);

    assert_ok(irr_network_add_layer(network, "Odd", "y", NULL, 1, &x, 1, &y));
    assert_string_equal(irr_network_missing_type(network, 0), "Odd");
    assert_null(irr_network_missing_type(network, 1));
    assert_fails(irr_plan_create(network, NULL, &plan), "unsupported layer types: Odd (layer 'y')");
    assert_null(plan);
    irr_network_free(network);
}

static void handles_are_freed_in_any_order(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("Add([2]{1,2}, const [2]{10,20})", NULL);
    irr_report *report;
    assert_ok(irr_plan_report(fixture.plan, &report));
    irr_network_free(fixture.graph.network);
    irr_plan_free(fixture.plan);
    test_assert_run(fixture.request, "[2]{11,22}");
    irr_request_free(fixture.request);
    assert_string_equal(irr_report_node(report, 1)->type, "Add");
    irr_report_free(report);
    test_tensors_free(&fixture.graph.inputs);
}

static void null_handles_are_refused(void **state) {
    (void)state;
    const irr_tensor scalar = {.data = &(float){0}};
    void *junk = &junk;
    irr_plan *plan = junk;
    irr_request *request = junk;
    irr_report *report = junk;
    irr_network *network = junk;
    int index;
    assert_refused(irr_tensor_copy(NULL, &scalar));
    assert_refused(irr_pool_create(1, NULL));
    assert_refused(irr_options_create(NULL));
    assert_refused(irr_options_set(NULL, IRR_OPTION_THREADS, 1));
    assert_refused(irr_options_force_layout(NULL, "y", IRR_PLAIN));
    assert_refused(irr_options_force_kernel(NULL, "y", "direct"));
    assert_refused(irr_network_create(NULL, NULL));
    assert_refused(irr_network_read(NULL, NULL, NULL, &network));
    assert_refused(irr_network_read_memory(NULL, 1, NULL, 0, NULL, &network));
    assert_refused(irr_network_write(NULL, "net.xml", NULL));
    assert_refused(irr_network_find_input(NULL, "x", &index));
    assert_refused(irr_network_find_output(NULL, "x", &index));
    assert_refused(irr_network_set_shape(NULL, 0, 0, NULL));
    assert_refused(irr_network_set_batch(NULL, 1));
    assert_refused(irr_network_expose(NULL, "x", NULL));
    assert_refused(irr_network_take_pictures(NULL, 0, 0, NULL, NULL));
    assert_refused(irr_network_add_input(NULL, "x", &scalar, NULL));
    assert_refused(irr_network_add_constant(NULL, "x", &scalar, NULL));
    assert_refused(irr_network_add_layer(NULL, "ReLU", "y", NULL, 0, NULL, 1, NULL));
    assert_refused(irr_network_add_output(NULL, 0));
    assert_refused(irr_plan_create(NULL, NULL, &plan));
    assert_refused(irr_plan_report(NULL, &report));
    assert_refused(irr_request_create(NULL, &request));
    assert_refused(irr_request_set_input(NULL, 0, &scalar));
    assert_refused(irr_request_set_output(NULL, 0, &scalar));
    assert_refused(irr_request_run(NULL));
    assert_refused(irr_request_start(NULL, NULL, NULL));
    assert_refused(irr_request_wait(NULL, 0));
    assert_refused(irr_request_report(NULL, &report));
    assert_false(network || plan || request || report);
}

static void null_handles_have_nothing(void **state) {
    (void)state;
    irr_pool_free(NULL);
    irr_options_free(NULL);
    irr_network_free(NULL);
    irr_plan_free(NULL);
    irr_request_free(NULL);
    irr_report_free(NULL);
    irr_options_set_pool(NULL, NULL);
    irr_request_cancel(NULL);
    irr_request_reset_state(NULL);
    irr_request_profile(NULL, 1);
    irr_request_observe(NULL, NULL, NULL);
    assert_int_equal(irr_tensor_count(NULL), -1);
    assert_int_equal(irr_tensor_bytes(NULL), -1);
    assert_false(irr_network_ir_version(NULL) || irr_network_input_count(NULL) ||
                 irr_network_output_count(NULL));
    assert_false(irr_network_missing_type(NULL, 0) || irr_network_input(NULL, 0) ||
                 irr_network_output(NULL, 0));
    assert_false(irr_plan_threads(NULL) || irr_plan_isa(NULL) || irr_plan_measure_peak(NULL) != 0);
    assert_false(irr_plan_input_count(NULL) || irr_plan_output_count(NULL));
    assert_false(irr_plan_input(NULL, 0) || irr_plan_output(NULL, 0) || irr_request_output(NULL, 0));
    assert_false(irr_report_node_count(NULL) || irr_report_node(NULL, 0));
    assert_false(irr_report_span(NULL, 0) || irr_report_arena_bytes(NULL));
}

static void other_bad_arguments_are_refused(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("ReLU([2])", NULL);
    irr_network *network = fixture.graph.network;
    const irr_tensor *x = &fixture.graph.inputs.at[0];
    assert_ok(irr_request_run(fixture.request));
    for (int index = -1; index <= 1; index += 2) {
        assert_false(irr_network_input(network, index) || irr_network_output(network, index));
        assert_false(irr_plan_input(fixture.plan, index) || irr_plan_output(fixture.plan, index));
        assert_null(irr_request_output(fixture.request, index));
        assert_refused(irr_network_set_shape(network, index, 0, NULL));
        assert_refused(irr_network_take_pictures(network, index, 0, NULL, NULL));
        assert_refused(irr_network_add_output(network, 9 * index));
        assert_refused(irr_request_set_input(fixture.request, index, x));
        assert_refused(irr_request_set_output(fixture.request, index, x));
    }
    assert_refused(irr_network_set_shape(network, 0, 1, NULL));
    assert_refused(irr_network_set_shape(network, 0, 1, (int64_t[]){-2}));
    assert_refused(irr_network_set_batch(network, 0));
    assert_refused(irr_network_add_input(network, NULL, x, NULL));
    assert_refused(irr_network_add_input(network, "x", &(irr_tensor){IRR_U4}, NULL));
    assert_refused(
        irr_network_add_constant(network, "c", &(irr_tensor){IRR_F32, IRR_CHANNELS_LAST, 3}, NULL));
    assert_refused(irr_network_add_layer(network, NULL, "y", NULL, 0, NULL, 1, NULL));
    assert_refused(irr_network_add_layer(network, "ReLU", "y", NULL, 1, NULL, 1, NULL));
    assert_refused(irr_plan_create(network, NULL, NULL));
    assert_refused(irr_plan_report(fixture.plan, NULL));
    assert_refused(irr_request_create(fixture.plan, NULL));
    assert_refused(irr_request_set_input(fixture.request, 0, NULL));
    assert_refused(
        irr_request_set_input(fixture.request, 0, &(irr_tensor){IRR_U4, IRR_PLAIN, 1, {2}, x->data}));
    assert_refused(irr_request_wait(fixture.request, 0));
    test_fixture_close(&fixture);
}

static irr_status note_result(const irr_layer_info *layer, void *id) {
    if (!strcmp(layer->type, "Result") && layer->port == 0)
        *(irr_id *)id = layer->inputs[0];
    return IRR_OK;
}

static irr_network *one_step(irr_type type, const char *layer, const char *const *attributes) {
    irr_network *steps;
    irr_id x, y;
    assert_ok(irr_network_create(NULL, &steps));
    assert_ok(irr_network_add_input(steps, "x", &(irr_tensor){type, IRR_PLAIN, 1, {IRR_DYNAMIC}}, &x));
    assert_ok(irr_network_add_layer(steps, layer, "step", attributes, 1, &x, 1, &y));
    assert_ok(irr_network_add_output(steps, y));
    return steps;
}

static void steps_are_added_at_both_ends(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("x = [2]{-3,2}; y = ReLU(x)", NULL);
    irr_network *network = fixture.graph.network, *negate = one_step(IRR_F32, "Negative", NULL);
    irr_network *convert = one_step(IRR_F32, "Convert", (const char *[]){"destination_type", "i32", NULL});
    assert_refused(irr_network_prepend(network, 1, negate));
    assert_refused(irr_network_append(network, 0, network));
    assert_ok(irr_network_prepend(network, 0, negate));
    assert_ok(irr_network_append(network, 0, convert));
    irr_network_free(negate);
    irr_network_free(convert);
    test_assert_run(fixture.request, "[2]{0,2}");
    test_fixture_replan(&fixture);
    test_assert_run(fixture.request, "i32[2]{3,0}");

    irr_id result = -1;
    irr_tensor five = {IRR_F32, IRR_PLAIN, 1, {5}}, shape;
    assert_refused(irr_network_infer_shapes(network, &five, 1, &result, &shape));
    assert_ok(irr_network_visit_layers(network, note_result, &result));
    assert_ok(irr_network_infer_shapes(network, &five, 1, &result, &shape));
    assert_int_equal(irr_tensor_count(&shape), 5);
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_itself),
        cmocka_unit_test(tensor_sizes),
        cmocka_unit_test(tensor_copies),
        cmocka_unit_test(options_keep_their_values),
        cmocka_unit_test(ports_are_found_and_reshaped),
        cmocka_unit_test(a_refused_layer_leaves_no_trace),
        cmocka_unit_test(steps_are_added_at_both_ends),
        cmocka_unit_test(handles_are_freed_in_any_order),
        cmocka_unit_test(null_handles_are_refused),
        cmocka_unit_test(null_handles_have_nothing),
        cmocka_unit_test(other_bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
