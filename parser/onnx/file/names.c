#include "parser/onnx/file/names.h"

#include <stdlib.h>
#include <string.h>

/* What the nodes read, their bodies included: node i reads names[first[i]..first[i + 1]). */
typedef struct reads {
    const char **names;
    int count, *first;
} reads;

static irr_status add_read(irr_region *region, reads *all, const char *name) {
    IRR_ALLOCATED(all->names = irr_region_grow(region, all->names, all->count, sizeof(char *)));
    all->names[all->count++] = name;
    return IRR_OK;
}

/* Recurses on the nesting of bodies, which is limited. */
static irr_status list_reads(irr_region *region, const irr_onnx_node *node, reads *all) {
    for (int i = 0; i < node->input_count; i++)
        if (*node->inputs[i])
            IRR_TRY(add_read(region, all, node->inputs[i]));
    for (int i = 0; i < node->attribute_count; i++) {
        irr_onnx_graph *body = node->attributes[i].graph;
        IRR_TRY(body ? irr_onnx_index_names(region, body) : IRR_OK);
        for (int k = 0; body && k < body->name_count; k++)
            if (body->names[k].origin == IRR_FROM_OUTSIDE)
                IRR_TRY(add_read(region, all, body->names[k].text));
    }
    return IRR_OK;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(((const irr_onnx_name *)a)->text, ((const irr_onnx_name *)b)->text);
}

static int compare_mentions(const void *left, const void *right) {
    const irr_onnx_name *a = left, *b = right;
    const int order = compare_texts(a, b);
    return order ? order : a->origin != b->origin ? (int)a->origin - (int)b->origin : b->index - a->index;
}

irr_onnx_name *irr_onnx_find_name(const irr_onnx_graph *graph, const char *text) {
    return bsearch(&(irr_onnx_name){.text = text}, graph->names, (size_t)graph->name_count,
                   sizeof *graph->names, compare_texts);
}

static void mention(irr_onnx_graph *graph, const char *text, irr_onnx_origin origin, int index) {
    if (*text)
        graph->names[graph->name_count++] = (irr_onnx_name){text, origin, index, IRR_DYNAMIC};
}

static irr_status list_mentions(irr_region *region, irr_onnx_graph *graph, const reads *all) {
    int64_t count = (int64_t)all->count + graph->initializer_count + graph->input_count + graph->output_count;
    for (int i = 0; i < graph->node_count; i++)
        count += graph->nodes[i].output_count;
    IRR_ALLOCATED(graph->names = IRR_NEW(region, irr_onnx_name, count));
    for (int i = 0; i < graph->initializer_count; i++)
        mention(graph, graph->initializers[i]->name, IRR_FROM_INITIALIZER, i);
    for (int i = 0; i < graph->input_count; i++) {
        IRR_REQUIRE(*graph->inputs[i].name, "an input has no name");
        mention(graph, graph->inputs[i].name, IRR_FROM_INPUT, i);
    }
    for (int i = 0; i < graph->node_count; i++)
        for (int k = 0; k < graph->nodes[i].output_count; k++)
            mention(graph, graph->nodes[i].outputs[k], IRR_FROM_NODE, i);
    for (int i = 0; i < all->count; i++)
        mention(graph, all->names[i], IRR_FROM_OUTSIDE, 0);
    for (int i = 0; i < graph->output_count; i++) {
        IRR_REQUIRE(*graph->outputs[i].name, "an output has no name");
        mention(graph, graph->outputs[i].name, IRR_FROM_OUTSIDE, 0);
    }
    return IRR_OK;
}

/* Of initializers with one name, which quantisers write, the last counts. */
static irr_status merge_mentions(irr_onnx_graph *graph) {
    irr_onnx_name *names = graph->names;
    int kept = 0;
    qsort(names, (size_t)graph->name_count, sizeof *names, compare_mentions);
    for (int i = 0; i < graph->name_count; i++) {
        if (!kept || compare_texts(&names[kept - 1], &names[i]))
            names[kept++] = names[i];
        else
            IRR_REQUIRE(
                names[i].origin == IRR_FROM_OUTSIDE ||
                    (names[kept - 1].origin == IRR_FROM_INITIALIZER && names[i].origin != IRR_FROM_NODE),
                "two tensors are named '%.200s'", names[i].text);
    }
    graph->name_count = kept;
    return IRR_OK;
}

static void note_ranks(const irr_onnx_graph *graph, int count, const irr_onnx_port *ports) {
    for (int i = 0; i < count; i++) {
        irr_onnx_name *name = irr_onnx_find_name(graph, ports[i].name);
        if (name)
            name->declared_rank = ports[i].shape.rank;
    }
}

/* Files should list their nodes in order, but tools that edit them often do not. Depth first. */
static irr_status sort_nodes(irr_region *region, irr_onnx_graph *graph, const reads *all) {
    enum { UNSEEN, OPEN, PLACED };
    int *stack = IRR_NEW(region, int, graph->node_count), *done = IRR_NEW(region, int, graph->node_count);
    char *states = IRR_NEW(region, char, graph->node_count);
    IRR_ALLOCATED(stack && done && states && (graph->order = IRR_NEW(region, int, graph->node_count)));
    for (int root = 0, placed = 0, depth = 0; root < graph->node_count; root++) {
        if (states[root] == UNSEEN)
            stack[depth++] = root;
        while (depth) {
            const int node = stack[depth - 1], next = all->first[node] + done[node]++;
            states[node] = OPEN;
            if (next == all->first[node + 1] || !all->names) {
                states[node] = PLACED;
                graph->order[placed++] = stack[--depth];
                continue;
            }
            const irr_onnx_name *name = irr_onnx_find_name(graph, all->names[next]);
            if (name->origin != IRR_FROM_NODE || states[name->index] == PLACED)
                continue;
            IRR_REQUIRE(states[name->index] == UNSEEN, "layer '%.200s' lies on a cycle",
                        graph->nodes[node].name);
            stack[depth++] = name->index;
        }
    }
    return IRR_OK;
}

irr_status irr_onnx_index_names(irr_region *region, irr_onnx_graph *graph) {
    if (graph->order)
        return IRR_OK;
    reads all = {.first = IRR_NEW(region, int, graph->node_count + 1)};
    IRR_ALLOCATED(all.first);
    for (int i = 0; i < graph->node_count; i++) {
        IRR_TRY(list_reads(region, &graph->nodes[i], &all));
        all.first[i + 1] = all.count;
    }
    IRR_TRY(list_mentions(region, graph, &all));
    IRR_TRY(merge_mentions(graph));
    note_ranks(graph, graph->hint_count, graph->hints);
    return sort_nodes(region, graph, &all);
}
