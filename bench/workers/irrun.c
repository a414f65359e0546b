/* Settings: threads; reshape, to take the inputs' shapes; winograd 0; fast; channels_last, to hand over the
 * first input and receive the first output in that layout; kernel, to force it on the layer named "subject".
 * This is also compiled against older builds, with BASELINE defined, and then calls only what every release
 * has. */
#include "worker.h"
#include <err.h>
#include <irrun/irrun.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static irr_plan *plan;

static void check(irr_status status) {
    if (status != IRR_OK)
        errx(1, "%s", irr_last_error());
}

static irr_type type_named(const char *name) {
    for (irr_type type = IRR_F32; irr_type_name(type); type++)
        if (strcmp(irr_type_name(type), name) == 0)
            return type;
    errx(1, "unknown type %s", name);
}

static irr_tensor blank_in(irr_layout layout, const irr_tensor *like) {
    irr_tensor blank = *like;
    blank.layout = layout;
    blank.data = allocate(irr_tensor_bytes(&blank));
    return blank;
}

static irr_tensor copy_in(irr_layout layout, const irr_tensor *source) {
    irr_tensor copy = blank_in(layout, source);
    check(irr_tensor_copy(source, &copy));
    return copy;
}

/* As the command and OpenVINO do. Without AMX the kernel refuses, which changes nothing. */
static void ask_for_matrix_tiles(void) {
#ifdef __x86_64__
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    (void)syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA);
#endif
}

void runtime_load(const job *task) {
    ask_for_matrix_tiles();
    irr_options *options;
    check(irr_options_create(&options));
    check(irr_options_set(options, IRR_OPTION_THREADS, integer_setting(task, "threads", 0)));
    check(irr_options_set(options, IRR_OPTION_WINOGRAD, integer_setting(task, "winograd", 1)));
#ifndef BASELINE
    if (setting(task, "fast"))
        check(irr_options_set(options, IRR_OPTION_PRECISION, IRR_PRECISION_FAST));
#endif
    if (setting(task, "kernel"))
        check(irr_options_force_kernel(options, "subject", setting(task, "kernel")));
    irr_network *network;
    check(irr_network_read(task->model, NULL, options, &network));
    for (int i = 0; i < task->input_count && setting(task, "reshape"); i++)
        check(irr_network_set_shape(network, i, (int)task->inputs[i].rank, task->inputs[i].dims));
    check(irr_plan_create(network, options, &plan));
    irr_network_free(network);
    irr_options_free(options);
}

void *runtime_create_request(const job *task) {
    irr_request *request;
    check(irr_request_create(plan, &request));
    for (int i = 0; i < task->input_count; i++) {
        const tensor_header *header = &task->inputs[i];
        irr_tensor input = {
            .type = type_named(header->type), .rank = (int)header->rank, .data = task->input_data[i]};
        memcpy(input.dims, header->dims, sizeof input.dims);
        if (i == 0 && setting(task, "channels_last")) {
            input = copy_in(IRR_CHANNELS_LAST, &input);
            irr_tensor output = blank_in(IRR_CHANNELS_LAST, &irr_plan_output(plan, 0)->tensor);
            check(irr_request_set_output(request, 0, &output));
        }
        check(irr_request_set_input(request, i, &input));
    }
    irr_request_profile(request, setting(task, "layer_only") != NULL);
    return request;
}

void runtime_run(void *request) {
    check(irr_request_run(request));
}

void runtime_write_outputs(void *request) {
    for (int i = 0; i < irr_plan_output_count(plan); i++) {
        irr_tensor output = copy_in(IRR_PLAIN, irr_request_output(request, i));
        write_output(irr_type_name(output.type), output.data, irr_tensor_bytes(&output));
    }
}

double runtime_layer_share(void *request) {
    irr_report *report;
    check(irr_request_report(request, &report));
    double total = 0, reorders = 0;
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        total += node->seconds;
        reorders += strcmp(node->type, "Reorder") == 0 ? node->seconds : 0;
    }
    irr_report_free(report);
    irr_request_profile(request, 1);
    return 1 - reorders / total;
}
