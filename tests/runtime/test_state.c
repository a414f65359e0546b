/* State over hundreds of steps, and how often the steps are planned. */
#include "tests/support/fixture.h"
#include <irrun/layer.h>
#include <string.h>

enum { STEPS = 400 };

static int plannings, runs;

static irr_status count_planning(irr_layer *layer) {
    (void)layer;
    plannings++;
    return IRR_OK;
}

static irr_status pass_on(const irr_run_info *run) {
    runs++;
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

/* ---- Caches of keys and values ---- */

enum { QUERY, KEY, VALUE, PADDING, BEAMS, DECODER_INPUTS };

/* As exporters write one: `x` is appended to it, and `name` has each of its 2 heads 3 times. */
#define CACHE(name, x, depth)                                                                                \
    name "0 = Broadcast(const []{0}, " name "i); " name "1 = ReadValue(" name "0) variable_id=" name         \
         " variable_type=f32 variable_shape=?,2,?," depth "; " name "2 = Gather(" name                       \
         "1, beams, zero); " name "3 = Concat(" name "2, " x ") axis=-2; " name "a = Assign(" name           \
         "3) variable_id=" name "; " name "4 = Unsqueeze(" name "3, const i64[]{2}); " name                  \
         "5 = Broadcast(" name "4, const i64[5]{1,1,3,1,1}) mode=bidirectional; " name " = Reshape(" name    \
         "5, const i64[4]{0,6,-1," depth "}) special_zero=true; "

/* Inputs, two caches, a causal mask with padding in `allowed`, and a query that is scaled by its position. */
#define DECODER(depth)                                                                                       \
    "q = [?1,6,?1,20]; nk = [?1,2,?1,20]; nv = [?1,2,?1," depth "]; pad = i64[?1,?1]; beams = i32[?1]; "     \
    "zero = const i64[]{0}; one = const i64[]{1}; bs = ShapeOf(beams); qs = ShapeOf(q); "                    \
    "ki = Concat(bs, const i64[3]{2,0,20}) axis=0; vi = Concat(bs, const i64[3]{2,0," depth                  \
    "}) axis=0; " CACHE("k", "nk", "20") CACHE(                                                              \
        "v", "nv",                                                                                           \
        depth) "ps = ShapeOf(k2); past = Gather(ps, const i64[]{2}, zero); ts = ShapeOf(k); "                \
               "total = Gather(ts, const i64[]{2}, zero); keys = Range(zero, total, one) output_type=i64; "  \
               "kn = ShapeOf(ka); vn = ShapeOf(va); both = Minimum(kn, vn); end = Gather(both, const "       \
               "i64[]{2}, zero); "                                                                           \
               "at = Range(past, end, one) output_type=i64; column = Unsqueeze(at, one); "                   \
               "causal = LessEqual(keys, column); real = Convert(pad) destination_type=boolean; "            \
               "rows = Unsqueeze(real, const i64[2]{1,2}); allowed = LogicalAnd(causal, rows); "             \
               "gain = Gather(const [400,1]~1:3, at, zero); g = Multiply(q, gain); c = Counted(g); "

#define ATTEND "y = ScaledDotProductAttention(c, k, v"
#define ADDED_MASK DECODER("70") "m = Select(allowed, const []{0}, const []{-65504}); " ATTEND ", m)"

/* A request, and its twin on the reference plan, which has no caches. */
typedef struct decoder {
    test_graph graph;
    irr_plan *plans[2];
    irr_request *requests[2];
    int value_depth, length, steps;
} decoder;

static decoder open_decoder(const char *graph, int value_depth, irr_option option, int64_t value) {
    decoder self = {.value_depth = value_depth};
    assert_ok(test_graph_build(&(test_case){graph, .configure = add_counting_layer}, &self.graph));
    for (int i = 0; i < 2; i++) {
        irr_options *options =
            i ? test_options_with(IRR_OPTION_REFERENCE, 1) : test_options_with(option, value);
        assert_ok(irr_plan_create(self.graph.network, options, &self.plans[i]));
        assert_ok(irr_request_create(self.plans[i], &self.requests[i]));
        irr_options_free(options);
    }
    return self;
}

static void close_decoder(decoder *self) {
    for (int i = 0; i < 2; i++) {
        irr_request_free(self->requests[i]);
        irr_plan_free(self->plans[i]);
    }
    test_graph_free(&self->graph);
}

/* Runs the first `count` requests on new positions. The last item of a batch has padding at its start. */
static irr_status run_decoder(decoder *self, int count, int batch, int queries, const char *beams) {
    const int total = self->length + queries;
    test_tensors in = {0};
    test_tensors_add(&in, test_tensor(test_format("[%d,6,%d,20]", batch, queries), ++self->steps));
    test_tensors_add(&in, test_tensor(test_format("[%d,2,%d,20]", batch, queries), ++self->steps));
    test_tensors_add(
        &in, test_tensor(test_format("[%d,2,%d,%d]", batch, queries, self->value_depth), ++self->steps));
    test_tensors_add(&in, test_tensor(test_format("i32[%d,%d]{1}", batch, total), 0));
    test_tensors_add(&in, test_tensor(test_format("i32[%d]{%s}", batch, beams), 0));
    for (int i = 0; batch > 1 && i < 70 && i < self->length; i++)
        ((int32_t *)in.at[PADDING].data)[(batch - 1) * total + i] = 0;
    irr_status status = IRR_OK;
    for (int i = 0; i < count && !status; i++) {
        for (int port = 0; port < DECODER_INPUTS; port++)
            assert_ok(irr_request_set_input(self->requests[i], port, &in.at[port]));
        status = irr_request_run(self->requests[i]);
    }
    test_tensors_free(&in);
    self->length = status ? self->length : total;
    return status;
}

static void step(decoder *self, int batch, int queries, const char *beams) {
    assert_ok(run_decoder(self, 2, batch, queries, beams));
    test_assert_close(irr_request_output(self->requests[0], 0), irr_request_output(self->requests[1], 0),
                      1e-4, test_format("at length %d", self->length));
}

static void trim(decoder *self, int length) {
    for (int i = 0; i < 2; i++)
        assert_ok(irr_request_trim_state(self->requests[i], self->length = length));
}

static void assert_cached(const decoder *self, const char *claims) {
    irr_report *report;
    assert_ok(irr_request_report(self->requests[0], &report));
    test_assert_plan(report, claims);
    irr_report_free(report);
}

static void caches_follow_the_reference(void **state) {
    (void)state;
    static const char *const graphs[] = {
        ADDED_MASK, DECODER("70") ATTEND ", allowed, const []{0.4}, const [1,6,1,1])",
        DECODER("70") "m = Convert(pad) destination_type=f32; n = Unsqueeze(m, const i64[2]{1,2}); " ATTEND
                      ", n) causal=true; output(y); z = ReduceLogicalOr(allowed, const i64[1]{3})",
        DECODER("70") "m = Select(allowed, const []{0}, const []{-1e30}); s = MatMul(c, k) transpose_b=true; "
                      "d = Divide(s, const []{3}); a = Add(m, d); p = SoftMax(a) axis=-1; y = MatMul(p, v)",
        DECODER("70") "s = MatMul(c, k) transpose_b=true; d = Multiply(const [1]{0.3}, s); p = SoftMax(d) "
                      "axis=3; "
                      "y = MatMul(p, v); z = ReduceLogicalOr(allowed, const i64[1]{3})"};
    static const irr_isa caps[] = {IRR_ISA_AVX512, IRR_ISA_AVX2, IRR_ISA_PORTABLE};
    for (int i = 0; i < 2 + TEST_LENGTH(graphs); i++) {
        decoder self = open_decoder(graphs[i < 3 ? 0 : i - 2], 70, IRR_OPTION_MAX_ISA, caps[i % 3]);
        step(&self, 2, 63, "0,1");
        step(&self, 2, 1, "0,1");
        step(&self, 2, 1, "1,1");
        step(&self, 3, 2, "1,0,-1");
        step(&self, 3, 11, "0,1,2");
        step(&self, 1, i ? 3 : 200, "2");
        step(&self, 1, 1, "0");
        trim(&self, 64);
        step(&self, 1, 5, "0");
        assert_cached(&self, "y.kernel=paged-attention");
        close_decoder(&self);
    }
}

static void one_form_serves_every_length(void **state) {
    (void)state;
    decoder self = open_decoder(ADDED_MASK, 70, IRR_OPTION_THREADS, 2);
    plannings = 0;
    for (int i = 0; i < 200; i++)
        assert_ok(run_decoder(&self, 1, 1, 1, "0"));
    assert_int_equal(plannings, 1);
    close_decoder(&self);
}

static void a_cache_can_be_read_and_set(void **state) {
    (void)state;
    decoder self = open_decoder(ADDED_MASK, 70, IRR_OPTION_THREADS, 1);
    step(&self, 2, 70, "0,1");
    for (int index = 0; index < 2; index++) {
        irr_tensor shape = {0}, values[2];
        assert_ok(irr_request_get_state(self.requests[0], index, &shape));
        for (int i = 0; i < 2; i++) {
            values[i] = test_tensor_like(&shape, IRR_F32, IRR_PLAIN);
            assert_ok(irr_request_get_state(self.requests[i], index, &values[i]));
        }
        assert_true(test_same_bits(&values[0], &values[1]));
        ((float *)values[0].data)[5] = 9;
        for (int i = 0; i < 2; i++)
            assert_ok(irr_request_set_state(self.requests[i], index, &values[0]));
        test_tensor_free(&values[0]);
        test_tensor_free(&values[1]);
    }
    step(&self, 2, 1, "0,1");
    close_decoder(&self);
}

static void cancel_at_the_query(const char *name, irr_id id, const irr_tensor *tensor, void *request) {
    (void)id;
    (void)tensor;
    if (!strcmp(name, "c"))
        irr_request_cancel(request);
}

static void a_failed_step_leaves_the_cache(void **state) {
    (void)state;
    decoder self = open_decoder(ADDED_MASK, 70, IRR_OPTION_MAX_MEMORY, 8 << 20);
    step(&self, 2, 60, "0,1");
    assert_fails(run_decoder(&self, 1, 2, 1, "0,2"), "index 2 is out of range");
    self.length += 3;
    assert_fails(run_decoder(&self, 1, 2, 9, "1,0"), "layer 'allowed' (LogicalAnd): ");
    self.length -= 3;
    irr_request_observe(self.requests[0], cancel_at_the_query, self.requests[0]);
    assert_int_equal(run_decoder(&self, 1, 2, 9, "0,1"), IRR_ERROR_CANCELLED);
    irr_request_observe(self.requests[0], NULL, NULL);
    assert_int_equal(run_decoder(&self, 1, 200, 1, "0"), IRR_ERROR_LIMIT);
    step(&self, 2, 9, "0,1");
    close_decoder(&self);
}

static void a_state_that_others_read_is_no_cache(void **state) {
    (void)state;
    decoder self = open_decoder(ADDED_MASK "; output(y); z = Abs(v2)", 70, IRR_OPTION_THREADS, 1);
    step(&self, 1, 3, "0");
    step(&self, 1, 1, "0");
    assert_cached(&self, "ReadValue=2");
    close_decoder(&self);
}

static void an_initial_value_is_computed_only_when_empty(void **state) {
    (void)state;
    static const char *const uses[] = {
        "y = Identity(r)",
        "v = ReadValue(p) variable_id=w variable_shape=1,1,?,1; "
        "y = ScaledDotProductAttention(const [1,1,1,1], r, v); b = Assign(v) variable_id=w; s = ShapeOf(b)"};
    for (int i = 0; i < TEST_LENGTH(uses); i++) {
        test_fixture fixture =
            open_counted(test_format("x = [1,1,1,1]; c = Counted(x); p = MatMul(c, const [1,1]{2}); "
                                     "r = ReadValue(p) variable_id=v variable_shape=1,1,%s,1; %s; a = "
                                     "Assign(r) variable_id=v; ShapeOf(a)",
                                     i ? "?" : "1", uses[i]));
        runs = 0;
        assert_true(*(const float *)step_with(&fixture, 3)->data == 6);
        assert_true(*(const float *)step_with(&fixture, 4)->data == 6);
        assert_int_equal(runs, 1 + i);
        irr_request_reset_state(fixture.request);
        assert_true(*(const float *)step_with(&fixture, 5)->data == 10);
        test_fixture_close(&fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_of_a_fixed_size_is_planned_once),
        cmocka_unit_test(growing_state_is_planned_at_most_once_a_step),
        cmocka_unit_test(a_variable_can_be_a_scalar),
        cmocka_unit_test(caches_follow_the_reference),
        cmocka_unit_test(one_form_serves_every_length),
        cmocka_unit_test(a_cache_can_be_read_and_set),
        cmocka_unit_test(a_failed_step_leaves_the_cache),
        cmocka_unit_test(a_state_that_others_read_is_no_cache),
        cmocka_unit_test(an_initial_value_is_computed_only_when_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
