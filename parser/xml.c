#include "parser/xml.h"

#include <libxml/parser.h>
#include <string.h>

enum {
    MAX_DEPTH = 250,
    MAX_ATTRIBUTES = 200,
    MAX_NAMES = 20000,       /* distinct ones; libxml2 slows down quadratically with more */
    ELEMENTS_PER_LAYER = 12, /* on average, in a network at the limit of layers */
    SPARE_ELEMENTS = 4096,
    DIMS_CAPACITY = 1024,
    SAX_FIELDS = 5, /* of one attribute: name, prefix, URI, value, end of value */
};

typedef struct parse {
    xmlParserCtxtPtr context;
    const irr_options *options;
    irr_region *region;
    irr_status status;
    const char *unread;
    size_t unread_size;
    int64_t layer_count, element_count;
    int depth;
    int skipped_depth; /* of open elements that are not kept */
    bool in_dim;
    irr_xml *open[MAX_DEPTH + 1];
    irr_xml **tail[MAX_DEPTH + 1]; /* where the next element of each depth is linked */
    char dims[DIMS_CAPACITY];
    size_t dims_size;
} parse;

static void check(parse *state, irr_status status) {
    if (status == IRR_OK)
        return;
    state->status = status;
    xmlStopParser(state->context);
}

static irr_status too_many_attributes(void) {
    return irr_fail(IRR_ERROR_LIMIT, "an XML element passes the limit of %d attributes", MAX_ATTRIBUTES);
}

/* Feeding libxml2 piecemeal spares a copy of the document, and lets a tag with endless attributes be cut
 * short before libxml2 compares them pairwise. */
static int feed(void *user, char *buffer, int capacity) {
    parse *state = user;
    if (state->status == IRR_OK &&
        state->context->maxatts + state->context->nsNr > 8 * SAX_FIELDS * MAX_ATTRIBUTES)
        state->status = too_many_attributes();
    if (state->status == IRR_OK && xmlDictSize(state->context->dict) > MAX_NAMES)
        state->status = irr_fail(IRR_ERROR_LIMIT, "the XML passes the limit of %d distinct names", MAX_NAMES);
    if (state->status != IRR_OK)
        return 0;
    size_t size = state->unread_size < (size_t)capacity ? state->unread_size : (size_t)capacity;
    memcpy(buffer, state->unread, size);
    state->unread += size;
    state->unread_size -= size;
    return (int)size;
}

/* One allocation holds the element, its attributes and their texts. Names stay in libxml2's dictionary. */
static irr_xml *new_element(irr_region *region, const char *name, int count, const xmlChar **fields) {
    size_t bytes = sizeof(irr_xml) + (size_t)count * (sizeof(irr_attribute) + 1);
    for (int i = 0; i < count; i++)
        bytes += (size_t)(fields[i * SAX_FIELDS + 4] - fields[i * SAX_FIELDS + 3]);
    irr_xml *element = irr_region_alloc(region, 1, bytes);
    if (!element)
        return NULL;
    *element =
        (irr_xml){.name = name, .attributes = (irr_attribute *)(element + 1), .attribute_count = count};
    char *text = (char *)(element->attributes + count);
    for (int i = 0; i < count; i++, fields += SAX_FIELDS) {
        size_t length = (size_t)(fields[4] - fields[3]);
        element->attributes[i] = (irr_attribute){(const char *)fields[0], memcpy(text, fields[3], length)};
        text += length + 1;
    }
    return element;
}

static irr_status open_element(parse *state, const char *name, int count, const xmlChar **fields) {
    if (state->depth + state->skipped_depth >= MAX_DEPTH)
        return irr_fail(IRR_ERROR_LIMIT, "the XML passes the nesting limit of %d elements", MAX_DEPTH);
    if (count > MAX_ATTRIBUTES)
        return too_many_attributes();
    if (state->skipped_depth) {
        state->skipped_depth++;
        return IRR_OK;
    }
    state->in_dim = state->depth && !strcmp(name, "dim");
    if (state->in_dim || (state->depth && (!strcmp(name, "rt_info") || !strcmp(name, "meta_data") ||
                                           !strcmp(name, "statistics")))) {
        state->skipped_depth = 1;
        return IRR_OK;
    }
    if (!strcmp(name, "layer"))
        IRR_TRY(irr_check_limit(state->options, IRR_OPTION_MAX_LAYERS, ++state->layer_count,
                                "the number of layers"));
    IRR_TRY(irr_check_limit(state->options, IRR_OPTION_MAX_LAYERS,
                            (++state->element_count - SPARE_ELEMENTS) / ELEMENTS_PER_LAYER,
                            "the XML's elements, counted as layers"));
    irr_xml *element = new_element(state->region, name, count, fields);
    IRR_ALLOCATED(element);
    *state->tail[state->depth] = state->open[state->depth] = element;
    state->tail[state->depth] = &element->next;
    state->tail[++state->depth] = &element->first;
    return IRR_OK;
}

static irr_status append_dim_text(parse *state, const char *text, size_t size) {
    if (state->dims_size + size >= DIMS_CAPACITY)
        return irr_fail(IRR_ERROR_LIMIT, "line %d: the dims of a port pass the rank limit of %d",
                        state->context->input->line, IRR_MAX_RANK);
    memcpy(state->dims + state->dims_size, text, size);
    state->dims_size += size;
    return IRR_OK;
}

