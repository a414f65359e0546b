#include "cli/options/values.h"

#include <ctype.h>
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

static bool means_true(const char *word) {
    return find_choice("true|yes|t|y|1", word) >= 0;
}

bool is_truth_word(const char *word) {
    return means_true(word) || find_choice("false|no|f|n|0", word) >= 0;
}

/* benchmark_app lets a value name its device. */
static const char *after_device(const char *text) {
    static const char device[] = "CPU:";
    return strncasecmp(text, device, strlen(device)) == 0 ? text + strlen(device) : text;
}

PARSER(parse_switch) {
    (void)text;
    *(bool *)field = true;
    return true;
}

PARSER(parse_truth) {
    *(bool *)field = !text || means_true(text);
    return !text || is_truth_word(text);
}

PARSER(parse_true) {
    return parse_truth(self, text, field) && *(bool *)field;
}

PARSER(parse_text) {
    *(const char **)field = text;
    return *text;
}

PARSER(parse_list) {
    text_list_add(field, text);
    return *text;
}

PARSER(parse_comma_list) {
    char *copy = checked(strdup(text)), *rest = copy;
    bool valid = true;
    while (valid && rest)
        valid = parse_list(self, strsep(&rest, ","), field);
    free(copy);
    return valid;
}

PARSER(parse_count) {
    return read_int(text, 1, field);
}

PARSER(parse_streams) {
    return read_int(after_device(text), 1, field);
}

PARSER(parse_percentile) {
    return read_int(text, 1, field) && *(int *)field <= 100;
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
    return (*(int *)field = find_choice(self->value, text)) >= 0;
}

PARSER(parse_precision) {
    return parse_choice(self, after_device(text), field);
}

/* The choices are in the order of irr_type. */
PARSER(parse_type) {
    optional_int *type = field;
    return type->given = parse_choice(self, text, &type->value);
}

/* The library judges the value, here for a network without layers. */
static bool add_setting(arguments *args, const char *key, const char *value) {
    text_list_add(&args->setting_keys, key);
    text_list_add(&args->setting_values, value);
    irr_network *network = NULL;
    irr_vision *vision = NULL;
    bool valid = !irr_network_create(NULL, &network) &&
                 !irr_vision_create(network, IRR_IGNORE_METADATA, &vision) &&
                 !irr_vision_set(vision, key, value);
    irr_vision_free(vision);
    irr_network_free(network);
    return valid;
}

/* The field of a flag for a setting is the whole of the arguments. "auto" leaves it to the metadata. */
PARSER(parse_setting) {
    return (find_choice("auto", text) == 0 && find_choice(self->value, text) == 0) ||
           add_setting(field, self->kind->key, text);
}

PARSER(parse_channel_order) {
    (void)text;
    return add_setting(field, self->kind->key, strcmp(self->name, "rgb") == 0 ? "YES" : "NO");
}

PARSER(parse_resize) {
    static const char *const types[] = {"standard", "fit_to_window_letterbox", "fit_to_window", "crop"};
    int choice = find_choice(self->value, text);
    return choice >= 0 && add_setting(field, self->kind->key, types[choice]);
}

PARSER(parse_threshold) {
    double threshold;
    return parse_positive(self, text, &threshold) && parse_setting(self, text, field);
}

