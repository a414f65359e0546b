#include "layers/control/cache.h"
#include "layers/common/operands.h"
#include "layers/control/state.h"
#include "runtime/graph/box.h"
#include "runtime/run/variables.h"

static void deliver(const irr_call *call, irr_cache *cache) {
    irr_tensor *box = call->out[0];
    *box = irr_cache_tensor(cache);
    box->data = cache;
}

static irr_cache *cache_of(const irr_call *call) {
    return ((const irr_tensor *)call->in[0])->data;
}

static irr_status replace(const irr_call *call, const char *name, irr_cache *made) {
    irr_cache *cache;
    IRR_TRY(irr_variable_write_cache(call->run, name, made, &cache));
    deliver(call, cache);
    return IRR_OK;
}

/* ---- Opening ---- */

typedef struct opening {
    irr_variable variable;
    bool transposed;
} opening;

static irr_status infer_open(irr_node *node) {
    opening *self = node->params;
    IRR_TRY(irr_variable_plan(node, &self->variable));
    IRR_TRY(irr_attr_bool(node, IRR_CACHE_TRANSPOSED, &self->transposed));
    return irr_declare_box(node->out[0]);
}

static irr_status start_from(const irr_call *call, const irr_tensor *initial) {
    const opening *self = call->node->params;
    irr_cache made;
    IRR_TRY(irr_cache_from_tensor(initial, self->transposed, &call->run->budget, &made));
    return replace(call, self->variable.name, &made);
}

static irr_status run_open(const irr_call *call) {
    const opening *self = call->node->params;
    irr_cache *cache;
    IRR_TRY(irr_variable_open_cache(call->run, self->variable.name, self->transposed, &cache));
    if (!cache)
        return irr_variable_start(call, &self->variable, start_from);
    deliver(call, cache);
    return IRR_OK;
}

const irr_op irr_op_open_cache = {.type = "OpenCache",
                                  .max_inputs = IRR_MANY,
                                  .params_size = sizeof(opening),
                                  .flags = IRR_OP_STATEFUL,
                                  .infer = infer_open,
                                  .reference = run_open};

/* ---- Picking ---- */

static irr_status infer_pick(irr_node *node) {
    IRR_TRY(irr_expect_integer(node, 1));
    IRR_TRY(irr_expect_rank(node, 1, 1, 1));
    node->scratch_bytes = irr_size_mul(irr_count(node->in[1]), sizeof(int64_t));
    return irr_declare_box(node->out[0]);
}

static irr_status run_pick(const irr_call *call) {
    irr_cache *cache = cache_of(call), picked;
    const irr_value *indices = call->node->in[1];
    int64_t *items = call->scratch;
    bool stays = indices->dims[0] == cache->batch;
    for (int64_t i = 0; i < indices->dims[0]; i++) {
        const int64_t item = irr_load_integer(indices->type, call->in[1], i);
        IRR_REQUIRE(item >= -cache->batch && item < cache->batch,
                    "index %lld is out of range for a state with a batch of %lld", (long long)item,
                    (long long)cache->batch);
        items[i] = item < 0 ? item + cache->batch : item;
        stays &= items[i] == i;
    }
    if (stays) {
        deliver(call, cache);
        return IRR_OK;
    }
    IRR_TRY(irr_cache_pick(cache, indices->dims[0], items, &picked));
    return replace(call, irr_attr_text(call->node, "variable_id"), &picked);
}

const irr_op irr_op_pick_from_cache = {.type = "PickFromCache",
                                       .max_inputs = 2,
                                       .flags = IRR_OP_STATEFUL,
                                       .infer = infer_pick,
                                       .reference = run_pick};

/* ---- Appending ---- */

static irr_status infer_append(irr_node *node) {
    IRR_TRY(irr_require_floats(node->in[1], 4, "what is appended to the state"));
    return irr_declare_box(node->out[0]);
}

static void store_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_cache *cache = cache_of(call);
    const int64_t count = call->node->in[1]->dims[2];
    for (int64_t row = begin; row < end; row++)
        irr_cache_store(cache, row / count / cache->heads, row / count % cache->heads,
                        cache->length - count + row % count, (const float *)call->in[1] + row * cache->depth);
}

static irr_status run_append(const irr_call *call) {
    irr_cache *cache = cache_of(call);
    const irr_value *added = call->node->in[1];
    const int64_t *dims = added->dims;
    IRR_REQUIRE(dims[0] == cache->batch && dims[1] == cache->heads && dims[3] == cache->depth,
                "cannot append %s to a state of %s", IRR_SHAPE_TEXT(added),
                IRR_SHAPE_TEXT((const irr_tensor *)call->in[0]));
    IRR_TRY(irr_check_limit(call->node->graph->context->options, IRR_OPTION_MAX_DIMENSION,
                            cache->length + dims[2], "dimension"));
    IRR_TRY(irr_cache_extend(cache, dims[2]));
    if (cache->depth)
        irr_parallel(call, irr_dims_product(dims, 0, 3), (double)cache->depth, store_rows, (void *)call);
    deliver(call, cache);
    return IRR_OK;
}

const irr_op irr_op_append_to_cache = {.type = "AppendToCache",
                                       .max_inputs = 2,
                                       .flags = IRR_OP_STATEFUL,
                                       .infer = infer_append,
                                       .reference = run_append};
