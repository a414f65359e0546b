#include "cli/output/summary.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { FEW_VALUES = 16, MOST_ITEMS_PRINTED = 32 };

static void end_line_with_label(const char *label) {
    printf("%s%s\n", label ? "  " : "", printable(label ? label : "").text);
}

static void print_classes(const meaning *output) {
    int64_t items = output->count / output->held->class_count;
    const irr_finding_info *found;
    for (int i = 0; (found = finding_at(output, i)) && found->item < MOST_ITEMS_PRINTED; i++) {
        if (items > 1 && (i == 0 || finding_at(output, i - 1)->item != found->item))
            printf("  item %" PRId64 "\n", found->item);
        printf("  class %-5" PRId64 " %9.4f", found->class_id, found->score);
        end_line_with_label(found->label);
    }
    if (items > MOST_ITEMS_PRINTED)
        printf("  and %" PRId64 " more items\n", items - MOST_ITEMS_PRINTED);
}

static void print_detections(const meaning *output) {
    int count = output->held->count, digits = output->framing ? 1 : 3;
    printf(", %d detection%s with a score of at least %g\n", count, count == 1 ? "" : "s",
           output->held->threshold);
    const irr_finding_info *found;
    for (int i = 0; (found = finding_at(output, i)); i++) {
        printf("  item %" PRId64 "  class %-3" PRId64 " score %.3f  box (%.*f, %.*f) to (%.*f, %.*f)",
               found->item, found->class_id, found->score, digits, found->left, digits, found->top, digits,
               found->right, digits, found->bottom);
        if (found->mask_width)
            printf("  mask of %" PRId64 " pixels", mask_area(output, i));
        if (found->point_count)
            printf("  %d %s", found->point_count, found->turned ? "corners" : "points");
        end_line_with_label(found->label);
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

void print_summary(const meaning *output) {
    printf("%s: %s %s", printable(output->port->name).text, irr_type_name(output->type),
           shape_text(&output->values).text);
    if (output->held->content == IRR_CONTENT_DETECTIONS)
        print_detections(output);
    else
        print_range(output);
    if (output->held->content == IRR_CONTENT_CLASSES)
        print_classes(output);
}

static json_t *corners_to_json(const irr_finding_info *found, double width, double height) {
    return json_pack("[oooo]", to_json_number(found->left / width), to_json_number(found->top / height),
                     to_json_number(found->right / width), to_json_number(found->bottom / height));
}

static json_t *points_to_json(const irr_finding_info *found) {
    json_t *list = json_array();
    for (const irr_point *point = found->points; point < found->points + found->point_count; point++)
        json_array_append_new(list, json_pack("[ooo]", to_json_number(point->x), to_json_number(point->y),
                                              to_json_number(point->score)));
    return list;
}

/* COCO's uncompressed form: down each column of the picture, the lengths of the runs of 0 and 1 in turn. */
static json_t *mask_to_json(const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    const irr_framing *at = output->framing;
    json_int_t width = at ? at->picture_width : found->mask_left + found->mask_width;
    json_int_t height = at ? at->picture_height : found->mask_top + found->mask_height, start = 0, end = 0,
               area = 0;
    uint8_t *mask = mask_at(output, index);
    json_t *counts = json_array();
    for (int64_t x = 0; x < found->mask_width; x++)
        for (int64_t y = 0; y < found->mask_height; y++) {
            json_int_t position = (found->mask_left + x) * height + found->mask_top + y;
            if (!mask[y * found->mask_width + x])
                continue;
            if (area && position > end)
                json_array_append_new(counts, json_integer(end - start));
            if (!area++ || position > end)
                json_array_append_new(counts, json_integer((start = position) - end));
            end = position + 1;
        }
    if (area)
        json_array_append_new(counts, json_integer(end - start));
    if (end < width * height)
        json_array_append_new(counts, json_integer(width * height - end));
    free(mask);
    return json_pack("{s[II] sI so}", "size", height, width, "area", area, "counts", counts);
}

static json_t *finding_to_json(const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    const irr_framing *at = output->framing;
    json_t *entry = checked(json_pack("{sI sI so so}", "item", (json_int_t)found->item, "class",
                                      (json_int_t)found->class_id, "label", to_json_text(found->label),
                                      "score", to_json_number(found->score)));
    if (output->held->content != IRR_CONTENT_DETECTIONS)
        return entry;
    json_object_set_new(
        entry, "box",
        corners_to_json(found, at ? (double)at->picture_width : 1, at ? (double)at->picture_height : 1));
    if (at)
        json_object_set_new(entry, "pixels", corners_to_json(found, 1, 1));
    if (found->point_count)
        json_object_set_new(entry, found->turned ? "corners" : "points", points_to_json(found));
    if (found->mask_width)
        json_object_set_new(entry, "mask", mask_to_json(output, index));
    return entry;
}

void write_summary_fields(FILE *stream, const meaning *output) {
    fputs(", \"min\": ", stream);
    write_json_number(stream, output->type, output->low);
    fputs(", \"max\": ", stream);
    write_json_number(stream, output->type, output->high);
    if (!has_findings(output))
        return;
    const irr_framing *at = output->framing;
    bool has_boxes = output->held->content == IRR_CONTENT_DETECTIONS;
    if (at && has_boxes)
        fprintf(stream, ", \"picture\": {\"width\": %" PRId64 ", \"height\": %" PRId64 "}", at->picture_width,
                at->picture_height);
    fprintf(stream, ", \"%s\": [", has_boxes ? "detections" : "top");
    for (int i = 0; i < output->held->count; i++) {
        fputs(i ? ", {" : "{", stream);
        write_json_part(stream, finding_to_json(output, i));
        fputc('}', stream);
    }
    fputc(']', stream);
}
