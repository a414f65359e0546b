#include "layers/kernels/epilogue.h"
#include "layers/kernels/vector/vector_math.h"

IRR_INLINE vec mish(vec y) {
    const vec e = vec_exp(vec_min(vec_splat(20), y)), n = e * (e + 2.0F);
    return y * (n / (n + 2.0F));
}

/* max(y, 0) - |y| Q(|y|), where a polynomial gives the logarithm of the normal distribution's tail Q. */
IRR_INLINE vec gelu(vec y) {
    const vec t = vec_min(vec_abs(y), vec_splat(6));
    vec series = vec_fma(t, vec_splat(2.38762423e-5F), vec_splat(-6.89436943e-4F));
    series = vec_fma(t, series, vec_splat(7.82372502e-3F));
    series = vec_fma(t, series, vec_splat(-5.30278833e-2F));
    series = vec_fma(t, series, vec_splat(-0.45904143F));
    series = vec_fma(t, series, vec_splat(-1.15112186F));
    return vec_fma(-t, vec_exp2(vec_fma(t, series, vec_splat(-1))), vec_max(vec_zero(), y));
}

/* Cheaper than vec_expm1(), since it may compute junk above 0. */
IRR_INLINE vec elu(vec y, float alpha) {
    const vec magic = vec_splat(0x1.8p23F + 127), log2e = vec_splat(1.44269504F),
              x = vec_max(vec_splat(-87), y);
    const vec shifted = vec_fma(x, log2e, magic), r = vec_fma(x, log2e, magic - shifted);
    const vec scale = alpha * vec_from_exponent(shifted);
    return vec_select(y < 0, vec_fma(r * scale, vec_exp2_series(r), scale - alpha), y);
}

/* y / (1 + 2^exponent); the divisor is infinite from an exponent of 128. */
IRR_INLINE vec gated(vec y, vec exponent) {
    return y / (1.0F + vec_exp2(vec_min(vec_splat(128), exponent)));
}

IRR_INLINE vec activate(irr_activation_kind kind, vec y, float alpha, float beta, vec slope) {
    switch (kind) {
    case IRR_ACT_CLAMP:
        return vec_clamp(y, alpha, beta);
    case IRR_ACT_PRELU:
        return vec_prelu(y, slope);
    case IRR_ACT_SIGMOID:
        return vec_sigmoid(y);
    case IRR_ACT_TANH:
        return vec_tanh(y);
    case IRR_ACT_ELU:
        return elu(y, alpha);
    case IRR_ACT_SWISH:
        return gated(y, y * (alpha * -1.44269504F));
    case IRR_ACT_HARD_SIGMOID:
        return vec_clamp(vec_fma(y, vec_splat(alpha), vec_splat(beta)), 0, 1);
    case IRR_ACT_HSWISH:
        return y * vec_clamp(vec_fma(y, vec_splat(1.0F / 6), vec_splat(0.5F)), 0, 1);
    case IRR_ACT_MISH:
        return mish(y);
    case IRR_ACT_GELU_ERF:
        return gelu(y);
    case IRR_ACT_GELU_TANH:
        return gated(y, y * vec_fma(y * y, vec_splat(-0.10294324F), vec_splat(-2.3022082F)));
    default:
        return y;
    }
}

IRR_INLINE vec per_channel(const float *array, int64_t channel, bool planes) {
    return planes ? vec_splat(array[channel]) : vec_load(array + channel);
}

IRR_INLINE vec finish(irr_activation_kind kind, const irr_epilogue *steps, vec y, const float *residual,
                      int64_t count, int64_t channel, bool planes) {
    if (steps->gain)
        y = vec_fma(y, per_channel(steps->gain, channel, planes), per_channel(steps->bias, channel, planes));
    else if (steps->bias)
        y += per_channel(steps->bias, channel, planes);
    if (steps->residual == IRR_RESIDUAL_EARLY)
        y += vec_load_upto(residual, count);
    const vec slope = kind == IRR_ACT_PRELU ? per_channel(steps->slope, channel, planes) : y;
    y = activate(kind, y, steps->activation.alpha, steps->activation.beta, slope);
    if (steps->scale)
        y = vec_fma(y, per_channel(steps->scale, channel, planes),
                    per_channel(steps->shift, channel, planes));
    return steps->residual == IRR_RESIDUAL_LATE ? y + vec_load_upto(residual, count) : y;
}

/* Rows seldom end within a vector of four lanes, so those targets have one loop for all such ends. */
enum { SHARED_ENDS = VEC_LANES == 4 };

__attribute__((noinline)) static void finish_ends(const irr_epilogue *steps, const irr_epilogue_rows *rows,
                                                  bool planes) {
    const int rest = (int)(rows->length % VEC_LANES);
    const int64_t i = rows->length - rest;
    for (int64_t row = 0; row < rows->rows; row++) {
        const float *src = rows->src + row * rows->src_stride + i;
        const float *residual = steps->residual ? rows->residual + row * rows->residual_stride + i : src;
        vec_store_n(rows->dst + row * rows->dst_stride + i,
                    finish(steps->activation.kind, steps, vec_load_n(src, rest), residual, rest,
                           rows->channel + (planes ? row : i), planes),
                    rest);
    }
}

