/* Element types, and the data of constants: in the model's file, in files beside it, or in memory. */
#ifndef IRR_PARSER_ONNX_TENSORS_H
#define IRR_PARSER_ONNX_TENSORS_H

#include "parser/onnx/file/model.h"
#include "runtime/graph/network.h"

/* Constants up to this size are read along with the graph. */
#define IRR_ONNX_SMALL_BYTES (16 << 10)

typedef struct irr_onnx_store {
    irr_network *network;
    irr_wire wire;
    int64_t copied_bytes;
} irr_onnx_store;

/* Fails with IRR_ERROR_UNSUPPORTED and the type's name as the message. */
irr_status irr_onnx_type(int64_t element_type, irr_type *type);

/* Finds the external data of all tensors: in `memory` unless the network is read from files. There, several
 * files lie end to end in the order of their first mention, each up to the last byte that is used. */
irr_status irr_onnx_open_data(irr_onnx_store *store, const irr_onnx_model *model, irr_region *scratch,
                              irr_file memory);

/* Completes tensor->tensor. Large data is left where it is, and may not be loaded. */
irr_status irr_onnx_place(irr_onnx_store *store, irr_onnx_tensor *tensor);

/* Memory of the network, within the limit for weights that have to be copied. */
irr_status irr_onnx_allocate(irr_onnx_store *store, int64_t bytes, void **data);

#endif
