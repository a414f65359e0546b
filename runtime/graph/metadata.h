/* What a file says about a network, a layer or a port without changing what it computes. It is kept so that
 * callers can read it, and so that writing the network loses nothing. */
#ifndef IRR_RUNTIME_METADATA_H
#define IRR_RUNTIME_METADATA_H

#include "runtime/graph/graph.h"

/* A section such as <rt_info>, or a part of one. */
struct irr_metadata {
    const char *name;
    const char *text;                 /* of a piece of text, whose name is ""; else NULL */
    const irr_metadata *first, *next; /* first child, next sibling */
    const irr_attribute *attributes;
    int attribute_count;
};

struct irr_annotations {
    const irr_metadata *layer;
    const irr_metadata **inputs; /* one for each input of the node; NULL if none has any */

    /* Of an Output. */
    const char *layer_name;
    int name_count;
    const char **names; /* its own, or else those of its tensor */

    /* Of an Input: the least and the greatest size of each dynamic axis. A greatest size of 0 is no bound. */
    int64_t min_dims[IRR_MAX_RANK], max_dims[IRR_MAX_RANK];
};

/* These accept NULL metadata, and return NULL for what is absent. */
const char *irr_metadata_text(const irr_metadata *metadata, const char *key);

/* The <attribute> of this name in the rt_info of a layer or port. */
const irr_metadata *irr_metadata_attribute(const irr_metadata *rt_info, const char *name);

/* The layout that the rt_info of a port declares. */
const char *irr_metadata_layout(const irr_metadata *rt_info);

/* The value at a path such as "model_info/labels" below a section. */
const char *irr_metadata_value(const irr_metadata *section, const char *path);

/* Gives each axis the upper-case letter by which a layout calls it: '?' if it has no name, and '*' if it has
 * a longer one. All are '?' if the layout is NULL or does not suit the rank. */
void irr_layout_letters(const char *layout, int rank, char letters[IRR_MAX_RANK]);

#endif