IRR_INLINE void finish_rows(irr_activation_kind kind, const irr_epilogue *epilogue,
                            const irr_epilogue_rows *given, bool planes) {
    const irr_epilogue steps = *epilogue; /* copies that the stores cannot alias */
    const irr_epilogue_rows rows = *given;
    for (int64_t row = 0; row < rows.rows; row++) {
        const float *src = rows.src + row * rows.src_stride;
        const float *residual = steps.residual ? rows.residual + row * rows.residual_stride : src;
        float *dst = rows.dst + row * rows.dst_stride;
        if (rows.src_stride > rows.length || rows.dst_stride > rows.length) { /* a part of a wider tensor */
            __builtin_prefetch(src + 16 * rows.src_stride, 0, 2);
            __builtin_prefetch(dst + 16 * rows.dst_stride, 1, 2);
        }
        int64_t i = 0;
        for (; i + VEC_LANES <= rows.length; i += VEC_LANES)
            vec_store(dst + i, finish(kind, &steps, vec_load(src + i), residual + i, VEC_LANES,
                                      rows.channel + (planes ? row : i), planes));
        const int rest = (int)(rows.length - i);
        if (rest && !SHARED_ENDS)
            vec_store_n(dst + i,
                        finish(kind, &steps, vec_load_n(src + i, rest), residual + i, rest,
                               rows.channel + (planes ? row : i), planes),
                        rest);
    }
    if (SHARED_ENDS && rows.length % VEC_LANES)
        finish_ends(epilogue, given, planes);
}

IRR_INLINE void finish_any(const irr_epilogue *epilogue, const irr_epilogue_rows *rows, bool planes) {
    switch (epilogue->activation.kind) {
#define CASE(kind)                                                                                           \
    case kind:                                                                                               \
        finish_rows(kind, epilogue, rows, planes);                                                           \
        break
        CASE(IRR_ACT_NONE);
        CASE(IRR_ACT_CLAMP);
        CASE(IRR_ACT_PRELU);
        CASE(IRR_ACT_SWISH);
        CASE(IRR_ACT_HSWISH);
        CASE(IRR_ACT_GELU_ERF);
#undef CASE
    default: /* a branch per vector is lost among these functions' own work */
        finish_rows(epilogue->activation.kind, epilogue, rows, planes);
    }
}

/* With nothing that depends on the channel, the loop has no branches and dense rows are one. This is all that
 * register-tiled kernels usually leave to do. */
IRR_INLINE void activate_rows(irr_activation_kind kind, irr_activation function, irr_epilogue_rows rows) {
    if (rows.src_stride == rows.length && rows.dst_stride == rows.length) {
        rows.length *= rows.rows;
        rows.rows = 1;
    }
    finish_rows(kind, &(irr_epilogue){.activation = function}, &rows, false);
}

static bool only_activates(const irr_epilogue *epilogue, const irr_epilogue_rows *rows) {
    if (epilogue->bias || epilogue->scale || epilogue->residual)
        return false;
    switch (epilogue->activation.kind) {
#define CASE(kind)                                                                                           \
    case kind:                                                                                               \
        activate_rows(kind, epilogue->activation, *rows);                                                    \
        return true
        CASE(IRR_ACT_CLAMP);
        CASE(IRR_ACT_SIGMOID);
        CASE(IRR_ACT_TANH);
        CASE(IRR_ACT_ELU);
        CASE(IRR_ACT_SWISH);
        CASE(IRR_ACT_HARD_SIGMOID);
        CASE(IRR_ACT_HSWISH);
        CASE(IRR_ACT_MISH);
        CASE(IRR_ACT_GELU_ERF);
        CASE(IRR_ACT_GELU_TANH);
#undef CASE
    default:
        return false;
    }
}

/* What they leave of a normalisation that follows ReLU. */
static bool only_scales(const irr_epilogue *epilogue) {
    return epilogue->scale && !epilogue->bias && !epilogue->residual && !epilogue->activation.kind;
}

static void pixels(const irr_epilogue *epilogue, const irr_epilogue_rows *rows) {
    if (only_scales(epilogue))
        finish_rows(IRR_ACT_NONE, &(irr_epilogue){.scale = epilogue->scale, .shift = epilogue->shift}, rows,
                    false);
    else if (!only_activates(epilogue, rows))
        finish_any(epilogue, rows, false);
}
static void planes(const irr_epilogue *epilogue, const irr_epilogue_rows *rows) {
    if (!only_activates(epilogue, rows))
        finish_any(epilogue, rows, true);
}

const irr_epilogue_kernels IRR_KERNELS(irr_epilogue_kernels) = {pixels, planes};
