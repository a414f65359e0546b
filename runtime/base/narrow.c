#include "runtime/base/narrow.h"
#include <math.h>

/* The quantiles of a normal distribution that QLoRA defines. */
static const float nf4_values[16] = {-1.0F,         -0.696192801F, -0.525073051F,  -0.394917488F,
                                     -0.284441382F, -0.18477343F,  -0.0910500363F, 0.0F,
                                     0.0795802996F, 0.160930201F,  0.246112302F,   0.337915242F,
                                     0.440709829F,  0.562617004F,  0.722956836F,   1.0F};

/* A sign, an exponent and a mantissa, with subnormal numbers. */
typedef struct format {
    int mantissa_bits, least_exponent;
    unsigned sign, overflow,
        nan; /* codes; magnitudes from `overflow` on are not finite, unless it is `nan` */
} format;

static const format e2m1 = {1, 0, 8, 7, 7}, e4m3 = {3, -6, 0x80, 0x7f, 0x7f},
                    e5m2 = {2, -14, 0x80, 0x7c, 0x7e};

static const format *format_of(irr_type type) {
    return type == IRR_F4E2M1 ? &e2m1 : type == IRR_F8E4M3 ? &e4m3 : &e5m2;
}

float irr_narrow_decode(irr_type type, unsigned code) {
    if (type == IRR_NF4)
        return nf4_values[code];
    if (type == IRR_F8E8M0)
        return code == 0xff ? NAN : ldexpf(1, (int)code - 127);
    const format *f = format_of(type);
    const unsigned magnitude = code & (f->sign - 1), exponent = magnitude >> f->mantissa_bits;
    const unsigned binades = exponent ? exponent - 1 : 0;
    float value = ldexpf((float)(magnitude - (binades << f->mantissa_bits)),
                         f->least_exponent + (int)binades - f->mantissa_bits);
    if (type != IRR_F4E2M1 && magnitude >= f->overflow)
        value = type == IRR_F8E5M2 && magnitude == f->overflow ? INFINITY : NAN;
    return code & f->sign ? -value : value;
}

/* The exponent of a finite magnitude, or the least one if it is subnormal. */
static int exponent_of(float magnitude, int least) {
    return magnitude < ldexpf(1, least) ? least : ilogbf(magnitude);
}

static unsigned encode_power_of_two(float value) {
    if (isnan(value))
        return 0xff;
    if (value <= 0x1p-127F || value >= 0x1p127F)
        return value > 1 ? 0xfe : 0;
    const int code = ilogbf(value) + 127;
    const float halfway = ldexpf(1.5F, code - 127);
    return (unsigned)(code + (value > halfway || (value == halfway && code % 2)));
}

unsigned irr_narrow_encode(irr_type type, float value) {
    unsigned code = 0;
    if (type == IRR_NF4) {
        while (code < 15 && value > (nf4_values[code] + nf4_values[code + 1]) / 2)
            code++;
        return code;
    }
    if (type == IRR_F8E8M0)
        return encode_power_of_two(value);
    const format *f = format_of(type);
    const unsigned sign = signbit(value) ? f->sign : 0;
    if (isnan(value))
        return sign | f->nan;
    float magnitude = fminf(fabsf(value), 0x1p16F);
    if (type != IRR_F4E2M1) {
        const int shift = 10 - exponent_of(magnitude, -14);
        magnitude = ldexpf(rintf(ldexpf(magnitude, shift)), -shift);
    }
    const int exponent = exponent_of(magnitude, f->least_exponent);
    code = (unsigned)(exponent - f->least_exponent) << f->mantissa_bits;
    code += (unsigned)rintf(ldexpf(magnitude, f->mantissa_bits - exponent));
    return sign | (code < f->overflow ? code : f->overflow);
}
