/* Custom layers: the example extension, the rest of irrun/layer.h, and registries. */
#include "tests/support/harness.h"
#include <irrun/layer.h>
#include <string.h>

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const irr_status status = (call);                                                                    \
        if (status != IRR_OK)                                                                                \
            return status;                                                                                   \
    } while (0)

/* Fill(shape) gives a tensor of that shape, which repeats the attribute `values`. */
typedef struct fill_params {
    const float *values;
    int count;
} fill_params;

static irr_status infer_fill(irr_layer *layer) {
    fill_params *params = irr_layer_params(layer);
    irr_tensor output = {.rank = (int)irr_tensor_count(irr_layer_input(layer, 0))};
    const void *dims;
    TRY(irr_layer_floats(layer, "values", &params->values, &params->count));
    TRY(irr_layer_input_data(layer, 0, &dims));
    memcpy(output.dims, dims, output.rank * sizeof(int64_t));
    return irr_layer_set_output(layer, 0, &output);
}

/* Writes the tail of a blocked layout too, which irrun must undo. */
static irr_status run_fill(const irr_run_info *run) {
    const fill_params *params = run->params;
    for (int64_t i = 0; i < irr_tensor_bytes(&run->outputs[0]) / (int64_t)sizeof(float); i++)
        ((float *)run->outputs[0].data)[i] = params->values[i % params->count];
    return IRR_OK;
}

/* Probe(...) gives the layouts of its inputs, and its attributes, by way of the scratch. */
static irr_status infer_probe(irr_layer *layer) {
    int64_t *numbers = *(int64_t **)irr_layer_params(layer) = irr_layer_alloc(layer, 3 * sizeof(int64_t));
    const int64_t *list;
    int count, flag;
    TRY(irr_layer_int(layer, "number", &numbers[0]));
    TRY(irr_layer_bool(layer, "flag", &flag));
    TRY(irr_layer_ints(layer, "list", &list, &count));
    numbers[1] = flag;
    numbers[2] = list[count - 1] + *(const int *)irr_layer_user(layer);
    irr_layer_set_scratch(layer, 1 << 16);
    TRY(irr_layer_set_output(layer, 0,
                             &(irr_tensor){IRR_I32, .rank = 1, .dims = {irr_layer_input_count(layer)}}));
    return irr_layer_set_output(layer, irr_layer_output_count(layer) - 1,
                                &(irr_tensor){IRR_I64, .rank = 1, .dims = {3}});
}

static void copy_numbers(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_run_info *run = argument;
    int64_t *last = (int64_t *)((char *)scratch + (1 << 16)) - 1;
    for (int64_t i = begin; i < end; i++) {
        *last = (*(int64_t *const *)run->params)[i];
        ((int64_t *)run->outputs[1].data)[i] = *last;
    }
}

static irr_status run_probe(const irr_run_info *run) {
    for (int i = 0; i < run->input_count; i++)
        ((int32_t *)run->outputs[0].data)[i] = (int32_t)run->inputs[i].layout;
    irr_run_parallel(run, 3, 1e9, copy_numbers, (void *)run);
    return IRR_OK;
}

static irr_status run_nothing(const irr_run_info *run) {
    (void)run;
    return IRR_OK;
}

static irr_status run_failing(const irr_run_info *run) {
    return irr_layer_fail(IRR_ERROR_INVALID, "cannot digest %d inputs", run->input_count);
}

static irr_status infer_scalar(irr_layer *layer) {
    return irr_layer_set_output(layer, 0, &(irr_tensor){0});
}

static void with_layers(irr_options *options) {
    static int hundred = 100;
    static const irr_attribute_spec probe[] = {{"number", NULL}, {"flag", "true"}, {"list", "1,2"}, {NULL}};
    static const irr_layer_type types[] = {
        {.name = "Fill", .params_size = sizeof(fill_params), .infer = infer_fill, .run = run_fill},
        {.name = "FillBlocked",
         .layouts = IRR_ACCEPTS_BLOCKED_4,
         .params_size = sizeof(fill_params),
         .infer = infer_fill,
         .run = run_fill},
        {.name = "Probe",
         .attributes = probe,
         .outputs = 2,
         .layouts = IRR_ACCEPTS_CHANNELS_LAST,
         .plain_inputs = 1 << 1,
         .params_size = sizeof(int64_t *),
         .infer = infer_probe,
         .run = run_probe,
         .user = &hundred},
        {.name = "Blocked", .layouts = IRR_ACCEPTS_BLOCKED, .flags = IRR_LAYER_IN_PLACE, .run = run_nothing},
        {.name = "ReLU", .flags = IRR_LAYER_IN_PLACE, .run = run_nothing},
        {.name = "Shrinking", .flags = IRR_LAYER_IN_PLACE, .infer = infer_scalar, .run = run_nothing},
        {.name = "Failing", .run = run_failing},
    };
    irr_registry *registry;
    assert_ok(irr_registry_create(&registry));
    assert_ok(irr_registry_load(registry, EXTENSION));
    for (int i = 0; i < TEST_LENGTH(types); i++) {
        irr_layer_type type = types[i];
        type.size = sizeof type;
        assert_ok(irr_registry_add(registry, &type));
    }
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
}

#define CUSTOM .configure = with_layers

