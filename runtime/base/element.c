/* Reading, writing and converting elements of any type, in plain loops. */
#include "runtime/base/narrow.h"
#include "runtime/base/tensor.h"
#include <math.h>
#include <string.h>

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float irr_f16_to_f32(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU, sign = (uint32_t)(half >> 15) << 31;
    if (magnitude < 0x400)
        return float_of(sign | bits_of((float)magnitude * 0x1p-24F));
    return float_of(sign | ((magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23)));
}

/* Drops the low bits, rounding halves to even. */
static uint32_t shift_rounding(uint32_t bits, int shift) {
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

uint16_t irr_f32_to_f16(float value) {
    const uint32_t magnitude = bits_of(value) & 0x7fffffffU, sign = bits_of(value) >> 31 << 15;
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (fabsf(value) >= 65520.0F)
        return (uint16_t)(sign | 0x7c00);
    if (fabsf(value) < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(fabsf(value) * 0x1p24F));
    return (uint16_t)(sign | shift_rounding(magnitude - (112U << 23), 13));
}

static uint16_t f32_to_bf16(float value) {
    return (uint16_t)(isnan(value) ? bits_of(value) >> 16 | 0x40 : shift_rounding(bits_of(value), 16));
}

static int64_t saturate(irr_type type, double value) {
    const irr_range range = irr_type_range(type);
    const bool is_signed = range.least < 0;
    if (isnan(value))
        return 0;
    if (value >= range.past)
        return (int64_t)(UINT64_MAX >> (64 - irr_type_bits(type) + is_signed));
    if (value <= range.least)
        return (int64_t)range.least;
    return is_signed ? (int64_t)value : (int64_t)(uint64_t)value;
}

double irr_load_real(irr_type type, const void *data, int64_t index) {
    switch (type) {
    case IRR_F32:
        return ((const float *)data)[index];
    case IRR_F16:
        return irr_f16_to_f32(((const uint16_t *)data)[index]);
    case IRR_BF16:
        return float_of((uint32_t)((const uint16_t *)data)[index] << 16);
    case IRR_F64:
        return ((const double *)data)[index];
    case IRR_U64:
        return (double)((const uint64_t *)data)[index];
    case IRR_NF4:
    case IRR_F4E2M1:
    case IRR_F8E4M3:
    case IRR_F8E5M2:
    case IRR_F8E8M0:
        return irr_narrow_decode(type, irr_narrow_code(data, irr_type_bits(type), index));
    default:
        return (double)irr_load_integer(type, data, index);
    }
}

int64_t irr_load_integer(irr_type type, const void *data, int64_t index) {
    const uint8_t *bytes = data;
    switch (type) {
    case IRR_I64:
    case IRR_U64:
        return ((const int64_t *)data)[index];
    case IRR_I32:
        return ((const int32_t *)data)[index];
    case IRR_I16:
        return ((const int16_t *)data)[index];
    case IRR_I8:
        return ((const int8_t *)data)[index];
    case IRR_U32:
        return ((const uint32_t *)data)[index];
    case IRR_U16:
        return ((const uint16_t *)data)[index];
    case IRR_U8:
        return bytes[index];
    case IRR_BOOL:
        return bytes[index] != 0;
    case IRR_I4:
        return ((bytes[index / 2] >> index % 2 * 4 & 15) ^ 8) - 8;
    case IRR_U4:
        return bytes[index / 2] >> index % 2 * 4 & 15;
    case IRR_U1:
        return bytes[index / 8] >> (7 - index % 8) & 1;
    case IRR_U2:
    case IRR_U3:
    case IRR_U6:
        return irr_narrow_code(bytes, irr_type_bits(type), index);
    default:
        return saturate(IRR_I64, irr_load_real(type, data, index));
    }
}

/* Elements of half a byte must be written in order. */
static void store_narrow_float(irr_type type, uint8_t *bytes, int64_t index, float value) {
    const unsigned code = irr_narrow_encode(type, value);
    if (irr_type_bits(type) == 8)
        bytes[index] = (uint8_t)code;
    else
        bytes[index / 2] = (uint8_t)(index % 2 ? (bytes[index / 2] & 15) | code << 4 : code);
}

void irr_store_real(irr_type type, void *data, int64_t index, double value) {
    if (type == IRR_F32)
        ((float *)data)[index] = (float)value;
    else if (type == IRR_F16)
        ((uint16_t *)data)[index] = irr_f32_to_f16((float)value);
    else if (type == IRR_BF16)
        ((uint16_t *)data)[index] = f32_to_bf16((float)value);
    else if (type == IRR_F64)
        ((double *)data)[index] = value;
    else if (irr_type_is_float(type))
        store_narrow_float(type, data, index, (float)value);
    else
        irr_store_integer(type, data, index, type == IRR_BOOL ? value != 0 : saturate(type, value));
}

void irr_store_integer(irr_type type, void *data, int64_t index, int64_t value) {
    if (irr_type_is_float(type))
        irr_store_real(type, data, index, (double)value);
    else if (irr_type_bits(type) == 64)
        ((int64_t *)data)[index] = value;
    else if (irr_type_bits(type) == 32)
        ((uint32_t *)data)[index] = (uint32_t)value;
    else if (irr_type_bits(type) == 16)
        ((uint16_t *)data)[index] = (uint16_t)value;
    else
        ((uint8_t *)data)[index] = type == IRR_BOOL ? value != 0 : (uint8_t)value;
}

static void convert_one(irr_type src_type, const void *src, int64_t from, irr_type dst_type, void *dst,
                        int64_t to) {
    if (src_type == IRR_F32 && dst_type == IRR_F32)
        ((float *)dst)[to] = ((const float *)src)[from];
    else if (irr_type_is_float(src_type) || irr_type_is_float(dst_type))
        irr_store_real(dst_type, dst, to, irr_load_real(src_type, src, from));
    else
        irr_store_integer(dst_type, dst, to, irr_load_integer(src_type, src, from));
}

/* Through a table of every code's value. */
static void widen_narrow(irr_type type, const uint8_t *src, float *dst, int64_t count) {
    const int bits = irr_type_bits(type);
    float values[256];
    for (int code = 0; code < 1 << bits; code++)
        values[code] = (float)irr_load_real(type, &(uint8_t){(uint8_t)code}, 0);
    int64_t i = 0;
    for (; bits == 8 && i < count; i++)
        dst[i] = values[src[i]];
    for (; bits == 4 && i + 1 < count; i += 2) {
        dst[i] = values[src[i >> 1] & 15];
        dst[i + 1] = values[src[i >> 1] >> 4];
    }
    for (; i < count; i++)
        dst[i] = values[irr_narrow_code(src, bits, i)];
}

void irr_convert(irr_type src_type, const void *src, irr_type dst_type, void *dst, int64_t count) {
    if (src_type == dst_type && count > 0)
        memmove(dst, src, (size_t)irr_ceil_div(count * irr_type_bits(dst_type), 8));
    else if (irr_type_is_narrow(src_type) && src_type != IRR_U1 && dst_type == IRR_F32 &&
             count > 1 << irr_type_bits(src_type))
        widen_narrow(src_type, src, dst, count);
    else
        for (int64_t i = 0; i < count; i++)
            convert_one(src_type, src, i, dst_type, dst, i);
}

void irr_copy_elements(const irr_tensor *src, int64_t src_pitch, const irr_tensor *dst) {
    if (!irr_tensor_count(src))
        return;
    if (!src_pitch && irr_layout_block(dst->layout) == 1 &&
        irr_layouts_coincide(src->layout, dst->layout, src->rank, src->dims) &&
        irr_layout_block(src->layout) == 1) {
        irr_convert(src->type, src->data, dst->type, dst->data, irr_tensor_count(src));
        return;
    }
    if (src->dims[1] % irr_layout_block(dst->layout))
        memset(dst->data, 0, (size_t)irr_tensor_bytes(dst));
    const irr_strides from = irr_layout_strides(src->layout, src->rank, src->dims, src_pitch);
    const irr_strides to = irr_layout_strides(dst->layout, dst->rank, dst->dims, 0);
    const int64_t pixels = irr_dims_product(src->dims, 2, src->rank), strip = 64;
    for (int64_t n = 0; n < src->dims[0]; n++)
        for (int64_t first = 0; first < pixels; first += strip)
            for (int64_t c = 0; c < src->dims[1]; c++) {
                const int64_t read = n * from.image + irr_channel_offset(&from, c);
                const int64_t write = n * to.image + irr_channel_offset(&to, c);
                for (int64_t p = first; p < irr_min(first + strip, pixels); p++)
                    convert_one(src->type, src->data, read + p * from.pixel, dst->type, dst->data,
                                write + p * to.pixel);
            }
}

bool irr_type_holds(irr_type type, irr_type other) {
    const irr_range room = irr_type_range(type), need = irr_type_range(other);
    return (irr_type_is_float(type) || !irr_type_is_float(other)) && room.least <= need.least &&
           room.past >= need.past;
}

/* With the zero tail, which every type holds. */
static int64_t stored_count(const irr_tensor *tensor) {
    const int64_t size = irr_type_size(tensor->type);
    return size ? irr_tensor_bytes(tensor) / size : irr_tensor_count(tensor);
}

static inline double real_at(const irr_tensor *tensor, int64_t index) {
    return tensor->type == IRR_F64   ? ((const double *)tensor->data)[index]
           : tensor->type == IRR_F32 ? ((const float *)tensor->data)[index]
                                     : irr_load_real(tensor->type, tensor->data, index);
}

static irr_status refuse_value(const irr_tensor *tensor, int64_t index, const char *why, irr_type type) {
    const long long whole = irr_load_integer(tensor->type, tensor->data, index);
    if (irr_type_is_float(tensor->type))
        return irr_fail(IRR_ERROR_ARGUMENT, "%s%s cannot hold the value %.*g", why, irr_type_name(type),
                        tensor->type == IRR_F64 ? 16 : 9, real_at(tensor, index));
    return irr_fail(IRR_ERROR_ARGUMENT,
                    tensor->type == IRR_U64 ? "%s%s cannot hold the value %llu"
                                            : "%s%s cannot hold the value %lld",
                    why, irr_type_name(type), whole);
}

/* The first value that a float type cannot hold, or `count`. Likewise for the next two. */
static int64_t find_overflow(const irr_tensor *tensor, int64_t count, irr_range range) {
    int64_t i = 0;
    while (i < count && (!(fabs(real_at(tensor, i)) >= range.past) || isinf(real_at(tensor, i))))
        i++;
    return i;
}

static int64_t find_unfit_real(const irr_tensor *tensor, int64_t count, irr_range range) {
    for (int64_t i = 0; i < count; i++) {
        const double value = real_at(tensor, i);
        if (!(value >= range.least && value < range.past) ||
            (fabs(value) < 0x1p53 && (double)(int64_t)value != value))
            return i;
    }
    return count;
}

static int64_t find_unfit_integer(const irr_tensor *tensor, int64_t count, irr_range range) {
    const int64_t least = tensor->type == IRR_U64 ? 0 : (int64_t)range.least,
                  greatest = range.past >= 0x1p63 ? INT64_MAX : (int64_t)range.past - 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = irr_load_integer(tensor->type, tensor->data, i);
        if (value < least || value > greatest)
            return i;
    }
    return count;
}

