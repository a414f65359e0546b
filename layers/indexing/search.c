/* Layers that look for elements: NonZero, Unique, Bucketize and SearchSorted. */
#include "layers/common/conversion.h"
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"

enum { CHUNK = 512 };

static void size_at_run_time(irr_value *value, irr_type type) {
    value->type = type;
    value->sized_at_run_time = true;
}

static irr_status infer_non_zero(irr_node *node) {
    irr_type type;
    IRR_TRY(irr_attr_index_type(node, "output_type", IRR_I64, &type));
    size_at_run_time(node->out[0], type);
    return IRR_OK;
}

/* Lists the positions of the elements of one chunk that are not zero, and returns how many there are. */
static int64_t find_in_chunk(const irr_call *call, int64_t first, int64_t *positions) {
    const irr_value *x = call->node->in[0];
    const int64_t count = irr_min(CHUNK, irr_count(x) - first);
    uint8_t truths[CHUNK];
    int64_t found = 0;
    irr_convert_run(call->node, x->type, (const char *)call->in[0] + first * irr_type_size(x->type), IRR_BOOL,
                    truths, count);
    for (int64_t i = 0; i < count; i++) {
        positions[found] = first + i;
        found += truths[i] != 0;
    }
    return found;
}

/* Divides positions, which never fall, by the size of an axis. */
static void split_positions(int64_t *positions, int64_t *remainders, int64_t count, int64_t size) {
    for (int64_t i = 0, quotient = 0; i < count; i++) {
        if (positions[i] >= (quotient + 1) * size)
            quotient = positions[i] / size;
        remainders[i] = positions[i] - quotient * size;
        positions[i] = quotient;
    }
}

/* A scalar counts as a vector of one element, unless it is zero. */
static irr_status run_non_zero(const irr_call *call) {
    const irr_value *x = call->node->in[0];
    const irr_type type = call->node->out[0]->type;
    int64_t positions[CHUNK], coordinates[CHUNK], found = 0;
    for (int64_t first = 0; first < irr_count(x); first += CHUNK)
        found += find_in_chunk(call, first, positions);
    const int rank = x->rank ? x->rank : (int)found;
    void *data;
    IRR_TRY(irr_call_resize(call, 0, 2, (const int64_t[]){rank, found}, 0, &data));
    for (int64_t first = 0, column = 0; column < found; first += CHUNK) {
        const int64_t count = find_in_chunk(call, first, positions);
        for (int axis = rank - 1; axis >= 0; axis--) {
            if (axis > 0)
                split_positions(positions, coordinates, count, x->dims[axis]);
            irr_convert_run(call->node, IRR_I64, axis ? coordinates : positions, type,
                            (char *)data + (axis * found + column) * irr_type_size(type), count);
        }
        column += count;
    }
    return IRR_OK;
}

enum { UNIQUES, FIRSTS, INVERSE, COUNTS }; /* outputs */

/* The input as [outer, size, inner], whose slices along the middle axis are compared. */
typedef struct unique_params {
    int axis;
    int64_t outer, size, inner;
    bool sorted;
} unique_params;

static irr_status infer_unique(irr_node *node) {
    unique_params *p = node->params;
    const irr_value *x = node->in[0];
    irr_type index_type, count_type;
    *p = (unique_params){.outer = 1, .size = irr_count(x), .inner = 1, .sorted = true};
    IRR_TRY(irr_attr_bool(node, "sorted", &p->sorted));
    IRR_TRY(irr_attr_index_type(node, "index_element_type", IRR_I64, &index_type));
    IRR_TRY(irr_attr_index_type(node, "count_element_type", IRR_I64, &count_type));
    if (node->input_count > 1) {
        IRR_TRY(irr_input_axis(node, 1, x->rank, &p->axis));
        p->outer = irr_dims_product(x->dims, 0, p->axis);
        p->size = x->dims[p->axis];
        p->inner = irr_dims_product(x->dims, p->axis + 1, x->rank);
    }
    node->work_bytes = irr_size_mul(p->size, 4 * sizeof(int64_t) + 2 * sizeof(irr_ranked));
    for (int port = UNIQUES; port <= COUNTS; port++)
        size_at_run_time(node->out[port], port == UNIQUES  ? x->type
                                          : port == COUNTS ? count_type
                                                           : index_type);
    return IRR_OK;
}

