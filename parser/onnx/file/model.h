/* An ONNX file as it is written. The contents of tensors stay in the file. */
#ifndef IRR_PARSER_ONNX_MODEL_H
#define IRR_PARSER_ONNX_MODEL_H

#include "parser/onnx/file/wire.h"
#include "runtime/base/tensor.h"

typedef struct irr_onnx_graph irr_onnx_graph;

typedef struct irr_onnx_tensor {
    const char *name;
    int64_t element_type; /* ONNX's number */
    irr_tensor tensor;    /* its type and data are set by tensors.c */
    irr_file message;
    irr_file raw; /* its bytes as they would lie in memory; empty if it lists numbers instead */

    /* Of external data. */
    const char *location; /* else NULL */
    int64_t offset, length;
    struct irr_onnx_data_file *file;
} irr_onnx_tensor;

/* A declared input, output or inner tensor. */
typedef struct irr_onnx_port {
    const char *name;
    const char *other_kind; /* such as "a sequence"; NULL for a tensor */
    int64_t element_type;
    irr_tensor shape;
} irr_onnx_port;

/* As ONNX numbers them. */
typedef enum irr_onnx_kind {
    IRR_ONNX_REAL = 1,
    IRR_ONNX_INTEGER,
    IRR_ONNX_TEXT,
    IRR_ONNX_TENSOR,
    IRR_ONNX_GRAPH,
    IRR_ONNX_REALS,
    IRR_ONNX_INTEGERS,
    IRR_ONNX_TEXTS
} irr_onnx_kind;

typedef struct irr_onnx_attribute {
    const char *name;
    const char *reference; /* the attribute of the function around it that gives its value, or NULL */
    int64_t kind;
    int64_t integer;
    float real;
    const char *text; /* several are joined by commas; NULL if it is not UTF-8 */
    int count;
    int64_t *integers;
    float *reals;
    irr_onnx_tensor *tensor;
    irr_onnx_graph *graph;
} irr_onnx_attribute;

typedef struct irr_onnx_node {
    const char *name, *domain;
    const char *type; /* after its domain and a dot, unless that is ONNX's own; then ":" and any overload */
    int input_count, output_count, attribute_count;
    const char **inputs, **outputs; /* "" for one that is left out */
    irr_onnx_attribute *attributes;
} irr_onnx_node;

struct irr_onnx_graph {
    const char *name;
    int node_count, initializer_count, input_count, output_count, hint_count;
    irr_onnx_node *nodes;
    irr_onnx_tensor **initializers;
    irr_onnx_port *inputs, *outputs, *hints;

    /* Set by names.c. */
    int name_count;
    struct irr_onnx_name *names;
    int *order; /* of the nodes, each after those that it reads */
};

typedef struct irr_onnx_opsets {
    int count;
    struct irr_onnx_opset {
        const char *domain;
        int64_t version;
    } * items;
} irr_onnx_opsets;

typedef struct irr_onnx_function {
    const char *type; /* as its callers have it */
    irr_onnx_graph body;
    irr_onnx_opsets opsets;
    int default_count;
    irr_onnx_attribute *defaults;
} irr_onnx_function;

typedef struct irr_onnx_property {
    const char *key, *text;
} irr_onnx_property;

typedef struct irr_onnx_model {
    const char *producer;
    irr_onnx_graph *graph;
    irr_onnx_opsets opsets;
    int function_count, property_count, external_count;
    irr_onnx_function *functions; /* sorted by type */
    irr_onnx_property *properties;
    irr_onnx_tensor **externals; /* the tensors with external data, in the file's order */
} irr_onnx_model;

/* Everything is allocated in `region`. */
irr_status irr_onnx_decode(irr_wire *wire, irr_file file, const irr_options *options, irr_region *region,
                           irr_onnx_model *model);

/* 0 if the domain is not imported. */
int64_t irr_onnx_opset(const irr_onnx_opsets *opsets, const char *domain);

/* NULL if the model has none of this type. */
irr_onnx_function *irr_onnx_find_function(const irr_onnx_model *model, const char *type);

#endif
