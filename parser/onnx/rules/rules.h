/* The rules, by family. */
#ifndef IRR_PARSER_ONNX_RULES_H
#define IRR_PARSER_ONNX_RULES_H

#include "parser/onnx/lowering/call.h"

/* Ends with NULL. */
extern const irr_onnx_rule *const irr_onnx_rules[];

#endif
