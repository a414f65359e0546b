/* IR v10 and v11, whose layers are the graph's own. */
#ifndef IRR_PARSER_MODERN_H
#define IRR_PARSER_MODERN_H

#include "parser/ir/reader.h"

extern const irr_format irr_modern_format;

#endif
