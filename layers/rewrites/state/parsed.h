/* What the rewrites for state know about a graph whose shapes are only those that its file declares. */
#ifndef IRR_LAYERS_PARSED_H
#define IRR_LAYERS_PARSED_H

#include "runtime/graph/op.h"

/* Whether a node is the built-in layer of this type. */
bool irr_parsed_is(const irr_node *node, const char *type);

/* Whether a layer is a built-in one that is cheap, and can be folded. */
bool irr_parsed_is_light(const irr_node *node);

/* Whether a value is a Const that holds this one integer. */
bool irr_parsed_equals(const irr_value *value, int64_t number);

/* What a value depends on, in value->mark. The last two are given by the rewrites. */
typedef enum irr_origin {
    IRR_FROM_CONSTANTS,
    IRR_FROM_SHAPES,
    IRR_FROM_DATA,
    IRR_IN_BOX,  /* see runtime/graph/box.h */
    IRR_IN_CACHE /* a box whose data is an irr_cache */
} irr_origin;

/* Marks the node's outputs, given the marks of its inputs. */
void irr_mark_origin(const irr_node *node);

/* The layers of a variable that is read once and assigned once, outside any body:
 *
 *     ReadValue > [Gather along axis 0] > [Concat with new positions] > Assign */
typedef struct irr_state_chain {
    irr_node *read, *gather, *concat, *assign;
    irr_tensor declared;
} irr_state_chain;

/* Finds the two optional layers between `read` and `assign`. False if anything else lies between them. */
bool irr_state_chain_follow(irr_state_chain *chain);

#endif
