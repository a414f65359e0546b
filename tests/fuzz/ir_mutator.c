/* Mutates the inputs of ir.c while keeping the XML well formed: attributes, dimensions, edges and layers. */
#include "layers/registry.h"
#include "tests/fuzz/ir_input.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { TEXT_SIZE = 256 };

static const char *pick_number(fuzz_input *m) {
    static const char *const small[] = {"0", "1", "1", "2",  "2",  "3",  "4",  "5",
                                        "7", "8", "9", "16", "17", "33", "-1", "-2"};
    static const char *const odd[] = {"255",
                                      "1024",
                                      "65536",
                                      "268435456",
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
static void change_list(fuzz_input *m, const char *list, char *result) {
    const char *start = list;
    for (const char *comma; (comma = strchr(start, ',')) && below(m, 3);)
        start = comma + 1;
    const int kind = below(m, 8);
    const char *rest = kind == 0 ? "" : kind == 1 ? start : start + strcspn(start, ",");
    snprintf(result, TEXT_SIZE, "%.*s%s%s%s", (int)(start - list), list, pick_number(m), kind == 1 ? "," : "",
             rest);
}

static void change_attribute(fuzz_input *m, xmlNodePtr element) {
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

/* Gives each f32 constant the size that its shape implies. */
static void fit_sizes(const fuzz_input *m) {
    for (int i = 0; i < m->count; i++) {
        char *shape = (char *)xmlGetProp(m->elements[i], BAD_CAST "shape"), text[TEXT_SIZE];
        xmlChar *type = xmlGetProp(m->elements[i], BAD_CAST "element_type");
        if (shape && xmlStrEqual(type, BAD_CAST "f32") && xmlHasProp(m->elements[i], BAD_CAST "size")) {
            unsigned long long bytes = sizeof(float);
            for (char *rest = *shape ? shape : NULL; rest;)
                bytes *= strtoull(strsep(&rest, ","), NULL, 10);
            snprintf(text, sizeof text, "%llu", bytes);
            xmlSetProp(m->elements[i], BAD_CAST "size", BAD_CAST text);
        }
        xmlFree(shape);
        xmlFree(type);
    }
}

static void replace_in_shape(xmlNodePtr element, const char *old, const char *number) {
    char *shape = (char *)xmlGetProp(element, BAD_CAST "shape"), text[TEXT_SIZE] = "";
    for (char *rest = shape, *item; (item = strsep(&rest, ","));)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", strcmp(item, old) ? item : number,
                 rest ? "," : "");
    if (shape)
        xmlSetProp(element, BAD_CAST "shape", BAD_CAST text);
    xmlFree(shape);
}

/* Changes a number in every declared shape, so that the operands still agree. */
static void change_shapes(fuzz_input *m) {
    char *shape = (char *)xmlGetProp(pick_element(m, "data"), BAD_CAST "shape"), *rest = shape;
    const char *old = strsep(&rest, ","), *number = pick_number(m);
    while (rest && below(m, 3))
        old = strsep(&rest, ",");
    for (int i = 0; old && i < m->count; i++)
        replace_in_shape(m->elements[i], old, number);
    fit_sizes(m);
    xmlFree(shape);
}

/* Changes a dimension wherever it occurs, so that the ports still agree. */
static void change_dimension(fuzz_input *m, bool everywhere) {
    xmlNodePtr chosen = pick_element(m, "dim");
    if (!xmlStrEqual(chosen->name, BAD_CAST "dim") || !below(m, 3)) {
        change_shapes(m);
        return;
    }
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

/* Declares any rank for one port, so that it disagrees with the layer's other ports. */
static void change_rank(fuzz_input *m) {
    xmlNodePtr port = pick_element(m, "port");
    xmlNodeSetContent(port, NULL);
    for (int rank = below(m, 2) ? below(m, IRR_MAX_RANK + 1) : 0; rank > 0; rank--)
        xmlNewChild(port, NULL, BAD_CAST "dim", BAD_CAST pick_number(m));
}

static void change_type(fuzz_input *m) {
    int count = 0;
    while (irr_op_at(count))
        count++;
    char version[24];
    snprintf(version, sizeof version, "opset%d", 1 + below(m, 16));
    xmlNodePtr layer = pick_element(m, "layer");
    if (below(m, 2))
        xmlSetProp(layer, BAD_CAST "type", BAD_CAST irr_op_at(below(m, (int)irr_max(count, 1)))->type);
    xmlSetProp(layer, BAD_CAST "version", BAD_CAST version);
}

static void mutate(fuzz_input *m) {
    static const char *const parts[] = {"dim", "dim", "port", "edge", "layer", "input", "output"};
    const int kind = below(m, 17);
    xmlNodePtr part = pick_element(m, PICK(m, parts));
    if (kind < 8)
        change_attribute(m, pick_element(m, "data"));
    else if (kind < 10)
        change_attribute(m, pick_element(m, kind == 8 ? "edge" : ""));
    else if (kind < 13)
        change_dimension(m, kind > 10);
    else if (kind == 13)
        change_type(m);
    else if (kind == 16)
        change_rank(m);
    else if (part != m->elements[0] && kind == 14)
        xmlAddNextSibling(part, xmlCopyNode(part, 1));
    else if (part != m->elements[0]) {
        xmlUnlinkNode(part);
        xmlFreeNode(part);
    }
}

/* Finds what looks like a size, an axis or an index among the weights, and gives it an edge case. */
static void change_integer(uint8_t *weights, size_t size, unsigned seed) {
    static const int64_t numbers[] = {0,
                                      1,
                                      2,
                                      3,
                                      5,
                                      17,
                                      -1,
                                      -2,
                                      -5,
                                      65536,
                                      1 << 28,
                                      INT32_MAX,
                                      INT32_MIN,
                                      INT64_C(1) << 32,
                                      INT64_C(1) << 62,
                                      INT64_MAX,
                                      INT64_MIN};
    for (int tries = 0; tries < 200; tries++) {
        uint8_t *place = weights + (size_t)rand_r(&seed) % (size - sizeof(int64_t) + 1) / 4 * 4;
        int64_t old;
        memcpy(&old, place, sizeof old);
        if (old > -100 && old < 1000) {
            memcpy(place, &numbers[rand_r(&seed) % IRR_LENGTH(numbers)], sizeof old);
            return;
        }
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    static fuzz_input input;
    const size_t xml_size = strnlen((const char *)data, size), tail = size - xml_size;
    const unsigned kind = seed % 32;
    if (kind == 0 && tail)
        return xml_size;
    if (kind < 5 && tail > sizeof(int64_t)) {
        change_integer(data + xml_size + 1, tail - 1, seed);
        return size;
    }
    if (kind < 8 && tail > 1) { /* the weights keep their size */
        LLVMFuzzerMutate(data + xml_size + 1, tail - 1, tail - 1);
        return size;
    }
    if (kind == 8)
        return LLVMFuzzerMutate(data, size, capacity);
    input_parse(&input, data, size, seed);
    if (!input.document)
        return LLVMFuzzerMutate(data, size, capacity);
    mutate(&input);
    size = input_write(&input, data, capacity);
    xmlFreeDoc(input.document);
    return size;
}
