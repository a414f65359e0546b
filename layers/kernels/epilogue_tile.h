/* The epilogue as register-tiled kernels apply it: bias, early residual and the cheap activations while the
 * sums are in registers, and whatever remains in a second pass over the tile that was just stored. */
#ifndef IRR_KERNELS_EPILOGUE_TILE_H
#define IRR_KERNELS_EPILOGUE_TILE_H

#include "layers/kernels/epilogue.h"
#include "layers/kernels/vector/vector_math.h"

typedef struct irr_split_epilogue {
    const float *bias, *slope; /* or NULL */
    bool adds_residual, clamps, has_ceiling, has_rest;
    float low, high;
    irr_epilogue rest;
} irr_split_epilogue;

IRR_INLINE irr_split_epilogue irr_split(const irr_epilogue *epilogue) {
    static const irr_epilogue none; /* cheaper than clearing the result, for which gcc uses `rep stos` */
    epilogue = epilogue ? epilogue : &none;
    const irr_activation *activation = &epilogue->activation;
    irr_split_epilogue split = {.bias = epilogue->bias,
                                .slope = activation->kind == IRR_ACT_PRELU ? epilogue->slope : NULL,
                                .adds_residual = epilogue->residual == IRR_RESIDUAL_EARLY,
                                .clamps = activation->kind == IRR_ACT_CLAMP,
                                .has_ceiling = activation->beta < __builtin_inff(),
                                .low = activation->alpha,
                                .high = activation->beta,
                                .rest = {.scale = epilogue->scale, .shift = epilogue->shift}};
    if (!split.clamps && !split.slope)
        split.rest.activation = *activation;
    if (!split.adds_residual)
        split.rest.residual = epilogue->residual;
    split.has_rest = split.rest.activation.kind || split.rest.scale || split.rest.residual;
    return split;
}

IRR_INLINE vec irr_tile_bias(const irr_split_epilogue *split, int64_t channel) {
    return split->bias ? vec_load(split->bias + channel) : vec_zero();
}

/* Activates a tile of `pixels` by `vectors`, whose first lane is of `channel`. */
IRR_INLINE void irr_tile_activate(const irr_split_epilogue *split, vec *sums, int pixels, int vectors,
                                  int64_t channel) {
    if (split->clamps) {
        const vec low = vec_splat(split->low);
        IRR_UNROLL
        for (int i = 0; i < pixels * vectors; i++)
            sums[i] = vec_max(low, sums[i]);
        if (!split->has_ceiling)
            return;
        const vec high = vec_splat(split->high);
        IRR_UNROLL
        for (int i = 0; i < pixels * vectors; i++)
            sums[i] = vec_min(high, sums[i]);
    } else if (split->slope) {
        IRR_UNROLL
        for (int i = 0; i < pixels * vectors; i++) {
            const vec slope = vec_load(split->slope + channel + (int64_t)(i % vectors) * VEC_LANES);
            sums[i] = vec_prelu(sums[i], slope);
        }
    }
}

/* The second pass over stored pixels whose vectors of channels are `dst_vector` and `residual_vector` apart.
 */
static inline void irr_tile_finish(const irr_split_epilogue *split, irr_epilogue_rows rows,
                                   int64_t dst_vector, int64_t residual_vector) {
    const int64_t length = rows.length, piece = dst_vector == VEC_LANES ? length : VEC_LANES;
    for (int64_t done = 0; done < length; done += piece) {
        rows.src = rows.dst;
        rows.src_stride = rows.dst_stride;
        rows.length = piece < length - done ? piece : length - done;
        IRR_KERNELS(irr_epilogue_kernels).pixels(&split->rest, &rows);
        rows.dst += dst_vector;
        if (split->rest.residual)
            rows.residual += residual_vector;
        rows.channel += piece;
    }
}

#endif
