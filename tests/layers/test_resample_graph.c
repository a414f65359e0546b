/* The Inference Engine's graph tests of Resample: Input, a pass-through layer that accepts one layout, and
 * Resample, read from IR version 2. The expected values come from the definition, not from the library's
 * tables. */
#include "tests/support/harness.h"
#include <irrun/layer.h>
#include <math.h>
#include <stdio.h>

enum { BATCH = 2, AXES = 3 };

typedef struct resize {
    int64_t in[AXES], out[AXES]; /* depth, height, width; a depth of 0 makes the tensors 4D */
    double factor;
} resize;

typedef struct variant {
    bool linear;
    const char *pass_through, *plan;
} variant;

static const resize resizes_4d[] = {
    {{0, 15, 25}, {0, 15, 25}, 1},
    {{0, 10, 20}, {0, 40, 80}, 0.25},
    {{0, 10, 20}, {0, 2, 5}, 4},
};

static const resize resizes_5d[] = {
    {{20, 15, 25}, {20, 15, 25}, 1},
    {{15, 10, 20}, {60, 40, 80}, 0.25},
    {{15, 10, 20}, {3, 2, 5}, 4},
};

static const variant variants[] = {
    {false, "FakeLayerPLN", "nodes=4 Reorder=0 resample.offered=plain,blocked resample.layout=plain"},
    {false, "FakeLayerBLK", "nodes=6 Reorder=2 resample.offered=plain,blocked resample.layout=blocked"},
    {true, "FakeLayerPLN", "nodes=4 Reorder=0 resample.offered=plain resample.layout=plain"},
};

/* ---- The graph ---- */

static irr_status pass_through(const irr_run_info *run) {
    (void)run;
    return IRR_OK;
}

static void register_pass_throughs(irr_options *options) {
    irr_layer_type type = {.size = sizeof type,
                           .name = "FakeLayerPLN",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .layouts = IRR_ACCEPTS_PLAIN,
                           .flags = IRR_LAYER_IN_PLACE,
                           .run = pass_through};
    irr_registry *registry;
    assert_ok(irr_registry_create(&registry));
    assert_ok(irr_registry_add(registry, &type));
    type.name = "FakeLayerBLK";
    type.layouts = IRR_ACCEPTS_BLOCKED;
    assert_ok(irr_registry_add(registry, &type));
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
}

static const char *dims_xml(int channels, const int64_t *sizes) {
    return test_format("<dim>%d</dim><dim>%d</dim>%s<dim>%d</dim><dim>%d</dim>", BATCH, channels,
                       sizes[0] ? test_format("<dim>%d</dim>", (int)sizes[0]) : "", (int)sizes[1],
                       (int)sizes[2]);
}

static void build_graph(int channels, const resize *sizes, const variant *kind, test_graph *graph) {
    const char *in = dims_xml(channels, sizes->in), *out = dims_xml(channels, sizes->out);
    char xml[2048];
    const int length =
        snprintf(xml, sizeof xml,
                 "<Net name='Resample_net' version='2' precision='FP32' batch='1'><layers>"
                 "<layer name='input' type='Input' precision='FP32' id='0'><output><port "
                 "id='0'>%s</port></output></layer>"
                 "<layer name='fake' type='%s' precision='FP32' id='1'>"
                 "<input><port id='1'>%s</port></input><output><port id='2'>%s</port></output></layer>"
                 "<layer name='resample' type='Resample' precision='FP32' id='2'>"
                 "<data antialias='%d' factor='%g' type='caffe.ResampleParameter.%s'/>"
                 "<input><port id='3'>%s</port></input><output><port id='4'>%s</port></output></layer>"
                 "</layers><edges><edge from-layer='0' from-port='0' to-layer='1' to-port='1'/>"
                 "<edge from-layer='1' from-port='2' to-layer='2' to-port='3'/></edges></Net>",
                 in, kind->pass_through, in, in, kind->linear, sizes->factor,
                 kind->linear ? "LINEAR" : "NEAREST", in, out);
    assert_in_range(length, 1, sizeof xml - 1);
    assert_ok(test_graph_build(&(test_case){xml, .configure = register_pass_throughs}, graph));
    float *data = graph->inputs.at[0].data;
    for (int64_t i = 0, count = irr_tensor_count(&graph->inputs.at[0]); i < count; i++)
        data[i] = i / 10 % 2 ? 0 : (float)sin((double)i);
}

