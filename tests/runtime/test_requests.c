/* Binding memory, changing shapes, observing, profiling, and what one run leaves for the next. */
#include "tests/support/fixture.h"
#include <fenv.h>
#include <math.h>
#include <string.h>

static void inputs_are_checked(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("x = [?2,3]; ReLU(x)", NULL);
    irr_request *request;
    assert_ok(irr_request_create(fixture.plan, &request));
    assert_null(irr_request_output(request, 0));
    assert_fails(irr_request_run(request), "input 'x': nothing is bound");
    irr_tensor wrong = test_tensor("[3,2]", 1);
    assert_fails(irr_request_set_input(request, 0, &wrong), "shape [?,3], but the tensor has [3,2]");
    irr_report *report;
    assert_fails(irr_plan_report(fixture.plan, &report), "dynamic");
    test_tensor_free(&wrong);
    irr_request_free(request);
    test_fixture_close(&fixture);
}

static void any_type_and_layout_can_be_bound(void **state) {
    (void)state;
    static const char *const graphs[] = {
        "x = [2,5,3,2]~iota; Abs(x)", "x = [2,5,3,2]~iota; output(x)",
        "x = [2,5,3,2]~iota; Reshape(x, i64[4]{2,5,3,2}) special_zero=false"};
    for (int i = 0; i < TEST_LENGTH(graphs); i++) {
        test_fixture fixture = test_fixture_open(graphs[i], NULL);
        const irr_tensor *x = &fixture.graph.inputs.at[0];
        for (int turn = 0; turn < IRR_BOOL * (IRR_BLOCKED_16 + 1); turn++) {
            irr_tensor input = test_tensor_convert(x, turn / 5, turn / 2 % 5);
            irr_tensor output = test_tensor_like(x, turn % IRR_BOOL, turn % 5);
            irr_tensor expected = test_tensor_convert(x, output.type, output.layout);
            assert_ok(irr_request_set_input(fixture.request, 0, &input));
            assert_ok(irr_request_set_output(fixture.request, 0, &output));
            assert_ok(irr_request_run(fixture.request));
            assert_ptr_equal(irr_request_output(fixture.request, 0)->data, output.data);
            assert_true(test_same_bits(&output, &expected));
            test_tensors_free(&(test_tensors){3, {input, output, expected}});
        }
        assert_ok(irr_request_set_input(fixture.request, 0, x));
        assert_ok(irr_request_set_output(fixture.request, 0, NULL));
        test_assert_run(fixture.request, "[2,5,3,2]~iota");
        test_fixture_close(&fixture);
    }
}

static void one_tensor_can_be_two_outputs(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("y = Negative([2]{1,2})", NULL);
    assert_ok(irr_network_add_output(fixture.graph.network, 1));
    test_fixture_replan(&fixture);
    for (int bound = 0; bound < 2; bound++) {
        float y[2] = {0};
        assert_ok(irr_request_set_output(fixture.request, bound, &(irr_tensor){.rank = 1, {2}, y}));
        test_assert_run(fixture.request, "[2]{-1,-2}");
        assert_memory_equal(y, irr_request_output(fixture.request, !bound)->data, sizeof y);
        assert_true(y[1] == -2);
        assert_ok(irr_request_set_output(fixture.request, bound, NULL));
    }
    test_fixture_close(&fixture);
}

static void bound_outputs_are_checked(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("x = [2]{1,2}; y = Negative(x); z = Abs(x)", NULL);
    irr_request *request = fixture.request;
    float memory[4];
    assert_ok(irr_request_run(request));
    assert_fails(irr_request_set_output(request, 0, irr_request_output(request, 0)), "the request's own");
    assert_ok(irr_request_set_output(request, 0, &(irr_tensor){.rank = 1, {3}, memory}));
    assert_fails(irr_request_run(request), "'y' has shape [2], but the memory bound to it has [3]");
    assert_null(irr_request_output(request, 0));
    assert_ok(irr_request_set_output(request, 0, &fixture.graph.inputs.at[0]));
    assert_fails(irr_request_run(request), "output 'y': its memory overlaps");
    assert_ok(irr_request_set_output(request, 0, &(irr_tensor){.rank = 1, {2}, memory}));
    assert_ok(irr_request_set_output(request, 1, &(irr_tensor){.rank = 1, {2}, memory + 1}));
    assert_fails(irr_request_run(request), "output 'z': its memory overlaps");
    assert_ok(irr_request_set_output(request, 1, &(irr_tensor){.rank = 1, {2}, memory + 2}));
    assert_ok(irr_request_run(request));
    assert_memory_equal(memory, ((float[]){-1, -2, 1, 2}), sizeof memory);
    test_fixture_close(&fixture);
}