static const test_case example[] = {
    {"SoftThreshold([4]{-2,-0.25,0.5,3})", "[4]{-1.5,0,0,2.5}", CUSTOM},
    {"SoftThreshold(const [2]{-2,3}) lambda=2", "[2]{0,1}", CUSTOM},
    {"y = SoftThreshold([2,5,90,90])", .plan = "nodes=3 y.offered=plain,channels-last,blocked", CUSTOM},
    {"y = SoftThreshold([1,5,3,3])", .force = "y.layout=channels-last", .plan = "nodes=5 Reorder=2", CUSTOM},
    {"x = Convolution([1,3,9,9], const [16,3,3,3]); y = SoftThreshold(x); Convolution(y, const [16,16,3,3])",
     .plan = "Reorder=1", CUSTOM},
    {"x = Negative([2]{1,-2}); y = SoftThreshold(x); Add(x, y)", "[2]{-1.5,3.5}", CUSTOM},
    {"SoftThreshold([0,3])", "[0,3]", CUSTOM},
    {"y = SoftThreshold([2]) lambda=-1", .error = "layer 'y' (SoftThreshold): lambda must not be negative",
     CUSTOM},
    {"SoftThreshold([2]) lambda=much", .error = "much", CUSTOM},
    {"SoftThreshold(i32[2])", .error = "floating-point", IRR_ERROR_UNSUPPORTED, CUSTOM},
    {"SoftThreshold([2], [2])", .error = "inputs", CUSTOM},
    {"SoftThreshold([2])", .error = "SoftThreshold", IRR_ERROR_UNSUPPORTED},
};

static const test_case interface[] = {
    {"Fill(const i64[2]{1,3}) values=1,2", "[1,3]{1,2,1}", CUSTOM},
    {"Fill(i64[2]{3,1}) values=1,2", "[3,1]{1,2,1}", CUSTOM},
    {"FillBlocked(i64[3]{1,2,2}) values=1,2,3,4,5,6,7,8", "[1,2,2]{1,5,2,6}", CUSTOM},
    {"a, b = Probe([1,2,3], [1,2,3], [2,3], const [1,2,3,4]) number=7", "i32[4]{1,0,0,1}; i64[3]{7,1,102}",
     CUSTOM},
    {"a, b = Probe([1]) number=-1 flag=false list=5", "i32[1]{0}; i64[3]{-1,0,105}", CUSTOM},
    {"y = Blocked(u8[1,3,1,2]~iota)", "u8[1,3,1,2]~iota", .plan = "nodes=5 Reorder=2 y.offered=blocked",
     CUSTOM},
    {"x = Convolution([1,1,1]{-2}, const [1,1,1]{1}); ReLU(x)", "[1,1,1]{-2}", CUSTOM},
    {"a, b = Probe([1])", .error = "number is missing", CUSTOM},
    {"Fill(const i64[1]{2})", .error = "values is missing", CUSTOM},
    {"Fill(const i64[1]{-2}) values=1", .error = "shape of output 0", CUSTOM},
    {"Shrinking([2])", .error = "in place", CUSTOM},
    {"Failing()", .error = "did not set output 0", CUSTOM},
    {"y = Failing([2], [2])", .error = "layer 'y' (Failing): cannot digest 2 inputs", CUSTOM},
};

static void registries_refuse_bad_types(void **state) {
    (void)state;
    const size_t size = sizeof(irr_layer_type);
    irr_registry *registry;
    assert_ok(irr_registry_create(&registry));
    assert_fails(irr_registry_add(registry, &(irr_layer_type){0, "A", .run = run_nothing}), "size");
    assert_fails(irr_registry_add(registry, &(irr_layer_type){size, .run = run_nothing}), "no name");
    assert_fails(irr_registry_add(registry, &(irr_layer_type){size, "A"}), "no run function");
    assert_fails(irr_registry_add(registry, &(irr_layer_type){size, "A", .min_inputs = 2, .max_inputs = 1,
                                                              .run = run_nothing}),
                 "numbers of inputs");
    assert_fails(
        irr_registry_add(registry, &(irr_layer_type){size, "A", .layouts = 1 << 9, .run = run_nothing}),
        "unknown layouts");
    assert_fails(irr_registry_load(registry, "absent.so"), "absent.so");
    assert_fails(irr_registry_load(registry, NOT_AN_EXTENSION), "does not export irr_register_layers");
    assert_ok(irr_registry_load(registry, EXTENSION));
    assert_fails(irr_registry_load(registry, EXTENSION), "'SoftThreshold' is registered already");
    irr_registry_free(registry);
}

static int releases;

static void count_release(void *user) {
    ++*(int *)user;
}

static void with_counted_layer(irr_options *options) {
    irr_registry *registry;
    assert_ok(irr_registry_create(&registry));
    assert_ok(
        irr_registry_add(registry, &(irr_layer_type){sizeof(irr_layer_type), "Counted", .run = run_nothing,
                                                     .user = &releases, .release = count_release}));
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
}

static void a_plan_keeps_its_types_alive(void **state) {
    (void)state;
    test_graph graph;
    irr_plan *plan;
    assert_ok(test_graph_build(&(test_case){"Counted([2])", .configure = with_counted_layer}, &graph));
    assert_ok(irr_plan_create(graph.network, NULL, &plan));
    test_graph_free(&graph);
    assert_int_equal(releases, 0);
    irr_plan_free(plan);
    assert_int_equal(releases, 1);
}

int main(void) {
    const struct CMUnitTest registries[] = {cmocka_unit_test(registries_refuse_bad_types),
                                            cmocka_unit_test(a_plan_keeps_its_types_alive)};
    return TEST_RUN_CASES(example) + TEST_RUN_CASES(interface) +
           cmocka_run_group_tests(registries, NULL, NULL);
}
