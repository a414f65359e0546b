#include "cli/output/summary.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { TOP_COUNT = 5, FEW_VALUES = 16, MOST_ITEMS_PRINTED = 32 };

typedef struct ranking {
    int count;
    int64_t classes[TOP_COUNT];
    float scores[TOP_COUNT];
} ranking;

static ranking rank_classes(const meaning *output, int64_t item) {
    int64_t count = class_count(output);
    const float *scores = (const float *)output->values.data + item * count;
    ranking top = {0};
    for (int64_t id = 0; id < count; id++) {
        if (isnan(scores[id]) || (top.count == TOP_COUNT && scores[id] <= top.scores[TOP_COUNT - 1]))
            continue;
        top.count += top.count < TOP_COUNT;
        int place = top.count - 1;
        for (; place > 0 && scores[id] > top.scores[place - 1]; place--) {
            top.classes[place] = top.classes[place - 1];
            top.scores[place] = top.scores[place - 1];
        }
        top.classes[place] = id;
        top.scores[place] = scores[id];
    }
    return top;
}

static void end_line_with_label(const labels *names, int64_t class_id) {
    const char *label = label_of(names, class_id);
    printf("%s%s\n", label ? "  " : "", printable(label ? label : "").text);
}

static void print_classes(const meaning *output, const labels *names) {
    int64_t items = item_count(output);
    for (int64_t item = 0; item < items && item < MOST_ITEMS_PRINTED; item++) {
        if (items > 1)
            printf("  item %" PRId64 "\n", item);
        ranking top = rank_classes(output, item);
        for (int place = 0; place < top.count; place++) {
            printf("  class %-5" PRId64 " %9.4f", top.classes[place], top.scores[place]);
            end_line_with_label(names, top.classes[place]);
        }
    }
    if (items > MOST_ITEMS_PRINTED)
        printf("  and %" PRId64 " more items\n", items - MOST_ITEMS_PRINTED);
}

static void print_detections(const meaning *output, const labels *names) {
    int64_t count = 0, position = 0;
    while (next_detection(output, &position))
        count++;
    printf(", %" PRId64 " detection%s with a score of at least %g\n", count, count == 1 ? "" : "s",
           output->threshold);
    position = 0;
    for (const detection *row; (row = next_detection(output, &position));) {
        printf("  item %g  class %-3g score %.3f  box (%.3f, %.3f) to (%.3f, %.3f)", row->item, row->class_id,
               row->score, row->left, row->top, row->right, row->bottom);
        end_line_with_label(names, class_from(row->class_id));
    }
}

static void print_number(const meaning *output, const char *before, long double value) {
    if (is_float_type(output->type))
        printf("%s%.*Lg", before, output->type == IRR_F64 ? DBL_DIG : FLT_DIG, value);
    else
        printf("%s%.0Lf", before, value);
}

static void print_range(const meaning *output) {
    if (output->count > FEW_VALUES) {
        print_number(output, ", range ", output->low);
        print_number(output, " to ", output->high);
    }
    for (int64_t i = 0; output->count <= FEW_VALUES && i < output->count; i++)
        print_number(output, i ? " " : ", values ", tensor_value(&output->exact, i));
    if (output->not_finite)
        printf(", %" PRId64 " not finite", output->not_finite);
    putchar('\n');
}

void print_summary(const meaning *output, const labels *names) {
    printf("%s: %s %s", printable(output->port->name).text, irr_type_name(output->type),
           shape_text(&output->values).text);
    if (output->kind == DETECTIONS)
        print_detections(output, names);
    else
        print_range(output);
    if (output->kind == CLASSES)
        print_classes(output, names);
}

static json_t *class_to_json(const labels *names, int64_t item, int64_t class_id, float score) {
    return checked(json_pack("{sI sI so so}", "item", (json_int_t)item, "class", (json_int_t)class_id,
                             "label", to_json_text(label_of(names, class_id)), "score",
                             to_json_number(score)));
}

static json_t *classes_to_json(const meaning *output, const labels *names) {
    json_t *list = json_array();
    for (int64_t item = 0; item < item_count(output); item++) {
        ranking top = rank_classes(output, item);
        for (int place = 0; place < top.count; place++)
            json_array_append_new(list, class_to_json(names, item, top.classes[place], top.scores[place]));
    }
    return list;
}

static json_t *detections_to_json(const meaning *output, const labels *names) {
    json_t *list = json_array();
    int64_t position = 0;
    for (const detection *row; (row = next_detection(output, &position));) {
        json_t *entry = class_to_json(names, class_from(row->item), class_from(row->class_id), row->score);
        json_object_set_new(entry, "box",
                            json_pack("[oooo]", to_json_number(row->left), to_json_number(row->top),
                                      to_json_number(row->right), to_json_number(row->bottom)));
        json_array_append_new(list, entry);
    }
    return list;
}

void write_summary_fields(FILE *stream, const meaning *output, const labels *names) {
    fputs(", \"min\": ", stream);
    write_json_number(stream, output->type, output->low);
    fputs(", \"max\": ", stream);
    write_json_number(stream, output->type, output->high);
    if (output->kind == NUMBERS)
        return;
    fputs(", ", stream);
    write_json_part(stream, output->kind == CLASSES
                                ? json_pack("{so}", "top", classes_to_json(output, names))
                                : json_pack("{so}", "detections", detections_to_json(output, names)));
}
