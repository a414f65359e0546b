/* DctChannelSelect: chosen coefficients of the orthonormal DCT-II of each tile become channels. */
#include "layers/kernels/dct.h"
#include "runtime/graph/op.h"
#include <math.h>
#include <string.h>

enum { LARGEST_BLOCK = 64 };

typedef struct dct {
    int64_t block, rows, columns; /* of tiles */
    float scale;                  /* 0 for floats */
    int64_t outputs;
    /* Channel c gives the output channels from offsets[c] on, which are the coefficients that `selected`
     * lists. Without offsets, `selected` lists every coefficient, once for all channels. */
    const int32_t *offsets, *selected;
    double *basis; /* [frequency][position] */
} dct;

static const int32_t fixed_offsets[] = {0, 16, 24, 32};
static const int32_t fixed_values[] = {0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5,
                                       0, 1, 8, 16, 9, 2, 3, 10, 0,  1,  8,  16, 9,  2,  3, 10};

static int64_t first_output(const dct *d, int64_t channel) {
    return d->offsets ? d->offsets[channel] : channel * d->block * d->block;
}

static const int32_t *selected_of(const dct *d, int64_t channel) {
    return d->selected + (d->offsets ? d->offsets[channel] : 0);
}

/* ---- Shape rule ---- */

static irr_status copy_mask(irr_node *node, int port, const int32_t **copy) {
    irr_value *mask = node->in[port];
    const void *data;
    IRR_REQUIRE(mask->type == IRR_I32 && mask->rank == 1, "a mask must be an i32 vector, not %s %s",
                irr_type_name(mask->type), IRR_SHAPE_TEXT(mask));
    IRR_TRY(irr_constant_data(mask, &data));
    IRR_ALLOCATED(*copy = irr_region_copy(node->graph->region, data, irr_bytes(mask)));
    return IRR_OK;
}

static irr_status read_masks(irr_node *node, dct *d) {
    const int64_t channels = node->in[0]->dims[1];
    IRR_TRY(copy_mask(node, 1, &d->offsets));
    IRR_TRY(copy_mask(node, 2, &d->selected));
    d->outputs = irr_count(node->in[2]);
    IRR_REQUIRE(irr_count(node->in[1]) == channels + 1, "mask_offset has %lld values for %lld channels",
                (long long)irr_count(node->in[1]), (long long)channels);
    IRR_REQUIRE(d->offsets[0] == 0 && d->offsets[channels] == d->outputs,
                "mask_offset must start at 0 and end at %lld, the length of mask_val", (long long)d->outputs);
    for (int64_t c = 0; c < channels; c++) {
        IRR_REQUIRE(d->offsets[c] <= d->offsets[c + 1], "mask_offset decreases after %d", d->offsets[c]);
        IRR_REQUIRE(d->scale == 0 || d->offsets[c + 1] % 4 == 0,
                    "NCHW4 needs each mask_offset to be a multiple of 4, not %d", d->offsets[c + 1]);
    }
    for (int64_t j = 0; j < d->outputs; j++)
        IRR_REQUIRE(d->selected[j] >= 0 && d->selected[j] < d->block * d->block,
                    "mask_val %d is not a coefficient of a block of size %lld", d->selected[j],
                    (long long)d->block);
    return IRR_OK;
}

static irr_status apply_preset(const irr_node *node, dct *d) {
    IRR_REQUIRE(node->in[0]->dims[1] == 3 && d->block == 8,
                "fix_32_mask needs 3 channels and a block size of 8");
    IRR_REQUIRE(!d->offsets || (!memcmp(d->offsets, fixed_offsets, sizeof fixed_offsets) &&
                                !memcmp(d->selected, fixed_values, sizeof fixed_values)),
                "the masks are not those of fix_32_mask");
    d->offsets = fixed_offsets;
    d->selected = fixed_values;
    d->outputs = IRR_LENGTH(fixed_values);
    return IRR_OK;
}

