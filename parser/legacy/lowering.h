/* Rewrites one layer of IR v2 to v7 as modern layers. The file's port dims rule at the file's own shape.
 * Failure is sticky, as in runtime/graph/emitter.h: after one, values are NULL and attributes read as their
 * defaults.
 */
#ifndef IRR_PARSER_LEGACY_LOWERING_H
#define IRR_PARSER_LEGACY_LOWERING_H

#include "parser/ir/reader.h"

/* Dims and geometry stay below this, so that products of two cannot overflow. */
#define IRR_LEGACY_MAX INT64_C(0x7fffffff)

typedef struct irr_lowering {
    irr_emitter *emitter;
    irr_reader *reader;
    irr_file_layer *layer;
    const struct irr_legacy_rule *rule;
    const irr_xml *data; /* the element that has the attributes, or NULL */
    irr_node attributes;
    int input_count, output_count;
    irr_value **in, **out;       /* a rule returns output 0 and sets the others */
    const irr_tensor *from, *to; /* input 0 and output 0 as declared */
} irr_lowering;

enum {
    IRR_LEGACY_FLOAT = 1,      /* inputs are converted to f32 first */
    IRR_LEGACY_SAME_SHAPE = 2, /* output 0 must have the shape of input 0 */
    IRR_LEGACY_MAP = IRR_LEGACY_FLOAT | IRR_LEGACY_SAME_SHAPE,
};

typedef struct irr_legacy_rule {
    const char *type;
    irr_value *(*lower)(irr_lowering *lowering);
    int min_inputs, max_inputs;
    unsigned flags;
    const char *modern;     /* for the function: a type such as "Gather-8" */
    const char *attributes; /* for irr_legacy_copy() */
    int64_t max_outputs;    /* 0 stands for 1 */
} irr_legacy_rule;

/* Fails the lowering and returns NULL unless the condition holds. */
#define IRR_LEGACY_REQUIRE(lowering, condition, ...)                                                         \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            irr_emit_fail((lowering)->emitter, __VA_ARGS__);                                                 \
        if ((lowering)->emitter->status != IRR_OK)                                                           \
            return NULL;                                                                                     \
    } while (0)

static inline const irr_tensor *irr_legacy_input(const irr_lowering *lowering, int port) {
    return &lowering->layer->inputs[port].source->tensor;
}

/* ---- Attributes. A key can list spellings, as in "local-size|local_size"; a blank attribute is absent. ----
 */

/* The spelling that the layer uses, or NULL. */
const char *irr_legacy_key(const irr_lowering *lowering, const char *key);

/* The result is always in [low, high]; a `fallback` outside it makes the attribute required. */
int64_t irr_legacy_int(irr_lowering *lowering, const char *key, int64_t fallback, int64_t low, int64_t high);

/* An axis in [0, rank), for rank >= 1. */
int irr_legacy_axis(irr_lowering *lowering, const char *key, int fallback, int rank);

/* A NAN `fallback` makes the attribute required. */
float irr_legacy_float(irr_lowering *lowering, const char *key, float fallback);

bool irr_legacy_bool(irr_lowering *lowering, const char *key, bool fallback);

/* The position among choices such as "max|avg"; the first is the default. */
int irr_legacy_choice(irr_lowering *lowering, const char *key, const char *choices);

/* These return the length of the list. */
int irr_legacy_ints(irr_lowering *lowering, const char *key, int64_t **values);
int irr_legacy_floats(irr_lowering *lowering, const char *key, float **values);

/* Copies attributes to the node of `value`, which is returned. `list` is like "min! max|top=6 mask": the
 * first spelling is the modern one, "!" marks a required attribute and "=" a default. */
irr_value *irr_legacy_copy(irr_lowering *lowering, irr_value *value, const char *list);

/* ---- Blobs ---- */

/* The element "weights", "biases" or "custom", or NULL. */
const irr_xml *irr_legacy_find_blob(const irr_file_layer *layer, const char *name);

/* Its stored type, and as a vector its length. */
irr_tensor irr_legacy_blob_tensor(irr_lowering *lowering, const irr_xml *blob);

/* A blob as a constant of this shape, in its stored type. */
irr_value *irr_legacy_stored_blob(irr_lowering *lowering, const irr_xml *blob, int rank, const int64_t *dims);

/* "weights" or "biases" in the type of input 0: the blob or, in quantised networks, the input at `port`. */
irr_value *irr_legacy_weights(irr_lowering *lowering, const char *name, int port, int rank,
                              const int64_t *dims);

/* A blob with one number or one per channel, shaped to broadcast along axis 1 of output 0. */
irr_value *irr_legacy_per_channel(irr_lowering *lowering, const char *name);

/* Adds the blob "biases", or the input at `port`, along an axis of output 0, if the layer has either. */
irr_value *irr_legacy_add_bias(irr_lowering *lowering, irr_value *value, int port, int axis);

/* ---- Common lowerings ---- */

/* One node of the rule's modern type, with the layer's inputs and the rule's attributes. */
irr_value *irr_legacy_direct(irr_lowering *lowering);

/* Reshapes a result of this rank to the dims of output 0, if their rank is another. */
irr_value *irr_legacy_fit(irr_lowering *lowering, irr_value *value, int rank);

/* An input as integers; legacy files keep shapes and indices as floats too. */
irr_value *irr_legacy_indices(irr_lowering *lowering, int port);

/* An input of one element as a scalar of this type. */
irr_value *irr_legacy_scalar(irr_lowering *lowering, int port, irr_type type);

/* Declares an output as i32, unless its port states a precision of its own. */
void irr_legacy_integer_output(irr_lowering *lowering, int port);

/* A node that is listed among the unsupported types, as "Type (variant)". */
irr_value *irr_legacy_unsupported(irr_lowering *lowering, const char *variant);

#endif
