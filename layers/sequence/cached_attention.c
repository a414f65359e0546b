/* The queries of all the heads that share a head of the caches are the rows of one product. A task is a block
 * of those rows and a segment of the pages. Keys are cut into segments only where there would be few tasks.
 */
#include "layers/sequence/cached_attention.h"
#include "layers/common/operands.h"
#include "layers/kernels/paged_attention.h"
#include "runtime/base/cache.h"
#include <math.h>

enum { RANK = 4, ENOUGH_TASKS = 12 };

_Static_assert(IRR_CACHE_PAGE == IRR_PAGED_KEYS, "the kernel reads the pages where they lie");

typedef struct cached_attention {
    bool causal, grouped, boxed_mask, masked;
    int64_t record; /* floats */
} cached_attention;

static irr_status infer(irr_node *node) {
    cached_attention *self = node->params;
    const irr_value *query = node->in[IRR_ATTENTION_QUERY];
    IRR_TRY(irr_require_floats(query, RANK, "the query"));
    int64_t dims[RANK] = {query->dims[0], query->dims[1], query->dims[2]};
    IRR_TRY(irr_attr_int(node, IRR_ATTENTION_VALUE_DEPTH, &dims[3]));
    IRR_TRY(irr_attr_bool(node, "causal", &self->causal));
    IRR_TRY(irr_attr_bool(node, IRR_ATTENTION_GROUPED, &self->grouped));
    IRR_TRY(irr_attr_bool(node, IRR_ATTENTION_BOXED_MASK, &self->boxed_mask));
    self->masked = !self->causal && node->input_count > IRR_ATTENTION_MASK;
    for (int port = IRR_ATTENTION_SCALE; port < node->input_count; port++)
        IRR_TRY(irr_expect_float(node, port));
    if (node->input_count > IRR_ATTENTION_SCALE)
        IRR_TRY(irr_expect_one_element(node, IRR_ATTENTION_SCALE));
    self->record = IRR_PAGED_HEADER + irr_round_up(irr_min(dims[3], IRR_TOO_LARGE), 16);
    const int64_t record_bytes = irr_size_mul(self->record, sizeof(float));
    node->scratch_bytes = irr_size_add(IRR_PAGED_SCORE_BYTES, irr_size_mul(IRR_PAGED_ROWS, record_bytes));
    const int64_t split_rows = irr_min(irr_dims_product(dims, 0, 3), (int64_t)ENOUGH_TASKS * IRR_PAGED_ROWS);
    node->work_bytes = irr_size_mul(split_rows * ENOUGH_TASKS, record_bytes);
    return irr_value_set(node->out[0], IRR_F32, RANK, dims);
}

/* A tensor that broadcasts to [batch, heads, queries, columns]. */
typedef struct spread {
    const char *data;
    int64_t strides[RANK]; /* bytes */
} spread;

typedef struct job {
    const irr_call *call;
    const cached_attention *self;
    const irr_paged_kernels *kernels;
    const irr_cache *keys, *values;
    spread mask, sink;
    irr_paged_mask mask_kind;
    float scale;
    int64_t heads, queries, group, pages, blocks, segments;
} job;

static bool spread_over(const irr_tensor *tensor, const int64_t *dims, int64_t columns, spread *result) {
    int64_t stride = irr_type_size(tensor->type);
    result->data = tensor->data;
    for (int axis = RANK - 1, own = tensor->rank - 1; axis >= 0 && own >= 0; axis--, own--) {
        const int64_t size = tensor->dims[own];
        if (size != 1 && size != (axis == RANK - 1 ? columns : dims[axis]))
            return false;
        result->strides[axis] = size == 1 ? 0 : stride;
        stride *= size;
    }
    return tensor->rank <= RANK;
}

static irr_tensor operand(const irr_call *call, int port) {
    irr_tensor tensor = irr_value_tensor(call->node->in[port]);
    tensor.data = (void *)call->in[port];
    return tensor;
}

