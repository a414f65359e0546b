#include "parser/ir/xml.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 250,
    MAX_ATTRIBUTES = 200,
    MAX_OPENED_VALUES = 5000, /* in a tag that libxml2 is still reading */
    MAX_NAMES = 20000,        /* distinct ones; libxml2 slows down quadratically with more */
    ELEMENTS_PER_LAYER = 12,  /* on average, in a network at the limit of layers */
    SPARE_ELEMENTS = 4096,
    DIMS_CAPACITY = 1024,
    SAX_FIELDS = 5, /* of one attribute: name, prefix, URI, value, end of value */
};

/* OpenVINO writes a control character as "&#27;", which XML forbids. libxml2 is handed one of Unicode's 32
 * noncharacters in its place, U+FDD0 + 27, which in UTF-8 is this prefix and a last byte. */
#define STAND_IN_PREFIX "\xef\xb7"
enum { FIRST_STAND_IN = 0xfdd0, FIRST_STAND_IN_BYTE = 0x90, STAND_IN_COUNT = 32 };

typedef struct parse {
    xmlParserCtxtPtr context;
    xmlDictPtr names;
    const irr_options *options;
    irr_region *region;
    irr_status status;
    const char *unread;
    size_t unread_size;
    char stand_in[sizeof "&#65535;"]; /* what is left to feed of the latest one */
    bool has_stand_ins;
    bool wide;       /* UTF-16 */
    bool progressed; /* a tag has been read since the latest feed */
    int opened_values;
    char last_fed;
    int64_t layer_count, element_count, metadata_count;
    int depth;
    int skipped_depth;  /* of open elements that are not kept */
    int metadata_depth; /* of open elements that are metadata */
    bool in_dim, in_text;
    irr_xml *open[MAX_DEPTH + 1];
    irr_xml **tail[MAX_DEPTH + 1]; /* where the next element of each depth is linked */
    char dims[DIMS_CAPACITY];
    size_t dims_size;
} parse;

/* Most names differ in their first letter, which spares the call. */
static inline bool same(const char *a, const char *b) {
    return *a == *b && !strcmp(a, b);
}

static void check(parse *state, irr_status status) {
    if (status == IRR_OK)
        return;
    state->status = status;
    xmlStopParser(state->context);
}

static irr_status too_many_attributes(void) {
    return irr_fail(IRR_ERROR_LIMIT, "an XML element passes the limit of %d attributes", MAX_ATTRIBUTES);
}

/* The length of the reference to a forbidden control character that `text` starts with, or 0. */
static size_t control_reference(const char *text, size_t size, int *character) {
    char reference[sizeof "&#x001f;"] = "", *end;
    memcpy(reference, text, size < sizeof reference ? size : sizeof reference - 1);
    if (reference[1] != '#')
        return 0;
    const long number =
        reference[2] == 'x' ? strtol(reference + 3, &end, 16) : strtol(reference + 2, &end, 10);
    if (*end != ';' || number < 1 || number >= STAND_IN_COUNT || strchr("\t\n\r", (int)number))
        return 0;
    *character = (int)number;
    return (size_t)(end + 1 - reference);
}

/* Moves the next bytes of the document to `buffer`, up to and including one '&', or else one byte of a
 * stand-in. Returns their number. */
static size_t take(parse *state, char *buffer, size_t room) {
    int character;
    size_t size = state->unread_size < room ? state->unread_size : room;
    if (*state->stand_in) {
        *buffer = *state->stand_in;
        memmove(state->stand_in, state->stand_in + 1, sizeof state->stand_in - 1);
        return 1;
    }
    const char *ampersand = state->wide ? NULL : memchr(state->unread, '&', size);
    size = ampersand ? (size_t)(ampersand + 1 - state->unread) : size;
    const size_t replaced =
        ampersand ? control_reference(ampersand, state->unread_size - size + 1, &character) : 0;
    if (replaced) {
        snprintf(state->stand_in, sizeof state->stand_in, "#%d;", (uint16_t)(FIRST_STAND_IN + character));
        state->has_stand_ins = true;
    }
    memcpy(buffer, state->unread, size);
    const size_t consumed = replaced ? size - 1 + replaced : size;
    state->unread += consumed;
    state->unread_size -= consumed;
    return size;
}

static void restore_controls(char *text) {
    const char *next = text;
    for (; *next; text++) {
        const int last = strncmp(next, STAND_IN_PREFIX, 2) ? 0 : (unsigned char)next[2] - FIRST_STAND_IN_BYTE;
        const bool stands_in = last > 0 && last < STAND_IN_COUNT;
        *text = (char)(stands_in ? last : *next);
        next += stands_in ? 3 : 1;
    }
    *text = '\0';
}