static irr_status select_all(const irr_node *node, dct *d) {
    const int64_t count = d->block * d->block;
    IRR_REQUIRE(d->scale == 0 || count % 4 == 0, "NCHW4 needs a multiple of 4 coefficients per channel");
    int32_t *all = IRR_NEW(node->graph->region, int32_t, count);
    IRR_ALLOCATED(all);
    for (int32_t m = 0; m < count; m++)
        all[m] = m;
    d->selected = all;
    d->outputs = irr_size_mul(node->in[0]->dims[1], count);
    return IRR_OK;
}

static irr_status read_selection(irr_node *node, dct *d) {
    int preset = 0;
    IRR_TRY(irr_attr_choice(node, "preset", "none|fix_32_mask", &preset));
    IRR_REQUIRE(node->input_count != 2, "mask_offset and mask_val come together");
    if (node->input_count == 3 && (irr_count(node->in[1]) || irr_count(node->in[2])))
        IRR_TRY(read_masks(node, d));
    if (preset)
        return apply_preset(node, d);
    return d->offsets ? IRR_OK : select_all(node, d);
}

static irr_status read_format(const irr_node *node, dct *d) {
    int quantised = 0;
    IRR_TRY(irr_attr_choice(node, "format", "NCHW|NCHW4", &quantised));
    IRR_TRY(irr_attr_float(node, "scale", &d->scale));
    if (quantised)
        IRR_REQUIRE(d->scale > 0 && isnormal(d->scale), "NCHW4 needs a positive 'scale'");
    else
        IRR_REQUIRE(d->scale == 0, "NCHW has f32 output, and takes no 'scale'");
    IRR_REQUIRE(quantised || node->out[0]->type != IRR_I8, "the file declares i8 output, which needs NCHW4");
    return IRR_OK;
}

static irr_status make_basis(const irr_node *node, dct *d) {
    const double block = (double)d->block;
    IRR_ALLOCATED(d->basis = IRR_NEW(node->graph->region, double, d->block * d->block));
    for (int u = 0; u < d->block; u++)
        for (int p = 0; p < d->block; p++)
            d->basis[u * d->block + p] = sqrt((u ? 2 : 1) / block) * cos(M_PI * u * (p + 0.5) / block);
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    dct *d = node->params;
    const irr_value *x = node->in[0];
    d->block = 8;
    IRR_TRY(irr_attr_int_array(node, "block_size", 1, 1, LARGEST_BLOCK, &d->block));
    IRR_REQUIRE(x->type == IRR_U8, "the input must be u8, not %s", irr_type_name(x->type));
    IRR_REQUIRE(x->rank == 4, "the input %s must have rank 4", IRR_SHAPE_TEXT(x));
    IRR_REQUIRE(x->dims[2] % d->block == 0 && x->dims[3] % d->block == 0,
                "the height and width of %s are not multiples of the block size %lld", IRR_SHAPE_TEXT(x),
                (long long)d->block);
    d->rows = x->dims[2] / d->block;
    d->columns = x->dims[3] / d->block;
    IRR_TRY(read_format(node, d));
    IRR_TRY(read_selection(node, d));
    IRR_TRY(make_basis(node, d));
    if (d->scale == 0)
        return irr_value_set(node->out[0], IRR_F32, 4,
                             (int64_t[]){x->dims[0], d->outputs, d->rows, d->columns});
    return irr_value_set(node->out[0], IRR_I8, 5,
                         (int64_t[]){x->dims[0], d->outputs / 4, d->rows, d->columns, 4});
}

/* ---- Reference ---- */

static double coefficient(const dct *d, const uint8_t *tile, int32_t number) {
    const double *vertical = d->basis + number / d->block * d->block;
    const double *horizontal = d->basis + number % d->block * d->block;
    double sum = 0;
    for (int64_t p = 0; p < d->block; p++)
        for (int64_t q = 0; q < d->block; q++)
            sum += tile[p * d->columns * d->block + q] * vertical[p] * horizontal[q];
    return sum;
}

/* The nudge lets exact ties survive the rounding of the cosines. */
static int8_t quantise(double value) {
    return (int8_t)fmin(fmax(round(value + copysign(1e-9, value)), INT8_MIN), INT8_MAX);
}

