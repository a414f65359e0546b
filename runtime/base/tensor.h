/* Element types, shapes and layouts. */
#ifndef IRR_RUNTIME_TENSOR_H
#define IRR_RUNTIME_TENSOR_H

#include "runtime/base/memory.h"

int irr_type_bits(irr_type type);

/* Bytes per element, for types of at least 8 bits. */
static inline int64_t irr_type_size(irr_type type) {
    return irr_type_bits(type) / 8;
}
bool irr_type_is_float(irr_type type);
bool irr_type_is_integer(irr_type type);

/* Such a type cannot be that of an input or an output. */
static inline bool irr_type_is_narrow(irr_type type) {
    return type >= IRR_I4;
}

/* As IR spells the precision of a port, such as "FP32". */
const char *irr_type_port_name(irr_type type);

/* An integer or boolean type holds [least, past). Reals between the two stay finite in a float type. */
typedef struct irr_range {
    double least, past;
} irr_range;
irr_range irr_type_range(irr_type type);

/* Accepts both spellings of IR ("f32", "FP32", "boolean", "BOOL", "BIN") in any letter case. */
bool irr_type_parse(const char *name, irr_type *type);

/* The type that layers compute in for a declared one: every float is f32, and narrow integers widen to 8
 * bits. Other types exist only in constants, which Convert reads, and at the network's inputs and outputs. */
irr_type irr_type_computed(irr_type declared);

/* Converts `count` elements; `dst` is of no narrow integer type. Floats become integers by truncation,
 * saturating, NaN as 0; integers wrap. A plain loop: the Convert layer has the vector kernels. */
void irr_convert(irr_type src_type, const void *src, irr_type dst_type, void *dst, int64_t count);

/* One element of any type, by the rules of irr_convert(). */
double irr_load_real(irr_type type, const void *data, int64_t index);
int64_t irr_load_integer(irr_type type, const void *data, int64_t index);
void irr_store_real(irr_type type, void *data, int64_t index, double value);
void irr_store_integer(irr_type type, void *data, int64_t index, int64_t value);

float irr_f16_to_f32(uint16_t half);
uint16_t irr_f32_to_f16(float value);

/* The product of dims[begin..end), which sticks at IRR_TOO_LARGE. */
int64_t irr_dims_product(const int64_t *dims, int begin, int end);

/* "[1,3,?,?]", by value for use in a message: irr_dims_text(rank, dims).text */
typedef struct irr_dims_string {
    char text[IRR_MAX_RANK * 21 + 3];
} irr_dims_string;
irr_dims_string irr_dims_text(int rank, const int64_t *dims);

/* Channels per block: 4, 8 or 16, and 1 for the other layouts. */
int irr_layout_block(irr_layout layout);

/* The blocked layout with this many channels per block. */
irr_layout irr_layout_blocked(int block);

/* A tensor [N, C, spatial...] in any layout. With p the row-major index over the spatial axes, element
 * (n, c, p) lies at n*image + (c/block)*group + p*pixel + c%block. Plain has block 1; channels-last is one
 * block of all channels. */
typedef struct irr_strides {
    int64_t image, group, pixel, block;
} irr_strides;

/* `pitch` is the distance between channels-last pixels, or 0 for dense. The rank is at least 2. */
irr_strides irr_layout_strides(irr_layout layout, int rank, const int64_t *dims, int64_t pitch);

static inline int64_t irr_channel_offset(const irr_strides *strides, int64_t channel) {
    return channel / strides->block * strides->group + channel % strides->block;
}

/* Whether a dense tensor has the same bytes in both layouts. */
bool irr_layouts_coincide(irr_layout a, irr_layout b, int rank, const int64_t *dims);

/* Fails unless a caller's tensor is static and its fields are valid. */
irr_status irr_tensor_check(const irr_tensor *tensor);

bool irr_same_dims(const irr_tensor *a, const irr_tensor *b);

/* Whether one type holds all the values of another. An integer or boolean type must hold a value exactly. A
 * float type may round it, but not to infinity. */
bool irr_type_holds(irr_type type, irr_type other);

/* Fails, showing the value, unless `type` holds all those of a valid tensor. */
irr_status irr_check_values(const irr_tensor *tensor, irr_type type);

/* Fails if f32 would change a value by 1 or more, as it does to time stamps and large counts. */
irr_status irr_check_whole_parts(const irr_tensor *tensor);

/* irr_tensor_copy() without its checks, from a source that may have a pitch. */
void irr_copy_elements(const irr_tensor *src, int64_t src_pitch, const irr_tensor *dst);

#endif
