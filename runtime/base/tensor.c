/* Names and sizes of types, shapes and layouts. */
#include "runtime/base/tensor.h"
#include "runtime/base/text.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

enum kind { FLOAT, SIGNED, UNSIGNED, TRUTH };

static const struct {
    const char *name, *port_name;
    int bits;
    enum kind kind;
    irr_type computed;
    double overflow; /* the least magnitude that rounds to infinity */
} types[] = {
    [IRR_F32] = {"f32", "FP32", 32, FLOAT, IRR_F32, 0x1.ffffffp127},
    [IRR_F16] = {"f16", "FP16", 16, FLOAT, IRR_F32, 0x1.ffdfffp15},
    [IRR_BF16] = {"bf16", "BF16", 16, FLOAT, IRR_F32, 0x1.feffffp127},
    [IRR_F64] = {"f64", "FP64", 64, FLOAT, IRR_F32, INFINITY},
    [IRR_I64] = {"i64", "I64", 64, SIGNED, IRR_I64},
    [IRR_I32] = {"i32", "I32", 32, SIGNED, IRR_I32},
    [IRR_I16] = {"i16", "I16", 16, SIGNED, IRR_I16},
    [IRR_I8] = {"i8", "I8", 8, SIGNED, IRR_I8},
    [IRR_U64] = {"u64", "U64", 64, UNSIGNED, IRR_U64},
    [IRR_U32] = {"u32", "U32", 32, UNSIGNED, IRR_U32},
    [IRR_U16] = {"u16", "U16", 16, UNSIGNED, IRR_U16},
    [IRR_U8] = {"u8", "U8", 8, UNSIGNED, IRR_U8},
    [IRR_BOOL] = {"boolean", "BOOL", 8, TRUTH, IRR_BOOL},
    [IRR_I4] = {"i4", "I4", 4, SIGNED, IRR_I8},
    [IRR_U4] = {"u4", "U4", 4, UNSIGNED, IRR_U8},
    [IRR_U1] = {"u1", "BIN", 1, UNSIGNED, IRR_U8},
    [IRR_U2] = {"u2", "U2", 2, UNSIGNED, IRR_U8},
    [IRR_U3] = {"u3", "U3", 3, UNSIGNED, IRR_U8},
    [IRR_U6] = {"u6", "U6", 6, UNSIGNED, IRR_U8},
    [IRR_NF4] = {"nf4", "NF4", 4, FLOAT, IRR_F32, 1},
    [IRR_F4E2M1] = {"f4e2m1", "F4E2M1", 4, FLOAT, IRR_F32, 7},
    [IRR_F8E4M3] = {"f8e4m3", "F8E4M3", 8, FLOAT, IRR_F32, 464},
    [IRR_F8E5M2] = {"f8e5m2", "F8E5M2", 8, FLOAT, IRR_F32, 61424},
    [IRR_F8E8M0] = {"f8e8m0", "F8E8M0", 8, FLOAT, IRR_F32, 0x1.8p127},
};

const char *irr_type_name(irr_type type) {
    return (unsigned)type < IRR_LENGTH(types) ? types[type].name : NULL;
}

const char *irr_type_port_name(irr_type type) {
    return types[type].port_name;
}

int irr_type_bits(irr_type type) {
    return types[type].bits;
}

bool irr_type_parse(const char *name, irr_type *type) {
    const size_t size = strlen(name) + 1;
    for (int i = 0; i < IRR_LENGTH(types); i++)
        if (irr_equal_ignoring_case(name, types[i].name, size) ||
            irr_equal_ignoring_case(name, types[i].port_name, size)) {
            *type = (irr_type)i;
            return true;
        }
    return false;
}

bool irr_type_is_float(irr_type type) {
    return types[type].kind == FLOAT;
}

bool irr_type_is_integer(irr_type type) {
    return types[type].kind == SIGNED || types[type].kind == UNSIGNED;
}

irr_range irr_type_range(irr_type type) {
    const enum kind kind = types[type].kind;
    if (kind == FLOAT)
        return (irr_range){-types[type].overflow, types[type].overflow};
    const int bits = kind == TRUTH ? 1 : types[type].bits - (kind == SIGNED);
    const double past = 2 * (double)(UINT64_C(1) << (bits - 1));
    return (irr_range){kind == SIGNED ? -past : 0, past};
}

irr_type irr_type_computed(irr_type declared) {
    return types[declared].computed;
}

int64_t irr_dims_product(const int64_t *dims, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product = irr_size_mul(product, dims[i]);
    return product;
}

