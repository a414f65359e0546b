/* IR v2 to v7: finds each layer's rule, and makes its result match the ports that the file declares. */
#ifndef IRR_PARSER_LEGACY_FORMAT_H
#define IRR_PARSER_LEGACY_FORMAT_H

#include "parser/legacy/lowering.h"

extern const irr_format irr_legacy_format;

/* Every rule in turn; NULL past the last. */
const irr_legacy_rule *irr_legacy_rule_at(int index);

#endif
