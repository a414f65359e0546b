#include "cli/output/nodes.h"

#include "cli/base/files.h"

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

static void print_times(double seconds, double flops, double total_seconds, double peak) {
    printf("%9.3f %5.1f%% ", 1e3 * seconds, total_seconds > 0 ? 100 * seconds / total_seconds : 0);
    double speed = gigaflops(flops, seconds);
    if (speed > 0)
        printf("%8.1f %6.0f%%  ", speed, 100 * speed / peak);
    else
        printf("%8s %7s  ", "-", "-");
}

void print_node_table(const irr_report *report, double peak) {
    int count = irr_report_node_count(report), type_width = 4, kernel_width = 6, shape_width = 5;
    double seconds = 0, flops = 0;
    for (int i = 0; i < count; i++) {
        const irr_node_info *node = irr_report_node(report, i);
        type_width = at_least(type_width, type_text(node).text);
        kernel_width = at_least(kernel_width, node->kernel);
        shape_width = at_least(shape_width, shape_text(&node->output).text);
        seconds += node->seconds;
        flops += node->flops;
    }
    static const char row[] = "%-*s  %-*s  %-13s  %-*s  %s\n";
    if (peak > 0)
        printf("%9s %6s %8s %7s  ", "ms", "share", "GFLOP/s", "of peak");
    printf(row, type_width, "type", kernel_width, "kernel", "layout", shape_width, "shape", "name");
    for (int i = 0; i < count; i++) {
        const irr_node_info *node = irr_report_node(report, i);
        if (peak > 0)
            print_times(node->seconds, node->flops, seconds, peak);
        printf(row, type_width, type_text(node).text, kernel_width, printable(node->kernel).text,
               irr_layout_name(node->output.layout), shape_width, shape_text(&node->output).text,
               printable(node->name).text);
    }
    if (peak > 0)
        print_times(seconds, flops, seconds, peak);
    printf("%d nodes, %.3f GFLOP, %.1f MB of tensors", count, 1e-9 * flops,
           1e-6 * (double)irr_report_arena_bytes(report));
    if (peak > 0)
        printf("; the measured FMA peak is %.1f GFLOP/s", peak);
    putchar('\n');
}

json_t *nodes_to_json(const irr_report *report, double peak) {
    json_t *list = json_array();
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        json_t *entry =
            checked(json_pack("{so so so ss so so so}", "name", to_json_text(node->name), "type",
                              to_json_text(node->type), "kernel", to_json_text(node->kernel), "layout",
                              irr_layout_name(node->output.layout), "fused", to_json_text(node->fused),
                              "shape", to_json_shape(&node->output), "flops", to_json_number(node->flops)));
        double speed = gigaflops(node->flops, node->seconds);
        if (peak > 0)
            json_object_update_new(entry, json_pack("{sf sf sf}", "ms", 1e3 * node->seconds, "gflops", speed,
                                                    "peak_share", speed / peak));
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
