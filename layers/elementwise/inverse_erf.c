/* ErfInv. */
#include "layers/elementwise/elementwise.h"
#include "layers/kernels/special.h"

#include <math.h>

static irr_status infer_inverse_erf(irr_node *node) {
    IRR_TRY(irr_expect_float(node, 0));
    return irr_elementwise_infer(node, 1, 0, IRR_F32);
}

/* Newton's method on log erfc, which is concave, so that it converges from anywhere. */
static float inverse_erf(float x) {
    const double rest = 1 - (double)fabsf(x), slope_at_zero = 1.1283791670955126;
    if (!(rest > 0))
        return rest == 0 ? x * INFINITY : NAN;
    if (fabsf(x) < 1e-4F)
        return (float)(x / slope_at_zero);
    double y = sqrt(-log(rest));
    for (int i = 0; i < 6; i++)
        y += log(erfc(y) / rest) * erfc(y) / (slope_at_zero * exp(-y * y));
    return copysignf((float)y, x);
}

/* The argument is the kernels, or NULL for the plain loop. */
static void invert_block(const void *argument, const irr_block *block) {
    const irr_special_kernels *kernels = argument;
    for (int64_t row = 0; row < block->rows; row++) {
        const float *src = irr_block_row(block, 1, row, IRR_F32);
        float *dst = irr_block_row(block, 0, row, IRR_F32);
        if (kernels)
            kernels->inverse_erf(src, dst, block->length);
        for (int64_t i = 0; !kernels && i < block->length; i++)
            dst[i] = inverse_erf(src[i]);
    }
}

static irr_status run_reference(const irr_call *call) {
    return irr_elementwise_run(call, 800, invert_block, NULL);
}

static irr_status run_vectors(const irr_call *call) {
    return irr_elementwise_run(call, 2, invert_block,
                               IRR_KERNELS_FOR(irr_special_kernels, irr_node_features(call->node)));
}

static void offer_inverse_erf(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "inverse-erf", .run = run_vectors, .pitched = true};
    irr_elementwise_offer(node, offers, &impl, 2);
}

const irr_op irr_inverse_erf_ops[] = {
    {.type = "ErfInv",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(irr_elementwise),
     .infer = infer_inverse_erf,
     .reference = run_reference,
     .offer = offer_inverse_erf},
    {0},
};