static irr_status reference(const irr_call *call) {
    const dct *d = call->node->params;
    const int64_t *dims = call->node->in[0]->dims, tiles = d->rows * d->columns;
    for (int64_t plane = 0; plane < dims[0] * dims[1]; plane++) {
        const int64_t channel = plane % dims[1], first = first_output(d, channel);
        for (int64_t i = 0; i < first_output(d, channel + 1) - first; i++)
            for (int64_t t = 0; t < tiles; t++) {
                const int64_t row = plane * dims[2] + t / d->columns * d->block;
                const uint8_t *tile =
                    (const uint8_t *)call->in[0] + row * dims[3] + t % d->columns * d->block;
                const double value = coefficient(d, tile, selected_of(d, channel)[i]);
                const int64_t j = plane / dims[1] * d->outputs + first + i;
                if (d->scale == 0)
                    ((float *)call->out[0])[j * tiles + t] = (float)value;
                else
                    ((int8_t *)call->out[0])[(j / 4 * tiles + t) * 4 + j % 4] = quantise(value / d->scale);
            }
    }
    return IRR_OK;
}

/* ---- Vector kernel ---- */

/* Frequencies 0 and block/2 have cosines of one magnitude. With that moved into the gains, their sums are of
 * whole numbers, and exact. */
static irr_status prepare(irr_node *node) {
    const dct *d = node->params;
    irr_dct_basis *basis = node->state = IRR_NEW(node->graph->region, irr_dct_basis, 1);
    IRR_ALLOCATED(basis);
    for (int64_t u = 0; u < d->block; u++) {
        const double *row = d->basis + u * d->block;
        for (int64_t p = 0; p < d->block / 2; p++)
            basis->cosines[u][p] = (float)(row[p] / row[0]);
        for (int64_t v = 0; v < d->block; v++)
            basis->gains[u][v] = (float)(row[0] * d->basis[v * d->block]);
    }
    node->scratch_bytes = IRR_DCT_SCRATCH_BYTES;
    return IRR_OK;
}

/* An item is a row of tiles of one image, so that all items cost the same whatever the masks. */
static void run_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const dct *d = call->node->params;
    const irr_dct_kernels *kernels = IRR_KERNELS_FOR(irr_dct_kernels, irr_node_features(call->node));
    const int64_t *dims = call->node->in[0]->dims, size = d->scale == 0 ? sizeof(float) : 1;
    irr_dct_strip strip = {.basis = call->node->state,
                           .src_stride = dims[3],
                           .scale = d->scale,
                           .dst_stride = d->rows * d->columns,
                           .scratch = scratch};
    for (int64_t channel = 0; channel < dims[1]; channel++) {
        const int64_t first = first_output(d, channel);
        strip.selected = selected_of(d, channel);
        strip.count = first_output(d, channel + 1) - first;
        for (int64_t item = begin; strip.count && item < end; item++)
            for (int64_t column = 0; column < d->columns; column += IRR_DCT_STRIP) {
                const int64_t image = item / d->rows, row = item % d->rows;
                strip.src = (const uint8_t *)call->in[0] +
                            ((image * dims[1] + channel) * dims[2] + row * d->block) * dims[3] +
                            column * d->block;
                strip.dst = (char *)call->out[0] + (image * d->outputs + first) * strip.dst_stride * size +
                            (row * d->columns + column) * 4;
                strip.tiles = irr_min(d->columns - column, IRR_DCT_STRIP);
                (d->block == 4 ? kernels->block_4 : kernels->block_8)(&strip);
            }
    }
}

static double cycles(const irr_node *node) {
    return (double)(irr_count(node->in[0]) + irr_count(node->out[0])) / 3;
}

static irr_status run(const irr_call *call) {
    const int64_t items = call->node->out[0]->dims[0] * call->node->out[0]->dims[2];
    irr_parallel(call, items, cycles(call->node) / (double)items, run_rows, (void *)call);
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "dct", .prepare = prepare, .run = run};
    const dct *d = node->params;
    if (d->block == 4 || d->block == 8)
        irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = cycles(node)});
}

const irr_op irr_dct_ops[] = {
    {.type = "DctChannelSelect",
     .min_inputs = 1,
     .max_inputs = 3,
     .params_size = sizeof(dct),
     .infer = infer,
     .reference = reference,
     .offer = offer},
    {0},
};