/* Before version 2.12, libxml2 compares a tag's attributes pairwise before it reports any. So a tag that
 * outlasts a whole feed has its values counted here. */
static irr_status watch_long_tag(parse *state, const char *fed, size_t size) {
    if (state->progressed)
        state->opened_values = 0;
    for (size_t i = 0; i < size && !state->progressed; i++) {
        if (fed[i] == '<' && !state->wide) /* in a comment */
            state->opened_values = 0;
        state->opened_values += state->last_fed == '=' && (fed[i] == '"' || fed[i] == '\'');
        if ((unsigned char)fed[i] > ' ')
            state->last_fed = fed[i];
    }
    state->progressed = false;
    if (state->opened_values > MAX_OPENED_VALUES)
        return too_many_attributes();
    if (xmlDictSize(state->names) > MAX_NAMES)
        return irr_fail(IRR_ERROR_LIMIT, "the XML passes the limit of %d distinct names", MAX_NAMES);
    return IRR_OK;
}

/* Feeding libxml2 piecemeal spares a copy of the document. */
static int feed(void *user, char *buffer, int capacity) {
    parse *state = user;
    size_t size = 0;
    while (size < (size_t)capacity && (state->unread_size || *state->stand_in))
        size += take(state, buffer + size, (size_t)capacity - size);
    if (state->status == IRR_OK)
        state->status = watch_long_tag(state, buffer, size);
    return state->status == IRR_OK ? (int)size : 0;
}

/* One allocation holds the element, its attributes and their texts. Names stay in libxml2's dictionary. */
static irr_xml *new_element(const parse *state, const char *name, int count, const xmlChar **fields) {
    size_t bytes = sizeof(irr_xml) + (size_t)count * (sizeof(irr_attribute) + 1);
    for (int i = 0; i < count; i++)
        bytes += (size_t)(fields[i * SAX_FIELDS + 4] - fields[i * SAX_FIELDS + 3]);
    irr_xml *element = irr_region_alloc(state->region, 1, bytes);
    if (!element)
        return NULL;
    *element =
        (irr_xml){.name = name, .attributes = (irr_attribute *)(element + 1), .attribute_count = count};
    char *text = (char *)(element->attributes + count);
    for (int i = 0; i < count; i++, fields += SAX_FIELDS) {
        size_t length = (size_t)(fields[4] - fields[3]);
        element->attributes[i] = (irr_attribute){(const char *)fields[0], memcpy(text, fields[3], length)};
        if (state->has_stand_ins)
            restore_controls(text);
        text += length + 1;
    }
    return element;
}

bool irr_xml_is_metadata(const char *name) {
    return same(name, "rt_info") || same(name, "meta_data") || same(name, "framework_meta_data") ||
           same(name, "quantization_parameters");
}

static irr_status add_element(parse *state, const char *name, int count, const xmlChar **fields) {
    int64_t *counted = state->metadata_depth ? &state->metadata_count : &state->element_count;
    IRR_TRY(irr_check_limit(state->options, IRR_OPTION_MAX_LAYERS,
                            (++*counted - SPARE_ELEMENTS) / ELEMENTS_PER_LAYER,
                            "the XML's elements, counted as layers"));
    irr_xml *element = new_element(state, name, count, fields);
    IRR_ALLOCATED(element);
    *state->tail[state->depth] = state->open[state->depth] = element;
    state->tail[state->depth] = &element->next;
    return IRR_OK;
}

/* Blanks between elements are dropped. */
static irr_status add_text(parse *state, const char *text, size_t size) {
    for (; !state->in_text && size && strchr(" \t\r\n", *text); size--)
        text++;
    if (!size)
        return IRR_OK;
    state->in_text = true;
    char *copy = irr_region_alloc(state->region, 1, size + 1);
    IRR_ALLOCATED(copy);
    memcpy(copy, text, size);
    if (state->has_stand_ins)
        restore_controls(copy);
    IRR_TRY(add_element(state, "", 0, NULL));
    state->open[state->depth]->text = copy;
    return IRR_OK;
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
    const bool structural = state->depth && !state->metadata_depth;
    state->in_dim = structural && same(name, "dim");
    if (state->in_dim || (structural && same(name, "statistics"))) {
        state->skipped_depth = 1;
        return IRR_OK;
    }
    if (state->metadata_depth || (structural && irr_xml_is_metadata(name)))
        state->metadata_depth++;
    else if (same(name, "layer"))
        IRR_TRY(irr_check_limit(state->options, IRR_OPTION_MAX_LAYERS, ++state->layer_count,
                                "the number of layers"));
    IRR_TRY(add_element(state, name, count, fields));
    state->tail[state->depth + 1] = &state->open[state->depth]->first;
    state->depth++;
    return IRR_OK;
}

