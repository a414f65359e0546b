#include "layers/rewrites/integer/grid.h"
#include "layers/kernels/quantize.h"
#include <math.h>

/* A zero point that rounding has moved off a whole number by less than this is put back. */
#define ROUNDING 1e-4

/* The range on two ports, and two arrays as long as its longer bound. */
typedef struct range {
    irr_per_channel low, high;
    int64_t count; /* 0 if the range is not constant, or varies along another axis */
    float *first, *second;
} range;

static irr_status read_range(irr_node *node, int port, int *axis, range *self) {
    *self = (range){0};
    for (int k = 0; k < 2; k++) {
        irr_per_channel *bound = k ? &self->high : &self->low;
        int own;
        if (!node->in[port + k]->constant || !irr_varies_along(node->in[port + k], node->out[0], &own))
            return IRR_OK;
        IRR_TRY(irr_per_channel_of(node->in[port + k], bound));
        if (bound->count > 1 && !irr_join_axes(axis, own))
            return IRR_OK;
    }
    self->count = irr_max(self->low.count, self->high.count);
    IRR_ALLOCATED(self->first = IRR_NEW(node->graph->region, float, 2 * self->count));
    self->second = self->first + self->count;
    return IRR_OK;
}

irr_status irr_output_grid_of(irr_node *quantize, irr_encoding *encoding) {
    *encoding = (irr_encoding){.axis = IRR_ANY_AXIS};
    int64_t levels = 0;
    IRR_TRY(irr_attr_int(quantize, "levels", &levels));
    if (levels > UINT8_MAX + 1 || !irr_broadcasts_from_the_end(quantize) || !irr_count(quantize->out[0]) ||
        !irr_same_shape(quantize->in[0], quantize->out[0]))
        return IRR_OK;
    encoding->steps = (float)(levels - 1);
    range out;
    IRR_TRY(read_range(quantize, IRR_OUTPUT_LOW, &encoding->axis, &out));
    for (int64_t c = 0; c < out.count; c++) {
        const double low = irr_at_channel(out.low, c, 0),
                     scale = (irr_at_channel(out.high, c, 0) - low) / encoding->steps;
        const double zero = low == 0 ? 0 : -low / scale;
        out.first[c] = (float)scale;
        out.second[c] = (float)(fabs(zero - rint(zero)) < ROUNDING ? rint(zero) : zero);
        if (!(fabs(scale) < 1e15 && fabs(zero) < 1e4))
            return IRR_OK;
    }
    if (!out.count)
        return IRR_OK;
    const irr_quantization grid = {encoding->axis, out.count, out.first, out.second};
    IRR_ALLOCATED(encoding->grid = irr_region_copy(quantize->graph->region, &grid, sizeof grid));
    return IRR_OK;
}

irr_status irr_encoding_of(irr_node *quantize, irr_encoding *encoding) {
    IRR_TRY(irr_output_grid_of(quantize, encoding));
    const irr_quantization *grid = encoding->grid;
    if (!grid)
        return IRR_OK;
    encoding->grid = NULL;
    range in;
    IRR_TRY(read_range(quantize, IRR_INPUT_LOW, &encoding->axis, &in));
    for (int64_t c = 0; c < in.count; c++) {
        const float low = irr_at_channel(in.low, c, 0), span = irr_at_channel(in.high, c, 0) - low;
        if (grid->count == in.count &&
            grid->scales[c] == 0) /* a channel that never fired: any code will do */
            continue;
        in.first[c] = encoding->steps / span;
        in.second[c] = -low * encoding->steps / span;
        if (!(in.first[c] > 0 && in.first[c] < 1e20F && fabsf(in.second[c]) < 1e4F))
            return IRR_OK;
    }
    encoding->gain = (irr_per_channel){in.first, in.count};
    encoding->bias = (irr_per_channel){in.second, in.count};
    encoding->grid = in.count ? grid : NULL;
    return IRR_OK;
}
