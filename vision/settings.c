/* One parser serves metadata, flags and callers. After each change all values are read anew, since the type
 * of model decides the defaults of the others. */
#include "vision/settings.h"

#include "runtime/base/text.h"
#include "runtime/graph/attribute.h"

#include <math.h>
#include <string.h>

#define FIELD(name) offsetof(irr_settings, name)
#define SEPARATORS " ,[]()\t\r\n"

enum { MOST_WHOLE = 1 << 30 };

typedef struct setting setting;
typedef bool parser(const setting *self, const char *text, void *field);

struct setting {
    const char *key;
    parser *parse;
    size_t field;
    const char *expected; /* for a choice, the choices */
    const char *for_yolo; /* Ultralytics' own default */
};

static int find_choice(const char *choices, const char *text) {
    for (int index = 0; *choices; index++) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(text) && irr_equal_ignoring_case(choices, text, length))
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

/* Returns how many there are; -1 for more than `most`, or for anything but finite numbers. */
static int read_numbers(const char *text, float *values, int most) {
    int count = 0;
    for (; *(text += strspn(text, SEPARATORS)); count++)
        if (count == most || !(text = irr_parse_float(text, &values[count])) || !isfinite(values[count]))
            return -1;
    return count;
}

static bool is_whole(float value, float least) {
    return value >= least && value <= MOST_WHOLE && value == floorf(value);
}

#define PARSER(name)                                                                                         \
    static bool name(__attribute__((unused)) const setting *self, const char *text, void *field)

PARSER(parse_family) {
    const bool is_yolo = find_choice("YOLO|YOLOv5|YOLOv8|YOLOv11|YOLO11|YOLO26", text) >= 0;
    *(irr_family *)field = is_yolo                            ? IRR_YOLO
                           : find_choice("RTDETR", text) == 0 ? IRR_RT_DETR
                                                              : IRR_ANY_MODEL;
    return true;
}

PARSER(parse_choice) {
    return (*(int *)field = find_choice(self->expected, text)) >= 0;
}

PARSER(parse_truth) {
    const int choice = find_choice("no|yes|false|true|0|1|off|on", text);
    *(int *)field = choice % 2;
    return choice >= 0;
}

PARSER(parse_number) {
    return read_numbers(text, field, 1) == 1;
}

PARSER(parse_share) {
    return parse_number(self, text, field) && *(float *)field >= 0 && *(float *)field <= 1;
}

PARSER(parse_mean) {
    float *values = field;
    const int count = read_numbers(text, values, 3);
    if (count == 1)
        values[1] = values[2] = values[0];
    return count == 1 || count == 3;
}

PARSER(parse_scale) {
    const float *values = field;
    return parse_mean(self, text, field) && isnormal(values[0]) && isnormal(values[1]) && isnormal(values[2]);
}

PARSER(parse_integer) {
    const char *end = irr_parse_int(text, field);
    return end && !*end && *(int64_t *)field >= -INT32_MAX && *(int64_t *)field <= INT32_MAX;
}

PARSER(parse_count) {
    return parse_integer(self, text, field) && *(int64_t *)field > 0;
}

PARSER(parse_bits) {
    return parse_count(self, text, field) && (*(int64_t *)field == 8 || *(int64_t *)field == 16);
}

PARSER(parse_pair) {
    float values[2];
    const int count = read_numbers(text, values, 2);
    if (count < 1 || !is_whole(values[0], 1) || !is_whole(values[count - 1], 1))
        return false;
    ((int64_t *)field)[0] = (int64_t)values[0];
    ((int64_t *)field)[1] = (int64_t)values[count - 1];
    return true;
}

PARSER(parse_point_shape) {
    const int64_t *shape = field;
    return parse_pair(self, text, field) && (shape[1] == 2 || shape[1] == 3);
}

#define TRUTH "YES or NO"
#define COUNT "a whole number above 0"

/* The first two decide the defaults of the others. */
enum { MODEL_TYPE, TASK };
static const setting table[] = {
    {"model_type", parse_family, FIELD(family), "a name", NULL},
    {"task", parse_choice, FIELD(task), "unknown|classify|detect|segment|pose|obb|semantic|none", NULL},
    {"embedded_processing", parse_truth, FIELD(embedded), TRUTH, NULL},
    {"reverse_input_channels", parse_truth, FIELD(rgb), TRUTH, "YES"},
    {"mean_values", parse_mean, FIELD(mean), "one number or three", NULL},
    {"scale_values", parse_scale, FIELD(scale), "one number or three, other than 0", "255"},
    {"bits", parse_bits, FIELD(bits), "8 or 16", NULL},
    {"resize_type", parse_choice, FIELD(resize), "standard|fit_to_window_letterbox|fit_to_window|crop",
     "fit_to_window_letterbox"},
    {"interpolation", parse_choice, FIELD(interpolation), "linear|rounded|antialiased", "rounded"},
    {"pad_value", parse_number, FIELD(pad), "a number", "114"},
    {"imgsz", parse_pair, FIELD(size), "a height and a width", NULL},
    {"stride", parse_count, FIELD(stride), COUNT, NULL},
    {"confidence_threshold", parse_number, FIELD(threshold), "a number", "0.25"},
    {"iou_threshold", parse_share, FIELD(iou), "a number from 0 to 1", "0.7"},
    {"agnostic_nms", parse_truth, FIELD(agnostic), TRUTH, NULL},
    {"end2end", parse_truth, FIELD(end_to_end), TRUTH, NULL},
    {"kpt_shape", parse_point_shape, FIELD(point_shape), "a number of points, and 2 or 3", NULL},
    {"topk", parse_count, FIELD(top), COUNT, NULL},
    {"multilabel", parse_truth, FIELD(multilabel), TRUTH, NULL},
    {"first_label", parse_integer, FIELD(first_label), "a whole number", NULL},
};
_Static_assert(IRR_LENGTH(table) == IRR_KEY_COUNT, "a text for each key");

