/* An IR document as a compact tree. Comments, <statistics>, and text outside metadata are dropped. */
#ifndef IRR_PARSER_XML_H
#define IRR_PARSER_XML_H

#include "runtime/graph/op.h"

/* Ends each <dim> in the text of a <port>. XML cannot contain this character. */
#define IRR_DIM_END '\x1f'

typedef struct irr_xml {
    const char *name;
    struct irr_xml *first, *next; /* first child, next sibling */
    const char *text; /* of a <port>: its <dim> children's; in metadata, a piece of text, whose name is "" */
    irr_attribute *attributes;
    int attribute_count;
} irr_xml;

/* The tree lives as long as the region. No entity is expanded and nothing is opened. */
irr_status irr_xml_parse(const void *text, size_t size, const irr_options *options, irr_region *region,
                         const irr_xml **root);

/* Whether elements of this name, such as rt_info, hold metadata. */
bool irr_xml_is_metadata(const char *name);

/* The first element of this name from `element` on, or NULL. */
const irr_xml *irr_xml_find(const irr_xml *element, const char *name);

/* These three accept a NULL element, as one that is empty. */
const irr_xml *irr_xml_child(const irr_xml *element, const char *name);
int irr_xml_count(const irr_xml *element, const char *child_name);
const char *irr_xml_text(const irr_xml *element, const char *key);

#define IRR_EACH_CHILD(child, element, name)                                                                 \
    for (const irr_xml *(child) = irr_xml_child(element, name); (child);                                     \
         (child) = irr_xml_find((child)->next, name))

/* A stand-in node, through which runtime/graph/attribute.h reads the attributes of an element or of NULL. */
irr_node irr_xml_as_node(const irr_xml *element);

/* An integer attribute that must be present, and one that leaves *value as it is when absent. */
irr_status irr_xml_int(const irr_xml *element, const char *key, int64_t *value);
irr_status irr_xml_optional_int(const irr_xml *element, const char *key, int64_t *value);

/* Equality of ASCII text in any letter case, whatever the locale. */
bool irr_same_word(const char *a, const char *b);

#endif
