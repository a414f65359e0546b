#include "layers/signal/fft.h"

#include <complex.h>
#include <math.h>
#include <string.h>

enum { MOST_LINES = 16, MOST_ELEMENTS = 32768 }; /* of all the lines, unless there is only one */

/* The next factor to take out of a size, or 0 if none is small enough. */
static int64_t radix_of(int64_t size) {
    for (int64_t radix = 2; radix <= IRR_LARGEST_RADIX; radix++)
        if (size % radix == 0)
            return size % 4 == 0 ? 4 : radix;
    return 0;
}

static int64_t size_for(int64_t length) {
    int64_t rest = length, size = 1;
    while (radix_of(rest))
        rest /= radix_of(rest);
    while (size < irr_size_mul(length, 2))
        size *= 2;
    return rest == 1 ? length : size;
}

static int64_t most_lines(int64_t size) {
    return irr_clamp(MOST_ELEMENTS / size, 1, MOST_LINES);
}

int64_t irr_fft_lines_bytes(int64_t length) {
    return irr_size_mul(size_for(length), 4 * most_lines(size_for(length)) * (int64_t)sizeof(float));
}

/* The roots and, for a convolution, the chirp and a line in which to make the filter. */
int64_t irr_fft_table_bytes(int64_t length) {
    return irr_size_mul(size_for(length), (size_for(length) == length ? 2 : 8) * (int64_t)sizeof(float));
}

/* The n-th pair of planes in some memory. */
static irr_split split_at(void *memory, int64_t plane, int64_t n) {
    return (irr_split){(float *)memory + 2 * n * plane, (float *)memory + (2 * n + 1) * plane};
}

irr_fft_lines irr_fft_lines_in(const irr_fft *fft, void *memory, int64_t wanted) {
    const int64_t count = irr_min(wanted, fft->most_lines);
    return (irr_fft_lines){split_at(memory, fft->size * count, 0), split_at(memory, fft->size * count, 1),
                           count};
}

static void put(irr_split table, int64_t k, double _Complex x) {
    table.re[k] = (float)creal(x);
    table.im[k] = (float)cimag(x);
}

static double _Complex turn(double fraction) {
    return cexp(-2 * M_PI * fraction * I);
}

static void run_passes(const irr_fft *fft, irr_fft_lines *lines) {
    for (int64_t done = 1, radix; done < fft->size; done *= radix) {
        radix = radix_of(fft->size / done);
        fft->kernels->pass(
            &(irr_fourier_pass){lines->data, lines->spare, fft->roots, fft->size, done, radix, lines->count});
        *lines = (irr_fft_lines){lines->spare, lines->data, lines->count};
    }
}

static void make_filter(irr_fft *fft, void *tables) {
    const int64_t length = fft->length, size = fft->size;
    irr_fft_lines line = {split_at(tables, size, 2), split_at(tables, size, 3), 1};
    fft->chirp = split_at(tables, size, 1);
    memset(line.data.re, 0, 2 * (size_t)size * sizeof(float));
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
        const double _Complex chirp = turn((double)square / (2 * (double)length));
        put(fft->chirp, k, chirp);
        put(line.data, k, conj(chirp) / (double)size);
        put(line.data, (size - k) % size, conj(chirp) / (double)size);
    }
    run_passes(fft, &line);
    fft->filter = line.data;
}

irr_fft irr_fft_make(const irr_node *node, int64_t length, void *tables) {
    const int64_t size = size_for(length);
    irr_fft fft = {length, size, most_lines(size), split_at(tables, size, 0),
                   .kernels = IRR_KERNELS_FOR(irr_fourier_kernels, irr_node_features(node))};
    const double _Complex step = turn(1 / (double)size);
    double _Complex root = 1;
    for (int64_t k = 0; k < size; k++, root *= step) {
        static const double _Complex quarters[] = {1, -I, -1, I}; /* exact, so that sums of few numbers are */
        if (4 * k % size == 0)
            root = quarters[4 * k / size];
        put(fft.roots, k, root);
    }
    if (size != length)
        make_filter(&fft, tables);
    return fft;
}

/* A transform between two exchanges of the real and imaginary parts is the inverse. */
static void exchange(irr_fft_lines *lines) {
    lines->data = (irr_split){lines->data.im, lines->data.re};
}

static void convolve(const irr_fft *fft, irr_fft_lines *lines) {
    const int64_t used = fft->length * lines->count;
    const size_t rest = (size_t)(fft->size * lines->count - used) * sizeof(float);
    memset(lines->data.re + used, 0, rest);
    memset(lines->data.im + used, 0, rest);
    fft->kernels->modulate(lines->data, fft->chirp, fft->length, lines->count);
    run_passes(fft, lines);
    fft->kernels->modulate(lines->data, fft->filter, fft->size, lines->count);
    exchange(lines);
    run_passes(fft, lines);
    exchange(lines);
    fft->kernels->modulate(lines->data, fft->chirp, fft->length, lines->count);
}

void irr_fft_run(const irr_fft *fft, irr_fft_lines *lines, bool inverse) {
    if (inverse)
        exchange(lines);
    (fft->size == fft->length ? run_passes : convolve)(fft, lines);
    if (inverse)
        exchange(lines);
}

void irr_fft_mirror(const irr_fft *fft, const irr_fft_lines *lines) {
    for (int64_t k = fft->length / 2 + 1; k < fft->length; k++)
        for (int64_t n = 0, from = (fft->length - k) * lines->count; n < lines->count; n++) {
            lines->data.re[k * lines->count + n] = lines->data.re[from + n];
            lines->data.im[k * lines->count + n] = -lines->data.im[from + n];
        }
}