irr_dims_string irr_dims_text(int rank, const int64_t *dims) {
    irr_dims_string result = {"[...]"};
    if (rank < 0 || rank > IRR_MAX_RANK)
        return result;
    char *next = result.text + 1;
    for (int i = 0; i < rank; i++) {
        if (i)
            *next++ = ',';
        if (dims[i] == IRR_DYNAMIC)
            *next++ = '?';
        else
            next += snprintf(next, 21, "%lld", (long long)dims[i]);
    }
    memcpy(next, "]", 2);
    return result;
}

const char *irr_layout_name(irr_layout layout) {
    static const char *const names[] = {"plain", "channels-last", "blocked4", "blocked8", "blocked16"};
    return (unsigned)layout < IRR_LENGTH(names) ? names[layout] : NULL;
}

int irr_layout_block(irr_layout layout) {
    return layout < IRR_BLOCKED_4 ? 1 : 4 << (layout - IRR_BLOCKED_4);
}

irr_layout irr_layout_blocked(int block) {
    return block == 4 ? IRR_BLOCKED_4 : block == 8 ? IRR_BLOCKED_8 : IRR_BLOCKED_16;
}

irr_strides irr_layout_strides(irr_layout layout, int rank, const int64_t *dims, int64_t pitch) {
    const int64_t pixels = irr_dims_product(dims, 2, rank), channels = dims[1];
    if (layout == IRR_CHANNELS_LAST) {
        const int64_t pixel = pitch ? pitch : channels;
        return (irr_strides){pixels * pixel, pixels * pixel, pixel, irr_max(channels, 1)};
    }
    const int64_t block = irr_layout_block(layout);
    return (irr_strides){irr_round_up(channels, block) * pixels, pixels * block, block, block};
}

bool irr_layouts_coincide(irr_layout a, irr_layout b, int rank, const int64_t *dims) {
    if (a == b || rank < 2)
        return true;
    const int64_t channels = dims[1];
    if (channels % irr_layout_block(a) || channels % irr_layout_block(b))
        return false;
    return irr_dims_product(dims, 2, rank) == 1 ||
           irr_layout_strides(a, rank, dims, 0).block == irr_layout_strides(b, rank, dims, 0).block;
}

static int64_t padded_count(const irr_tensor *tensor, int block) {
    if (!tensor || tensor->rank < 0 || tensor->rank > IRR_MAX_RANK)
        return -1;
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->dims[i] < 0 || tensor->dims[i] >= IRR_TOO_LARGE)
            return -1;
        count = irr_size_mul(count, irr_round_up(tensor->dims[i], i == 1 ? block : 1));
    }
    return count < IRR_TOO_LARGE ? count : -1;
}

int64_t irr_tensor_count(const irr_tensor *tensor) {
    return padded_count(tensor, 1);
}

int64_t irr_tensor_bytes(const irr_tensor *tensor) {
    if (!tensor || !irr_type_name(tensor->type) || !irr_layout_name(tensor->layout))
        return -1;
    const int64_t count = padded_count(tensor, irr_layout_block(tensor->layout));
    const int64_t bits = count < 0 ? IRR_TOO_LARGE : irr_size_mul(count, irr_type_bits(tensor->type));
    return bits < IRR_TOO_LARGE ? irr_ceil_div(bits, 8) : -1;
}

irr_status irr_tensor_check(const irr_tensor *tensor) {
    if (!tensor)
        return irr_fail(IRR_ERROR_ARGUMENT, "the tensor is NULL");
    if (!irr_type_name(tensor->type) || !irr_layout_name(tensor->layout))
        return irr_fail(IRR_ERROR_ARGUMENT, "the tensor's type or layout is not one of irrun's");
    const int64_t bytes = irr_tensor_bytes(tensor);
    if (bytes < 0)
        return irr_fail(IRR_ERROR_ARGUMENT, "the tensor's shape %s is not static, or is too large",
                        irr_dims_text(tensor->rank, tensor->dims).text);
    if (tensor->layout != IRR_PLAIN && tensor->rank < 3)
        return irr_fail(IRR_ERROR_ARGUMENT, "layout %s needs a rank of at least 3, not %d",
                        irr_layout_name(tensor->layout), tensor->rank);
    if (bytes && !tensor->data)
        return irr_fail(IRR_ERROR_ARGUMENT, "the tensor has no data");
    if ((uintptr_t)tensor->data % (uintptr_t)irr_max(irr_type_size(tensor->type), 1))
        return irr_fail(IRR_ERROR_ARGUMENT, "the tensor's data is not aligned for %s",
                        irr_type_name(tensor->type));
    return IRR_OK;
}

bool irr_same_dims(const irr_tensor *a, const irr_tensor *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}
