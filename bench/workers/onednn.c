/* One convolution backward-data in oneDNN, in the layouts that it picks. The inputs are the square data and
 * weights of a ConvolutionBackpropData layer. Settings: stride, pad, side (of the output), and
 * deconvolution 1 for that primitive instead. */
#include "worker.h"
#include <err.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

enum { INPUT, WEIGHTS, OUTPUT, OPERANDS };

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t primitive;
static dnnl_exec_arg_t arguments[OPERANDS];
static dnnl_memory_t plain[OPERANDS];

static void check(dnnl_status_t status) {
    if (status != dnnl_success)
        errx(1, "%s", dnnl_status2str(status));
}

static dnnl_memory_desc_t describe(const int64_t *dims, dnnl_format_tag_t format) {
    dnnl_memory_desc_t description;
    check(dnnl_memory_desc_create_with_tag(&description, 4, dims, dnnl_f32, format));
    return description;
}

static const_dnnl_memory_desc_t description_of(dnnl_memory_t memory) {
    const_dnnl_memory_desc_t description;
    check(dnnl_memory_get_memory_desc(memory, &description));
    return description;
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to) {
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t copy;
    check(dnnl_reorder_primitive_desc_create(&plan, description_of(from), engine, description_of(to), engine,
                                             NULL));
    check(dnnl_primitive_create(&copy, plan));
    check(dnnl_primitive_execute(copy, stream, 2,
                                 (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}));
    check(dnnl_stream_wait(stream));
}

static dnnl_primitive_desc_t plan_primitive(const job *task, dnnl_memory_desc_t *any, int deconvolution) {
    int64_t stride = integer_setting(task, "stride", 1), pad = integer_setting(task, "pad", 0);
    int64_t reach = (task->inputs[INPUT].dims[2] - 1) * stride + task->inputs[WEIGHTS].dims[2];
    int64_t pad_end = reach - pad - integer_setting(task, "side", 0);
    dnnl_dims_t strides = {stride, stride}, gaps = {0}, begin = {pad, pad}, end = {pad_end, pad_end};
    dnnl_primitive_desc_t plan;
    if (deconvolution)
        check(dnnl_deconvolution_forward_primitive_desc_create(
            &plan, engine, dnnl_forward_inference, dnnl_deconvolution_direct, any[INPUT], any[WEIGHTS], NULL,
            any[OUTPUT], strides, gaps, begin, end, NULL));
    else
        check(dnnl_convolution_backward_data_primitive_desc_create(&plan, engine, dnnl_convolution_auto,
                                                                   any[OUTPUT], any[WEIGHTS], any[INPUT],
                                                                   strides, gaps, begin, end, NULL, NULL));
    return plan;
}

void runtime_load(const job *task) {
    check(dnnl_engine_create(&engine, dnnl_cpu, 0));
    check(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    int deconvolution = integer_setting(task, "deconvolution", 0);
    const int64_t *weights = task->inputs[WEIGHTS].dims;
    int64_t side = integer_setting(task, "side", 0);
    dnnl_dims_t output = {1, weights[1], side, side},
                swapped = {weights[1], weights[0], weights[2], weights[3]};
    const int64_t *dims[] = {task->inputs[INPUT].dims, deconvolution ? swapped : weights, output};
    void *data[] = {task->input_data[INPUT], task->input_data[WEIGHTS],
                    allocate(weights[1] * side * side * (int64_t)sizeof(float))};
    int roles[] = {deconvolution ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS,
                   deconvolution ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC};

    dnnl_memory_desc_t any[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        any[i] = describe(dims[i], dnnl_format_tag_any);
    dnnl_primitive_desc_t plan = plan_primitive(task, any, deconvolution);
    check(dnnl_primitive_create(&primitive, plan));
    for (int i = 0; i < OPERANDS; i++) {
        dnnl_format_tag_t format = i == WEIGHTS && deconvolution ? dnnl_bacd : dnnl_abcd;
        check(dnnl_memory_create(&plain[i], describe(dims[i], format), engine, data[i]));
        const_dnnl_memory_desc_t picked =
            dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, roles[i]);
        arguments[i].arg = roles[i];
        check(dnnl_memory_create(&arguments[i].memory, picked, engine, DNNL_MEMORY_ALLOCATE));
        if (i != OUTPUT)
            reorder(plain[i], arguments[i].memory);
    }
}

void *runtime_create_request(const job *task) {
    (void)task;
    return arguments;
}

void runtime_run(void *request) {
    check(dnnl_primitive_execute(primitive, stream, OPERANDS, request));
    check(dnnl_stream_wait(stream));
}

void runtime_write_outputs(void *request) {
    reorder(((dnnl_exec_arg_t *)request)[OUTPUT].memory, plain[OUTPUT]);
    void *data;
    check(dnnl_memory_get_data_handle(plain[OUTPUT], &data));
    write_output("f32", data, (int64_t)dnnl_memory_desc_get_size(description_of(plain[OUTPUT])));
}

double runtime_layer_share(void *request) {
    (void)request;
    return 1;
}