PARSER(parse_any_setting) {
    const char *equals = strchr(text, '=');
    char *key = equals ? checked(strndup(text, equals - text)) : NULL;
    bool valid = key && (add_setting(field, key, equals + 1) || fail("%s", irr_last_error()));
    free(key);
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

/* benchmark_app would take "[1,3][1,4]" as shapes to use in turn. */
PARSER(parse_data_shape) {
    return !strstr(text, "][") && parse_shape(self, text, field);
}

/* A letter or a question mark for each axis. `axes` starts as zeros. */
static bool read_axes(const char *text, const char *end, char axes[IRR_MAX_RANK + 1]) {
    int rank = 0;
    for (; text < end; text++) {
        char letter = (char)toupper((unsigned char)*text);
        if (letter == ',' || letter == ' ')
            continue;
        if (rank == IRR_MAX_RANK ||
            (letter != '?' && (!isalpha((unsigned char)letter) || strchr(axes, letter))))
            return false;
        axes[rank++] = letter;
    }
    return rank > 0;
}

/* A choice, or benchmark_app's "NAME[NCHW],OTHER[N,C]". Its field is the whole of the arguments. */
PARSER(parse_layout) {
    arguments *args = field;
    int choice = find_choice(self->value, text);
    choice = choice >= 0 ? choice : find_choice("[auto]|[NCHW]|[NHWC]", text);
    if (choice >= 0) {
        args->layout = choice;
        return true;
    }
    do {
        const char *open = strchr(text, '['), *close = open ? strchr(open, ']') : NULL;
        char axes[IRR_MAX_RANK + 1] = "";
        if (!close || !read_axes(open + 1, close, axes))
            return false;
        char *name = checked(strndup(text, open - text));
        text_list_add(&args->layout_names, name);
        text_list_add(&args->layouts, axes);
        free(name);
        text = close + 1 + strspn(close + 1, ", ");
    } while (*text);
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

const value_kind switch_value = {parse_switch, .expected = "nothing"};
const value_kind truth_value = {parse_truth, "true or false", .takes_truth = true};
const value_kind true_value = {parse_true, "only true", .takes_truth = true};
const value_kind text_value = {parse_text, .expected = "a name"};
const value_kind list_value = {parse_list, .expected = "a name"};
const value_kind comma_list_value = {parse_comma_list, .expected = "names with commas between them"};
const value_kind count_value = {parse_count, .expected = "a whole number above 0"};
const value_kind streams_value = {parse_streams, .expected = "N or CPU:N, with N above 0"};
const value_kind threads_value = {parse_threads, .expected = "a whole number"};
const value_kind percentile_value = {parse_percentile, .expected = "a whole number from 1 to 100"};
const value_kind class_value = {parse_setting, "a whole number, such as 0, 1 or -1", .key = "first_label"};
const value_kind positive_value = {parse_positive, .expected = "a number above 0"};
const value_kind choice_value = {.parse = parse_choice};
const value_kind precision_value = {.parse = parse_precision};
const value_kind type_value = {.parse = parse_type};
const value_kind mean_value = {parse_setting, "one number or three", .key = "mean_values"};
const value_kind scale_value = {parse_setting, "one number or three, other than 0", .key = "scale_values"};
const value_kind bits_value = {parse_setting, .key = "bits"};
const value_kind task_value = {parse_setting, .key = "task"};
const value_kind top_value = {parse_setting, "a whole number above 0", .key = "topk"};
const value_kind overlap_value = {parse_setting, "a number from 0 to 1", .key = "iou_threshold"};
const value_kind threshold_value = {parse_threshold, "a number above 0", .key = "confidence_threshold"};
const value_kind order_value = {parse_channel_order, "nothing", .key = "reverse_input_channels"};
const value_kind resize_value = {parse_resize, .key = "resize_type"};
const value_kind setting_value = {.parse = parse_any_setting};
const value_kind shape_value = {parse_shape,
                                .expected = "a shape such as 1,3,224,224, NAME=1,3,?,? or NAME[1,3,224,224]"};
const value_kind data_shape_value = {parse_data_shape,
                                     .expected = "one shape for an input, such as NAME[1,3,224,224]"};
const value_kind layout_value = {
    parse_layout, .expected = "auto|NCHW|NHWC, or axes in brackets such as [HWC] or NAME[TNC]"};
const value_kind limit_value = {
    parse_limit,
    .expected = "NAME=N, with xml-bytes, nesting, layers, rank, dimension, loop-trips, memory or pixels"};
