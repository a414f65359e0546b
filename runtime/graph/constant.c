/* Constants are read or computed when somebody needs them and released soon after, so that planning holds one
 * decompressed weight at a time, and none at all when the packed form is already there. */
#include "runtime/graph/constant.h"
#include "runtime/graph/network.h"
#include "runtime/graph/team.h"
#include <string.h>

/* Results up to this size live in the graph's region. */
enum { SMALL_BYTES = 1024 };

/* Fresh memory costs more than reading into it, so stored constants share a buffer. One that is larger than
 * this would keep that buffer large for the rest of the planning. */
enum { MOST_STAGED = 16 << 20 };

static void free_data(void *argument) {
    irr_value *value = argument;
    if (value->owns_data) {
        irr_free((void *)value->data);
        value->data = NULL;
        value->owns_data = false;
    }
}

void irr_constant_release(irr_value *value) {
    if (value->owns_data) {
        value->producer->graph->budget->held -= irr_bytes(value);
        free_data(value);
    }
}

static irr_status allocate(irr_value *value, void **data) {
    irr_graph *graph = value->producer->graph;
    const int64_t bytes = irr_bytes(value);
    if (!value->data && bytes <= SMALL_BYTES) {
        IRR_ALLOCATED(value->data = irr_region_alloc(graph->region, bytes, 1));
    } else if (!value->data) {
        IRR_TRY(irr_budget_take(graph->budget, bytes));
        IRR_TRY(irr_region_adopt(graph->region, free_data, value));
        IRR_ALLOCATED(value->data = irr_alloc(bytes));
        value->owns_data = true;
    }
    *data = (void *)value->data;
    return IRR_OK;
}

static irr_status run_reference(irr_node *node, void **pointers, char *temporary, int64_t scratch_stride) {
    bool empty = true;
    for (int i = 0; i < node->input_count; i++)
        pointers[i] = (void *)node->in[i]->data;
    for (int i = 0; i < node->output_count; i++) {
        IRR_TRY(allocate(node->out[i], &pointers[node->input_count + i]));
        empty &= irr_count(node->out[i]) == 0;
    }
    if (empty)
        return IRR_OK;
    void *memory = NULL;
    irr_team team = {node->graph->job, temporary + irr_round_up(node->work_bytes, IRR_ALIGNMENT),
                     scratch_stride, NULL};
    const irr_call call = {.node = node,
                           .in = (const void *const *)pointers,
                           .out = pointers + node->input_count,
                           .work = temporary,
                           .scratch = team.scratch,
                           .team = &team,
                           .memory = &memory};
    const irr_status status = (node->choice ? node->choice->impl->run : node->op->reference)(&call);
    if (memory)
        node->op->forget(memory);
    return status;
}

irr_status irr_constant_fold(irr_node *node) {
    const irr_context *context = node->graph->context;
    const int64_t stride = irr_round_up(node->scratch_bytes, IRR_ALIGNMENT);
    const int64_t bytes = irr_size_add(irr_round_up(node->work_bytes, IRR_ALIGNMENT),
                                       irr_size_mul(stride, irr_pool_threads(context->pool)));
    IRR_TRY(irr_budget_check(node->graph->budget, bytes));
    void **pointers = irr_alloc((node->input_count + node->output_count) * (int64_t)sizeof(void *));
    char *temporary = irr_alloc(bytes);
    const irr_status status = pointers && temporary ? run_reference(node, pointers, temporary, stride)
                                                    : irr_fail(IRR_ERROR_MEMORY, "out of memory");
    irr_free(pointers);
    irr_free(temporary);
    return status;
}

static irr_network *network_of(const irr_value *value) {
    return value->producer->graph->context->network;
}

void irr_constant_defer(irr_value *value) {
    if (!value->stored &&
        !irr_snapshot_has_loaded(network_of(value)->snapshot, value->data, irr_bytes(value))) {
        value->stored = value->data;
        value->data = NULL;
    }
}

static irr_status copy_stored(const irr_value *value, void *copy) {
    const irr_network *network = network_of(value);
    return irr_network_blame_weights(network,
                                     irr_snapshot_copy(network->snapshot, value->producer->graph->job,
                                                       value->stored, irr_bytes(value), copy));
}

