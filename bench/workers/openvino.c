/* Settings: threads; reshape, to take the inputs' shapes; and, in capitals, any property of the CPU device.
 */
#include "worker.h"
#include <ctype.h>
#include <err.h>
#include <openvino/c/openvino.h>
#include <string.h>

static const struct {
    const char *name;
    ov_element_type_e type;
} types[] = {{"f32", F32}, {"i64", I64}, {"i32", I32}, {"u8", U8}, {"f16", F16}, {"boolean", BOOLEAN}};
enum { TYPE_COUNT = sizeof types / sizeof *types };

static ov_compiled_model_t *compiled;
static bool asynchronous;

static void check(ov_status_e status) {
    if (status != OK)
        errx(1, "%s", ov_get_last_err_msg());
}

static ov_element_type_e type_named(const char *name) {
    for (int i = 0; i < TYPE_COUNT; i++)
        if (strcmp(types[i].name, name) == 0)
            return types[i].type;
    errx(1, "unknown type %s", name);
}

static const char *type_name(ov_element_type_e type) {
    for (int i = 0; i < TYPE_COUNT; i++)
        if (types[i].type == type)
            return types[i].name;
    errx(1, "unknown type %d", type);
}

static void compile_reshaped(ov_core_t *core, const job *task) {
    ov_model_t *model;
    check(ov_core_read_model(core, task->model, NULL, &model));
    size_t ports[MAX_INPUTS];
    ov_partial_shape_t shapes[MAX_INPUTS];
    for (int i = 0; i < task->input_count; i++) {
        ports[i] = i;
        check(ov_partial_shape_create_static(task->inputs[i].rank, task->inputs[i].dims, &shapes[i]));
    }
    check(ov_model_reshape_by_port_indexes(model, ports, shapes, task->input_count));
    check(ov_core_compile_model(core, model, "CPU", 0, &compiled));
    ov_model_free(model);
}

void runtime_load(const job *task) {
    ov_core_t *core;
    check(ov_core_create(&core));
    check(ov_core_set_property(core, "CPU", "INFERENCE_NUM_THREADS", setting(task, "threads")));
    check(ov_core_set_property(core, "CPU", "PERF_COUNT", setting(task, "layer_only") ? "YES" : "NO"));
    for (char **pair = task->settings; *pair; pair += 2)
        if (isupper((unsigned char)pair[0][0]))
            check(ov_core_set_property(core, "CPU", pair[0], pair[1]));
    if (setting(task, "reshape"))
        compile_reshaped(core, task);
    else
        check(ov_core_compile_model_from_file(core, task->model, "CPU", 0, &compiled));
    asynchronous =
        integer_setting(task, "requests", 1) > 1; /* as its throughput mode is meant to be driven */
}

void *runtime_create_request(const job *task) {
    ov_infer_request_t *request;
    check(ov_compiled_model_create_infer_request(compiled, &request));
    for (int i = 0; i < task->input_count; i++) {
        ov_shape_t shape;
        ov_tensor_t *input;
        check(ov_shape_create(task->inputs[i].rank, task->inputs[i].dims, &shape));
        check(ov_tensor_create_from_host_ptr(type_named(task->inputs[i].type), shape, task->input_data[i],
                                             &input));
        check(ov_infer_request_set_input_tensor_by_index(request, i, input));
    }
    return request;
}

void runtime_run(void *request) {
    if (asynchronous) {
        check(ov_infer_request_start_async(request));
        check(ov_infer_request_wait(request));
    } else {
        check(ov_infer_request_infer(request));
    }
}

void runtime_write_outputs(void *request) {
    size_t count;
    check(ov_compiled_model_outputs_size(compiled, &count));
    for (size_t i = 0; i < count; i++) {
        ov_tensor_t *output;
        ov_element_type_e type;
        size_t bytes;
        void *data;
        check(ov_infer_request_get_output_tensor_by_index(request, i, &output));
        check(ov_tensor_get_element_type(output, &type));
        check(ov_tensor_get_byte_size(output, &bytes));
        check(ov_tensor_data(output, &data));
        write_output(type_name(type), data, (int64_t)bytes);
    }
}

double runtime_layer_share(void *request) {
    ov_profiling_info_list_t nodes;
    check(ov_infer_request_get_profiling_info(request, &nodes));
    int64_t total = 0, others = 0;
    for (size_t i = 0; i < nodes.size; i++) {
        const ov_profiling_info_t *node = &nodes.profiling_infos[i];
        total += node->real_time;
        if (strcmp(node->node_type, "Reorder") == 0 || strcmp(node->node_name, "producer") == 0)
            others += node->real_time;
    }
    ov_profiling_info_list_free(&nodes);
    return 1 - (double)others / (double)total;
}