static irr_status bind_caches(job *work) {
    const irr_call *call = work->call;
    const irr_tensor *key = call->in[IRR_ATTENTION_KEY], *value = call->in[IRR_ATTENTION_VALUE];
    const irr_cache *keys = work->keys = key->data, *values = work->values = value->data;
    const irr_value *query = call->node->in[IRR_ATTENTION_QUERY];
    IRR_REQUIRE(keys->batch == values->batch && keys->heads == values->heads &&
                    keys->length == values->length && keys->depth == query->dims[3] &&
                    values->depth == call->node->out[0]->dims[3] &&
                    (keys->batch == query->dims[0] || keys->batch == 1) && keys->heads > 0 &&
                    (work->self->grouped ? work->heads % keys->heads == 0
                                         : keys->heads == work->heads || keys->heads == 1),
                "query %s, key %s and value %s do not fit together", IRR_SHAPE_TEXT(query),
                IRR_SHAPE_TEXT(key), IRR_SHAPE_TEXT(value));
    work->group = work->heads / keys->heads;
    work->pages = irr_ceil_div(keys->length, IRR_CACHE_PAGE);
    return IRR_OK;
}

static irr_status bind_mask_and_sink(job *work) {
    const irr_call *call = work->call;
    const int64_t *dims = call->node->out[0]->dims;
    if (work->self->masked) {
        const irr_tensor mask = work->self->boxed_mask ? *(const irr_tensor *)call->in[IRR_ATTENTION_MASK]
                                                       : operand(call, IRR_ATTENTION_MASK);
        IRR_REQUIRE(mask.type == IRR_F32 || mask.type == IRR_BOOL, "the mask is %s",
                    irr_type_name(mask.type));
        IRR_REQUIRE(spread_over(&mask, dims, work->keys->length, &work->mask),
                    "the mask %s does not broadcast to %lld queries and %lld keys", IRR_SHAPE_TEXT(&mask),
                    (long long)work->queries, (long long)work->keys->length);
        work->mask_kind =
            (irr_paged_mask){.boolean = mask.type == IRR_BOOL, .uniform = !work->mask.strides[3]};
    }
    if (call->node->input_count > IRR_ATTENTION_SINK) {
        const irr_tensor sink = operand(call, IRR_ATTENTION_SINK);
        IRR_REQUIRE(spread_over(&sink, dims, 1, &work->sink), "the sink %s is not one value per query",
                    IRR_SHAPE_TEXT(&sink));
    }
    return IRR_OK;
}

/* Where one query lies. `index` counts through batch, heads and queries. */
typedef struct place {
    int64_t item, head, query, index;
} place;

/* Row `row` of a product: each query in turn, for all the heads of the group. */
static place place_of(const job *work, int64_t product, int64_t row) {
    const int64_t item = product / work->keys->heads, query = row / work->group;
    const int64_t head = product % work->keys->heads * work->group + row % work->group;
    return (place){item, head, query, (item * work->heads + head) * work->queries + query};
}

static const void *row_of(const spread *tensor, place at) {
    return tensor->data ? tensor->data + at.item * tensor->strides[0] + at.head * tensor->strides[1] +
                              at.query * tensor->strides[2]
                        : NULL;
}

static void finish(const job *work, place at, const float *records) {
    const float *sink = row_of(&work->sink, at);
    work->kernels->finish(records, work->segments, work->self->record, sink ? *sink : -INFINITY,
                          work->values->depth, (float *)work->call->out[0] + at.index * work->values->depth);
}

/* Narrows [*first, *past) to the pages that hold any key that one of the rows may weigh, and returns where
 * those keys end. */
static int64_t skip_hidden_pages(const job *work, const irr_paged_block *block, int64_t *first,
                                 int64_t *past) {
    int64_t low = work->keys->length, high = 0;
    for (int i = 0; i < block->rows; i++) {
        const irr_paged_row *row = &block->row[i];
        int64_t range[2] = {0, row->visible};
        if (i && row->mask == row[-1].mask && row->visible == row[-1].visible)
            continue;
        if (row->mask && work->queries > 1)
            work->kernels->unmasked(row->mask, work->mask_kind, row->visible, range);
        low = irr_min(low, range[0]);
        high = irr_max(high, range[1]);
    }
    *first = irr_max(*first, low / IRR_CACHE_PAGE);
    *past = irr_min(*past, irr_ceil_div(high, IRR_CACHE_PAGE));
    return high;
}