static irr_status append_dim_text(parse *state, const char *text, size_t size) {
    if (state->dims_size + size >= DIMS_CAPACITY)
        return irr_fail(IRR_ERROR_LIMIT, "line %d: the dims of a port pass the rank limit of %d",
                        xmlSAX2GetLineNumber(state->context), IRR_MAX_RANK);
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
    if (state->metadata_depth) {
        state->metadata_depth--;
        return IRR_OK;
    }
    if (state->dims_size && same(element->name, "port")) {
        state->dims[state->dims_size] = '\0';
        IRR_ALLOCATED(element->text = irr_region_text(state->region, state->dims));
    }
    state->dims_size = 0;
    return IRR_OK;
}

static void on_start(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                     int namespace_count, const xmlChar **namespaces, int count, int defaulted,
                     const xmlChar **fields) {
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted;
    parse *state = user;
    state->progressed = true;
    state->in_text = false;
    if (state->status == IRR_OK)
        check(state, open_element(state, (const char *)name, count, fields));
}

static void on_end(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri) {
    (void)name, (void)prefix, (void)uri;
    parse *state = user;
    state->in_text = false;
    if (state->status == IRR_OK)
        check(state, close_element(state));
}

static void on_text(void *user, const xmlChar *text, int size) {
    parse *state = user;
    if (state->in_dim && state->status == IRR_OK)
        check(state, append_dim_text(state, (const char *)text, (size_t)size));
    else if (state->metadata_depth && state->status == IRR_OK)
        check(state, add_text(state, (const char *)text, (size_t)size));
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

static irr_status read_document(parse *state) {
    xmlDictReference(state->names);
    IRR_TRY(irr_region_adopt(state->region, release_dictionary, state->names));
    /* With DOCTYPE refused, NOENT only concerns &amp; and the other predefined entities. HUGE leaves the size
     * of an attribute to the limit on the whole file. */
    xmlCtxtReadIO(state->context, feed, NULL, state, NULL, NULL,
                  XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_HUGE);
    IRR_TRY(state->status);
    IRR_REQUIRE(!state->depth, "broken XML");
    return IRR_OK;
}

#if LIBXML_VERSION >= 21400
static irr_status run_parser(parse *state, const xmlSAXHandler *handler) {
    IRR_ALLOCATED(state->context = xmlNewSAXParserCtxt(handler, state));
    xmlCtxtSetErrorHandler(state->context, on_error, state);
    state->names = xmlCtxtGetDict(state->context);
    return read_document(state);
}
#else
/* These releases have no accessors: the documented fields of the context are their interface. */
static irr_status run_parser(parse *state, const xmlSAXHandler *handler) {
    /* Encoding errors bypass the context and would be printed. This handler is the calling thread's own. */
    xmlStructuredErrorFunc host_handler = xmlStructuredError;
    void *host_context = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(state, (xmlStructuredErrorFunc)on_error);
    /* Not xmlCreateIOParserCtxt(), which leaks its buffer if memory runs out. */
    state->context = xmlNewParserCtxt();
    if (state->context) {
        *state->context->sax = *handler;
        state->context->userData = state;
        state->names = state->context->dict;
    }
    irr_status status = state->context ? read_document(state) : irr_fail(IRR_ERROR_MEMORY, "out of memory");
    xmlSetStructuredErrorFunc(host_context, host_handler);
    return status;
}
#endif

irr_status irr_xml_parse(const void *text, size_t size, const irr_options *options, irr_region *region,
                         const irr_xml **root) {
    irr_xml *first = NULL;
    parse state = {.options = options,
                   .region = region,
                   .unread = text,
                   .unread_size = size,
                   .wide = memchr(text, 0, size < 4 ? size : 4),
                   .tail = {&first}};
    const xmlSAXHandler handler = {.initialized = XML_SAX2_MAGIC,
                                   .startElementNs = on_start,
                                   .endElementNs = on_end,
                                   .characters = on_text,
                                   .internalSubset = on_doctype,
                                   .serror = (xmlStructuredErrorFunc)on_error};
    xmlInitParser();
    const irr_status status = run_parser(&state, &handler);
    xmlFreeParserCtxt(state.context);
    IRR_TRY(status);
    IRR_REQUIRE(first, "the XML has no root element");
    *root = first;
    return IRR_OK;
}

const irr_xml *irr_xml_find(const irr_xml *element, const char *name) {
    while (element && !same(element->name, name))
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
        if (same(element->attributes[i].key, key))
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
