/* Fourier transforms of any length in O(n log n), in memory that the caller gives. */
#ifndef IRR_LAYERS_FFT_H
#define IRR_LAYERS_FFT_H

#include "runtime/base/memory.h"

typedef double _Complex irr_complex;

typedef struct irr_fft {
    int64_t length,
        size; /* the size is a power of two: the length itself, or that of Bluestein's convolution */
    const irr_complex *roots, *chirp, *filter;
} irr_fft;

/* For length > 0: the memory for one line, and for the tables. */
int64_t irr_fft_line_bytes(int64_t length);
int64_t irr_fft_table_bytes(int64_t length);

irr_fft irr_fft_make(int64_t length, void *tables);

/* Transforms the first `length` elements of a line in place. The inverse divides by the length. */
void irr_fft_run(const irr_fft *fft, irr_complex *line, bool inverse);

/* Completes the spectrum of a real signal from its first half. */
void irr_fft_mirror(const irr_fft *fft, irr_complex *line);

static inline double irr_fft_cycles(const irr_fft *fft) {
    return 100 * (double)fft->size;
}

#endif