static irr_status read_stored(irr_value *value) {
    void *data;
    IRR_TRY(allocate(value, &data));
    const irr_status status = copy_stored(value, data);
    if (status)
        irr_constant_release(value);
    return status;
}

irr_status irr_constant_load(const irr_value *value, int64_t offset, int64_t bytes) {
    const irr_network *network = network_of(value);
    return irr_network_blame_weights(
        network, irr_snapshot_load(network->snapshot, (const char *)value->stored + offset, bytes));
}

typedef struct pending {
    irr_node *node;
    int next_input;
} pending;

/* Depth first, on an explicit stack. */
static irr_status evaluate(irr_value *value, irr_buffer *buffer) {
    irr_node *entered = value->producer;
    for (int64_t depth = 0; entered || depth;) {
        if (entered) {
            const int64_t used = depth * (int64_t)sizeof(pending);
            IRR_TRY(irr_buffer_reserve(buffer, entered->graph->budget, used + 8 * (int64_t)sizeof(pending),
                                       used));
            ((pending *)buffer->data)[depth++] = (pending){entered, 0};
        }
        pending *top = (pending *)buffer->data + depth - 1;
        irr_node *node = top->node;
        while (top->next_input < node->input_count && node->in[top->next_input]->data)
            top->next_input++;
        entered = NULL;
        if (top->next_input < node->input_count) {
            entered = node->in[top->next_input]->producer;
            continue;
        }
        IRR_TRY(
            irr_node_blame(node, node->out[0]->stored ? read_stored(node->out[0]) : irr_constant_fold(node)));
        for (int i = 0; i < node->input_count; i++)
            if (node->in[i]->use_count == 1 && !node->in[i]->pinned)
                irr_constant_release(node->in[i]);
        depth--;
    }
    return IRR_OK;
}

irr_status irr_constant_evaluate(irr_value *value) {
    if (value->data)
        return IRR_OK;
    irr_buffer stack = {0};
    const irr_status status = evaluate(value, &stack);
    irr_buffer_free(&stack);
    return status;
}

irr_status irr_constant_borrow(irr_value *value, const void **data) {
    irr_graph *graph = value->producer->graph;
    if (value->data || !value->stored || irr_bytes(value) > MOST_STAGED) {
        IRR_TRY(irr_constant_evaluate(value));
        *data = value->data;
        return IRR_OK;
    }
    IRR_TRY(irr_buffer_reserve(&graph->staging, graph->budget, irr_bytes(value), 0));
    *data = graph->staging.data;
    return copy_stored(value, graph->staging.data);
}

irr_status irr_constant_data(irr_value *value, const void **data) {
    if (!value->constant) {
        value->wanted = true;
        return irr_fail(IRR_DEFERRED, "input '%.200s' must be constant", value->label);
    }
    value->pinned = true;
    IRR_TRY(irr_constant_evaluate(value));
    *data = value->data;
    return IRR_OK;
}

static irr_status read_as(irr_value *value, irr_type type, int least, int capacity, void *values,
                          int *count) {
    const int64_t found = irr_count(value);
    IRR_REQUIRE(found >= least && found <= capacity,
                "input '%.200s' has %lld elements, but %s %d %s expected", value->label, (long long)found,
                least == capacity ? "exactly" : "at most", capacity, capacity == 1 ? "is" : "are");
    if (count)
        *count = (int)found;
    if (!found)
        return IRR_OK;
    const void *data;
    IRR_TRY(irr_constant_data(value, &data));
    irr_convert(value->type, data, type, values, found);
    return IRR_OK;
}

irr_status irr_constant_ints(irr_value *value, int capacity, int64_t *values, int *count) {
    return read_as(value, IRR_I64, 0, capacity, values, count);
}

irr_status irr_constant_floats(irr_value *value, int capacity, float *values, int *count) {
    return read_as(value, IRR_F32, 0, capacity, values, count);
}

irr_status irr_constant_int(irr_value *value, int64_t *result) {
    return read_as(value, IRR_I64, 1, 1, result, NULL);
}
irr_status irr_constant_float(irr_value *value, float *result) {
    return read_as(value, IRR_F32, 1, 1, result, NULL);
}
