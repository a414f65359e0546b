#include "cli/output/nodes.h"

#include "cli/base/files.h"
#include <math.h>

static double gigaflops(double flops, double seconds) {
    return seconds > 0 ? 1e-9 * flops / seconds : 0;
}

static short_text type_text(const irr_node_info *node) {
    short_text text;
    snprintf(text.text, sizeof text.text, "%s%s%s", node->type, *node->fused ? "+" : "", node->fused);
    return printable(text.text);
}

static int at_least(int width, const char *text) {
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

/* The seconds that a node would take at the peak of its arithmetic. In 16 bits that is half the peak of
 * bytes. */
static double least_seconds(const irr_node_info *node, const peaks *peak) {
    const bool paired = node->arithmetic == IRR_I16 || node->arithmetic == IRR_BF16;
    return 1e-9 * node->flops /
           (node->arithmetic == IRR_I8 ? peak->integers
            : paired                   ? fmax(peak->integers / 2, peak->floats)
                                       : peak->floats);
}

peaks measure_peaks(const irr_plan *plan, const irr_report *report) {
    peaks peak = {irr_plan_measure_peak(plan) * irr_plan_threads(plan), 0};
    for (int i = 0; i < irr_report_node_count(report) && peak.integers == 0; i++)
        if (irr_report_node(report, i)->arithmetic == IRR_I8 ||
            irr_report_node(report, i)->arithmetic == IRR_I16 ||
            irr_report_node(report, i)->arithmetic == IRR_BF16)
            peak.integers = irr_plan_measure_integer_peak(plan) * irr_plan_threads(plan);
    return peak;
}

static void print_times(double seconds, double flops, double total_seconds, double least) {
    printf("%9.3f %5.1f%% ", 1e3 * seconds, total_seconds > 0 ? 100 * seconds / total_seconds : 0);
    double speed = gigaflops(flops, seconds);
    if (speed > 0)
        printf("%8.1f %6.0f%%  ", speed, 100 * least / seconds);
    else
        printf("%8s %7s  ", "-", "-");
}

void print_node_table(const irr_report *report, const peaks *peak) {
    int count = irr_report_node_count(report), type_width = 4, kernel_width = 6, shape_width = 5;
    double seconds = 0, flops = 0, least = 0;
    for (int i = 0; i < count; i++) {
        const irr_node_info *node = irr_report_node(report, i);
        type_width = at_least(type_width, type_text(node).text);
        kernel_width = at_least(kernel_width, node->kernel);
        shape_width = at_least(shape_width, shape_text(&node->output).text);
        seconds += node->seconds;
        flops += node->flops;
        least += peak ? least_seconds(node, peak) : 0;
    }
    static const char row[] = "%-*s  %-*s  %-10s  %-13s  %-*s  %s\n";
    if (peak)
        printf("%9s %6s %8s %7s  ", "ms", "share", "GFLOP/s", "of peak");
    printf(row, type_width, "type", kernel_width, "kernel", "arithmetic", "layout", shape_width, "shape",
           "name");
    for (int i = 0; i < count; i++) {
        const irr_node_info *node = irr_report_node(report, i);
        if (peak)
            print_times(node->seconds, node->flops, seconds, least_seconds(node, peak));
        printf(row, type_width, type_text(node).text, kernel_width, printable(node->kernel).text,
               irr_type_name(node->arithmetic), irr_layout_name(node->output.layout), shape_width,
               shape_text(&node->output).text, printable(node->name).text);
    }
    if (peak)
        print_times(seconds, flops, seconds, least);
    printf("%d nodes, %.3f GFLOP, %.1f MB of tensors", count, 1e-9 * flops,
           1e-6 * (double)irr_report_arena_bytes(report));
    if (peak)
        printf("; the measured FMA peak is %.1f GFLOP/s", peak->floats);
    if (peak && peak->integers > 0)
        printf(", and that of 8-bit integers %.1f GOP/s", peak->integers);
    putchar('\n');
}

json_t *nodes_to_json(const irr_report *report, const peaks *peak) {
    json_t *list = json_array();
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        json_t *entry = checked(json_pack(
            "{so so so ss ss so so so}", "name", to_json_text(node->name), "type", to_json_text(node->type),
            "kernel", to_json_text(node->kernel), "arithmetic", irr_type_name(node->arithmetic), "layout",
            irr_layout_name(node->output.layout), "fused", to_json_text(node->fused), "shape",
            to_json_shape(&node->output), "flops", to_json_number(node->flops)));
        double speed = gigaflops(node->flops, node->seconds);
        if (peak)
            json_object_update_new(
                entry, json_pack("{sf sf sf}", "ms", 1e3 * node->seconds, "gflops", speed, "peak_share",
                                 speed > 0 ? least_seconds(node, peak) / node->seconds : 0));
        json_array_append_new(list, entry);
    }
    return list;
}

bool write_trace(const char *path, const irr_report *report) {
    json_t *events = json_array();
    const irr_span_info *span;
    for (int i = 0; (span = irr_report_span(report, i)); i++) {
        const irr_node_info *node = irr_report_node(report, span->node);
        json_t *details =
            json_pack("{so ss so}", "kernel", to_json_text(node->kernel), "layout",
                      irr_layout_name(node->output.layout), "shape", to_json_shape(&node->output));
        json_array_append_new(events, json_pack("{so so ss si si sf sf so}", "name", to_json_text(node->name),
                                                "cat", to_json_text(node->type), "ph", "X", "pid", 1, "tid",
                                                span->thread, "ts", 1e6 * span->begin, "dur",
                                                1e6 * (span->end - span->begin), "args", details));
    }
    json_t *trace = checked(json_pack("{so ss}", "traceEvents", events, "displayTimeUnit", "ms"));
    bool written = file_write(path, write_json, trace);
    json_decref(trace);
    return written;
}
