/* Reads a feature map at positions that only a run knows. A layer written on it is its own reference in the
 * plain layout, and runs on the vector kernel in channels-last. */
#ifndef IRR_LAYERS_SAMPLER_H
#define IRR_LAYERS_SAMPLER_H

#include "layers/kernels/sampling.h"
#include "runtime/graph/op.h"

/* From an input to output 0 of a call, both 4D. The fields can be narrowed to some of the channels. */
typedef struct irr_sampler {
    const float *src;
    float *dst;
    int64_t height, width, channels;
    int64_t src_pixel, src_channel, dst_pixel, dst_channel;
    const irr_sampling_kernels *kernels; /* NULL in the plain layout */
} irr_sampler;

irr_sampler irr_sampler_of_port(const irr_call *call, int port, int64_t src_image, int64_t dst_image);

static inline irr_sampler irr_sampler_of(const irr_call *call, int64_t src_image, int64_t dst_image) {
    return irr_sampler_of_port(call, 0, src_image, dst_image);
}

/* A pixel outside the map is 0, and adds no tap. */
static inline void irr_sampler_add_tap(const irr_sampler *sampler, irr_taps *taps, int64_t y, int64_t x,
                                       float weight) {
    if (y >= 0 && y < sampler->height && x >= 0 && x < sampler->width) {
        taps->offsets[taps->count] = (y * sampler->width + x) * sampler->src_pixel;
        taps->weights[taps->count++] = weight;
    }
}

/* Sets the taps to the pixels around a position, which may be anywhere, or NaN. */
void irr_sampler_bilinear(const irr_sampler *sampler, irr_taps *taps, float y, float x, float weight);

/* Writes all channels of one output pixel. */
void irr_sampler_write(const irr_sampler *sampler, const irr_taps *taps, irr_combine combine, int64_t pixel);

/* Rounds down to an index that is safe to compute with. NaN lands far below 0. */
static inline int64_t irr_floor_index(float position) {
    const float bounded = position > 0x1p30F ? 0x1p30F : position > -0x1p30F ? position : -0x1p30F;
    const int64_t index = (int64_t)bounded;
    return index - ((float)index > bounded);
}

/* Clamps a position to [0, last]. */
static inline float irr_confine(float position, float last) {
    return position < 0 ? 0 : position > last ? last : position;
}

/* An op's `offer`: its reference function, in either layout. */
void irr_offer_sampler(const irr_node *node, irr_offers *offers);

/* The same where the feature maps are the inputs of these bits, rather than input 0. */
void irr_offer_sampler_of(const irr_node *node, irr_offers *offers, unsigned maps);

#endif
