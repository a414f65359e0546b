/* Names a constant by how it is made, in bytes that are the same in every plan of a network. Constants with
 * the same recipe have the same contents. */
#ifndef IRR_RUNTIME_RECIPE_H
#define IRR_RUNTIME_RECIPE_H

#include "runtime/graph/graph.h"

/* Start it with a budget and nothing else, and release its buffer. */
typedef struct irr_recipe {
    irr_budget *budget;
    irr_buffer buffer;
    int64_t length;
} irr_recipe;

irr_status irr_recipe_add(irr_recipe *recipe, const void *data, int64_t bytes);
irr_status irr_recipe_add_constant(irr_recipe *recipe, irr_value *value);

#endif
