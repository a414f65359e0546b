#include "cli/options/values.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#define PARSER(name) static bool name(__attribute__((unused)) const flag *self, const char *text, void *field)

static bool read_integer(const char *text, int64_t low, int64_t high, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *value >= low && *value <= high;
}

static bool read_int(const char *text, int low, int *field) {
    int64_t value;
    bool valid = read_integer(text, low, INT_MAX, &value);
    *field = (int)value;
    return valid;
}

PARSER(parse_switch) {
    (void)text;
    *(bool *)field = true;
    return true;
}

PARSER(parse_text) {
    *(const char **)field = text;
    return *text;
}

PARSER(parse_list) {
    text_list_add(field, text);
    return *text;
}

PARSER(parse_count) {
    return read_int(text, 1, field);
}

PARSER(parse_threads) {
    return read_int(text, 0, field);
}

PARSER(parse_positive) {
    char *end;
    double value = *(double *)field = strtod(text, &end);
    return !*end && isfinite(value) && value > 0;
}

PARSER(parse_choice) {
    text += *text == '['; /* benchmark_app writes a layout as [NHWC] */
    size_t length = strcspn(text, "]");
    const char *choice = self->value;
    for (int index = 0; *choice; index++) {
        size_t choice_length = strcspn(choice, "|");
        if (choice_length == length && strncasecmp(choice, text, length) == 0) {
            *(int *)field = index;
            return true;
        }
        choice += choice_length + (choice[choice_length] == '|');
    }
    return false;
}

PARSER(parse_mean) {
    channel_values *result = field;
    text += strspn(text, "[( ");
    for (result->count = 0; result->count < COUNT_OF(result->values);) {
        char *end;
        float value = result->values[result->count++] = strtof(text, &end);
        if (end == text || !isfinite(value))
            return false;
        if (!end[strspn(end, " )]")])
            return result->count != 2;
        text = end + strspn(end, " ");
        text += *text == ',';
    }
    return false;
}

PARSER(parse_scale) {
    channel_values *result = field;
    bool valid = parse_mean(self, text, field);
    for (int i = 0; i < result->count; i++)
        valid = valid && result->values[i] != 0;
    return valid;
}

/* Reads dims such as "1,3,?,-1" or "1x3x8x8", and returns where they end; NULL if they are malformed. */
static const char *read_dims(const char *text, irr_tensor *tensor) {
    for (text += strspn(text, " "); *text && *text != ']'; text += strspn(text, " ")) {
        if (tensor->rank > 0 && (*text == ',' || *text == 'x'))
            text += 1 + strspn(text + 1, " ");
        char *end = (char *)text + 1;
        errno = 0;
        int64_t size = *text == '?' ? IRR_DYNAMIC : strtoll(text, &end, 10);
        if (end == text || errno || size < IRR_DYNAMIC || tensor->rank == IRR_MAX_RANK)
            return NULL;
        tensor->dims[tensor->rank++] = size;
        text = end;
    }
    return text;
}

static const char *add_shape(shape_list *list, const char *name, const char *name_end, const char *dims) {
    list->items = make_room(list->items, list->count, sizeof *list->items);
    named_shape *shape = &list->items[list->count++];
    *shape = (named_shape){.name = name_end > name ? checked(strndup(name, name_end - name)) : NULL};
    return read_dims(dims, &shape->tensor);
}

/* "[NAME=]1,3,8,8", or benchmark_app's "NAME[1,3,8,8],OTHER[1,2]". */
PARSER(parse_shape) {
    if (!ends_with(text, "]")) {
        const char *equals = strrchr(text, '='), *dims = equals ? equals + 1 : text;
        const char *end = add_shape(field, text, equals ? equals : text, dims);
        return end && end != dims && !*end;
    }
    while (*text) {
        const char *open = strchr(text, '[');
        if (!open)
            return false;
        const char *end = add_shape(field, text, open - (open > text && open[-1] == '='), open + 1);
        if (!end || *end != ']')
            return false;
        text = end + 1 + strspn(end + 1, ", ");
    }
    return true;
}

/* Its field is the whole of the arguments. */
PARSER(parse_limit) {
    static const struct {
        const char *prefix;
        irr_option option;
    } limits[] = {{"xml-bytes=", IRR_OPTION_MAX_XML_BYTES}, {"nesting=", IRR_OPTION_MAX_NESTING},
                  {"layers=", IRR_OPTION_MAX_LAYERS},       {"rank=", IRR_OPTION_MAX_RANK},
                  {"dimension=", IRR_OPTION_MAX_DIMENSION}, {"loop-trips=", IRR_OPTION_MAX_LOOP_TRIPS},
                  {"memory=", IRR_OPTION_MAX_MEMORY}};
    arguments *args = field;
    const char *equals = strchr(text, '=');
    int64_t value;
    if (!equals || !read_integer(equals + 1, 0, INT64_MAX, &value))
        return false;
    size_t prefix_length = equals + 1 - text;
    for (int i = 0; i < COUNT_OF(limits); i++)
        if (strncmp(text, limits[i].prefix, prefix_length) == 0)
            return succeeded(irr_options_set(args->options, limits[i].option, value));
    args->max_pixels = value;
    return strncmp(text, "pixels=", prefix_length) == 0;
}

const value_kind switch_value = {parse_switch, "nothing"};
const value_kind text_value = {parse_text, "a name"};
const value_kind list_value = {parse_list, "a name"};
const value_kind count_value = {parse_count, "a whole number above 0"};
const value_kind threads_value = {parse_threads, "a whole number"};
const value_kind positive_value = {parse_positive, "a number above 0"};
const value_kind choice_value = {parse_choice, NULL};
const value_kind mean_value = {parse_mean, "one number or three"};
const value_kind scale_value = {parse_scale, "one number or three, other than 0"};
const value_kind shape_value = {parse_shape,
                                "a shape such as 1,3,224,224, NAME=1,3,?,? or NAME[1,3,224,224]"};
const value_kind limit_value = {
    parse_limit, "NAME=N, with xml-bytes, nesting, layers, rank, dimension, loop-trips, memory or pixels"};
