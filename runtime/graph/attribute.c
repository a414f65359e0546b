#include "runtime/graph/attribute.h"
#include "runtime/base/text.h"
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

const char *irr_parse_int(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    const long long parsed = strtoll(text, &end, 10);
    if (end == text || errno)
        return NULL;
    if (*end == '.') /* converters have written "2.0" for 2 */
        end += 1 + strspn(end + 1, "0");
    *value = parsed;
    return end;
}

const char *irr_parse_float(const char *text, float *value) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *end;
    const float parsed = strtof_l(text, &end, plain);
    freelocale(plain);
    if (end == text)
        return NULL;
    *value = parsed;
    return end;
}

const char *irr_attr_text(const irr_node *node, const char *key) {
    for (int i = 0; i < node->attribute_count; i++)
        if (!strcmp(node->attributes[i].key, key))
            return node->attributes[i].text;
    return NULL;
}

/* The text from its first non-space on, or NULL if it is absent or blank. */
static const char *content(const irr_node *node, const char *key) {
    const char *text = irr_attr_text(node, key);
    return text && *skip_spaces(text) ? skip_spaces(text) : NULL;
}

static irr_status malformed(const irr_node *node, const char *key, const char *expected) {
    return irr_fail(IRR_ERROR_INVALID, "attribute %s=\"%.200s\" is not %s", key, irr_attr_text(node, key),
                    expected);
}

irr_status irr_attr_require(const irr_node *node, const char *key) {
    IRR_REQUIRE(content(node, key), "attribute %s is missing", key);
    return IRR_OK;
}

irr_status irr_attr_int(const irr_node *node, const char *key, int64_t *value) {
    const char *text = content(node, key), *end = text ? irr_parse_int(text, value) : "";
    return end && !*skip_spaces(end) ? IRR_OK : malformed(node, key, "an integer");
}

irr_status irr_attr_float(const irr_node *node, const char *key, float *value) {
    const char *text = content(node, key), *end = text ? irr_parse_float(text, value) : "";
    return end && !*skip_spaces(end) ? IRR_OK : malformed(node, key, "a number");
}

static int position_among(const char *text, const char *choices) {
    size_t length = strlen(text);
    while (strchr(SPACES, text[length - 1]))
        length--;
    for (int position = 0; *choices; position++) {
        const size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && irr_equal_ignoring_case(text, choices, length))
            return position;
        choices += choice_length + (choices[choice_length] == '|');
    }
    return -1;
}

irr_status irr_attr_choice(const irr_node *node, const char *key, const char *choices, int *value) {
    const char *text = content(node, key);
    if (!text)
        return IRR_OK;
    const int position = position_among(text, choices);
    IRR_REQUIRE(position >= 0, "attribute %s=\"%.200s\" is not one of %s", key, text, choices);
    *value = position;
    return IRR_OK;
}

irr_status irr_attr_bool(const irr_node *node, const char *key, bool *value) {
    int position = *value;
    IRR_TRY(irr_attr_choice(node, key, "false|true|0|1", &position));
    *value = position % 2;
    return IRR_OK;
}

irr_status irr_attr_type(const irr_node *node, const char *key, irr_type *value) {
    const char *text = content(node, key);
    if (text && !irr_type_parse(text, value))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "attribute %s=\"%.200s\" is not a supported element type", key,
                        text);
    return IRR_OK;
}

/* Fills whichever of `ints` and `floats` is not NULL, up to `capacity`. Returns the length, or -1. */
static int parse_list(const char *text, int capacity, int64_t *ints, float *floats) {
    int count = 0;
    while (text && *text) {
        int64_t integer = 0;
        float real = 0;
        const char *end = ints ? irr_parse_int(text, &integer) : irr_parse_float(text, &real);
        if (!end || (*end && !strchr("," SPACES, *end)))
            return -1;
        if (count < capacity && ints)
            ints[count] = integer;
        else if (count < capacity && floats)
            floats[count] = real;
        count++;
        end = skip_spaces(end);
        text = skip_spaces(end + (*end == ','));
    }
    return count;
}

