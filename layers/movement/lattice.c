/* SpaceToBatch, BatchToSpace, ExtractImagePatches and Col2Im: each slab of one tensor is a lattice of points
 * in the other, padded one. */
#include "layers/common/operands.h"
#include "layers/common/view.h"
#include "layers/common/window.h"

enum { SPACE_TO_BATCH, BATCH_TO_SPACE, EXTRACT_PATCHES };

/* Slab t of an axis has the points i * stride + t * dilation - pad, for t below `taps`. */
typedef struct lattice_params {
    int64_t taps[IRR_MAX_RANK], stride[IRR_MAX_RANK], dilation[IRR_MAX_RANK], pad[IRR_MAX_RANK];
    int64_t slabs, points[2];
    bool padded;
} lattice_params;

static irr_status infer_batches(irr_node *node) {
    lattice_params *p = node->params;
    const irr_value *x = node->in[0];
    const bool gathers = node->op->code == SPACE_TO_BATCH;
    int64_t after[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    IRR_TRY(irr_expect_rank(node, 0, 2, IRR_MAX_RANK));
    IRR_TRY(irr_input_ints(node, 1, x->rank, p->stride));
    IRR_TRY(irr_input_ints(node, 2, x->rank, p->pad));
    IRR_TRY(irr_input_ints(node, 3, x->rank, after));
    IRR_REQUIRE(p->stride[0] == 1 && !p->pad[0] && !after[0],
                "the batch axis can have no block and no margins");
    p->slabs = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t block = p->taps[axis] = p->stride[axis];
        IRR_REQUIRE(block > 0 && p->pad[axis] >= 0 && after[axis] >= 0,
                    "blocks must be positive, margins not negative");
        const int64_t margins = irr_size_add(p->pad[axis], after[axis]);
        IRR_REQUIRE(margins < IRR_TOO_LARGE && block <= INT32_MAX, "a block or margin is too large");
        IRR_REQUIRE(!gathers || (x->dims[axis] + margins) % block == 0,
                    "padded axis %d is not a multiple of its block", axis);
        dims[axis] =
            gathers ? (x->dims[axis] + margins) / block : irr_size_mul(x->dims[axis], block) - margins;
        p->dilation[axis] = 1;
        p->padded |= margins > 0;
        p->slabs = irr_size_mul(p->slabs, block);
    }
    IRR_REQUIRE(gathers || x->dims[0] % p->slabs == 0, "the batch is not a multiple of the blocks' product");
    dims[0] = gathers ? irr_size_mul(x->dims[0], p->slabs) : x->dims[0] / p->slabs;
    return irr_value_set(node->out[0], x->type, x->rank, dims);
}

/* For images of this size [H,W], and the taps that are set. Sets `points`. */
static irr_status place_window(irr_node *node, const char *dilations_key, const int64_t *size) {
    lattice_params *p = node->params;
    irr_window_axis axes[2];
    irr_padding padding;
    IRR_TRY(irr_window_read(node, dilations_key, 0, 2, axes, &padding));
    for (int k = 0; k < 2; k++) {
        p->taps[k] = p->stride[k] = p->dilation[k] = 1;
        axes[k].in = size[k];
        axes[k].kernel = p->taps[2 + k];
        irr_window_place(&axes[k], padding, IRR_ROUND_FLOOR);
        p->stride[2 + k] = axes[k].stride;
        p->dilation[2 + k] = axes[k].dilation;
        p->pad[2 + k] = axes[k].pad_begin;
        p->points[k] = axes[k].out;
        p->padded |= axes[k].pad_begin || axes[k].pad_end;
    }
    p->slabs = p->taps[2] * p->taps[3];
    return IRR_OK;
}

static irr_status infer_extract_patches(irr_node *node) {
    lattice_params *p = node->params;
    const irr_value *x = node->in[0];
    IRR_TRY(irr_expect_rank(node, 0, 4, 4));
    p->taps[2] = p->taps[3] = 1;
    IRR_TRY(irr_attr_int_array(node, "sizes", 2, 1, INT32_MAX, &p->taps[2]));
    IRR_TRY(place_window(node, "rates", &x->dims[2]));
    const int64_t dims[] = {x->dims[0], irr_size_mul(x->dims[1], p->slabs), p->points[0], p->points[1]};
    return irr_value_set(node->out[0], x->type, 4, dims);
}

/* Cuts both views to the points of a slab that lie inside `space`. */
static void match_slab(const lattice_params *p, int64_t index, irr_view *slab, irr_view *space) {
    for (int axis = space->rank - 1; axis > 0; index /= p->taps[axis--]) {
        const int64_t origin = index % p->taps[axis] * p->dilation[axis] - p->pad[axis],
                      stride = p->stride[axis];
        const int64_t first = irr_ceil_div(irr_max(-origin, 0), stride);
        const int64_t past =
            irr_min(slab->dims[axis], irr_ceil_div(irr_max(space->dims[axis] - origin, 0), stride));
        irr_view_slice(slab, axis, first, irr_max(past - first, 0), 1);
        irr_view_slice(space, axis, origin + first * stride, slab->dims[axis], stride);
    }
}

