/* From an ONNX file to a network. */
#ifndef IRR_PARSER_ONNX_READER_H
#define IRR_PARSER_ONNX_READER_H

#include "parser/common/file.h"
#include "runtime/graph/network.h"

/* Fills an empty network. `file` lies in its snapshot, if it has one. If not, nothing of `file` is kept, and
 * `external_data` is borrowed. */
irr_status irr_onnx_read(irr_network *network, irr_file file, irr_file external_data);

#endif
