/* The few modern layers in which readers and the writer spell what they need most often. */
#ifndef IRR_PARSER_IDIOMS_H
#define IRR_PARSER_IDIOMS_H

#include "runtime/graph/emitter.h"

/* Appends to a graph of the network. A type without a suffix is that of opset 1. */
static inline irr_emitter irr_file_emitter(const irr_network *network, irr_graph *graph, const char *name) {
    return (irr_emitter){.network = network, .graph = graph, .name = name, .opset = 1};
}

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
