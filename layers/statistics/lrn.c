/* LRN: division by a power of the squares in a window around each element. */
#include "layers/kernels/elementwise/lrn.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 1U << 1 };

typedef struct lrn_params {
    unsigned axes;
    irr_lrn lrn;
} lrn_params;

static irr_status infer_lrn(irr_node *node) {
    lrn_params *params = node->params;
    const irr_value *x = node->in[0];
    int64_t size = 0;
    *params = (lrn_params){CHANNELS, {.bias = 1}};
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_attr_float(node, "alpha", &params->lrn.gain));
    IRR_TRY(irr_attr_float(node, "beta", &params->lrn.beta));
    IRR_TRY(irr_attr_float(node, "bias", &params->lrn.bias));
    IRR_TRY(irr_attr_int(node, "size", &size));
    IRR_REQUIRE(size > 0, "size must be positive");
    IRR_TRY(irr_input_axes(node, 1, x->rank, &params->axes));
    for (int axis = 0; axis < x->rank; axis++)
        if (params->axes >> axis & 1) {
            params->lrn.gain /= (float)size;
            params->lrn.reach = irr_max(params->lrn.reach, irr_min((size - 1) / 2, x->dims[axis]));
        }
    return irr_output_like_input(node);
}

static void reference_elements(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const lrn_params *params = call->node->params;
    const irr_lrn lrn = params->lrn;
    const irr_view x = irr_input_view(call, 0);
    const float *src = call->in[0];
    irr_view window = irr_view_select(&x, params->axes);
    for (int64_t at = begin; at < end; at++) {
        window.offset = at;
        for (int axis = 0, k = 0; axis < x.rank; axis++)
            if (params->axes >> axis & 1) {
                const int64_t position = at / x.strides[axis] % x.dims[axis],
                              before = irr_min(position, lrn.reach);
                irr_view_slice(&window, k++, -before,
                               before + irr_min(x.dims[axis] - position, lrn.reach + 1), 1);
            }
        double squares = 0;
        for (int64_t i = irr_view_count(&window) - 1; i >= 0; i--) {
            const double element = src[irr_view_locate(&window, i)];
            squares += element * element;
        }
        ((float *)call->out[0])[at] = src[at] / powf((float)(lrn.bias + lrn.gain * squares), lrn.beta);
    }
}

static irr_status run_reference(const irr_call *call) {
    irr_parallel(call, irr_count(call->node->in[0]), 150, reference_elements, (void *)call);
    return IRR_OK;
}

static irr_status prepare(irr_node *node) {
    const lrn_params *params = node->params;
    const int64_t length = node->in[0]->dims[params->axes == CHANNELS ? 1 : node->in[0]->rank - 1];
    node->scratch_bytes = (length + 2 * params->lrn.reach + IRR_LRN_SLACK) * (int64_t)sizeof(float);
    return IRR_OK;
}

static void pixel_block(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const irr_lrn_kernels *kernels = IRR_KERNELS_FOR(irr_lrn_kernels, irr_node_features(node));
    memset(block->scratch, 0, node->scratch_bytes);
    for (int64_t row = 0; row < block->rows; row++) {
        const irr_lines l = irr_block_lines(block, row, (irr_lines){.length = node->in[0]->dims[1]});
        for (int64_t k = 0; k < l.count; k++) {
            const float *src = l.src + k * l.src_line;
            kernels->line(&((const lrn_params *)node->params)->lrn,
                          &(irr_lrn_line){src, src, l.dst + k * l.dst_line, l.length, 1}, block->scratch);
        }
    }
}

static irr_status run_pixels(const irr_call *call) {
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    irr_view starts[] = {irr_view_select(&x, ~CHANNELS), irr_view_select(&y, ~CHANNELS)};
    irr_walk_lines(call, starts, 2, x.dims[1], 1, 2, pixel_block, call->node);
    return IRR_OK;
}

/* For windows over the last axis, or the last two. */
static void plane_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const lrn_params *params = call->node->params;
    const irr_value *x = call->node->in[0];
    const int64_t width = x->dims[x->rank - 1], reach = params->lrn.reach;
    const int64_t height = __builtin_popcount(params->axes) == 2 ? x->dims[x->rank - 2] : 1;
    memset(scratch, 0, call->node->scratch_bytes);
    for (int64_t row = begin; row < end; row++) {
        const int64_t above = irr_min(row % height, reach), below = irr_min(height - 1 - row % height, reach);
        const float *src = (const float *)call->in[0] + row * width;
        IRR_KERNELS_FOR(irr_lrn_kernels, irr_node_features(call->node))
            ->line(&params->lrn,
                   &(irr_lrn_line){src, src - above * width, (float *)call->out[0] + row * width, width,
                                   above + 1 + below},
                   scratch);
    }
}

static irr_status run_planes(const irr_call *call) {
    const irr_value *x = call->node->in[0];
    irr_parallel(call, irr_count(x) / x->dims[x->rank - 1], 20 + 2 * (double)x->dims[x->rank - 1], plane_rows,
                 (void *)call);
    return IRR_OK;
}

static void offer_lrn(const irr_node *node, irr_offers *offers) {
    static const irr_impl pixels = {.name = "lrn", .prepare = prepare, .run = run_pixels, .pitched = true};
    static const irr_impl planes = {.name = "lrn", .prepare = prepare, .run = run_planes};
    const unsigned axes = ((const lrn_params *)node->params)->axes, last = 1U << node->in[0]->rank >> 1;
    const double cost = 2 * (double)irr_count(node->in[0]);
    if (axes == CHANNELS)
        irr_offer_in(offers,
                     (irr_offer){.impl = &pixels, .laid_out_inputs = 1, .in_place_inputs = 1, .cost = cost},
                     node->in[0]->rank >= 3 ? IRR_CHANNELS_LAST : IRR_PLAIN);
    else if (axes && (axes == last || axes == (last | last >> 1)))
        irr_offer_add(offers, (irr_offer){.impl = &planes, .cost = cost});
}

const irr_op irr_lrn_ops[] = {
    {.type = "LRN",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(lrn_params),
     .infer = infer_lrn,
     .reference = run_reference,
     .offer = offer_lrn},
    {0},
};
