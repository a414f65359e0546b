#include "runtime/graph/check.h"
#include "runtime/graph/op.h"
#include <stdlib.h>

/* What the walk has seen of one value. */
typedef struct seen {
    const irr_value *value; /* once its producer has come */
    int reads;
} seen;

static irr_status check_input(const irr_node *node, int port, seen *values) {
    const irr_value *value = node->in[port];
    IRR_REQUIRE(value, "input %d is missing", port);
    IRR_REQUIRE(value->serial < node->graph->value_count && values[value->serial].value == value,
                "input %d ('%.200s') comes from no earlier layer of the graph", port, value->label);
    const irr_use *use = node->use_of_input[port];
    IRR_REQUIRE(use->node == node && use->port == port, "the use of input %d names another reader", port);
    values[value->serial].reads++;
    return IRR_OK;
}

static irr_status check_output(const irr_node *node, int port, seen *values) {
    const irr_value *value = node->out[port];
    IRR_REQUIRE(value->producer == node, "output %d has another producer", port);
    IRR_REQUIRE(value->serial < node->graph->value_count && !values[value->serial].value,
                "output %d has no serial number of its own", port);
    values[value->serial].value = value;
    const irr_tensor tensor = irr_value_tensor(value);
    IRR_REQUIRE(value->sized_at_run_time || irr_tensor_bytes(&tensor) >= 0, "output %d has no static shape",
                port);
    IRR_REQUIRE(node->op != &irr_op_constant || (value->constant && (value->data || value->stored)),
                "it has no data");
    for (int i = 0; value->constant && i < node->input_count; i++)
        IRR_REQUIRE(node->in[i]->constant, "output %d is constant, but input %d is not", port, i);
    return IRR_OK;
}

static irr_status check_node(const irr_graph *graph, const irr_node *node, seen *values) {
    IRR_REQUIRE(node->graph == graph && node->op, "it is of another graph, or has no operator");
    IRR_REQUIRE((node->previous ? node->previous->next : graph->first) == node &&
                    (node->next ? node->next->previous : graph->last) == node,
                "its neighbours do not link to it");
    for (int port = 0; port < node->input_count; port++)
        IRR_TRY(check_input(node, port, values));
    for (int port = 0; port < node->output_count; port++)
        IRR_TRY(check_output(node, port, values));
    return IRR_OK;
}

static irr_status check_uses(const irr_value *value, int reads) {
    int count = 0;
    for (const irr_use *use = value->uses, *previous = NULL; use; previous = use, use = use->next, count++)
        IRR_REQUIRE(use->previous == previous && use->port < use->node->input_count &&
                        use->node->in[use->port] == value,
                    "an output lists a use that is none");
    IRR_REQUIRE(count == reads && count == value->use_count,
                "an output is read %d times, but lists %d uses and counts %d", reads, count,
                value->use_count);
    return IRR_OK;
}

static irr_status check_ports(irr_node *const *ports, int count, int found, const irr_op *op) {
    IRR_REQUIRE(found == count, "the graph lists %d ports of type %s, but has %d", count, op->type, found);
    for (int i = 0; i < count; i++)
        IRR_REQUIRE(ports[i]->op == op, "port '%.200s' is no %s", ports[i]->name, op->type);
    return IRR_OK;
}

static irr_status check_graph(const irr_graph *graph, seen *values) {
    int nodes = 0, inputs = 0, outputs = 0;
    IRR_EACH_NODE (node, graph) {
        IRR_TRY(irr_node_blame(node, check_node(graph, node, values)));
        nodes++;
        inputs += node->op == &irr_op_input;
        outputs += node->op == &irr_op_output;
    }
    IRR_REQUIRE(nodes == graph->node_count, "the graph counts %d layers, but has %d", graph->node_count,
                nodes);
    IRR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            IRR_TRY(irr_node_blame(node, check_uses(node->out[i], values[node->out[i]->serial].reads)));
    IRR_TRY(check_ports(graph->inputs, graph->input_count, inputs, &irr_op_input));
    return check_ports(graph->outputs, graph->output_count, outputs, &irr_op_output);
}

irr_status irr_graph_check(const irr_graph *graph, const char *pass) {
#ifdef NDEBUG
    if (!getenv("IRRUN_CHECK_GRAPHS"))
        return IRR_OK;
#endif
    seen *values = irr_alloc_zeroed(graph->value_count * (int64_t)sizeof(seen));
    IRR_ALLOCATED(values);
    const irr_status status = check_graph(graph, values);
    irr_free(values);
    if (status)
        irr_error_prepend("a bug in irrun: %s broke the graph", pass);
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    IRR_ASSERT(status == IRR_OK); /* a fuzzer takes any failure for a refusal */
#endif
    return status;
}