static void an_output_can_be_the_next_input(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("x = [?1]{1}; n = Negative(x); Concat(n, x) axis=0", NULL);
    for (int i = 0; i < 2; i++) {
        assert_ok(irr_request_run(fixture.request));
        assert_ok(irr_request_set_input(fixture.request, 0, irr_request_output(fixture.request, 0)));
    }
    test_assert_run(fixture.request, "[8]{-1,1,1,-1,1,-1,-1,1}");
    test_fixture_close(&fixture);
}

static void shapes_come_and_go(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open(TEST_SMALL_NETWORK("[?1,5,?4,?4]"), test_options_with(IRR_OPTION_CACHED_SHAPES, 2));
    static const char *const shapes[] = {"[1,5,8,8]",  "[2,5,13,6]", "[1,5,8,8]",
                                         "[1,5,2,30]", "[0,5,4,4]",  "[2,5,13,6]"};
    for (int i = 0; i < TEST_LENGTH(shapes); i++) {
        test_fixture fixed = test_fixture_open(test_format(TEST_SMALL_NETWORK("%s"), shapes[i]), NULL);
        irr_tensor too_small = test_tensor("[1,5,1,1]", 1);
        assert_ok(irr_request_set_input(fixture.request, 0, &too_small));
        assert_fails(irr_request_run(fixture.request), "layer 'g'");
        assert_ok(irr_request_set_input(fixture.request, 0, &fixed.graph.inputs.at[0]));
        test_tensors outputs = {3, {test_run(fixture.request), test_run(fixed.request), too_small}};
        assert_true(test_same_bits(&outputs.at[0], &outputs.at[1]));
        test_tensors_free(&outputs);
        test_fixture_close(&fixed);
    }
    test_fixture_close(&fixture);
}

static void a_shape_follows_the_data(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open(TEST_DATA_DEPENDENT("[3]{0,1,0}"), NULL);
    float *x = fixture.graph.inputs.at[0].data;
    assert_int_equal(irr_plan_output(fixture.plan, 0)->tensor.rank, IRR_DYNAMIC);
    test_assert_run(fixture.request, "i32[1,1]{2}");
    x[0] = x[2] = 1;
    test_assert_run(fixture.request, "i32[1,3]{0,2,4}");
    x[0] = x[1] = x[2] = 0;
    test_assert_run(fixture.request, "i32[1,0]");
    test_fixture_close(&fixture);
}

static void poison_stays_in_its_run_and_batch_item(void **state) {
    (void)state;
    for (int isa = IRR_ISA_PORTABLE; isa <= IRR_ISA_AVX512; isa++) {
        test_fixture fixture =
            test_fixture_open(TEST_SMALL_NETWORK("[3,5,13,11]"), test_options_with(IRR_OPTION_MAX_ISA, isa));
        const irr_tensor *x = &fixture.graph.inputs.at[0];
        irr_tensor clean = test_run(fixture.request), poisoned = test_tensor_convert(x, IRR_F32, IRR_PLAIN);
        const int64_t item = irr_tensor_count(x) / 3, item_bytes = irr_tensor_bytes(&clean) / 3;
        for (int64_t i = item; i < 2 * item; i++)
            ((float *)poisoned.data)[i] = i < item * 3 / 2 ? NAN : INFINITY;
        assert_ok(irr_request_set_input(fixture.request, 0, &poisoned));
        irr_tensor mixed = test_run(fixture.request);
        for (int64_t n = 0; n < 3; n++)
            assert_int_equal(memcmp((char *)mixed.data + n * item_bytes, (char *)clean.data + n * item_bytes,
                                    item_bytes) != 0,
                             n == 1);
        assert_ok(irr_request_set_input(fixture.request, 0, x));
        assert_ok(irr_request_run(fixture.request));
        assert_true(test_same_bits(irr_request_output(fixture.request, 0), &clean));
        test_tensors_free(&(test_tensors){3, {clean, poisoned, mixed}});
        test_fixture_close(&fixture);
    }
}

