/* A node's actions, folded into as few passes of the requantising kernel as they allow. */
#ifndef IRR_LAYERS_PASSES_H
#define IRR_LAYERS_PASSES_H

#include "layers/quantized/actions/actions.h"

typedef struct irr_passes irr_passes;

/* The output is `channels` wide. `bias` is added to what the node computes before its actions, or is NULL. */
irr_status irr_passes_prepare(irr_node *node, const irr_actions *actions, int64_t channels, const float *bias,
                              const irr_passes **passes);

/* Channels [channel, channel + columns) of `rows` pixels, which are counted through all the images. There are
 * at most IRR_SUMS_WIDTH columns. */
typedef struct irr_pixels {
    int64_t first, step, rows;
    int64_t channel, columns;
} irr_pixels;

/* Takes `src` to those pixels of output 0. `room` has as many rows of IRR_SUMS_WIDTH floats, and may be
 * `src`. */
void irr_passes_apply(const irr_call *call, const irr_passes *passes, irr_held_rows src, irr_pixels pixels,
                      void *room);

/* The first pass, for a kernel to do, unless it has an operand. If its results go to `room`, the rest must
 * follow. */
irr_early_pass irr_passes_early(const irr_call *call, const irr_passes *passes, const irr_pixels *pixels,
                                void *room);
void irr_passes_apply_rest(const irr_call *call, const irr_passes *passes, const irr_pixels *pixels,
                           void *room);

/* As irr_passes_apply(), for `count` elements of one plane of a dense output, from element `first` of the
 * whole on. They come from input 0. Plane p is of channel p % channels. */
void irr_passes_apply_plane(const irr_call *call, const irr_passes *passes, int64_t plane, int64_t first,
                            int64_t count, void *room);

static inline irr_held_rows irr_sums_rows(void *sums, irr_held held) {
    return (irr_held_rows){sums, IRR_SUMS_WIDTH * sizeof(int32_t), held};
}

/* Those pixels of a tensor that is `channels` wide. */
static inline irr_held_rows irr_pixel_rows(const irr_value *value, const void *data, int64_t channels,
                                           irr_pixels pixels) {
    const int64_t pitch = value->pitch ? value->pitch : channels,
                  size = value->type == IRR_U8 ? 1 : sizeof(float);
    return (irr_held_rows){(char *)data + (pixels.first * pitch + pixels.channel) * size,
                           pixels.step * pitch * size,
                           value->type == IRR_U8 ? IRR_HELD_CODES : IRR_HELD_FLOATS};
}

#endif