static int find_key(const char *key) {
    for (int i = 0; key && i < IRR_KEY_COUNT; i++)
        if (!strcmp(table[i].key, key))
            return i;
    return -1;
}

static bool parse(int index, const char *text, irr_settings *settings) {
    return table[index].parse(&table[index], text, (char *)settings + table[index].field);
}

static int least_output_rank(const irr_network *network) {
    int rank = IRR_MAX_RANK;
    for (int i = 0; i < irr_network_output_count(network); i++)
        rank = (int)irr_min(rank, irr_network_output(network, i)->tensor.rank);
    return rank;
}

/* The names of these tasks are Ultralytics'. */
static const char *implied_type(const irr_vision *self) {
    return self->given[TASK] && find_choice("detect|segment|pose|obb", self->given[TASK]) >= 0 ? "YOLO"
                                                                                               : NULL;
}

static const char *implied_task(const irr_vision *self, irr_family family) {
    const char *type = self->given[MODEL_TYPE] ? self->given[MODEL_TYPE] : "";
    const irr_port_info *first = irr_network_output(self->network, 0);
    if (find_choice("Classification", type) == 0 || (family == IRR_YOLO && first && first->tensor.rank == 2))
        return "classify";
    return find_choice("Segmentation", type) == 0 ? "semantic" : NULL;
}

/* Ultralytics' own pipeline, which treats classifiers and RT-DETR in ways of their own. */
static const char *implied_value(const setting *entry, const irr_settings *known) {
    const bool is_resize = entry->field == FIELD(resize);
    const bool of_pixels = entry->field == FIELD(rgb) || entry->field == FIELD(scale);
    if (known->family == IRR_ANY_MODEL || (of_pixels && known->embedded))
        return NULL;
    if (known->task == IRR_TASK_CLASSIFY && !of_pixels)
        return is_resize ? "crop" : entry->field == FIELD(interpolation) ? "antialiased" : NULL;
    return is_resize && known->family == IRR_RT_DETR ? "standard" : entry->for_yolo;
}

static void resolve(irr_vision *self) {
    irr_settings *settings = &self->settings;
    *settings = (irr_settings){.scale = {1, 1, 1}, .threshold = NAN, .iou = NAN};
    for (int i = 0; i < IRR_KEY_COUNT; i++) {
        const char *text = self->given[i]    ? self->given[i]
                           : i == MODEL_TYPE ? implied_type(self)
                           : i == TASK       ? implied_task(self, settings->family)
                                             : implied_value(&table[i], settings);
        if ((self->in_force[i] = text))
            parse(i, text, settings);
        /* The older networks that are called YOLO end in grids, and are trained in other ways. */
        if (i == TASK && least_output_rank(self->network) > 3 && !self->given[find_key("stride")])
            settings->family = IRR_ANY_MODEL;
    }
    settings->labels_aligned = self->given[find_key("first_label")] != NULL;
    self->info.task = (irr_task)settings->task;
    self->info.rgb = settings->rgb;
}

irr_status irr_vision_new(const irr_network *network, irr_vision **vision) {
    irr_vision *self = *vision = irr_alloc_zeroed(sizeof *self);
    IRR_ALLOCATED(self);
    self->network = (irr_network *)network;
    atomic_fetch_add(&self->network->references, 1);
    resolve(self);
    return IRR_OK;
}

void irr_vision_free(irr_vision *vision) {
    if (!vision)
        return;
    irr_network_free(vision->network);
    irr_region_free(&vision->region);
    irr_free(vision);
}

const char *irr_vision_key(int index) {
    return index >= 0 && index < IRR_KEY_COUNT ? table[index].key : NULL;
}

const char *irr_vision_get(const irr_vision *vision, const char *key) {
    const int index = find_key(key);
    return vision && index >= 0 ? vision->in_force[index] : NULL;
}

irr_status irr_vision_set(irr_vision *vision, const char *key, const char *value) {
    if (!vision || !key || !value)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_vision_set() was given a NULL pointer");
    const int index = find_key(key);
    if (index < 0)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no setting '%.200s'", key);
    if (!parse(index, value, &(irr_settings){0}))
        return irr_fail(IRR_ERROR_ARGUMENT, "%s takes %s, not '%.200s'", key, table[index].expected, value);
    IRR_ALLOCATED(value = irr_region_text(&vision->region, value));
    vision->given[index] = value;
    resolve(vision);
    return IRR_OK;
}

irr_status irr_vision_set_labels(irr_vision *vision, int count, const char *const *labels) {
    if (!vision || count < 0 || (count && !labels))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_vision_set_labels() needs a vision and a list of names");
    const char **copies = IRR_NEW(&vision->region, const char *, count);
    IRR_ALLOCATED(copies);
    for (int i = 0; i < count; i++)
        IRR_ALLOCATED(copies[i] = irr_region_text(&vision->region, labels[i] ? labels[i] : ""));
    vision->info.label_count = count;
    vision->info.labels = copies;
    return IRR_OK;
}

const irr_vision_info *irr_vision_describe(const irr_vision *vision) {
    return vision ? &vision->info : NULL;
}
