/* MaxPool, AvgPool and their adaptive forms, in one to three dimensions. */
#include "layers/spatial/pooling.h"
#include "layers/common/operands.h"
#include <float.h>
#include <math.h>

enum { MAXIMUM, MEAN };

/* An axis's share of the divisor of a mean, for a window with this many taps inside the input. */
static int64_t divisor_along(const irr_pooling *pooling, int axis, int64_t taps) {
    const int64_t kernel = pooling->axes[axis].kernel;
    return pooling->exclude_pad || !kernel ? irr_max(taps, 1) : kernel;
}

irr_pooling_span irr_pooling_window(const irr_pooling *pooling, int axis, int64_t position) {
    const irr_window_axis *a = &pooling->axes[axis];
    if (!a->kernel) {
        const int64_t first = position * a->in / a->out;
        const int64_t taps = irr_ceil_div((position + 1) * a->in, a->out) - first;
        return (irr_pooling_span){first, taps, 1 / (float)taps};
    }
    const int64_t start = position * a->stride - a->pad_begin, room = irr_max(a->in - start, 0);
    const int64_t skipped = irr_ceil_div(irr_max(-start, 0), a->dilation);
    const int64_t taps = irr_max(irr_min(a->kernel, irr_ceil_div(room, a->dilation)) - skipped, 0);
    return (irr_pooling_span){start + skipped * a->dilation, taps,
                              1 / (float)divisor_along(pooling, axis, taps)};
}

/* ---- Shape rules ---- */

/* Gives the axes that the input has. */
static irr_status start_pooling(irr_node *node, irr_window_axis **axes) {
    const irr_value *data = node->in[0];
    irr_pooling *pooling = node->params;
    IRR_REQUIRE(data->rank >= 3 && data->rank <= 5, "the input %s must have rank 3, 4 or 5",
                IRR_SHAPE_TEXT(data));
    pooling->mean = node->op->code == MEAN;
    for (int k = 0; k < IRR_WINDOW_AXES; k++) {
        const int axis = data->rank - IRR_WINDOW_AXES + k;
        const int64_t size = axis >= 2 ? data->dims[axis] : 1;
        IRR_REQUIRE(size <= INT32_MAX, "the input %s is too large", IRR_SHAPE_TEXT(data));
        pooling->axes[k] = (irr_window_axis){.in = size, .out = 1, .kernel = 1, .stride = 1, .dilation = 1};
    }
    *axes = pooling->axes + IRR_WINDOW_AXES - (data->rank - 2);
    return IRR_OK;
}

static irr_status set_outputs(irr_node *node, const irr_window_axis *axes) {
    const irr_value *data = node->in[0];
    int64_t dims[IRR_MAX_RANK] = {data->dims[0], data->dims[1]};
    for (int axis = 2; axis < data->rank; axis++)
        dims[axis] = axes[axis - 2].out;
    if (node->output_count > 1) {
        irr_type type;
        IRR_TRY(irr_attr_index_type(node, "index_element_type", IRR_I64, &type));
        IRR_TRY(irr_value_set(node->out[1], type, data->rank, dims));
    }
    return irr_value_set(node->out[0], data->type, data->rank, dims);
}

static irr_status read_windows(const irr_node *node, irr_window_axis *axes) {
    const int count = node->in[0]->rank - 2;
    int64_t kernel[IRR_WINDOW_AXES] = {0};
    int rounding = IRR_ROUND_FLOOR;
    irr_padding padding;
    IRR_TRY(irr_attr_choice(node, "rounding_type", "floor|ceil|ceil_torch", &rounding));
    IRR_TRY(irr_attr_int_array(node, "kernel", count, 1, INT32_MAX, kernel));
    IRR_REQUIRE(kernel[0], "attribute 'kernel' is missing");
    IRR_TRY(irr_window_read(node, "dilations", 0, count, axes, &padding));
    for (int k = 0; k < count; k++) {
        axes[k].kernel = kernel[k];
        IRR_TRY(irr_window_fit(&axes[k], padding, (irr_rounding)rounding));
    }
    return IRR_OK;
}

static bool is_padded(const irr_pooling *pooling) {
    for (int k = 0; k < IRR_WINDOW_AXES; k++)
        if (pooling->axes[k].pad_begin || pooling->axes[k].pad_end)
            return true;
    return false;
}

static irr_status infer_pooling(irr_node *node) {
    irr_pooling *pooling = node->params;
    irr_window_axis *axes;
    IRR_TRY(start_pooling(node, &axes));
    IRR_TRY(read_windows(node, axes));
    IRR_TRY(irr_attr_bool(node, "exclude_pad", &pooling->exclude_pad));
    IRR_TRY(irr_attr_bool(node, "exclude-pad", &pooling->exclude_pad));
    /* As in OpenVINO, what rounding up adds counts as padding only if the layer has some. */
    pooling->exclude_pad |= !is_padded(pooling);
    IRR_TRY(irr_attr_axis(node, "axis", 0, node->in[0]->rank, &pooling->index_axis));
    return set_outputs(node, axes);
}