static irr_status run_lattice(const irr_call *call) {
    const lattice_params *p = call->node->params;
    const bool gathers = call->node->op->code != BATCH_TO_SPACE;
    const int slab_axis = call->node->op->code == EXTRACT_PATCHES;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    if (gathers && p->padded)
        irr_view_fill(call, &y, NULL);
    for (int64_t index = 0; index < p->slabs; index++) {
        irr_view slab = gathers ? y : x, space = gathers ? x : y;
        irr_view_slice(&slab, slab_axis, index * space.dims[slab_axis], space.dims[slab_axis], 1);
        match_slab(p, index, &slab, &space);
        irr_view_copy(call, gathers ? &slab : &space, gathers ? &space : &slab);
    }
    return IRR_OK;
}

static void offer_lattice(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "lattice", .run = run_lattice, .pitched = true};
    irr_offer offer = irr_moving_offer(node, &impl);
    if (node->in[0]->rank >= 3)
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
    offer.cost *= 2;
    irr_offer_add(offers, offer);
}

/* Columns [N, C * taps, points], with or without N, are summed into images. */
static irr_status infer_fold_patches(irr_node *node) {
    lattice_params *p = node->params;
    const irr_value *x = node->in[0];
    int64_t dims[4];
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_expect_rank(node, 0, 2, 3));
    IRR_TRY(irr_input_ints(node, 1, 2, &dims[2]));
    IRR_TRY(irr_input_ints(node, 2, 2, &p->taps[2]));
    for (int axis = 2; axis < 4; axis++)
        IRR_REQUIRE(irr_min(dims[axis], p->taps[axis]) > 0 && irr_max(dims[axis], p->taps[axis]) <= INT32_MAX,
                    "the output size or the kernel size is out of range");
    IRR_TRY(place_window(node, "dilations", &dims[2]));
    IRR_REQUIRE(x->dims[x->rank - 2] % p->slabs == 0 &&
                    x->dims[x->rank - 1] == irr_dims_product(p->points, 0, 2),
                "columns %s do not suit the kernel and the output size", IRR_SHAPE_TEXT(x));
    dims[0] = x->dims[0];
    dims[1] = x->dims[x->rank - 2] / p->slabs;
    return irr_value_set(node->out[0], IRR_F32, x->rank + 1, &dims[3 - x->rank]);
}

static void add_block(const void *argument, const irr_block *block) {
    (void)argument;
    for (int64_t row = 0; row < block->rows; row++) {
        float *dst = (float *)block->data[0] + row * block->row_stride[0];
        const float *src = (const float *)block->data[1] + row * block->row_stride[1];
        for (int64_t i = 0; i < block->length; i++)
            dst[i * block->step[0]] += src[i * block->step[1]];
    }
}

static irr_status run_fold_patches(const irr_call *call) {
    const lattice_params *p = call->node->params;
    const irr_value *y = call->node->out[0];
    const int64_t planes = irr_dims_product(y->dims, 0, y->rank - 2);
    const int64_t image_dims[] = {planes, 1, y->dims[y->rank - 2], y->dims[y->rank - 1]};
    const int64_t column_dims[] = {planes, p->slabs, p->points[0], p->points[1]};
    const irr_view images = irr_view_dense(IRR_F32, 4, image_dims, call->out[0]);
    irr_view_fill(call, &images, NULL);
    for (int64_t index = 0; index < p->slabs && irr_count(call->node->in[0]); index++) {
        irr_view views[] = {images, irr_view_dense(IRR_F32, 4, column_dims, call->in[0])};
        irr_view_slice(&views[1], 1, index, 1, 1);
        match_slab(p, index, &views[1], &views[0]);
        irr_views_simplify(views, 2);
        irr_walk_run(call, &(irr_walk){.views = views, .count = 2, .cycles = 2, .fn = add_block});
    }
    return IRR_OK;
}

#define LATTICE(name, inputs, kind, rule)                                                                    \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = (inputs),                                      \
        .params_size = sizeof(lattice_params), .code = (kind), .infer = (rule), .reference = run_lattice,    \
        .offer = offer_lattice                                                                               \
    }

const irr_op irr_lattice_ops[] = {
    LATTICE("SpaceToBatch", 4, SPACE_TO_BATCH, infer_batches),
    LATTICE("BatchToSpace", 4, BATCH_TO_SPACE, infer_batches),
    LATTICE("ExtractImagePatches", 1, EXTRACT_PATCHES, infer_extract_patches),
    {.type = "Col2Im",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(lattice_params),
     .infer = infer_fold_patches,
     .reference = run_fold_patches},
    {0},
};
