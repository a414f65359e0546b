/* From the nodes of a graph, a body or a function to layers. */
#ifndef IRR_PARSER_ONNX_SCOPE_H
#define IRR_PARSER_ONNX_SCOPE_H

#include "parser/onnx/lowering/call.h"

typedef struct irr_onnx_scope {
    irr_onnx_reader *reader;
    const irr_onnx_graph *source;
    irr_graph *graph;             /* where its layers go */
    struct irr_onnx_scope *outer; /* whose names it can read, or NULL */
    term *values;                 /* by name */
    int depth;

    /* Within a function. */
    const irr_onnx_function *function;
    const onnx_call *caller;

    /* Values of the graph around a body. They are its last inputs, in this order. */
    int capture_count;
    term *captures;
} irr_onnx_scope;

/* `outer` may be NULL. If its layers go to another graph, this scope is a body. */
irr_status irr_onnx_open_scope(irr_onnx_reader *reader, irr_onnx_scope *outer, irr_onnx_graph *source,
                               irr_graph *graph, irr_onnx_scope *scope);

/* False for an input that has an initializer, which is a constant. */
bool irr_onnx_is_fed(const irr_onnx_scope *scope, int input);

void irr_onnx_bind(irr_onnx_scope *scope, int input, term value);

/* Once the inputs are bound. */
irr_status irr_onnx_lower_nodes(irr_onnx_scope *scope);

irr_status irr_onnx_result(irr_onnx_scope *scope, int output, term *value);

#endif
