#include "layers/quantized/engines/engine.h"
#include "layers/common/scratch.h"
#include <math.h>

int32_t irr_zero_code(irr_per_channel zeros, int64_t channel) {
    const float zero = irr_at_channel(zeros, channel, 0);
    return zero < 0 ? 0 : zero > UINT8_MAX ? UINT8_MAX : (int32_t)lrintf(zero);
}

int32_t irr_byte_zero(const irr_call *call) {
    const irr_byte_filter *self = call->node->params;
    return self->zero_port ? *(const uint8_t *)call->in[self->zero_port] : irr_zero_code(self->zeros, 0);
}

irr_status irr_byte_pack(irr_node *node, const irr_conv *conv, irr_packing packing, const void **packed) {
    const irr_byte_filter *self = node->params;
    packing.format[1] = (irr_piece){self->weight_offsets, conv->groups * conv->out_channels};
    return irr_conv_pack(node, node->in[1], conv, 1, packing, packed);
}

void irr_byte_phase_cut(irr_byte_phase *phase, int64_t pixels, int64_t granule) {
    const int64_t height = phase->conv.output[1], width = phase->conv.output[2];
    const int64_t across = irr_max((width + pixels / 2) / pixels, 1);
    phase->width = across > 1 ? irr_round_up(irr_ceil_div(width, across), granule) : width;
    phase->height = irr_ceil_div(height, irr_ceil_div(height, irr_max((pixels + width / 2) / width, 1)));
}

irr_status irr_byte_phase_finish(irr_node *node, irr_byte_phase *phase,
                                 int32_t (*weight_sum)(const irr_byte_phase *phase, int64_t channel)) {
    const irr_byte_filter *self = node->params;
    const irr_conv *conv = &phase->conv;
    const int64_t channels = conv->groups * conv->out_channels,
                  depth = conv->in_channels * irr_conv_taps(conv);
    float *bias = IRR_NEW(node->graph->region, float, channels);
    IRR_ALLOCATED(bias);
    for (int64_t c = 0; c < channels; c++) {
        const double sum =
            weight_sum(phase, c) - (self->weight_zeros ? (double)depth * self->weight_zeros[c] : 0);
        bias[c] = (float)(sum * ((double)irr_zero_code(self->zeros, c) - irr_at_channel(self->zeros, c, 0)));
    }
    return irr_passes_prepare(node, &self->actions, channels, bias, &phase->passes);
}

irr_pixels irr_byte_phase_pixels(const irr_call *call, const irr_byte_phase *phase, const irr_area *area,
                                 int64_t first) {
    const int64_t *step = phase->conv.place.step;
    const bool even = area->height == 1 || area->width * step[2] == step[1];
    const int64_t y = even ? 0 : first / area->width, x = first - y * area->width;
    return (irr_pixels){.first = area->image * ((const irr_filter *)call->node->params)->dst_pixels +
                                 phase->conv.place.origin + area->z * step[0] + (area->y + y) * step[1] +
                                 (area->x + x) * step[2],
                        .step = step[2],
                        .rows = (even ? area->height : 1) * area->width - x};
}

void irr_byte_phase_store(const irr_call *call, const irr_byte_phase *phase, const irr_area *area,
                          int64_t first, int64_t count, int64_t channel, int64_t columns,
                          irr_held_rows sums) {
    for (const int64_t past = first + count; first < past;) {
        const irr_pixels even = irr_byte_phase_pixels(call, phase, area, first);
        const int64_t rows = irr_min(even.rows, past - first);
        irr_passes_apply(call, phase->passes, sums,
                         (irr_pixels){even.first, even.step, rows, channel, columns}, sums.data);
        sums.data += rows * sums.stride;
        first += rows;
    }
}

int64_t irr_byte_scratch(irr_node *node, int64_t *used, int64_t bytes) {
    *used = irr_max(*used, IRR_ALIGNMENT);
    const int64_t start = irr_claim_bytes(used, bytes);
    node->scratch_bytes = irr_max(node->scratch_bytes, *used);
    return start;
}

irr_work irr_byte_work(const irr_node *node, const irr_conv *conv) {
    const double pixels = (double)conv->batch * (double)irr_conv_pixels(conv), groups = (double)conv->groups;
    const double channels = groups * (double)conv->out_channels;
    return (irr_work){.vector_steps = 3 * pixels * ceil(channels / irr_node_lanes(node)),
                      .weight_bytes = channels * (double)(conv->in_channels * irr_conv_taps(conv)) / 2,
                      .calls = 2};
}
