/* The encodings of the narrow types, which are IRR_I4 and those after it. */
#ifndef IRR_RUNTIME_NARROW_H
#define IRR_RUNTIME_NARROW_H

#include <irrun/irrun.h>

/* The bits of one element, in a stream that starts at the lowest bit of each byte. */
static inline unsigned irr_narrow_code(const uint8_t *bytes, int bits, int64_t index) {
    const uint8_t *first = bytes + (index * bits >> 3);
    const int shift = (int)(index * bits & 7);
    return (shift + bits > 8 ? first[0] | (unsigned)first[1] << 8 : first[0]) >> shift & ((1U << bits) - 1);
}

/* The value of a code of a narrow float type. */
float irr_narrow_decode(irr_type type, unsigned code);

/* The code of the nearest value. Past its range f8e4m3 gives NaN, f8e5m2 infinity, and the others their
 * greatest value. As in OpenVINO, those two are rounded from the nearest f16. */
unsigned irr_narrow_encode(irr_type type, float value);

#endif
