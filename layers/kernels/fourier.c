#include "layers/kernels/fourier.h"
#include "layers/kernels/vector/vector.h"

typedef struct complex_vec {
    vec re, im;
} complex_vec;

IRR_INLINE complex_vec load(irr_split from, int64_t at, int64_t lanes) {
    return (complex_vec){vec_load_upto(from.re + at, lanes), vec_load_upto(from.im + at, lanes)};
}

IRR_INLINE void store(irr_split to, int64_t at, complex_vec x, int64_t lanes) {
    vec_store_upto(to.re + at, x.re, lanes);
    vec_store_upto(to.im + at, x.im, lanes);
}

IRR_INLINE complex_vec plus(complex_vec a, complex_vec b) {
    return (complex_vec){a.re + b.re, a.im + b.im};
}

IRR_INLINE complex_vec minus(complex_vec a, complex_vec b) {
    return (complex_vec){a.re - b.re, a.im - b.im};
}

IRR_INLINE complex_vec times(complex_vec x, irr_split factors, int64_t k) {
    const vec re = vec_splat(factors.re[k]), im = vec_splat(factors.im[k]);
    return (complex_vec){vec_fma(x.re, re, -(x.im * im)), vec_fma(x.re, im, x.im * re)};
}

/* The transform of one element from each of `radix` parts, `apart` floats apart. */
IRR_INLINE void butterfly(const irr_fourier_pass *p, int64_t radix, int64_t from, int64_t apart,
                          int64_t lanes, complex_vec *y) {
    if (radix != 4) {
        const int64_t unit = p->size / radix;
        for (int64_t j = 0; j < radix; j++) {
            y[j] = load(p->src, from, lanes);
            for (int64_t k = 1, turn = j; k < radix; k++, turn += turn + j < radix ? j : j - radix)
                y[j] = plus(y[j], times(load(p->src, from + k * apart, lanes), p->roots, turn * unit));
        }
        return;
    }
    const complex_vec a = load(p->src, from, lanes), b = load(p->src, from + apart, lanes),
                      c = load(p->src, from + 2 * apart, lanes), d = load(p->src, from + 3 * apart, lanes);
    const complex_vec turned = {b.im - d.im, d.re - b.re};
    y[0] = plus(plus(a, c), plus(b, d));
    y[1] = plus(minus(a, c), turned);
    y[2] = minus(plus(a, c), plus(b, d));
    y[3] = minus(minus(a, c), turned);
}

IRR_INLINE void pass_of(irr_fourier_pass p, int64_t radix) {
    const int64_t run = p.done * p.width, groups = p.size / p.done / radix;
    for (int64_t group = 0; group < groups; group++)
        for (int64_t i = 0; i < run; i += VEC_LANES) {
            complex_vec y[IRR_LARGEST_RADIX];
            butterfly(&p, radix, group * run + i, groups * run, run - i, y);
            for (int64_t j = 0; j < radix; j++)
                store(p.dst, (group * radix + j) * run + i, times(y[j], p.roots, group * j * p.done),
                      run - i);
        }
}

static void pass(const irr_fourier_pass *p) {
    if (p->radix == 4)
        pass_of(*p, 4);
    else
        pass_of(*p, p->radix);
}

static void modulate(irr_split lines, irr_split factors, int64_t count, int64_t width) {
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = 0; i < width; i += VEC_LANES)
            store(lines, k * width + i, times(load(lines, k * width + i, width - i), factors, k), width - i);
}

const irr_fourier_kernels IRR_KERNELS(irr_fourier_kernels) = {pass, modulate};