static void the_floating_point_mode_is_the_library_s_own(void **state) {
    (void)state;
    test_graph graph;
    test_tensors tiny, sum;
    assert_ok(test_graph_build(&(test_case){"Multiply([40000]{1e-30}, const []{1e-10})"}, &graph));
    assert_ok(test_graph_run(&graph, NULL, &tiny, NULL));
    test_graph_free(&graph);
    for (int i = 0; i < 40000; i++)
        assert_int_equal(((uint32_t *)tiny.at[0].data)[i], 0);
    volatile float small = 1e-30F;
    assert_true(small * 1e-10F > 0);

    assert_ok(
        test_graph_build(&(test_case){"c = Add(const []{1}, const []{1e-10}); Add([]{1e-10}, c)"}, &graph));
    assert_int_equal(fesetround(FE_UPWARD), 0);
    const irr_status status = test_graph_run(&graph, NULL, &sum, NULL);
    volatile float rounded_up = 1 + small;
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    assert_ok(status);
    assert_true(*(float *)sum.at[0].data == 1 && rounded_up > 1);
    test_graph_free(&graph);
    test_tensors_free(&tiny);
    test_tensors_free(&sum);
}

static void note_tensor(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    const char **notes = user;
    float *values = tensor->data;
    *notes = test_format("%s%s#%d=%g ", *notes, layer, id, values[1]);
    values[1] += 100;
}

static void an_observer_sees_plain_tensors_in_order(void **state) {
    (void)state;
    for (int reference = 0; reference < 2; reference++) {
        test_fixture fixture =
            test_fixture_open("x = [1,2,2]~iota@channels-last; a = Negative(x); b = CumSum(a)",
                              test_options_with(IRR_OPTION_REFERENCE, reference));
        const char *notes = "";
        irr_request_observe(fixture.request, note_tensor, &notes);
        assert_ok(irr_request_run(fixture.request));
        assert_non_null(strstr(notes, reference ? "a#1=-1 b#2=99 " : "a#1=-1 b#2="));
        irr_request_observe(fixture.request, NULL, NULL);
        test_assert_run(fixture.request, "[1,2,2]{0,-1,-2,-3}");
        test_fixture_close(&fixture);
    }
}

/* Returns the seconds of all the nodes. */
static double check_report(const irr_request *request, const char *claims) {
    irr_report *report;
    assert_ok(irr_request_report(request, &report));
    test_assert_plan(report, claims);
    const int count = irr_report_node_count(report);
    double seconds = 0;
    for (int i = 0; i < count; i++) {
        const irr_node_info *node = irr_report_node(report, i);
        seconds += node->seconds;
        for (int k = 0; k < node->input_count; k++)
            assert_true(node->inputs[k] < i);
    }
    const irr_span_info *span;
    for (int i = 0; (span = irr_report_span(report, i)); i++)
        assert_true(span->node < count && span->thread < 3 && span->begin >= 0 && span->end >= span->begin);
    assert_int_equal(irr_report_span(report, 0) != NULL, seconds > 0);
    assert_null(irr_report_node(report, count));
    irr_report_free(report);
    return seconds;
}

static void profiling_is_switched_on_and_off(void **state) {
    (void)state;
    static const test_case rows[] = {
        {TEST_SMALL_NETWORK("[1,5,20,20]"), .plan = "Convolution=3"},
        {TEST_DATA_DEPENDENT("[9000]"), .plan = "NonZero=1 y.type=Add"},
        {"a = Convolution([1,8,400,48], const [64,8,1,1]); Convolution(a, const [8,64,1,1])",
         .plan = "Convolution=2"},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        test_fixture fixture = test_fixture_open(rows[i].graph, test_options_with(IRR_OPTION_THREADS, 3));
        for (int turn = 0; turn < 3; turn++) {
            irr_request_profile(fixture.request, turn == 1);
            assert_ok(irr_request_run(fixture.request));
            assert_int_equal(check_report(fixture.request, rows[i].plan) > 0, turn == 1);
        }
        test_fixture_close(&fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_are_checked),
        cmocka_unit_test(any_type_and_layout_can_be_bound),
        cmocka_unit_test(one_tensor_can_be_two_outputs),
        cmocka_unit_test(bound_outputs_are_checked),
        cmocka_unit_test(an_output_can_be_the_next_input),
        cmocka_unit_test(shapes_come_and_go),
        cmocka_unit_test(a_shape_follows_the_data),
        cmocka_unit_test(poison_stays_in_its_run_and_batch_item),
        cmocka_unit_test(the_floating_point_mode_is_the_library_s_own),
        cmocka_unit_test(an_observer_sees_plain_tensors_in_order),
        cmocka_unit_test(profiling_is_switched_on_and_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
