/* The built-in layers and their rewrites, as the runtime takes them. */
#ifndef IRR_LAYERS_DIALECT_H
#define IRR_LAYERS_DIALECT_H

#include "runtime/graph/op.h"

extern const irr_dialect irr_builtin_dialect;

#endif
