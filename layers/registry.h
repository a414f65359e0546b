/* The built-in layer types. */
#ifndef IRR_LAYERS_REGISTRY_H
#define IRR_LAYERS_REGISTRY_H

#include "runtime/graph/op.h"

/* A family is an array `const irr_op irr_NAME_ops[]` that ends with an entry whose type is NULL. */
#define IRR_FAMILY(name) extern const irr_op irr_##name##_ops[];
#include "layers/families.def"
#undef IRR_FAMILY

/* By IR v11 type name; NULL if there is none. Types that only rewrites create are not found. */
const irr_op *irr_find_op(const char *type);

/* Every type in turn; NULL past the last. */
const irr_op *irr_op_at(int index);

bool irr_node_is(const irr_node *node, const char *type);

#endif
