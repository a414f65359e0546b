#include "layers/common/sampler.h"

irr_sampler irr_sampler_of_port(const irr_call *call, int port, int64_t src_image, int64_t dst_image) {
    const irr_value *input = call->node->in[port], *output = call->node->out[0];
    const irr_strides src = irr_value_strides(input), dst = irr_value_strides(output);
    const bool plain = input->layout == IRR_PLAIN;
    return (irr_sampler){
        .src = (const float *)call->in[port] + src_image * src.image,
        .dst = (float *)call->out[0] + dst_image * dst.image,
        .height = input->dims[2],
        .width = input->dims[3],
        .channels = output->dims[1],
        .src_pixel = src.pixel,
        .src_channel = plain ? src.group : 1,
        .dst_pixel = dst.pixel,
        .dst_channel = plain ? dst.group : 1,
        .kernels = plain ? NULL : IRR_KERNELS_FOR(irr_sampling_kernels, irr_node_features(call->node)),
    };
}

void irr_sampler_bilinear(const irr_sampler *sampler, irr_taps *taps, float y, float x, float weight) {
    const int64_t top = irr_floor_index(y), left = irr_floor_index(x);
    const float down = y - (float)top, right = x - (float)left;
    taps->count = 0;
    irr_sampler_add_tap(sampler, taps, top, left, weight * (1 - down) * (1 - right));
    irr_sampler_add_tap(sampler, taps, top, left + 1, weight * (1 - down) * right);
    irr_sampler_add_tap(sampler, taps, top + 1, left, weight * down * (1 - right));
    irr_sampler_add_tap(sampler, taps, top + 1, left + 1, weight * down * right);
}

void irr_sampler_write(const irr_sampler *sampler, const irr_taps *taps, irr_combine combine, int64_t pixel) {
    float *dst = sampler->dst + pixel * sampler->dst_pixel;
    if (sampler->kernels) {
        sampler->kernels->sample(taps, sampler->src, combine, dst, sampler->channels);
        return;
    }
    for (int64_t c = 0; c < sampler->channels; c++, dst += sampler->dst_channel) {
        float sum = 0;
        for (int t = 0; t < taps->count; t++)
            sum += taps->weights[t] * sampler->src[c * sampler->src_channel + taps->offsets[t]];
        if (combine == IRR_COMBINE_ADD)
            *dst += sum;
        else if (combine == IRR_COMBINE_SET || sum > *dst)
            *dst = sum;
    }
}

void irr_offer_sampler_of(const irr_node *node, irr_offers *offers, unsigned maps) {
    static const irr_impl sample = {.name = "sample", .run = irr_run_reference, .pitched = true};
    const double elements = (double)irr_count(node->out[0]),
                 pixels = elements / (double)node->out[0]->dims[1];
    irr_offer_add(offers, (irr_offer){.impl = &sample,
                                      .input_layout = IRR_CHANNELS_LAST,
                                      .output_layout = IRR_CHANNELS_LAST,
                                      .laid_out_inputs = maps,
                                      .cost = 40 * pixels + elements});
    irr_offer_add(offers, (irr_offer){.impl = &sample, .cost = 30 * pixels + 6 * elements});
}

void irr_offer_sampler(const irr_node *node, irr_offers *offers) {
    irr_offer_sampler_of(node, offers, 1);
}
