#include "layers/common/paired_packing.h"
#include <string.h>

enum { PIECE = 2048 /* floats on the stack */, LONG_RUN = 64 };

static int64_t panel_width(const irr_paired_weights *self, int64_t panel) {
    return irr_gemm_panel_start(self->gemm, self->padded, panel + 1) - panel * self->gemm->panel;
}

/* ---- The balance of i16: for each channel, the sum of its weights' magnitudes ---- */

static float sum_of(const float *values, int64_t count) {
    float sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void weigh_channels(const irr_pair_packer *self, const char *source, irr_type type, int64_t first,
                           int64_t count, float *balance) {
    const irr_pair_coder *coder = self->weights->kernels->coder;
    const int64_t inner = self->inner, stride = self->channels * inner, size = irr_type_size(type);
    float sums[PIECE + IRR_I16_SLACK];
    if (inner < LONG_RUN) {
        memset(sums, 0, (size_t)(count * inner + IRR_I16_SLACK) * sizeof *sums);
        coder->add_magnitudes(source + first * inner * size, type == IRR_F16, self->count / stride, stride,
                              count * inner, sums);
        for (int64_t c = 0; c < count; c++)
            balance[c] = sum_of(sums + c * inner, inner);
        return;
    }
    memset(sums, 0, LONG_RUN * sizeof *sums);
    for (int64_t at = first * inner, rest = inner % LONG_RUN; at < self->count; at += stride) {
        coder->add_magnitudes(source + at * size, type == IRR_F16, inner / LONG_RUN, LONG_RUN, LONG_RUN,
                              sums);
        coder->add_magnitudes(source + (at + inner - rest) * size, type == IRR_F16, 1, 0, rest, sums);
    }
    *balance = sum_of(sums, LONG_RUN);
}

static int64_t channels_per_part(const irr_pair_packer *self) {
    return self->inner < LONG_RUN ? PIECE / self->inner : 1;
}

static void survey(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                   int64_t end) {
    const irr_pair_packer *self = argument;
    const int64_t depth = self->weights->form.depth;
    float *balance = packed;
    for (int64_t part = begin; part < end; part++) {
        const int64_t first = part * channels_per_part(self),
                      count = irr_min(channels_per_part(self), self->channels - first);
        weigh_channels(self, source, type, first, count, balance + first);
        for (int64_t k = first + self->channels; k < depth; k += self->channels)
            memcpy(balance + k, balance + first, (size_t)count * sizeof *balance);
    }
    if (begin == 0)
        memset(balance + depth, 0, (size_t)(self->weights->scales - depth) * sizeof *balance);
}

/* ---- Panels ---- */

struct irr_panel_sink {
    const irr_paired_weights *weights;
    float *packed;
    int64_t column, width;
    void (*take)(const irr_pair_steps *steps);
};

void irr_panel_sink_put(const irr_panel_sink *sink, int64_t matrix, int64_t k, int64_t count,
                        const float *floats) {
    sink->take(&(irr_pair_steps){&sink->weights->form, floats, k, count, sink->width,
                                 sink->packed + irr_paired_panel(sink->weights, matrix, sink->column),
                                 sink->packed,
                                 sink->packed + irr_paired_scales(sink->weights, matrix, sink->column)});
}

void irr_panel_sink_put_all(const irr_panel_sink *sink, int64_t matrix, irr_gemm_source from) {
    _Alignas(IRR_ALIGNMENT) float floats[2 * PIECE];
    const int64_t depth = from.depth, most = IRR_LENGTH(floats) / sink->width / 16 * 16;
    for (int64_t k = 0; k < depth; k += most) {
        irr_gemm_source piece = from;
        piece.depth = irr_min(most, depth - k);
        if (from.offsets)
            piece.offsets += k;
        else
            piece.source = (const char *)from.source + k * from.depth_stride * (from.source_is_f16 ? 2 : 4);
        sink->weights->gemm->pack(&piece, floats);
        irr_panel_sink_put(sink, matrix, k, piece.depth, floats);
    }
}

static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_pair_packer *self = argument;
    const irr_paired_weights *weights = self->weights;
    for (int64_t panel = begin; panel < end; panel++) {
        irr_panel_sink sink = {weights, packed, panel * weights->gemm->panel, panel_width(weights, panel),
                               weights->kernels->coder->measure};
        if (sink.take)
            self->produce(self->argument, source, type, panel, &sink);
        sink.take = weights->kernels->coder->steps;
        self->produce(self->argument, source, type, panel, &sink);
    }
}

irr_packing irr_paired_packing(irr_pair_packer *packer) {
    const irr_paired_weights *weights = packer->weights;
    packer->identity[0] = (uintptr_t)packer->produce;
    packer->identity[1] = (uintptr_t)weights->kernels;
    packer->identity[2] = (uintptr_t)weights->form.b_terms;
    return (irr_packing){.format = {[1] = {packer->identity, sizeof packer->identity}},
                         .bytes =
                             irr_size_mul(irr_paired_panel(weights, weights->matrices, 0), sizeof(float)),
                         .parts = irr_gemm_panels(weights->gemm, weights->columns),
                         .fill = fill,
                         .argument = packer,
                         .survey = irr_paired_is_scaled(weights) ? survey : NULL,
                         .survey_parts = irr_ceil_div(packer->channels, channels_per_part(packer))};
}

void irr_paired_decode(const irr_paired_weights *self, int64_t matrix, int64_t panel, int64_t k,
                       float *floats) {
    const int64_t column = panel * self->gemm->panel, width = panel_width(self, panel),
                  pairs = self->form.pairs;
    const float *scales = self->packed + irr_paired_scales(self, matrix, column);
    const irr_pair *row = self->packed + irr_paired_panel(self, matrix, column) + k % pairs * width;
    const int shift = k < pairs ? 0 : 16;
    for (int64_t i = 0; i < width; i++) {
        uint32_t pair;
        memcpy(&pair, row + i, sizeof pair);
        floats[i] = (float)(int16_t)(pair >> shift) * scales[i] * self->packed[k];
    }
}
