/* The names of a graph: what gives each, and the order of the nodes that follows from that. */
#ifndef IRR_PARSER_ONNX_NAMES_H
#define IRR_PARSER_ONNX_NAMES_H

#include "parser/onnx/file/model.h"

/* In the order of precedence: an input that has an initializer is a constant. */
typedef enum irr_onnx_origin {
    IRR_FROM_INITIALIZER,
    IRR_FROM_INPUT,
    IRR_FROM_NODE,
    IRR_FROM_OUTSIDE /* a graph around it, if anything */
} irr_onnx_origin;

typedef struct irr_onnx_name {
    const char *text;
    irr_onnx_origin origin;
    int index;         /* among the graph's initializers, inputs or nodes */
    int declared_rank; /* or IRR_DYNAMIC; files are often wrong about shapes, so it is a last resort */
} irr_onnx_name;

/* Sets the names and the order of a graph and of those within it, unless that has been done. */
irr_status irr_onnx_index_names(irr_region *region, irr_onnx_graph *graph);

/* The graph must mention the name. */
irr_onnx_name *irr_onnx_find_name(const irr_onnx_graph *graph, const char *text);

#endif