static irr_status close_element(parse *state) {
    if (state->skipped_depth) {
        if (--state->skipped_depth || !state->in_dim)
            return IRR_OK;
        state->in_dim = false;
        return append_dim_text(state, &(char){IRR_DIM_END}, 1);
    }
    irr_xml *element = state->open[--state->depth];
    if (state->dims_size && !strcmp(element->name, "port")) {
        state->dims[state->dims_size] = '\0';
        IRR_ALLOCATED(element->dims = irr_region_text(state->region, state->dims));
    }
    state->dims_size = 0;
    return IRR_OK;
}

static void on_start(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                     int namespace_count, const xmlChar **namespaces, int count, int defaulted,
                     const xmlChar **fields) {
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted;
    parse *state = user;
    if (state->status == IRR_OK)
        check(state, open_element(state, (const char *)name, count, fields));
}

static void on_end(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri) {
    (void)name, (void)prefix, (void)uri;
    parse *state = user;
    if (state->status == IRR_OK)
        check(state, close_element(state));
}

static void on_text(void *user, const xmlChar *text, int size) {
    parse *state = user;
    if (state->in_dim && state->status == IRR_OK)
        check(state, append_dim_text(state, (const char *)text, (size_t)size));
}

static void on_doctype(void *user, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id) {
    (void)name, (void)public_id, (void)system_id;
    check(user, irr_fail(IRR_ERROR_INVALID, "IR has no DOCTYPE; entities and DTDs are not read"));
}

/* The error is const from libxml2 2.12 on, so callers cast this function. */
static void on_error(void *user, const xmlError *error) {
    parse *state = user;
    if (state->status != IRR_OK || error->level < XML_ERR_ERROR)
        return;
    const char *message = error->message ? error->message : "";
    if (error->code == XML_ERR_NO_MEMORY)
        state->status = irr_fail(IRR_ERROR_MEMORY, "out of memory");
    else
        state->status = irr_fail(IRR_ERROR_INVALID, "broken XML at line %d: %.*s", error->line,
                                 (int)strcspn(message, "\n"), message);
}

static void release_dictionary(void *dictionary) {
    xmlDictFree(dictionary);
}

static irr_status run_parser(parse *state) {
    xmlSAXHandler handler = {.initialized = XML_SAX2_MAGIC,
                             .startElementNs = on_start,
                             .endElementNs = on_end,
                             .characters = on_text,
                             .internalSubset = on_doctype,
                             .serror = (xmlStructuredErrorFunc)on_error};
    /* Not xmlCreateIOParserCtxt(), which leaks its buffer if memory runs out. */
    IRR_ALLOCATED(state->context = xmlNewParserCtxt());
    *state->context->sax = handler;
    state->context->userData = state;
    xmlDictReference(state->context->dict);
    check(state, irr_region_adopt(state->region, release_dictionary, state->context->dict));
    /* With DOCTYPE refused, NOENT only concerns &amp; and the other predefined entities. */
    if (state->status == IRR_OK)
        xmlCtxtReadIO(state->context, feed, NULL, state, NULL, NULL, XML_PARSE_NONET | XML_PARSE_NOENT);
    if (state->status == IRR_OK && !state->context->wellFormed)
        state->status = irr_fail(IRR_ERROR_INVALID, "broken XML");
    xmlFreeParserCtxt(state->context);
    return state->status;
}

irr_status irr_xml_parse(const void *text, size_t size, const irr_options *options, irr_region *region,
                         const irr_xml **root) {
    irr_xml *first = NULL;
    parse state = {
        .options = options, .region = region, .unread = text, .unread_size = size, .tail = {&first}};
    xmlInitParser();
    /* Encoding errors bypass the context and would be printed. This handler is the calling thread's own. */
    xmlStructuredErrorFunc host_handler = xmlStructuredError;
    void *host_context = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(&state, (xmlStructuredErrorFunc)on_error);
    irr_status status = run_parser(&state);
    xmlSetStructuredErrorFunc(host_context, host_handler);
    IRR_TRY(status);
    IRR_REQUIRE(first, "the XML has no root element");
    *root = first;
    return IRR_OK;
}

const irr_xml *irr_xml_find(const irr_xml *element, const char *name) {
    while (element && strcmp(element->name, name) != 0)
        element = element->next;
    return element;
}

const irr_xml *irr_xml_child(const irr_xml *element, const char *name) {
    return element ? irr_xml_find(element->first, name) : NULL;
}

int irr_xml_count(const irr_xml *element, const char *child_name) {
    int count = 0;
    IRR_EACH_CHILD (child, element, child_name)
        count++;
    return count;
}

irr_node irr_xml_as_node(const irr_xml *element) {
    return element
               ? (irr_node){.attribute_count = element->attribute_count, .attributes = element->attributes}
               : (irr_node){0};
}

const char *irr_xml_text(const irr_xml *element, const char *key) {
    for (int i = 0; element && i < element->attribute_count; i++)
        if (!strcmp(element->attributes[i].key, key))
            return element->attributes[i].text;
    return NULL;
}

irr_status irr_xml_optional_int(const irr_xml *element, const char *key, int64_t *value) {
    irr_node node = irr_xml_as_node(element);
    return irr_attr_int(&node, key, value);
}

irr_status irr_xml_int(const irr_xml *element, const char *key, int64_t *value) {
    *value = INT64_MIN;
    IRR_TRY(irr_xml_optional_int(element, key, value));
    IRR_REQUIRE(*value != INT64_MIN, "<%s> lacks the attribute '%s'", element->name, key);
    return IRR_OK;
}

bool irr_same_word(const char *a, const char *b) {
    return !xmlStrcasecmp((const xmlChar *)a, (const xmlChar *)b);
}
