/* Adds layers to a graph, for the parser, for preprocessing and for rewrites. Failure is sticky: after the
 * first one every function does nothing and returns NULL, so a caller can nest calls and look at the status
 * once.
 *
 * In a network, a new node is called "name/Type", and its outputs have the type of input 0 and an unknown
 * shape. In a graph that is being planned, it has the very name, which must live as long as the graph, and is
 * inferred. */
#ifndef IRR_RUNTIME_EMITTER_H
#define IRR_RUNTIME_EMITTER_H

#include "runtime/graph/network.h"

typedef struct irr_emitter {
    const irr_network *network; /* knows the layer types; not needed while planning */
    irr_graph *graph;
    irr_node *before; /* new layers go in front of it, or at the end if it is NULL */
    const char *name;
    int opset; /* of a type without a suffix; 0 for the latest */
    irr_status status;
} irr_emitter;

/* For a rewrite: layers that go in front of `node`, and share its name. */
static inline irr_emitter irr_emitter_before(irr_node *node) {
    return (irr_emitter){.graph = node->graph, .before = node, .name = node->name};
}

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

/* Adds a layer, and returns its first output. `type` may end in its opset, as in "Gather-8". `attributes` is
 * NULL, or key, value, ..., NULL. */
irr_value *irr_emit_layer(irr_emitter *emitter, int output_count, const char *type, int input_count,
                          irr_value *const *inputs, const char *const *attributes);

/* The same, where `format` is NULL or prints "key=value key=value". */
irr_value *irr_emit_outputs(irr_emitter *emitter, int output_count, const char *type, int input_count,
                            irr_value *const *inputs, const char *format, ...) IRR_PRINTF(6);
#define irr_emit(emitter, ...) irr_emit_outputs(emitter, 1, __VA_ARGS__)

/* A layer of the type, opset and attributes of `model`, with one output, on other inputs. */
irr_value *irr_emit_like(irr_emitter *emitter, const irr_node *model, irr_value *const *inputs);

/* "1,2,3", by value for use in a format: irr_list_text(count, values).text */
irr_dims_string irr_list_text(int count, const int64_t *values);

/* Another output of the node that produces `value`. */
irr_value *irr_sibling(const irr_value *value, int port);

/* These change a value that was just emitted, or its node, and return it. */
irr_value *irr_emit_declare(irr_value *value, irr_type type, int rank, const int64_t *dims);
irr_value *irr_emit_retype(irr_value *value, irr_type type);
irr_value *irr_emit_attribute(irr_emitter *emitter, irr_value *value, const char *key, const char *text);
irr_value *irr_emit_float_attribute(irr_emitter *emitter, irr_value *value, const char *key, float number);

/* Constants: one whose data is borrowed, one whose data is copied, i64 and f32 vectors, and scalars. */
irr_value *irr_emit_constant(irr_emitter *emitter, const irr_tensor *tensor);
irr_value *irr_emit_copied(irr_emitter *emitter, irr_type type, int rank, const int64_t *dims,
                           const void *data);
irr_value *irr_emit_ints(irr_emitter *emitter, int count, const int64_t *values);
irr_value *irr_emit_floats(irr_emitter *emitter, int count, const float *values);
irr_value *irr_emit_scalar(irr_emitter *emitter, irr_type type, double number);

/* The i64 vector first, first + 1, ..., past - 1. */
irr_value *irr_emit_axes(irr_emitter *emitter, int first, int past);

#endif