/* Of element i of a slice. */
static uint64_t slice_key(const irr_call *call, int64_t slice, int64_t i) {
    const unique_params *p = call->node->params;
    const int64_t at = i ? (i / p->inner * p->size + slice) * p->inner + i % p->inner : slice * p->inner;
    return irr_sort_key(call->node->in[0]->type, call->in[0], at);
}

static bool slices_differ(const irr_call *call, int64_t a, int64_t b) {
    const unique_params *p = call->node->params;
    for (int64_t i = 0; i < p->outer * p->inner; i++)
        if (slice_key(call, a, i) != slice_key(call, b, i))
            return true;
    return false;
}

/* Lists in `firsts` where each distinct slice first occurs, and notes that place for every slice. The sort is
 * stable, so slices are ordered by one element after another, from their last. */
static int64_t find_firsts(const irr_call *call, irr_ranked *order, int64_t *firsts, int64_t *first_of,
                           int64_t *counts) {
    const unique_params *p = call->node->params;
    int64_t distinct = 0;
    for (int64_t k = 0; k < p->size; k++) {
        order[k].position = k;
        counts[k] = 0;
    }
    for (int64_t i = p->size > 1 ? p->outer * p->inner - 1 : -1; i >= 0; i--) {
        for (int64_t k = 0; k < p->size; k++)
            order[k].key = slice_key(call, order[k].position, i);
        irr_sort_ranked(order, order + p->size, 0, p->size);
    }
    for (int64_t k = 0; k < p->size; k++) {
        const int64_t slice = order[k].position;
        if (!distinct || slices_differ(call, slice, firsts[distinct - 1]))
            firsts[distinct++] = slice;
        first_of[slice] = firsts[distinct - 1];
        counts[first_of[slice]]++;
    }
    for (int64_t slice = 0, listed = 0; !p->sorted && slice < p->size; slice++)
        if (first_of[slice] == slice)
            firsts[listed++] = slice;
    return distinct;
}

static irr_status run_unique(const irr_call *call) {
    const irr_node *node = call->node;
    const unique_params *p = node->params;
    int64_t *firsts = call->work, *first_of = firsts + p->size, *counts = first_of + p->size,
            *place = counts + p->size;
    const int64_t distinct = find_firsts(call, (irr_ranked *)(place + p->size), firsts, first_of, counts);
    const int64_t bytes = p->inner * irr_type_size(node->in[0]->type);
    int64_t dims[IRR_MAX_RANK];
    void *out[COUNTS + 1];
    memcpy(dims, node->in[0]->dims, sizeof dims);
    dims[p->axis] = distinct;
    IRR_TRY(irr_call_resize(call, UNIQUES, node->input_count > 1 ? node->in[0]->rank : 1, dims, 0,
                            &out[UNIQUES]));
    for (int port = FIRSTS; port <= COUNTS; port++)
        IRR_TRY(irr_call_resize(call, port, 1, port == INVERSE ? &p->size : &distinct, 0, &out[port]));
    for (int64_t u = 0; u < distinct; u++) {
        place[firsts[u]] = u;
        irr_store_integer(node->out[FIRSTS]->type, out[FIRSTS], u, firsts[u]);
        irr_store_integer(node->out[COUNTS]->type, out[COUNTS], u, counts[firsts[u]]);
        for (int64_t row = 0; row < p->outer && bytes; row++)
            irr_copy_item((char *)out[UNIQUES] + (row * distinct + u) * bytes,
                          (const char *)call->in[0] + (row * p->size + firsts[u]) * bytes, bytes);
    }
    for (int64_t i = 0; i < p->size; i++)
        irr_set_integer(node->out[INVERSE]->type, out[INVERSE], i, place[first_of[i]]);
    return IRR_OK;
}

/* op->code is the port of the sorted bounds; the other input has the values. */
typedef struct bisect_params {
    bool passes_equal;
} bisect_params;

