/* Layers that look for elements: NonZero, Unique, Bucketize and SearchSorted. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"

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

/* A scalar counts as a vector of one element, unless it is zero. */
static irr_status run_non_zero(const irr_call *call) {
    const irr_value *x = call->node->in[0];
    const int64_t total = irr_count(x);
    int64_t found = 0;
    for (int64_t at = 0; at < total; at++)
        found += irr_load_real(x->type, call->in[0], at) != 0;
    const int rank = x->rank ? x->rank : (int)found;
    void *data;
    IRR_TRY(irr_call_resize(call, 0, 2, (const int64_t[]){rank, found}, 0, &data));
    for (int64_t at = 0, column = 0; column < found; at++) {
        if (irr_load_real(x->type, call->in[0], at) == 0)
            continue;
        int64_t rest = at;
        for (int axis = rank - 1; axis > 0; rest /= x->dims[axis--])
            irr_store_integer(call->node->out[0]->type, data, axis * found + column, rest % x->dims[axis]);
        irr_store_integer(call->node->out[0]->type, data, column++, rest);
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
    node->work_bytes = irr_size_mul(p->size, 4 * sizeof(int64_t));
    for (int port = UNIQUES; port <= COUNTS; port++)
        size_at_run_time(node->out[port], port == UNIQUES  ? x->type
                                          : port == COUNTS ? count_type
                                                           : index_type);
    return IRR_OK;
}

static int compare_slices(const irr_call *call, int64_t a, int64_t b) {
    const unique_params *p = call->node->params;
    const irr_type type = call->node->in[0]->type;
    for (int64_t i = 0; i < p->outer * p->inner; i++) {
        const int64_t base = i / p->inner * p->size * p->inner + i % p->inner;
        const uint64_t first = irr_sort_key(type, call->in[0], base + a * p->inner);
        const uint64_t second = irr_sort_key(type, call->in[0], base + b * p->inner);
        if (first != second)
            return first > second ? 1 : -1;
    }
    return 0;
}

static bool slice_after(const void *call, int64_t a, int64_t b) {
    const int order = compare_slices(call, a, b);
    return order ? order > 0 : a > b;
}

/* Lists in `firsts` where each distinct slice first occurs, and notes that place for every slice. */
static int64_t find_firsts(const irr_call *call, int64_t *firsts, int64_t *first_of, int64_t *counts) {
    const unique_params *p = call->node->params;
    int64_t distinct = 0;
    for (int64_t i = 0; i < p->size; i++) {
        firsts[i] = i;
        counts[i] = 0;
    }
    irr_heap_sort(firsts, p->size, slice_after, call);
    for (int64_t i = 0; i < p->size; i++) {
        const int64_t slice = firsts[i];
        if (!distinct || compare_slices(call, slice, firsts[distinct - 1]))
            firsts[distinct++] = slice;
        first_of[slice] = firsts[distinct - 1];
        counts[first_of[slice]]++;
    }
    if (!p->sorted)
        irr_heap_sort(firsts, distinct, irr_after_by_value, NULL);
    return distinct;
}

static irr_status run_unique(const irr_call *call) {
    const irr_node *node = call->node;
    const unique_params *p = node->params;
    int64_t *firsts = call->work, *first_of = firsts + p->size, *counts = first_of + p->size,
            *place = counts + p->size;
    const int64_t distinct = find_firsts(call, firsts, first_of, counts);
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
        irr_store_integer(node->out[INVERSE]->type, out[INVERSE], i, place[first_of[i]]);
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

static bool passes(const irr_call *call, int64_t value_at, int64_t bound_at) {
    const int port = call->node->op->code;
    const irr_type bound_type = call->node->in[port]->type, type = call->node->in[!port]->type;
    const bool passes_equal = ((const bisect_params *)call->node->params)->passes_equal;
    if (type == bound_type) {
        const uint64_t value = irr_sort_key(type, call->in[!port], value_at),
                       bound = irr_sort_key(type, call->in[port], bound_at);
        return value > bound || (passes_equal && value == bound);
    }
    const double value = irr_load_real(type, call->in[!port], value_at),
                 bound = irr_load_real(bound_type, call->in[port], bound_at);
    return value > bound || (passes_equal && value == bound);
}

static void bisect_values(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *bounds = call->node->in[call->node->op->code], *y = call->node->out[0];
    const int64_t length = bounds->dims[bounds->rank - 1];
    for (int64_t at = begin; at < end; at++) {
        const int64_t first = bounds->rank > 1 ? at / y->dims[y->rank - 1] * length : 0;
        int64_t low = 0, high = length;
        while (low < high) {
            const int64_t middle = (low + high) / 2;
            if (passes(call, at, first + middle))
                low = middle + 1;
            else
                high = middle;
        }
        irr_store_integer(y->type, call->out[0], at, low);
    }
}

static irr_status run_bisect(const irr_call *call) {
    irr_parallel(call, irr_count(call->node->out[0]), 100, bisect_values, (void *)call);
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
