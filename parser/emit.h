/* Appends modern layers to a graph. Failure is sticky: after the first one every function does nothing and
 * returns NULL, so a caller can nest calls and look at the status once. */
#ifndef IRR_PARSER_EMIT_H
#define IRR_PARSER_EMIT_H

#include "runtime/graph/network.h"

typedef struct irr_emitter {
    const irr_network *network; /* knows the layer types */
    irr_graph *graph;
    const char *name; /* new nodes are called "name/Type" */
    irr_status status;
} irr_emitter;

/* Records a status unless an earlier one failed; true while all is well. */
bool irr_emit_check(irr_emitter *emitter, irr_status status);

/* Records IRR_ERROR_INVALID with this message, unless something failed earlier. */
#define irr_emit_fail(emitter, ...)                                                                          \
    ((emitter)->status == IRR_OK ? (void)((emitter)->status = irr_fail(IRR_ERROR_INVALID, __VA_ARGS__))      \
                                 : (void)0)

/* Zeroed memory of the graph. */
void *irr_emit_alloc(irr_emitter *emitter, int64_t count, size_t element_size);

/* Two arguments: a count and an array. */
#define IRR_VALUES(...) IRR_LENGTH(((irr_value *[]){__VA_ARGS__})), ((irr_value *[]){__VA_ARGS__})
#define IRR_INTS(...) IRR_LENGTH(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

/* `type` ends in its opset, as in "Gather-8". `format` is NULL, or prints "key=value key=value". The outputs
 * have the type of input 0 and an unknown shape. Returns the first of them. */
irr_value *irr_emit_outputs(irr_emitter *emitter, int output_count, const char *type, int input_count,
                            irr_value *const *inputs, const char *format, ...) IRR_PRINTF(6);
#define irr_emit(emitter, ...) irr_emit_outputs(emitter, 1, __VA_ARGS__)

/* "1,2,3", by value for use in a format: irr_list_text(count, values).text */
irr_dims_string irr_list_text(int count, const int64_t *values);

/* Another output of the node that produces `value`. */
irr_value *irr_sibling(const irr_value *value, int port);

/* These change a value that was just emitted, or its node, and return it. */
irr_value *irr_emit_declare(irr_value *value, irr_type type, int rank, const int64_t *dims);
irr_value *irr_emit_retype(irr_value *value, irr_type type);
irr_value *irr_emit_attribute(irr_emitter *emitter, irr_value *value, const char *key, const char *text);
irr_value *irr_emit_float_attribute(irr_emitter *emitter, irr_value *value, const char *key, float number);

/* Constants: one whose data is borrowed, i64 and f32 vectors, and scalars. */
irr_value *irr_emit_constant(irr_emitter *emitter, const irr_tensor *tensor);
irr_value *irr_emit_ints(irr_emitter *emitter, int count, const int64_t *values);
irr_value *irr_emit_floats(irr_emitter *emitter, int count, const float *values);
irr_value *irr_emit_scalar(irr_emitter *emitter, irr_type type, double number);

/* The i64 vector first, first + 1, ..., past - 1. */
irr_value *irr_emit_axes(irr_emitter *emitter, int first, int past);

/* A Convert node; irr_emit_as() leaves it out if the value has that type already. */
irr_value *irr_emit_convert(irr_emitter *emitter, irr_value *value, irr_type type);
irr_value *irr_emit_as(irr_emitter *emitter, irr_value *value, irr_type type);

/* An element-wise layer of opset 1, with broadcasting. */
irr_value *irr_emit_binary(irr_emitter *emitter, const char *type, irr_value *a, irr_value *b);

/* In the target, 0 copies a dimension and -1 is inferred. */
irr_value *irr_emit_reshape(irr_emitter *emitter, irr_value *value, int rank, const int64_t *target);

/* [start, stop) along one axis; a negative stop counts from the end. */
irr_value *irr_emit_slice(irr_emitter *emitter, irr_value *value, int axis, int64_t start, int64_t stop);

/* Dims [first, past) of a value, as an i64 vector that is computed when the network is planned. */
irr_value *irr_emit_dims(irr_emitter *emitter, irr_value *value, int first, int past);

/* dims * to / from, rounded down. */
irr_value *irr_emit_scaled_dims(irr_emitter *emitter, irr_value *dims, int count, const int64_t *to,
                                const int64_t *from);

/* Resizes the spatial axes of a value of this rank to `sizes`; ties of the nearest mode round up. */
irr_value *irr_emit_interpolate(irr_emitter *emitter, irr_value *value, irr_value *sizes, int rank,
                                const char *mode, const char *coordinates, bool antialias);

/* A Reshape target that turns `from` into `to`, and also suits another batch. */
void irr_reshape_target(const irr_tensor *from, const irr_tensor *to, int64_t *target);

/* The contents of a small constant, seen through Convert nodes. False if they are not known. */
bool irr_known_ints(const irr_value *value, int64_t values[IRR_MAX_RANK], int *count);

#endif
