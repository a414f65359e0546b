#include "cli/output/table.h"

#include "cli/formats/csv.h"

#include <inttypes.h>

void print_table_header(void) {
    puts("file,output,item,class,label,score,left,top,right,bottom,picture_width,picture_height,mask_area,"
         "points");
}

static void print_place(const meaning *output, const irr_finding_info *found) {
    const irr_framing *at = output->framing;
    if (output->held->content != IRR_CONTENT_DETECTIONS)
        fputs(",,,,", stdout);
    else
        printf(at ? ",%.2f,%.2f,%.2f,%.2f" : ",%g,%g,%g,%g", found->left, found->top, found->right,
               found->bottom);
    if (at)
        printf(",%" PRId64 ",%" PRId64, at->picture_width, at->picture_height);
    else
        fputs(",,", stdout);
}

/* The brackets keep a negative first number from looking like a formula. */
static void print_points(const irr_finding_info *found) {
    for (int i = 0; i < found->point_count; i++)
        printf("%s[%.2f,%.2f,%.3f]", i ? "," : "\"[", found->points[i].x, found->points[i].y,
               found->points[i].score);
    fputs(found->point_count ? "]\"" : "", stdout);
}

void print_table_rows(const char *file, const meaning *output) {
    const irr_finding_info *found;
    for (int i = 0; (found = finding_at(output, i)); i++) {
        print_csv_text(file);
        putchar(',');
        print_csv_text(output->port->name);
        printf(",%" PRId64 ",%" PRId64 ",", found->item, found->class_id);
        print_csv_text(found->label);
        printf(",%g", found->score);
        print_place(output, found);
        putchar(',');
        if (found->mask_width)
            printf("%" PRId64, mask_area(output, i));
        putchar(',');
        print_points(found);
        putchar('\n');
    }
}