/* ---- The definition ---- */

static double step_of(const resize *sizes, int axis) {
    return (double)sizes->in[axis] / (double)sizes->out[axis];
}

static double weight_of(const resize *sizes, bool linear, int axis, int64_t o, int64_t i) {
    if (!linear)
        return i == (2 * o + 1) * sizes->in[axis] / (2 * sizes->out[axis]);
    /* In 4D, H and W are centred with each other's step. The axes of a case all shrink, or none does. */
    const double step = step_of(sizes, axis), centring = sizes->in[0] ? step : step_of(sizes, AXES - axis);
    return fmax(0, 1 - fabs((double)o * step + (centring - 1) / 2 - (double)i) / fmax(step, 1));
}

/* Replaces the tensor by its resize along one axis. */
static void resize_axis(const resize *sizes, bool linear, int axis, irr_tensor *tensor) {
    irr_tensor result = *tensor;
    const int64_t in = sizes->in[axis], out = sizes->out[axis];
    int64_t inner = 1;
    for (int later = axis + 1; later < AXES; later++)
        inner *= sizes->in[later];
    result.dims[result.rank - AXES + axis] = out;
    result = test_tensor_like(&result, IRR_F32, IRR_PLAIN);
    const int64_t lines = irr_tensor_count(tensor) / in;
    for (int64_t o = 0; o < out; o++) {
        double weights[32], total = 0;
        for (int64_t i = 0; i < in; i++)
            total += weights[i] = weight_of(sizes, linear, axis, o, i);
        for (int64_t line = 0; line < lines; line++) {
            const float *src = (const float *)tensor->data + line / inner * in * inner + line % inner;
            double sum = 0;
            for (int64_t i = 0; i < in; i++)
                sum += weights[i] * src[i * inner];
            ((float *)result.data)[(line / inner * out + o) * inner + line % inner] = (float)(sum / total);
        }
    }
    test_tensor_free(tensor);
    *tensor = result;
}

/* ---- The cases ---- */

static void check_case(int channels, const resize *sizes, const variant *kind, irr_layout layout,
                       const char *plan) {
    test_graph graph;
    test_tensors outputs;
    irr_report *report;
    build_graph(channels, sizes, kind, &graph);
    irr_tensor expected = graph.inputs.at[0];
    graph.inputs.at[0] = test_tensor_convert(&expected, IRR_F32, layout);
    for (int axis = sizes->in[0] ? 0 : 1; axis < AXES; axis++)
        resize_axis(sizes, kind->linear, axis, &expected);
    assert_ok(test_graph_run(&graph, NULL, &outputs, &report));
    test_assert_plan(report, plan);
    test_assert_close(&outputs.at[0], &expected, 1e-4,
                      test_format("%d channels, factor %g, %s", channels, sizes->factor, kind->plan));
    irr_report_free(report);
    test_tensor_free(&expected);
    test_tensors_free(&outputs);
    test_graph_free(&graph);
}

static void check_cases(const resize *sizes, int channels) {
    for (int r = 0; r < 3; r++)
        for (int v = 0; v < TEST_LENGTH(variants); v++)
            check_case(channels, &sizes[r], &variants[v], IRR_PLAIN, variants[v].plan);
}

static void the_18_cases(void **state) {
    (void)state;
    check_cases(resizes_4d, 64);
    check_cases(resizes_4d, 3);
}

static void the_5d_cases(void **state) {
    (void)state;
    check_cases(resizes_5d, 17);
    check_cases(resizes_5d, 3);
}

static void a_channels_last_input_is_honoured(void **state) {
    (void)state;
    check_case(3, &resizes_4d[1], &variants[0], IRR_CHANNELS_LAST, "nodes=5 Reorder=1");
    check_case(64, &resizes_4d[2], &variants[1], IRR_CHANNELS_LAST, "nodes=6 Reorder=2");
    check_case(3, &resizes_4d[2], &variants[2], IRR_CHANNELS_LAST, "nodes=5 Reorder=1");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_18_cases), cmocka_unit_test(the_5d_cases),
                                       cmocka_unit_test(a_channels_last_input_is_honoured)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