static void attend_pages(const job *work, irr_paged_block *block, int64_t product, int64_t page, int64_t past,
                         int64_t end) {
    const int64_t item = work->keys->batch == 1 ? 0 : product / work->keys->heads,
                  head = product % work->keys->heads;
    block->starts = true;
    do {
        const int64_t count = irr_clamp(past - page, 0, IRR_PAGED_SPAN);
        block->first = page * IRR_CACHE_PAGE;
        block->count = irr_clamp(end - block->first, 0, count * IRR_CACHE_PAGE);
        for (int64_t i = 0; i < count; i++) {
            block->keys[i] = irr_cache_page(work->keys, item, head, page + i);
            block->values[i] = irr_cache_page(work->values, item, head, page + i);
        }
        page += count;
        block->upcoming = page < work->pages ? irr_cache_page(work->keys, item, head, page) : NULL;
        work->kernels->attend(block);
        block->starts = false;
    } while (page < past);
}

static void run_task(const job *work, int64_t task, char *scratch) {
    const int64_t segment = task % work->segments, product = task / work->segments / work->blocks;
    const int64_t first_row = task / work->segments % work->blocks * IRR_PAGED_ROWS,
                  record = work->self->record;
    irr_paged_block block;
    place places[IRR_PAGED_ROWS];
    block.rows = (int)irr_min(IRR_PAGED_ROWS, work->queries * work->group - first_row);
    block.depth = work->keys->depth;
    block.pitch = irr_cache_pitch(work->values);
    block.scale = work->scale;
    block.mask = work->mask_kind;
    block.scores = (float *)scratch;
    for (int i = 0; i < block.rows; i++) {
        const place at = places[i] = place_of(work, product, first_row + i);
        block.row[i] = (irr_paged_row){
            .query = (const float *)work->call->in[IRR_ATTENTION_QUERY] + at.index * block.depth,
            .mask = row_of(&work->mask, at),
            .visible = irr_min(work->self->causal ? at.query + 1 : INT64_MAX, work->keys->length),
            .record = work->segments > 1
                          ? (float *)work->call->work + (at.index * work->segments + segment) * record
                          : (float *)(scratch + IRR_PAGED_SCORE_BYTES) + i * record};
    }
    int64_t first = work->pages * segment / work->segments,
            past = work->pages * (segment + 1) / work->segments;
    const int64_t end = skip_hidden_pages(work, &block, &first, &past);
    attend_pages(work, &block, product, first, past, end);
    for (int i = 0; work->segments == 1 && i < block.rows; i++)
        finish(work, places[i], block.row[i].record);
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    for (int64_t task = begin; task < end; task++)
        run_task(argument, task, scratch);
}

static irr_status run(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t *dims = node->in[IRR_ATTENTION_QUERY]->dims;
    job work = {.call = call,
                .self = node->params,
                .kernels = IRR_KERNELS_FOR(irr_paged_kernels, irr_node_features(node)),
                .scale = node->input_count > IRR_ATTENTION_SCALE
                             ? *(const float *)call->in[IRR_ATTENTION_SCALE]
                             : 1 / sqrtf((float)irr_max(dims[3], 1)),
                .heads = dims[1],
                .queries = dims[2]};
    IRR_TRY(bind_caches(&work));
    IRR_TRY(bind_mask_and_sink(&work));
    const int64_t products = dims[0] * work.keys->heads, rows = work.queries * work.group;
    work.blocks = irr_ceil_div(rows, IRR_PAGED_ROWS);
    work.segments = irr_max(irr_min(irr_ceil_div(ENOUGH_TASKS, products * work.blocks), work.pages), 1);
    const double floats =
        (double)work.keys->length * (double)(dims[3] + work.values->depth) / (double)work.segments;
    const irr_work task = {.multiply_adds =
                               floats * (double)irr_min(rows, IRR_PAGED_ROWS) / irr_node_lanes(node),
                           .weight_bytes = floats * sizeof(float),
                           .calls = 1};
    irr_parallel(call, products * work.blocks * work.segments, irr_cycles(node, task), run_tasks, &work);
    for (int64_t row = 0; work.segments > 1 && row < products * rows; row++) {
        const place at = place_of(&work, row / rows, row % rows);
        finish(&work, at, (const float *)call->work + at.index * work.segments * work.self->record);
    }
    return IRR_OK;
}

/* Its cost is known only in the run, so it asks for a stage of its own. */
static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "paged-attention", .run = run};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, (irr_work){.calls = 1000})});
}

const irr_op irr_op_cached_attention = {.type = "CachedAttention",
                                        .max_inputs = IRR_ATTENTION_PORTS,
                                        .params_size = sizeof(cached_attention),
                                        .infer = infer,
                                        .reference = run,
                                        .offer = offer};
