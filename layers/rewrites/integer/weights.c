#include "layers/rewrites/integer/weights.h"
#include "layers/common/stored_weight.h"
#include "layers/kernels/quantize.h"
#include "layers/rewrites/integer/grid.h"
#include "runtime/graph/emitter.h"
#include <math.h>

/* What rounding leaves of a whole zero point. */
#define NO_ZERO 1e-4

typedef struct range {
    int32_t low, high;
} range;

static bool is_narrow_integer(irr_type type) {
    return irr_type_bits(type) <= 8 && !irr_type_is_float(type) && type != IRR_BOOL && type != IRR_U1;
}

/* The FakeQuantize that a constant comes from, or NULL. */
static irr_node *quantizer_of(const irr_value *weights) {
    irr_node *node = weights->producer;
    while (irr_only_reshapes(node))
        node = node->in[0]->producer;
    return irr_node_is(node, "FakeQuantize") ? node : NULL;
}

bool irr_looks_quantized(irr_value *weights) {
    return weights->constant && weights->type == IRR_F32 &&
           (quantizer_of(weights) || is_narrow_integer(irr_stored_weight_of(weights).codes->type));
}

/* ---- Finding the codes ---- */

typedef struct source {
    irr_value *codes;
    irr_per_channel scales, zeros;
    int64_t run, count; /* as in irr_stored_weight */
    range bounds;       /* of the codes */
} source;

/* The same FakeQuantize gives the codes, once its output range is theirs. */
static irr_status from_quantizer(irr_node *node, irr_node *quantize, source *found) {
    irr_encoding encoding;
    IRR_TRY(irr_output_grid_of(quantize, &encoding));
    const irr_quantization *grid = encoding.grid;
    if (!grid)
        return IRR_OK;
    const irr_value *out = quantize->out[0];
    irr_emitter emitter = irr_emitter_before(node);
    irr_value *levels = irr_emit(
        &emitter, "FakeQuantize",
        IRR_VALUES(quantize->in[0], quantize->in[IRR_INPUT_LOW], quantize->in[IRR_INPUT_HIGH],
                   irr_emit_scalar(&emitter, IRR_F32, 0), irr_emit_scalar(&emitter, IRR_F32, encoding.steps)),
        "levels=%d", (int)encoding.steps + 1);
    *found = (source){irr_emit(&emitter, "Convert", IRR_VALUES(levels), "destination_type=u8"),
                      {grid->scales, grid->count},
                      {grid->zeros, grid->count},
                      grid->count > 1 ? irr_dims_product(out->dims, grid->axis + 1, out->rank) : 1,
                      grid->count,
                      {0, (int32_t)encoding.steps}};
    return emitter.status;
}

static irr_status from_stored(irr_node *node, irr_value *weights, source *found) {
    const irr_stored_weight stored = irr_stored_weight_of(weights);
    if (!is_narrow_integer(stored.codes->type))
        return IRR_OK;
    *found = (source){stored.codes, .run = stored.run, .count = stored.count, .bounds = {0, UINT8_MAX}};
    if (stored.codes->type != IRR_U8)
        found->bounds = (range){INT8_MIN, INT8_MAX};
    if (stored.codes->type != IRR_U8 && stored.codes->type != IRR_I8)
        IRR_TRY(irr_insert_convert(node, stored.codes, IRR_I8, &found->codes));
    if (stored.scales)
        IRR_TRY(irr_per_channel_of(stored.scales, &found->scales));
    return stored.zeros ? irr_per_channel_of(stored.zeros, &found->zeros) : IRR_OK;
}

/* Weights in i32 are either widened by the file's own layers, which floats can spell too, or stored so. */
static irr_status from_whole_numbers(irr_node *node, irr_value *weights, source *found) {
    const irr_node *last = weights->producer;
    const bool subtracts = irr_node_is(last, "Subtract");
    const irr_node *widening = subtracts ? last->in[0]->producer : last;
    if (irr_node_is(widening, "Convert") && is_narrow_integer(widening->in[0]->type)) {
        irr_emitter emitter = irr_emitter_before(node);
        irr_value *inputs[2] = {
            irr_emit(&emitter, "Convert", IRR_VALUES(widening->in[0]), "destination_type=f32")};
        if (subtracts) {
            inputs[1] = irr_emit(&emitter, "Convert", IRR_VALUES(last->in[1]), "destination_type=f32");
            inputs[0] = irr_emit_like(&emitter, last, inputs);
        }
        IRR_TRY(emitter.status);
        IRR_TRY(from_stored(node, inputs[0], found));
    }
    if (!found->codes)
        *found = (source){weights, .run = 1, .count = 1, .bounds = {INT32_MIN, INT32_MAX}};
    return IRR_OK;
}

