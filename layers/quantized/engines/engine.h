/* What the engines of an integer filter share. An engine computes one phase: a block of output pixels at a
 * time, and within that a panel of output channels at a time. */
#ifndef IRR_LAYERS_BYTE_ENGINE_H
#define IRR_LAYERS_BYTE_ENGINE_H

#include "layers/convolution/engines/phase.h"
#include "layers/quantized/actions/passes.h"

/* A plain input has at most this many channels. */
#define IRR_MOST_PLANES 4

/* Input 0 has u8 codes. Input 1 has whole numbers of any width, which are within int8_t once `weight_offsets`
 * is subtracted. The actions start from the sums of (code - zeros) * (that weight - weight_zeros). */
typedef struct irr_byte_filter {
    irr_filter filter;
    bool matrix;                   /* a MatMul, whose rows are the pixels */
    irr_per_channel zeros;         /* the nearest code stands for padding */
    int zero_port;                 /* of a u8 scalar that takes their place, or 0 */
    const uint8_t *weight_offsets; /* for each output channel, modulo 256 */
    const float *weight_zeros;     /* likewise, followed by IRR_SUMS_WIDTH readable ones; or NULL */
    irr_actions actions;
} irr_byte_filter;

/* Output pixels of one slice of one image. */
typedef struct irr_area {
    int64_t image, z, y, height, x, width;
} irr_area;

/* An engine's state starts with this. The first IRR_ALIGNMENT bytes of the scratch are not the engine's. */
typedef struct irr_byte_phase irr_byte_phase;
struct irr_byte_phase {
    irr_conv conv;
    int64_t height, width; /* of the largest block */
    int64_t granule;       /* of its rows; 0 for 1 */
    int64_t panels;
    const irr_passes *passes;

    /* Optional: puts into the scratch what all the panels need. */
    void (*load)(const irr_call *call, const irr_byte_phase *phase, const irr_area *area);
    void (*compute)(const irr_call *call, const irr_byte_phase *phase, const irr_area *area, int64_t first,
                    int64_t past);
};

typedef struct irr_byte_estimate {
    double cycles; /* infinite if it cannot be done */
    int granule;   /* of rows in a chain; 0 if it is no good there */
} irr_byte_estimate;

typedef struct irr_byte_engine {
    irr_byte_estimate (*estimate)(const irr_node *node, const irr_conv *conv);
    irr_status (*prepare)(irr_node *node, const irr_conv *conv, const irr_byte_phase **phase);
} irr_byte_engine;

extern const irr_byte_engine irr_byte_direct_engine, irr_byte_depthwise_engine, irr_byte_winograd_engine;

static inline bool irr_byte_input_is_planar(const irr_node *node) {
    return node->choice->input_layout != node->choice->output_layout;
}

static inline int64_t irr_byte_input_pitch(const irr_node *node, const irr_conv *conv) {
    return node->in[0]->pitch ? node->in[0]->pitch : conv->groups * conv->in_channels;
}

/* The code nearest to a channel's zero point. */
int32_t irr_zero_code(irr_per_channel zeros, int64_t channel);

/* The same for an input that has one zero point. */
int32_t irr_byte_zero(const irr_call *call);

/* An element of input 1 less its offset. Only its lowest byte matters. */
static inline int8_t irr_byte_weight(const void *weights, int64_t size, int64_t index, uint8_t offset) {
    return (int8_t)(uint8_t)(((const uint8_t *)weights)[index * size] - offset);
}

/* Packs input 1. The engine's own facts may fill the first piece of the format. */
irr_status irr_byte_pack(irr_node *node, const irr_conv *conv, irr_packing packing, const void **packed);

/* Sets the height and width: whole rows of about this many pixels, or an even part of one row. */
void irr_byte_phase_cut(irr_byte_phase *phase, int64_t pixels, int64_t granule);

/* Sets the passes. The kernels subtract whole zero points, and these make up for the fractions, by the sum of
 * each output channel's weights. */
irr_status irr_byte_phase_finish(irr_node *node, irr_byte_phase *phase,
                                 int32_t (*weight_sum)(const irr_byte_phase *phase, int64_t channel));

/* The area's pixels from number `first` on, as far as they are evenly spaced in the output. */
irr_pixels irr_byte_phase_pixels(const irr_call *call, const irr_byte_phase *phase, const irr_area *area,
                                 int64_t first);

/* Sends `count` rows of sums, or floats, to the area's pixels from number `first` on. */
void irr_byte_phase_store(const irr_call *call, const irr_byte_phase *phase, const irr_area *area,
                          int64_t first, int64_t count, int64_t channel, int64_t columns, irr_held_rows sums);

/* Where the next part of the scratch starts. `used` is first 0. */
int64_t irr_byte_scratch(irr_node *node, int64_t *used, int64_t bytes);

/* The work that any engine has, besides its products. */
irr_work irr_byte_work(const irr_node *node, const irr_conv *conv);

#endif