static int longest_list(const char *text) {
    return text ? (int)irr_min((int64_t)strlen(text) / 2 + 1, INT32_MAX) : 0;
}

irr_status irr_attr_ints(const irr_node *node, const char *key, int64_t **values, int *count) {
    const char *text = content(node, key);
    IRR_ALLOCATED(*values = IRR_NEW(node->graph->region, int64_t, longest_list(text)));
    *count = parse_list(text, longest_list(text), *values, NULL);
    return *count >= 0 ? IRR_OK : malformed(node, key, "a list of integers");
}

irr_status irr_attr_floats(const irr_node *node, const char *key, float **values, int *count) {
    const char *text = content(node, key);
    IRR_ALLOCATED(*values = IRR_NEW(node->graph->region, float, longest_list(text)));
    *count = parse_list(text, longest_list(text), NULL, *values);
    return *count >= 0 ? IRR_OK : malformed(node, key, "a list of numbers");
}

irr_status irr_attr_int_array(const irr_node *node, const char *key, int count, int64_t low, int64_t high,
                              int64_t *values) {
    const char *text = content(node, key);
    if (!text)
        return IRR_OK;
    const int found = parse_list(text, count, values, NULL);
    if (found < 0)
        return malformed(node, key, "a list of integers");
    IRR_REQUIRE(found == count, "attribute %s=\"%.200s\" has %d values, not %d", key, text, found, count);
    for (int i = 0; i < count; i++)
        IRR_REQUIRE(values[i] >= low && values[i] <= high,
                    "attribute %s=\"%.200s\" has a value outside %lld..%lld", key, text, (long long)low,
                    (long long)high);
    return IRR_OK;
}

/* Takes over `text`, which is in the node's region. */
static irr_status store(irr_node *node, const char *key, const char *text) {
    irr_region *region = node->graph->region;
    IRR_ALLOCATED(text);
    if (node->shares_attributes) {
        irr_attribute *own = IRR_NEW(region, irr_attribute, 2 * (int64_t)node->attribute_count);
        IRR_ALLOCATED(own);
        for (int i = 0; i < node->attribute_count; i++)
            own[i] = node->attributes[i];
        node->attributes = own;
        node->shares_attributes = false;
    }
    for (int i = 0; i < node->attribute_count; i++)
        if (!strcmp(node->attributes[i].key, key)) {
            node->attributes[i].text = text;
            return IRR_OK;
        }
    irr_attribute *grown = irr_region_grow(region, node->attributes, node->attribute_count, sizeof *grown);
    const char *own_key = irr_region_text(region, key);
    IRR_ALLOCATED(grown && own_key);
    grown[node->attribute_count++] = (irr_attribute){own_key, text};
    node->attributes = grown;
    return IRR_OK;
}

irr_status irr_attr_set(irr_node *node, const char *key, const char *text) {
    return store(node, key, irr_region_text(node->graph->region, text));
}

enum { NUMBER_ROOM = 24 };

irr_status irr_attr_set_ints(irr_node *node, const char *key, const int64_t *values, int count) {
    char *text = irr_region_alloc(node->graph->region, count, NUMBER_ROOM), *next = text;
    for (int i = 0; text && i < count; i++)
        next += snprintf(next, NUMBER_ROOM, "%s%lld", i ? "," : "", (long long)values[i]);
    return store(node, key, text);
}

irr_status irr_attr_set_floats(irr_node *node, const char *key, const float *values, int count) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    IRR_ALLOCATED(plain);
    const locale_t previous = uselocale(plain);
    char *text = irr_region_alloc(node->graph->region, count, NUMBER_ROOM), *next = text;
    for (int i = 0; text && i < count; i++)
        next += snprintf(next, NUMBER_ROOM, "%s%.9g", i ? "," : "", values[i]);
    uselocale(previous);
    freelocale(plain);
    return store(node, key, text);
}