irr_status irr_check_values(const irr_tensor *tensor, irr_type type) {
    if (type == tensor->type || irr_type_holds(type, tensor->type))
        return IRR_OK;
    const int64_t count = stored_count(tensor);
    const irr_range range = irr_type_range(type);
    const int64_t index = irr_type_is_float(type)           ? find_overflow(tensor, count, range)
                          : irr_type_is_float(tensor->type) ? find_unfit_real(tensor, count, range)
                                                            : find_unfit_integer(tensor, count, range);
    return index == count ? IRR_OK : refuse_value(tensor, index, "", type);
}

irr_status irr_check_whole_parts(const irr_tensor *tensor) {
    const int64_t count =
        tensor->type == IRR_F32 || irr_type_bits(tensor->type) < 32 ? 0 : stored_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        const double value = real_at(tensor, i);
        if (fabs(value) > 0x1p24 && fabs((float)value - value) >= 1)
            return refuse_value(tensor, i, "layers compute in f32, and ", IRR_F32);
    }
    return IRR_OK;
}

irr_status irr_tensor_copy(const irr_tensor *src, const irr_tensor *dst) {
    IRR_TRY(irr_tensor_check(src));
    IRR_TRY(irr_tensor_check(dst));
    if (!irr_same_dims(src, dst))
        return irr_fail(IRR_ERROR_ARGUMENT, "cannot copy shape %s into shape %s",
                        irr_dims_text(src->rank, src->dims).text, irr_dims_text(dst->rank, dst->dims).text);
    if (irr_type_is_narrow(dst->type))
        return irr_fail(IRR_ERROR_ARGUMENT, "cannot convert to %s", irr_type_name(dst->type));
    IRR_TRY(irr_check_values(src, dst->type));
    irr_copy_elements(src, 0, dst);
    return IRR_OK;
}