static irr_status infer_bisect(irr_node *node) {
    const irr_value *bounds = node->in[node->op->code], *values = node->in[!node->op->code];
    irr_type type;
    bool fits = bounds->rank == 1 || (bounds->rank == values->rank && bounds->rank > 0);
    for (int axis = 0; axis < bounds->rank - 1 && fits; axis++)
        fits = bounds->dims[axis] == values->dims[axis];
    IRR_REQUIRE(fits, "bounds %s do not suit values %s", IRR_SHAPE_TEXT(bounds), IRR_SHAPE_TEXT(values));
    IRR_TRY(irr_attr_index_type(node, "output_type", IRR_I64, &type));
    return irr_value_set(node->out[0], type, values->rank, values->dims);
}

static irr_status infer_bucketize(irr_node *node) {
    bool closed_right = true;
    IRR_TRY(irr_attr_bool(node, "with_right_bound", &closed_right));
    ((bisect_params *)node->params)->passes_equal = !closed_right;
    return infer_bisect(node);
}

static irr_status infer_search_sorted(irr_node *node) {
    IRR_TRY(irr_attr_bool(node, "right_mode", &((bisect_params *)node->params)->passes_equal));
    return infer_bisect(node);
}

/* Between different types the keys are those of doubles, among which NaN passes nothing and is not passed. */
static inline uint64_t key_at(irr_type type, bool mixed, const void *data, int64_t at, bool is_bound) {
    if (!mixed)
        return irr_sort_key(type, data, at);
    const double x = irr_load_real(type, data, at);
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t magnitude = bits & INT64_MAX;
    return x != x ? (is_bound ? UINT64_MAX : 0) : (UINT64_C(1) << 63) + (bits < 0 ? -magnitude : magnitude);
}

/* Values that share their bounds are looked up in step, without branches. */
static inline __attribute__((always_inline)) void bisect_chunk(const irr_call *call, irr_type bound_type,
                                                               irr_type type, int64_t first, int64_t count,
                                                               int64_t start) {
    const int port = call->node->op->code;
    const irr_value *sorted = call->node->in[port];
    const bool passes_equal = ((const bisect_params *)call->node->params)->passes_equal;
    const void *bounds = call->in[port];
    uint64_t keys[CHUNK];
    int64_t passed[CHUNK];
    for (int64_t i = 0; i < count; i++) {
        keys[i] = key_at(type, type != bound_type, call->in[!port], first + i, false);
        passed[i] = 0;
    }
    for (int64_t left = sorted->dims[sorted->rank - 1]; left > 0; left /= 2)
        for (int64_t i = 0; i < count; i++) {
            const uint64_t bound =
                key_at(bound_type, type != bound_type, bounds, start + passed[i] + left / 2, true);
            passed[i] +=
                (left - left / 2) & -(int64_t)((keys[i] > bound) | (passes_equal & (keys[i] == bound)));
        }
    for (int64_t i = 0; i < count; i++)
        irr_set_integer(call->node->out[0]->type, call->out[0], first + i, passed[i]);
}

static void bisect_values(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *bounds = call->node->in[call->node->op->code],
                    *values = call->node->in[!call->node->op->code];
    const int64_t sharing = bounds->rank > 1 ? values->dims[values->rank - 1] : end;
    for (int64_t at = begin, count; at < end; at += count) {
        const int64_t start = at / sharing * bounds->dims[bounds->rank - 1];
        count = irr_min(irr_min(CHUNK, end - at), sharing - at % sharing);
        if (bounds->type == IRR_F32 && values->type == IRR_F32)
            bisect_chunk(call, IRR_F32, IRR_F32, at, count, start);
        else
            bisect_chunk(call, bounds->type, values->type, at, count, start);
    }
}

static irr_status run_bisect(const irr_call *call) {
    irr_parallel(call, irr_count(call->node->out[0]), 30, bisect_values, (void *)call);
    return IRR_OK;
}

const irr_op irr_search_ops[] = {
    {.type = "NonZero",
     .min_inputs = 1,
     .max_inputs = 1,
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_non_zero,
     .reference = run_non_zero},
    {.type = "Unique",
     .min_inputs = 1,
     .max_inputs = 2,
     .min_outputs = 4,
     .max_outputs = 4,
     .params_size = sizeof(unique_params),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_unique,
     .reference = run_unique},
    {.type = "Bucketize",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(bisect_params),
     .code = 1,
     .infer = infer_bucketize,
     .reference = run_bisect},
    {.type = "SearchSorted",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(bisect_params),
     .code = 0,
     .infer = infer_search_sorted,
     .reference = run_bisect},
    {0},
};
