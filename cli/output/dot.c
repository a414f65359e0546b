#include "cli/output/dot.h"

/* Inside a quoted label, where a backslash and an ampersand have meanings too. */
static void print_escaped(const char *text) {
    short_text plain = printable(text);
    for (const char *c = plain.text; *c; c++)
        if (*c == '&')
            fputs("&amp;", stdout);
        else
            printf("%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
}

static void print_node(int index, const irr_node_info *node) {
    bool is_port = strcmp(node->type, "Input") == 0 || strcmp(node->type, "Output") == 0;
    const char *colour = strcmp(node->type, "Reorder") == 0 ? "orange" : is_port ? "lightblue" : "whitesmoke";
    printf("  n%d [fillcolor=%s, label=\"", index, colour);
    print_escaped(node->name);
    fputs("\\n", stdout);
    print_escaped(node->type);
    fputs(*node->fused ? "+" : "", stdout);
    print_escaped(node->fused);
    fputs("\\n", stdout);
    print_escaped(node->kernel);
    puts("\"];");
}

static void print_edge(int from, int to, const irr_tensor *tensor) {
    const char *colour = tensor->layout == IRR_PLAIN           ? "black"
                         : tensor->layout == IRR_CHANNELS_LAST ? "blue"
                                                               : "darkgreen";
    printf("  n%d -> n%d [color=%s, fontcolor=%s, label=\" %s %s\\n %s\"];\n", from, to, colour, colour,
           irr_type_name(tensor->type), shape_text(tensor).text, irr_layout_name(tensor->layout));
}

void print_dot(const irr_report *report) {
    puts("digraph plan {\n"
         "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n"
         "  edge [fontname=Helvetica, fontsize=9];");
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        print_node(i, node);
        for (int port = 0; port < node->input_count; port++)
            if (node->inputs[port] >= 0)
                print_edge(node->inputs[port], i, &irr_report_node(report, node->inputs[port])->output);
    }
    puts("}");
}
