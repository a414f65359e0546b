/* Sequences of tensors exist only while a file is read. Each stands in the graph as an unsupported layer, so
 * one that reaches an ordinary layer, a body or an output is listed as such. */
#ifndef IRR_PARSER_ONNX_SEQUENCE_H
#define IRR_PARSER_ONNX_SEQUENCE_H

#include "runtime/graph/graph.h"

/* Removes those that nothing reads. */
void irr_onnx_drop_sequences(irr_graph *graph);

#endif
