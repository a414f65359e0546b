/* Layers that make a pattern: Range, Eye and OneHot. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"

#include <math.h>

enum { START, STOP, STEP };

typedef struct range_params {
    double start, step;
    int64_t whole_start, whole_step;
} range_params;

static irr_status count_integers(const int64_t *given, int64_t *count) {
    const bool rises = given[STEP] > 0;
    const int64_t low = given[rises ? START : STOP], high = given[rises ? STOP : START];
    IRR_REQUIRE(given[STEP] != 0, "the step is 0");
    const uint64_t step = rises ? (uint64_t)given[STEP] : -(uint64_t)given[STEP];
    const uint64_t steps = low < high ? ((uint64_t)high - (uint64_t)low - 1) / step + 1 : 0;
    *count = steps < IRR_TOO_LARGE ? (int64_t)steps : IRR_TOO_LARGE;
    return IRR_OK;
}

static irr_status count_reals(const double *given, int64_t *count) {
    IRR_REQUIRE(given[STEP] != 0, "the step is 0");
    *count = (int64_t)fmin(fmax(ceil((given[STOP] - given[START]) / given[STEP]), 0), (double)IRR_TOO_LARGE);
    return IRR_OK;
}

static irr_status infer_range(irr_node *node) {
    irr_type type = node->in[START]->type;
    double reals[3];
    int64_t integers[3], count;
    IRR_TRY(irr_attr_type(node, "output_type", &type));
    for (int port = START; port <= STEP; port++) {
        const void *data;
        IRR_TRY(irr_expect_one_element(node, port));
        IRR_TRY(irr_constant_data(node->in[port], &data));
        reals[port] = irr_load_real(node->in[port]->type, data, 0);
        integers[port] = irr_load_integer(node->in[port]->type, data, 0);
        IRR_REQUIRE(isfinite(reals[port]), "input %d is not finite", port);
    }
    IRR_TRY(irr_type_is_float(type) ? count_reals(reals, &count) : count_integers(integers, &count));
    *(range_params *)node->params =
        (range_params){reals[START], reals[STEP], integers[START], integers[STEP]};
    return irr_value_set(node->out[0], irr_type_computed(type), 1, &count);
}

static irr_status run_range(const irr_call *call) {
    const range_params *params = call->node->params;
    const irr_value *y = call->node->out[0];
    for (int64_t i = 0; i < y->dims[0]; i++)
        if (y->type == IRR_F32)
            ((float *)call->out[0])[i] = (float)(params->start + (double)i * params->step);
        else
            irr_store_integer(y->type, call->out[0], i,
                              (int64_t)((uint64_t)params->whole_start + (uint64_t)i * params->whole_step));
    return IRR_OK;
}

/* Inputs: rows, columns, the diagonal's number and, optionally, the batch shape. */
static irr_status infer_eye(irr_node *node) {
    irr_type type = IRR_F32;
    int64_t dims[IRR_MAX_RANK];
    int rank = 0;
    IRR_TRY(irr_attr_type(node, "output_type", &type));
    IRR_TRY(irr_expect_integer(node, 2));
    IRR_TRY(irr_expect_one_element(node, 2));
    if (node->input_count > 3)
        IRR_TRY(irr_constant_ints(node->in[3], IRR_MAX_RANK - 2, dims, &rank));
    IRR_TRY(irr_constant_int(node->in[0], &dims[rank++]));
    IRR_TRY(irr_constant_int(node->in[1], &dims[rank++]));
    for (int axis = 0; axis < rank; axis++)
        IRR_REQUIRE(dims[axis] >= 0, "a size is negative");
    return irr_value_set(node->out[0], irr_type_computed(type), rank, dims);
}

static irr_status run_eye(const irr_call *call) {
    const irr_value *y = call->node->out[0];
    const int64_t rows = y->dims[y->rank - 2], columns = y->dims[y->rank - 1],
                  all_rows = irr_count(y) / columns;
    const int64_t diagonal = irr_clamp(irr_index_at(call, 2, 0, 0), -rows, columns);
    memset(call->out[0], 0, irr_bytes(y));
    for (int64_t row = 0; row < all_rows; row++) {
        const int64_t column = row % rows + diagonal;
        if (column >= 0 && column < columns)
            irr_store_integer(y->type, call->out[0], row * columns + column, 1);
    }
    return IRR_OK;
}

enum { INDICES, DEPTH, ON, OFF };

typedef struct one_hot_params {
    int axis, wraps;
} one_hot_params;

static irr_status infer_one_hot(irr_node *node) {
    one_hot_params *params = node->params;
    const irr_value *indices = node->in[INDICES];
    int64_t depth, dims[IRR_MAX_RANK + 1];
    IRR_TRY(irr_expect_same_type(node, OFF, ON));
    IRR_TRY(irr_expect_one_element(node, ON));
    IRR_TRY(irr_expect_one_element(node, OFF));
    IRR_TRY(irr_attr_axis(node, "axis", -1, indices->rank + 1, &params->axis));
    IRR_TRY(irr_attr_choice(node, "negative_indices_mode", "ignore_negative|normalize", &params->wraps));
    IRR_TRY(irr_constant_int(node->in[DEPTH], &depth));
    IRR_REQUIRE(depth >= 0, "the depth is negative");
    for (int axis = 0; axis <= indices->rank; axis++)
        dims[axis] = axis == params->axis ? depth : indices->dims[axis - (axis > params->axis)];
    return irr_value_set(node->out[0], node->in[ON]->type, indices->rank + 1, dims);
}

static irr_status run_one_hot(const irr_call *call) {
    const one_hot_params *params = call->node->params;
    const irr_view y = irr_output_view(call, 0), lines = irr_view_select(&y, ~(1U << params->axis));
    const int64_t depth = y.dims[params->axis], count = irr_view_count(&lines), bytes = irr_type_size(y.type);
    irr_view_fill(call, &y, call->in[OFF]);
    for (int64_t line = 0; line < count; line++) {
        const int64_t index = irr_index_at(call, INDICES, line, params->wraps ? depth : 0);
        if (index >= 0 && index < depth)
            irr_copy_item(y.data + (irr_view_locate(&lines, line) + index * y.strides[params->axis]) * bytes,
                          call->in[ON], bytes);
    }
    return IRR_OK;
}

const irr_op irr_generate_ops[] = {
    {.type = "Range",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(range_params),
     .flags = IRR_OP_READS_STORAGE, /* f64 bounds, rounded to f32, can give another count */
     .infer = infer_range,
     .reference = run_range},
    {.type = "Eye", .min_inputs = 3, .max_inputs = 4, .infer = infer_eye, .reference = run_eye},
    {.type = "OneHot",
     .min_inputs = 4,
     .max_inputs = 4,
     .params_size = sizeof(one_hot_params),
     .infer = infer_one_hot,
     .reference = run_one_hot},
    {0},
};
