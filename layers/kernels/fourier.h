/* The steps of Fourier transforms, on lines of complex floats that lie side by side. */
#ifndef IRR_KERNELS_FOURIER_H
#define IRR_KERNELS_FOURIER_H

#include "layers/kernels/vector/isa.h"

#define IRR_LARGEST_RADIX 31

typedef struct irr_split {
    float *re, *im;
} irr_split;

/* One pass of Stockham's algorithm, which leaves the results in order. It turns `done` interleaved transforms
 * of size / done into `radix` times as many. Element k of line n is at k * width + n, and nothing overlaps.
 */
typedef struct irr_fourier_pass {
    irr_split src, dst;
    irr_split roots; /* root k is e^(-2 pi i k / size) */
    int64_t size, done, radix, width;
} irr_fourier_pass;

typedef struct irr_fourier_kernels {
    void (*pass)(const irr_fourier_pass *pass);
    /* Multiplies element k of each line by factor k. */
    void (*modulate)(irr_split lines, irr_split factors, int64_t count, int64_t width);
} irr_fourier_kernels;

IRR_DECLARE_KERNELS(irr_fourier_kernels);

#endif
