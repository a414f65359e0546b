#include "layers/signal/fft.h"

#include <complex.h>
#include <math.h>

static int64_t size_for(int64_t length) {
    const int64_t least = length & (length - 1) ? irr_size_mul(length, 2) : irr_min(length, IRR_TOO_LARGE);
    int64_t size = 1;
    while (size < least)
        size *= 2;
    return size;
}

int64_t irr_fft_line_bytes(int64_t length) {
    return irr_size_mul(size_for(length), sizeof(irr_complex));
}

int64_t irr_fft_table_bytes(int64_t length) {
    return irr_size_mul(irr_fft_line_bytes(length), 2);
}

static irr_complex turn(double fraction) {
    return cexp(-2 * M_PI * fraction * I);
}

static void butterflies(const irr_fft *fft, irr_complex *x) {
    const int64_t size = fft->size;
    for (int64_t i = 1, reversed = 0; i < size; i++) {
        int64_t bit = size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            const irr_complex held = x[i];
            x[i] = x[reversed];
            x[reversed] = held;
        }
    }
    for (int64_t half = 1, step = size / 2; half < size; half *= 2, step /= 2)
        for (irr_complex *low = x; low < x + size; low += 2 * half)
            for (int64_t k = 0; k < half; k++) {
                const irr_complex turned = low[k + half] * fft->roots[k * step];
                low[k + half] = low[k] - turned;
                low[k] += turned;
            }
}

irr_fft irr_fft_make(int64_t length, void *tables) {
    const int64_t size = size_for(length);
    irr_complex *roots = tables, *chirp = roots + size / 2, *filter = roots + size;
    const irr_fft fft = {length, size, roots, chirp, filter};
    for (int64_t k = 0; k < size / 2; k++)
        roots[k] = turn((double)k / (double)size);
    if (size == length)
        return fft;
    for (int64_t k = 0; k < size; k++)
        filter[k] = 0;
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
        chirp[k] = turn((double)square / (2 * (double)length));
        filter[k] = filter[(size - k) % size] = conj(chirp[k]) / (double)size;
    }
    butterflies(&fft, filter);
    return fft;
}

static void convolve(const irr_fft *fft, irr_complex *x) {
    for (int64_t k = 0; k < fft->size; k++)
        x[k] = k < fft->length ? x[k] * fft->chirp[k] : 0;
    butterflies(fft, x);
    for (int64_t k = 0; k < fft->size; k++)
        x[k] = conj(x[k] * fft->filter[k]);
    butterflies(fft, x);
    for (int64_t k = 0; k < fft->length; k++)
        x[k] = conj(x[k]) * fft->chirp[k];
}

void irr_fft_run(const irr_fft *fft, irr_complex *line, bool inverse) {
    for (int64_t k = 0; inverse && k < fft->length; k++)
        line[k] = conj(line[k]);
    if (fft->size == fft->length)
        butterflies(fft, line);
    else
        convolve(fft, line);
    for (int64_t k = 0; inverse && k < fft->length; k++)
        line[k] = conj(line[k]) / (double)fft->length;
}

void irr_fft_mirror(const irr_fft *fft, irr_complex *line) {
    for (int64_t k = fft->length / 2 + 1; k < fft->length; k++)
        line[k] = conj(line[fft->length - k]);
}
