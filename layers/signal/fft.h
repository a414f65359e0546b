/* Fourier transforms of any length in O(n log n), of several lines at once, in memory that the caller gives.
 */
#ifndef IRR_LAYERS_FFT_H
#define IRR_LAYERS_FFT_H

#include "layers/kernels/fourier.h"
#include "runtime/graph/op.h"

typedef struct irr_fft {
    int64_t length, size; /* the size is the length itself, or that of Bluestein's convolution */
    int64_t most_lines;
    irr_split roots, chirp, filter;
    const irr_fourier_kernels *kernels;
} irr_fft;

/* Element k of line n is at k * count + n. A line's result does not depend on the others. */
typedef struct irr_fft_lines {
    irr_split data, spare;
    int64_t count;
} irr_fft_lines;

/* For length > 0: the memory for the most lines, and for the tables. */
int64_t irr_fft_lines_bytes(int64_t length);
int64_t irr_fft_table_bytes(int64_t length);

irr_fft irr_fft_make(const irr_node *node, int64_t length, void *tables);

/* As many of `wanted` lines as fit. */
irr_fft_lines irr_fft_lines_in(const irr_fft *fft, void *memory, int64_t wanted);

/* Transforms the first `length` elements of the lines, and may move them. The inverse is not yet divided by
 * the length. */
void irr_fft_run(const irr_fft *fft, irr_fft_lines *lines, bool inverse);

/* Completes the spectra of real signals from their first halves. */
void irr_fft_mirror(const irr_fft *fft, const irr_fft_lines *lines);

/* For the most lines. */
static inline double irr_fft_cycles(const irr_fft *fft) {
    return (40 + 4 * (double)fft->most_lines) * (double)fft->size;
}

#endif
