/* Mutates the inputs of ir.c while keeping the XML well formed: attributes, dimensions, edges and layers. */
#include "layers/registry.h"
#include <libxml/parser.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { MAX_ELEMENTS = 4096, TEXT_SIZE = 256 };

typedef struct mutation {
    unsigned seed;
    int count;
    xmlNodePtr elements[MAX_ELEMENTS];
} mutation;

static int below(mutation *m, int limit) {
    return rand_r(&m->seed) % limit;
}
#define PICK(m, array) ((array)[below(m, IRR_LENGTH(array))])

static void collect(mutation *m, xmlNodePtr element) {
    for (; element && m->count < MAX_ELEMENTS; element = xmlNextElementSibling(element)) {
        m->elements[m->count++] = element;
        collect(m, xmlFirstElementChild(element));
    }
}

/* Any element if none has the name. */
static xmlNodePtr pick_element(mutation *m, const char *name) {
    xmlNodePtr chosen = m->elements[below(m, m->count)];
    for (int i = 0, seen = 0; i < m->count; i++)
        if (xmlStrEqual(m->elements[i]->name, BAD_CAST name) && below(m, ++seen) == 0)
            chosen = m->elements[i];
    return chosen;
}

static const char *pick_number(mutation *m) {
    static const char *const small[] = {"0", "1", "1", "2",  "2",  "3",  "4",  "5",
                                        "7", "8", "9", "16", "17", "33", "-1", "-2"};
    static const char *const odd[] = {"255",
                                      "1024",
                                      "65536",
                                      "2147483647",
                                      "-2147483648",
                                      "4294967296",
                                      "9223372036854775807",
                                      "-9223372036854775807",
                                      "0.5",
                                      "-0.5",
                                      "1e30",
                                      "1e-30",
                                      "nan",
                                      "inf",
                                      "true",
                                      "?",
                                      ""};
    return below(m, 4) ? PICK(m, small) : PICK(m, odd);
}

/* Replaces one item of a list, adds one, or cuts the list short. */
static void change_list(mutation *m, const char *list, char *result) {
    const char *start = list;
    for (const char *comma; (comma = strchr(start, ',')) && below(m, 3);)
        start = comma + 1;
    const int kind = below(m, 8);
    const char *rest = kind == 0 ? "" : kind == 1 ? start : start + strcspn(start, ",");
    snprintf(result, TEXT_SIZE, "%.*s%s%s%s", (int)(start - list), list, pick_number(m), kind == 1 ? "," : "",
             rest);
}

static void change_attribute(mutation *m, xmlNodePtr element) {
    static const char *const words[] = {"f32",        "f16",        "i64",   "i32",    "i8",
                                        "u8",         "boolean",    "u4",    "true",   "false",
                                        "same_upper", "same_lower", "valid", "ceil",   "ceil_torch",
                                        "reflect",    "linear",     "cubic", "nearest"};
    xmlAttrPtr chosen = NULL;
    int seen = 0;
    for (xmlAttrPtr attribute = element->properties; attribute; attribute = attribute->next)
        chosen = below(m, ++seen) == 0 ? attribute : chosen;
    if (!chosen || below(m, 10) == 0) {
        xmlRemoveProp(chosen);
        return;
    }
    char text[TEXT_SIZE];
    xmlChar *old = xmlGetProp(element, chosen->name);
    if (old[0] >= 'A' && below(m, 4))
        snprintf(text, sizeof text, "%s", PICK(m, words));
    else
        change_list(m, (const char *)old, text);
    xmlFree(old);
    xmlSetProp(element, chosen->name, BAD_CAST text);
}

/* Changes a dimension wherever it occurs, so that the ports still agree. */
static void change_dimension(mutation *m, bool everywhere) {
    xmlNodePtr chosen = pick_element(m, "dim");
    xmlChar *old = xmlNodeGetContent(chosen);
    const char *number = pick_number(m);
    for (int i = 0; i < m->count; i++) {
        xmlNodePtr element = m->elements[i];
        if (!xmlStrEqual(element->name, BAD_CAST "dim") || xmlFirstElementChild(element))
            continue;
        xmlChar *text = xmlNodeGetContent(element);
        if (element == chosen || (everywhere && xmlStrEqual(text, old)))
            xmlNodeSetContent(element, BAD_CAST number);
        xmlFree(text);
    }
    xmlFree(old);
}

static void change_type(mutation *m) {
    int count = 0;
    while (irr_op_at(count))
        count++;
    char version[16];
    snprintf(version, sizeof version, "opset%d", 1 + below(m, 16));
    xmlNodePtr layer = pick_element(m, "layer");
    if (below(m, 2))
        xmlSetProp(layer, BAD_CAST "type", BAD_CAST irr_op_at(below(m, (int)irr_max(count, 1)))->type);
    xmlSetProp(layer, BAD_CAST "version", BAD_CAST version);
}

static void mutate(mutation *m) {
    static const char *const parts[] = {"dim", "dim", "port", "edge", "layer", "input", "output"};
    const int kind = below(m, 16);
    xmlNodePtr part = pick_element(m, PICK(m, parts));
    if (kind < 8)
        change_attribute(m, pick_element(m, "data"));
    else if (kind < 10)
        change_attribute(m, pick_element(m, kind == 8 ? "edge" : ""));
    else if (kind < 13)
        change_dimension(m, kind > 10);
    else if (kind == 13)
        change_type(m);
    else if (part != m->elements[0] && kind == 14)
        xmlAddNextSibling(part, xmlCopyNode(part, 1));
    else if (part != m->elements[0]) {
        xmlUnlinkNode(part);
        xmlFreeNode(part);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    static mutation m;
    m.seed = seed;
    m.count = 0;
    const size_t xml_size = strnlen((const char *)data, size), tail = size - xml_size;
    const int kind = below(&m, 32);
    if (kind == 0 && tail)
        return xml_size;
    if (kind < 8 && tail > 1) { /* the weights keep their size */
        LLVMFuzzerMutate(data + xml_size + 1, tail - 1, tail - 1);
        return size;
    }
    const int flags = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOBLANKS;
    xmlDocPtr document =
        kind == 8 ? NULL : xmlReadMemory((const char *)data, (int)xml_size, NULL, "UTF-8", flags);
    if (!document)
        return LLVMFuzzerMutate(data, size, capacity);
    collect(&m, xmlDocGetRootElement(document));
    mutate(&m);
    xmlChar *text;
    int length;
    xmlDocDumpMemory(document, &text, &length);
    if (text && (size_t)length + tail <= capacity) {
        memmove(data + length, data + xml_size, tail);
        memcpy(data, text, (size_t)length);
        size = (size_t)length + tail;
    }
    xmlFree(text);
    xmlFreeDoc(document);
    return size;
}
