/* A node's attributes are text, spelt as in IR v11. Numbers read and write the same in every locale. */
#ifndef IRR_RUNTIME_ATTRIBUTE_H
#define IRR_RUNTIME_ATTRIBUTE_H

#include "runtime/graph/graph.h"

/* The text of an attribute, or NULL. */
const char *irr_attr_text(const irr_node *node, const char *key);

/* Fails if the attribute is absent. */
irr_status irr_attr_require(const irr_node *node, const char *key);

/* These leave *value as it is when the attribute is absent or blank, so set the default first. A malformed
 * one fails with a message that names key and text. */
irr_status irr_attr_int(const irr_node *node, const char *key, int64_t *value);
irr_status irr_attr_float(const irr_node *node, const char *key, float *value);
irr_status irr_attr_bool(const irr_node *node, const char *key, bool *value);
irr_status irr_attr_type(const irr_node *node, const char *key, irr_type *value);

/* The position, in any letter case, among `choices` such as "floor|ceil". */
irr_status irr_attr_choice(const irr_node *node, const char *key, const char *choices, int *value);

/* Lists separated by commas or spaces; an absent one is empty. The memory is the node's region's. */
irr_status irr_attr_ints(const irr_node *node, const char *key, int64_t **values, int *count);
irr_status irr_attr_floats(const irr_node *node, const char *key, float **values, int *count);

/* A list of exactly `count` integers in [low, high]. An absent or empty one leaves `values` as it is. */
irr_status irr_attr_int_array(const irr_node *node, const char *key, int count, int64_t low, int64_t high,
                              int64_t *values);

/* These add or replace an attribute, copying key and value. */
irr_status irr_attr_set(irr_node *node, const char *key, const char *text);
irr_status irr_attr_set_ints(irr_node *node, const char *key, const int64_t *values, int count);
irr_status irr_attr_set_floats(irr_node *node, const char *key, const float *values, int count);

/* Reads one number from the start of `text` and returns where it ends, or NULL if there is none. */
const char *irr_parse_int(const char *text, int64_t *value);
const char *irr_parse_float(const char *text, float *value);

#endif
