/* The rules of the legacy layers, a table from each file. Each ends with an entry whose type is NULL. */
#ifndef IRR_PARSER_LEGACY_RULES_H
#define IRR_PARSER_LEGACY_RULES_H

#include "parser/legacy/lowering.h"

extern const irr_legacy_rule irr_legacy_window_rules[], irr_legacy_elementwise_rules[],
    irr_legacy_normalization_rules[], irr_legacy_shape_rules[], irr_legacy_indexing_rules[],
    irr_legacy_resize_rules[], irr_legacy_detection_rules[], irr_legacy_product_rules[];

#endif