static irr_status infer_adaptive(irr_node *node) {
    irr_window_axis *axes;
    int64_t sizes[IRR_WINDOW_AXES];
    int count;
    IRR_TRY(start_pooling(node, &axes));
    IRR_TRY(irr_constant_ints(node->in[1], IRR_WINDOW_AXES, sizes, &count));
    IRR_REQUIRE(count == node->in[0]->rank - 2, "%d output sizes do not suit the input %s", count,
                IRR_SHAPE_TEXT(node->in[0]));
    for (int k = 0; k < count; k++) {
        IRR_REQUIRE(axes[k].in > 0, "the input %s has no pixels", IRR_SHAPE_TEXT(node->in[0]));
        IRR_REQUIRE(sizes[k] >= 0 && sizes[k] <= INT32_MAX, "the output size %lld is out of range",
                    (long long)sizes[k]);
        axes[k].kernel = 0;
        axes[k].out = sizes[k];
    }
    ((irr_pooling *)node->params)->index_axis = 2;
    return set_outputs(node, axes);
}

/* ---- Reference ---- */

typedef struct summary {
    double sum, largest;
    int64_t where; /* of the first maximum in the input; -1 for an empty window */
} summary;

static inline __attribute__((always_inline)) summary
summarize(const irr_call *call, irr_type type, int64_t channel, const irr_pooling_span *windows) {
    const irr_window_axis *axes = ((const irr_pooling *)call->node->params)->axes;
    summary result = {0, -INFINITY, -1};
    for (int64_t z = 0; z < windows[0].taps; z++)
        for (int64_t y = 0; y < windows[1].taps; y++) {
            const int64_t plane = channel * axes[0].in + windows[0].first + z * axes[0].dilation;
            const int64_t row = plane * axes[1].in + windows[1].first + y * axes[1].dilation;
            int64_t index = row * axes[2].in + windows[2].first;
            if (result.where < 0 && windows[2].taps > 0)
                result.where = index;
            for (int64_t x = 0; x < windows[2].taps; x++, index += axes[2].dilation) {
                const double value = type == IRR_F32 ? ((const float *)call->in[0])[index]
                                                     : irr_load_real(type, call->in[0], index);
                result.sum += value;
                result.where += (index - result.where) & -(int64_t)(value > result.largest);
                result.largest = value > result.largest ? value : result.largest;
            }
        }
    return result;
}

/* The index of an empty window is that of the first element of its channel. */
static void store_maximum(const irr_call *call, int64_t index, int64_t channel, summary window) {
    const irr_node *node = call->node;
    const irr_value *data = node->in[0];
    if (window.where >= 0 && data->type != IRR_F32) /* a double cannot hold every integer */
        irr_store_integer(data->type, call->out[0], index,
                          irr_load_integer(data->type, call->in[0], window.where));
    else
        irr_store_real(data->type, call->out[0], index, window.where < 0 ? -FLT_MAX : window.largest);
    if (node->output_count > 1) {
        const int axis = ((const irr_pooling *)node->params)->index_axis;
        const int64_t where =
            window.where < 0 ? channel * irr_dims_product(data->dims, 2, data->rank) : window.where;
        irr_store_integer(node->out[1]->type, call->out[1], index,
                          where % irr_max(irr_dims_product(data->dims, axis, data->rank), 1));
    }
}

/* Divides once, so that an integer mean that lies halfway is rounded as such. */
static void store_mean(const irr_call *call, int64_t index, double sum, const irr_pooling_span *windows) {
    const irr_type type = call->node->out[0]->type;
    double divisor = 1;
    for (int k = 0; k < IRR_WINDOW_AXES; k++)
        divisor *= (double)divisor_along(call->node->params, k, windows[k].taps);
    irr_store_real(type, call->out[0], index, type == IRR_F32 ? sum / divisor : rint(sum / divisor));
}

static void pool_elements(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_pooling *pooling = call->node->params;
    for (int64_t index = begin; index < end; index++) {
        irr_pooling_span windows[IRR_WINDOW_AXES];
        int64_t rest = index;
        for (int k = IRR_WINDOW_AXES - 1; k >= 0; k--) {
            windows[k] = irr_pooling_window(pooling, k, rest % pooling->axes[k].out);
            rest /= pooling->axes[k].out;
        }
        const irr_type type = call->node->in[0]->type;
        const summary window =
            type == IRR_F32 ? summarize(call, IRR_F32, rest, windows) : summarize(call, type, rest, windows);
        if (pooling->mean)
            store_mean(call, index, window.sum, windows);
        else
            store_maximum(call, index, rest, window);
    }
}

static irr_status pooling_reference(const irr_call *call) {
    irr_parallel(call, irr_count(call->node->out[0]), 200, pool_elements, (void *)call);
    return IRR_OK;
}

#define POOLING(name, inputs, kind, rule)                                                                    \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = (inputs), .min_outputs = 1,                    \
        .max_outputs = (kind) == MAXIMUM ? 2 : 1, .params_size = sizeof(irr_pooling), .code = (kind),        \
        .infer = (rule), .reference = pooling_reference, .offer = irr_pooling_offer                          \
    }

const irr_op irr_pooling_ops[] = {
    POOLING("MaxPool", 1, MAXIMUM, infer_pooling),
    POOLING("AvgPool", 1, MEAN, infer_pooling),
    POOLING("AdaptiveMaxPool", 2, MAXIMUM, infer_adaptive),
    POOLING("AdaptiveAvgPool", 2, MEAN, infer_adaptive),
    {0},
};
