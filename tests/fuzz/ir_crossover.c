/* Joins two inputs of ir.c, so that layers meet neighbours and attributes that no seed gives them. */
#include "tests/fuzz/ir_input.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void shift(xmlNodePtr element, const char *key, size_t amount) {
    xmlChar *old = xmlGetProp(element, BAD_CAST key);
    if (!old)
        return;
    char text[24];
    snprintf(text, sizeof text, "%llu", strtoull((const char *)old, NULL, 10) + amount);
    xmlSetProp(element, BAD_CAST key, BAD_CAST text);
    xmlFree(old);
}

static void copy_attribute(xmlNodePtr from, xmlNodePtr to, const xmlChar *key) {
    xmlChar *text = xmlGetProp(from, key);
    if (text)
        xmlSetProp(to, key, text);
    xmlFree(text);
}

static bool is_named(const xmlNode *element, const char *name) {
    return xmlStrEqual(element->name, BAD_CAST name);
}

static void add_children(const fuzz_input *from, const fuzz_input *to, const char *section) {
    xmlNodePtr sections[] = {xmlFirstElementChild(from->elements[0]), xmlFirstElementChild(to->elements[0])};
    for (int i = 0; i < 2; i++)
        while (sections[i] && !is_named(sections[i], section))
            sections[i] = xmlNextElementSibling(sections[i]);
    if (sections[0] && sections[1])
        xmlAddChildList(sections[1], xmlDocCopyNodeList(to->document, sections[0]->children));
}

/* The second graph follows the first, and one of its edges starts there. Its weights follow too. */
static void append_graph(fuzz_input *first, fuzz_input *second) {
    const size_t ids = 1000 + (size_t)below(first, 9000);
    for (int i = 0; i < second->count; i++) {
        xmlNodePtr element = second->elements[i];
        shift(element, is_named(element, "layer") ? "id" : "internal_layer_id", ids);
        shift(element, "from-layer", ids);
        shift(element, "to-layer", ids);
        if (xmlHasProp(element, BAD_CAST "size"))
            shift(element, "offset", first->tail_size);
    }
    xmlNodePtr source = pick_element(first, "edge"), edge = pick_element(second, "edge");
    while (below(first, 4) && xmlNextElementSibling(source)) /* towards the results */
        source = xmlNextElementSibling(source);
    while (below(first, 4) && xmlPreviousElementSibling(edge)) /* towards the inputs */
        edge = xmlPreviousElementSibling(edge);
    copy_attribute(source, edge, BAD_CAST "from-layer");
    copy_attribute(source, edge, BAD_CAST "from-port");
    add_children(second, first, "layers");
    add_children(second, first, "edges");
}

static void borrow_attributes(fuzz_input *first, fuzz_input *second) {
    xmlNodePtr to = pick_element(first, "data"), from = pick_element(second, "data");
    for (xmlAttrPtr attribute = from->properties; attribute; attribute = attribute->next)
        if (below(first, 2))
            copy_attribute(from, to, attribute->name);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data1, size_t size1, const uint8_t *data2, size_t size2,
                                 uint8_t *result, size_t capacity, unsigned seed) {
    static fuzz_input first, second;
    if (seed % 3) /* leaves most turns to the mutator */
        return 0;
    input_parse(&first, data1, size1, seed);
    input_parse(&second, data2, size2, seed + 1);
    size_t size = 0;
    if (first.document && second.document) {
        const bool appends = below(&first, 4);
        (appends ? append_graph : borrow_attributes)(&first, &second);
        size = input_write(&first, result, capacity);
        if (size && appends && first.tail_size && size + second.tail_size <= capacity) {
            memcpy(result + size, second.tail, second.tail_size);
            size += second.tail_size;
        }
    }
    xmlFreeDoc(first.document);
    xmlFreeDoc(second.document);
    return size;
}
