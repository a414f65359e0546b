/* From floats to the i16 codes of pairs.h. */
#include "layers/kernels/product/pairs.h"
#include "layers/kernels/vector/vector.h"
#include <math.h>

#define NORM 32760.0F
#define LEAST_ENERGY 1e-33F /* covers squares that were flushed to zero */
#define SHRINK 0x1p-75F     /* brings the energy of any finite floats into range */

IRR_INLINE vec scale_of(vec energy) {
    return vec_sqrt(energy + LEAST_ENERGY) * (1 / NORM);
}

/* Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits. */
IRR_INLINE uvec code_of(vec x, vec factor) {
    return (uvec)vec_fma(x, factor, vec_splat(0x1.8p23F));
}

/* Copies and balances a run. The rest of its last vector is overwritten. */
IRR_INLINE vec gather_run(const float *src, const float *balance, int64_t count, float *dst, vec energy) {
    int64_t i = 0;
    if (count >= 4L * VEC_LANES) {
        vec parts[4] = {energy, vec_zero(), vec_zero(), vec_zero()};
        for (; i + 4L * VEC_LANES <= count; i += 4L * VEC_LANES) {
            IRR_UNROLL
            for (int64_t v = 0; v < 4; v++) {
                const vec x = vec_load(src + i + v * VEC_LANES) * vec_load(balance + i + v * VEC_LANES);
                vec_store(dst + i + v * VEC_LANES, x);
                parts[v] = vec_fma(x, x, parts[v]);
            }
        }
        energy = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
    for (; i < count; i += VEC_LANES) {
        const vec x = vec_load_upto(src + i, count - i) * vec_load(balance + i);
        vec_store(dst + i, x);
        energy = vec_fma(x, x, energy);
    }
    return energy;
}

IRR_INLINE vec gather_row(const irr_gemm *product, const irr_pair_rows *how, int64_t row, float *dst) {
    const int64_t depth = product->taps * product->depth;
    if (!product->table && !product->offsets)
        return gather_run(product->a + row * product->a_stride, how->balance, depth, dst, vec_zero());
    const int64_t run = product->table ? product->depth : how->run;
    vec energy = vec_zero();
    for (int64_t k = 0, tap = 0; k < depth; k += run, tap++) {
        const float *src = product->table ? product->table[row * product->taps + tap]
                                          : product->a + row * product->a_stride + product->offsets[k];
        energy += gather_run(src, how->balance + k, run, dst + k, vec_zero());
    }
    return energy;
}

/* For a row whose energy overflows. Returns the factor that encodes it as it is now. */
static __attribute__((noinline)) float shrink(float *row, int64_t depth, float *scale) {
    float energy = 0;
    for (int64_t k = 0; k < depth; k++) {
        row[k] *= SHRINK;
        energy += row[k] * row[k];
    }
    const float shrunk = scale_of(vec_splat(energy * 1.002F))[0]; /* with a margin for that sum's rounding */
    *scale = isfinite(shrunk) ? shrunk / SHRINK : NAN;
    return 1 / shrunk;
}

/* Short rows go in groups, which share the sums across lanes, the root and the division. */
static void encode_rows(const irr_gemm *product, const irr_pair_rows *how) {
    const int64_t depth = how->form->depth, pairs = how->form->pairs, stride = how->form->stride,
                  pitch = (depth + VEC_LANES - 1) / VEC_LANES * VEC_LANES, end = how->end;
    irr_pair *codes = how->codes;
    float *scales = how->row_scales;
    int64_t group = VEC_LANES;
    while (group > 1 && group * pitch > IRR_I16_GROUP)
        group /= 2;
    for (int64_t first = how->begin; first < end; first += group) {
        const int64_t count = end - first < group ? end - first : group;
        vec energies[VEC_LANES];
        for (int64_t i = 0; i < VEC_LANES; i++)
            energies[i] = i < count ? gather_row(product, how, first + i, how->room + i * pitch) : vec_zero();
        const vec scale = scale_of(vec_fold(energies));
        float factors[VEC_LANES];
        vec_store(factors, 1 / scale);
        vec_store_upto(scales, scale, count);
        for (int64_t i = 0; ivec_any(scale == INFINITY) && i < count; i++)
            if (scales[i] == INFINITY)
                factors[i] = shrink(how->room + i * pitch, depth, scales + i);
        for (int64_t i = 0; i < count; i++, codes += stride) {
            const float *low = how->room + i * pitch, *high = low + pairs;
            const vec factor = vec_splat(factors[i]);
            for (int64_t j = 0; j < pairs; j += VEC_LANES)
                vec_store(codes + j, (vec)((code_of(vec_load(low + j), factor) & 0xffff) |
                                           code_of(vec_load(high + j), factor) << 16));
        }
        scales += count;
    }
}

/* A step whose weights are all zero has a balance of zero. */
IRR_INLINE float weight_of(const irr_pair_steps *steps, int64_t i) {
    return steps->balance[steps->k + i] > 0 ? 1 / steps->balance[steps->k + i] : 0;
}

static void measure(const irr_pair_steps *steps) {
    for (int64_t column = 0; column < steps->width; column += VEC_LANES) {
        vec energy = steps->k ? vec_load(steps->scales + column) : vec_zero();
        for (int64_t i = 0; i < steps->count; i++) {
            const vec x = vec_load(steps->floats + i * steps->width + column) * weight_of(steps, i);
            energy = vec_fma(x, x, energy);
        }
        /* A long sum in order can lose a thousandth. */
        vec_store(steps->scales + column,
                  steps->k + steps->count < steps->form->depth ? energy : scale_of(energy * 1.002F));
    }
}

/* With an odd depth the last high half stays zero, so that A may have anything there. */
static void encode_steps(const irr_pair_steps *given) {
    const irr_pair_steps steps = *given;
    const int64_t pairs = steps.form->pairs;
    for (int64_t column = 0; column < steps.width; column += VEC_LANES) {
        const vec factor = 1 / vec_load(steps.scales + column);
        for (int64_t i = 0, k = steps.k; i < steps.count; i++, k++) {
            const uvec code =
                code_of(vec_load(steps.floats + i * steps.width + column) * weight_of(&steps, i), factor);
            irr_pair *at = steps.panel + (k < pairs ? k : k - pairs) * steps.width + column;
            vec_store(at, (vec)(k < pairs ? code & 0xffff : (uvec)vec_load(at) | code << 16));
        }
    }
}

static void add_magnitudes(const void *src, bool is_f16, int64_t rows, int64_t stride, int64_t count,
                           float *sums) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0, at = row * stride; i < count; i += VEC_LANES, at += VEC_LANES) {
            vec x;
            if (!is_f16) {
                x = vec_load_upto((const float *)src + at, count - i);
            } else if (i + VEC_LANES <= count) {
                x = vec_load_f16((const uint16_t *)src + at);
            } else {
                uint16_t rest[VEC_LANES] = {0};
                memcpy(rest, (const uint16_t *)src + at, (size_t)(count - i) * sizeof *rest);
                x = vec_load_f16(rest);
            }
            vec_store(sums + i, vec_load(sums + i) + vec_abs(x));
        }
}

const irr_i16_coder IRR_KERNELS(irr_i16_coder) = {encode_rows, encode_steps, measure,
                                                  .add_magnitudes = add_magnitudes};
