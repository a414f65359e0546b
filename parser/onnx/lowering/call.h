/* One ONNX node on its way to layers: what a rule is given, and may call.
 *
 * Failure is sticky. After the first one nothing more is added, and whatever gives a value gives a stand-in,
 * so a rule nests its calls and checks none of them. NULL always means an input that is left out.
 *
 * Shapes are not inferred here, and callers may change those of the inputs. So a rule takes sizes only from
 * constants. Other sizes, and ranks that are not known, are computed by layers that fold when the network is
 * planned. */
#ifndef IRR_PARSER_ONNX_CALL_H
#define IRR_PARSER_ONNX_CALL_H

#include "parser/onnx/file/tensors.h"
#include "runtime/graph/emitter.h"

typedef irr_value *term;
typedef struct irr_onnx_call onnx_call;

/* No rule with a fixed number of inputs or outputs has more. */
#define IRR_ONNX_PORTS 20

#define MICROSOFT "com.microsoft."

/* Lists of rules end with {0}. */
typedef struct irr_onnx_rule {
    const char *type;
    void (*lower)(onnx_call *c);
    int min_inputs, max_inputs; /* the first `min_inputs` are never NULL */
    const char *layer;          /* for a function that serves several types */
    const char *ignored;        /* attributes that change no result, with a space on each side */
} irr_onnx_rule;

/* A value that was made by quantising another. The scale and the zero point broadcast to that. */
typedef struct irr_onnx_codes {
    term source, scale, zero;
    irr_range range;
    term restored, restored_scale, restored_zero; /* its latest dequantisation, if any */
} irr_onnx_codes;

/* What all calls of one model share. */
typedef struct irr_onnx_reader {
    irr_onnx_store store;
    irr_onnx_model model;
    irr_region scratch;
    const irr_onnx_rule *const *rules; /* ends with NULL */
    int64_t layer_count;
    int code_count;
    irr_onnx_codes *codes; /* by the `index` of their producer, less 1 */
} irr_onnx_reader;

struct irr_onnx_call {
    irr_emitter emitter;
    irr_onnx_reader *reader;
    struct irr_onnx_scope *scope;
    const irr_onnx_node *node;
    const irr_onnx_rule *rule;
    int64_t opset; /* of the node's domain */
    int input_count, output_count;
    term *in, *out;      /* each has room for IRR_ONNX_PORTS at least */
    int *declared_ranks; /* of the inputs */
    int attribute_count;
    irr_onnx_attribute *attributes;
    bool *read; /* an attribute that the rule does not read makes the node unsupported */
    irr_value stand_in;
    irr_node stand_in_producer;
};

/* Readies the stand-in and the emitter. */
void irr_onnx_begin(onnx_call *c, irr_onnx_reader *reader, irr_graph *graph, const char *name);

/* NULL if there is none. */
const irr_onnx_rule *irr_onnx_find_rule(const irr_onnx_reader *reader, const char *type);

/* The rule of another type, with this node's attributes, on other inputs. Gives its first output. */
term irr_onnx_apply(onnx_call *c, const char *type, int count, const term *inputs);

/* The file is wrong: reading fails. */
#define irr_onnx_invalid(c, ...) irr_emit_fail(&(c)->emitter, __VA_ARGS__)

/* The node is listed among the unsupported ones as "Type (reason)". */
#define irr_onnx_refuse(c, ...)                                                                              \
    ((c)->emitter.status ? (void)0                                                                           \
                         : (void)((c)->emitter.status = irr_fail(IRR_ERROR_UNSUPPORTED, __VA_ARGS__)))

/* Zeroed memory for the time of the reading; NULL after a failure. */
void *irr_onnx_scratch(onnx_call *c, int64_t count, size_t element_size);

/* ---- Attributes ---- */

/* NULL if it is absent, and a failure if it is of another kind. */
const irr_onnx_attribute *irr_onnx_attribute_of(onnx_call *c, const char *name, irr_onnx_kind kind);

int64_t irr_onnx_int(onnx_call *c, const char *name, int64_t otherwise);
float irr_onnx_real(onnx_call *c, const char *name, float otherwise);

/* One that must be there, and lie in 1..INT32_MAX; 1 after a failure. */
int64_t irr_onnx_size(onnx_call *c, const char *name);

/* The position of a text among `choices` such as "floor|ceil"; 0 if it is absent. Another text is refused. */
int irr_onnx_choice(onnx_call *c, const char *name, const char *choices);

/* An axis, which may count from the end. */
int irr_onnx_axis(onnx_call *c, const char *name, int otherwise);

/* Exactly `count` integers of 32 bits; an absent or empty list leaves `values` as it is, and gives false. */
bool irr_onnx_ints(onnx_call *c, const char *name, int count, int64_t *values);

/* A list as a constant, or else the input that later opsets have in its place, or else NULL. */
term irr_onnx_list(onnx_call *c, const char *name, int port);

irr_type irr_onnx_type_of(onnx_call *c, const char *name, irr_type otherwise);

/* ---- Values ---- */

/* As irr_emit_outputs(). Outputs have the type of the first input, and no known rank. */
term irr_onnx_layer(onnx_call *c, int output_count, const char *type, int input_count, const term *inputs,
                    const char *format, ...) IRR_PRINTF(6);

/* A constant whose data lives as long as the network, in the type that layers compute in. */
term irr_onnx_borrowed(onnx_call *c, const irr_tensor *tensor);

/* The same, of copied data. A `count` of -1 makes a scalar. */
term irr_onnx_copied(onnx_call *c, irr_type type, int64_t count, const void *data);

/* The same for a tensor of the file. */
term irr_onnx_constant(onnx_call *c, irr_onnx_tensor *tensor);

/* The constant behind such a value, in the type of the file; NULL for any other value, and for NULL. */
term irr_onnx_stored(const irr_value *value);

/* Element `index` of a small constant, seen through changes of type that keep it. */
bool irr_onnx_known(const irr_value *value, int64_t index, double *number);

#endif