/* Whether all the weights of an output channel have the same scale and zero point. */
static bool goes_by_output(const source *found, const irr_filter *f) {
    const int64_t window = f->src_channels * f->taps, outputs = f->dst_channels * f->taps;
    if (found->scales.count <= 1 && found->zeros.count <= 1)
        return true;
    if (!f->transposed || f->src_channels == 1)
        return found->run % window == 0;
    return found->run % (window * f->dst_channels) == 0 ||
           (found->run % f->taps == 0 && outputs % (found->run * found->count) == 0);
}

/* ---- Narrowing ---- */

static range widen(range self, const void *codes, irr_type type, int64_t first, int64_t count) {
#define WIDEN(element)                                                                                       \
    for (const element *code = (const element *)codes + first, *past = code + count; code < past; code++)    \
        self = (range) {                                                                                     \
            *code<self.low ? *code : self.low, *code> self.high ? *code : self.high                          \
        }
    if (type == IRR_I32)
        WIDEN(int32_t);
    else if (type == IRR_I8)
        WIDEN(int8_t);
    else
        WIDEN(uint8_t);
#undef WIDEN
    return self;
}

static void measure(const void *argument, const void *codes, irr_type type, void *packed, int64_t begin,
                    int64_t end) {
    const irr_filter *f = argument;
    const int64_t runs = f->transposed ? f->src_channels : 1;
    for (int64_t channel = begin; channel < end; channel++) {
        const int64_t first =
            irr_filter_weight(f, channel / f->dst_channels, 0, channel % f->dst_channels, 0);
        range all = {INT32_MAX, INT32_MIN};
        for (int64_t run = 0; run < runs; run++)
            all = widen(all, codes, type, first + run * f->dst_channels * f->taps,
                        f->src_channels * f->taps / runs);
        ((range *)packed)[channel] = all;
    }
}

/* The range of each output channel's codes. As a packed form, it is found once for all input shapes. */
static irr_status ranges_of(irr_node *node, irr_value *codes, const irr_filter *f, const range **ranges) {
    const int64_t format[] = {f->groups, f->src_channels, f->dst_channels, f->taps, f->transposed};
    const int64_t channels = f->groups * f->dst_channels;
    const irr_packing packing = {{{format, sizeof format}},
                                 channels * (int64_t)sizeof(range),
                                 channels,
                                 .fill = measure,
                                 .argument = f};
    return irr_constant_pack(node, codes, &packing, (const void **)ranges);
}

/* The offset nearest to the zero point that takes the codes into int8_t, or NaN. */
static double offset_for(double zero, range bounds) {
    const double least = (double)bounds.high - INT8_MAX, most = (double)bounds.low - INT8_MIN;
    return least > most ? NAN : fmin(fmax(rint(zero), least), most);
}

static irr_status narrow(irr_node *node, const source *found, const irr_filter *f,
                         irr_integer_weights *weights) {
    const int64_t channels = f->groups * f->dst_channels;
    irr_region *region = node->graph->region;
    float *zeros = IRR_NEW(region, float, channels + IRR_SUMS_WIDTH);
    weights->scales = IRR_NEW(region, float, channels);
    weights->offsets = IRR_NEW(region, uint8_t, channels);
    IRR_ALLOCATED(zeros && weights->scales && weights->offsets);
    const range *ranges = NULL;
    for (int64_t c = 0; c < channels; c++) {
        const int64_t place =
            irr_filter_weight(f, c / f->dst_channels, 0, c % f->dst_channels, 0) / found->run % found->count;
        const double zero = irr_at_channel(found->zeros, place, 0);
        if (!ranges && offset_for(zero, found->bounds) != rint(zero))
            IRR_TRY(ranges_of(node, found->codes, f, &ranges));
        const double offset = offset_for(zero, ranges ? ranges[c] : found->bounds), rest = zero - offset;
        weights->scales[c] = irr_at_channel(found->scales, place, 1);
        if (!((fabs(rest) - INT8_MIN) * UINT8_MAX * (double)(f->src_channels * f->taps) < INT32_MAX) ||
            !(fabs(rest) <= UINT8_MAX) || !(fabsf(weights->scales[c]) < 1e15F))
            return IRR_OK;
        weights->offsets[c] = (uint8_t)(int64_t)offset;
        zeros[c] = (float)(fabs(rest - rint(rest)) < NO_ZERO ? rint(rest) : rest);
        weights->zeros = zeros[c] != 0 ? zeros : weights->zeros;
    }
    weights->codes = found->codes;
    return IRR_OK;
}

irr_status irr_integer_weights_of(irr_node *node, irr_value *weights, const irr_filter *filter,
                                  irr_integer_weights *found) {
    *found = (irr_integer_weights){0};
    source stored = {0};
    if (weights->type == IRR_I32)
        IRR_TRY(from_whole_numbers(node, weights, &stored));
    else if (quantizer_of(weights))
        IRR_TRY(from_quantizer(node, quantizer_of(weights), &stored));
    else
        IRR_TRY(from_stored(node, weights, &stored));
    return stored.codes && goes_by_output(&stored, filter) ? narrow(node, &stored, filter, found) : IRR_OK;
}
