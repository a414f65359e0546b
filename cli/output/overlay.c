#include "cli/output/overlay.h"

#include <inttypes.h>
#include <math.h>
#include <stb_easy_font.h>

enum {
    TAG_HEIGHT = 11,
    TAG_MARGIN = 2,
    LONGEST_LABEL = 40,
    COCO_POINTS = 17
}; /* the first two in font units */

#define LEAST_POINT_SCORE 0.5f

typedef struct pen {
    const picture *image;
    const uint8_t *colour;
    int64_t width;
} pen;

/* The ends are included, and may lie outside the picture. */
static void fill(const pen *self, int64_t left, int64_t top, int64_t right, int64_t bottom) {
    const picture *image = self->image;
    for (int64_t y = top < 0 ? 0 : top; y <= bottom && y < image->height; y++)
        for (int64_t x = left < 0 ? 0 : left; x <= right && x < image->width; x++)
            memcpy(image->pixels + 3 * (y * image->width + x), self->colour, 3);
}

static int64_t to_pixel(float position, int64_t size) {
    return position >= (float)size ? size - 1 : position > 0 ? (int64_t)position : 0;
}

static void draw_dot(const pen *self, float x, float y, int64_t size) {
    if (!(x >= 0 && y >= 0 && x <= (float)self->image->width && y <= (float)self->image->height))
        return;
    int64_t left = (int64_t)x - size / 2, top = (int64_t)y - size / 2;
    fill(self, left, top, left + size - 1, top + size - 1);
}

static void draw_line(const pen *self, irr_point from, irr_point to) {
    float longest = 4 * (float)(self->image->width + self->image->height);
    int steps = 1 + (int)fminf(fmaxf(fabsf(to.x - from.x), fabsf(to.y - from.y)), longest);
    for (int i = 0; i <= steps; i++) {
        float share = (float)i / (float)steps;
        draw_dot(self, from.x + share * (to.x - from.x), from.y + share * (to.y - from.y), self->width);
    }
}

static void draw_box(const pen *self, const irr_finding_info *box) {
    const picture *image = self->image;
    int64_t left = to_pixel(box->left, image->width), right = to_pixel(box->right, image->width);
    int64_t top = to_pixel(box->top, image->height), bottom = to_pixel(box->bottom, image->height);
    fill(self, left, top, right, top + self->width - 1);
    fill(self, left, bottom - self->width + 1, right, bottom);
    fill(self, left, top, left + self->width - 1, bottom);
    fill(self, right - self->width + 1, top, right, bottom);
}

/* Seventeen points are COCO's: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles. */
static void draw_points(const pen *self, const irr_point *points, int count) {
    static const uint8_t limbs[][2] = {{0, 1},   {0, 2},   {1, 3},   {2, 4},  {5, 6},  {5, 7},
                                       {7, 9},   {6, 8},   {8, 10},  {5, 11}, {6, 12}, {11, 12},
                                       {11, 13}, {13, 15}, {12, 14}, {14, 16}};
    for (int i = 0; count == COCO_POINTS && i < COUNT_OF(limbs); i++)
        if (fminf(points[limbs[i][0]].score, points[limbs[i][1]].score) >= LEAST_POINT_SCORE)
            draw_line(self, points[limbs[i][0]], points[limbs[i][1]]);
    for (int i = 0; i < count; i++)
        if (points[i].score >= LEAST_POINT_SCORE)
            draw_dot(self, points[i].x, points[i].y, 2 * self->width + 1);
}

static void draw_outline(const pen *self, const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    for (int i = 0; found->turned && i < found->point_count; i++)
        draw_line(self, found->points[i], found->points[(i + 1) % found->point_count]);
    if (!found->turned) {
        draw_box(self, found);
        draw_points(self, found->points, found->point_count);
    }
}

static void tint_mask(const pen *self, const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    const picture *image = self->image;
    uint8_t *mask = mask_at(output, index);
    for (int64_t y = 0; y < found->mask_height && found->mask_top + y < image->height; y++)
        for (int64_t x = 0; x < found->mask_width && found->mask_left + x < image->width; x++) {
            uint8_t *pixel =
                image->pixels + 3 * ((found->mask_top + y) * image->width + found->mask_left + x);
            for (int c = 0; mask[y * found->mask_width + x] && c < 3; c++)
                pixel[c] = (pixel[c] + self->colour[c]) / 2;
        }
    free(mask);
}

/* The font has ASCII only, so the class's number stands in for any other label. */
static short_text tag_text(const irr_finding_info *found) {
    bool legible = found->label;
    for (const char *c = found->label; legible && *c; c++)
        legible = *c >= ' ' && *c <= '~';
    short_text tag;
    if (legible)
        snprintf(tag.text, sizeof tag.text, "%.*s %.2f", LONGEST_LABEL, found->label, found->score);
    else
        snprintf(tag.text, sizeof tag.text, "class %" PRId64 " %.2f", found->class_id, found->score);
    return tag;
}

static void draw_letter(const pen *self, char letter, int64_t left, int64_t top) {
    struct {
        float x, y, z;
        uint8_t colour[4];
    } strokes[16][4];
    int count = stb_easy_font_print(0, 0, (char[]){letter, 0}, NULL, strokes, sizeof strokes);
    for (int i = 0; i < count; i++)
        fill(self, left + (int64_t)strokes[i][0].x * self->width,
             top + (int64_t)strokes[i][0].y * self->width, left + (int64_t)strokes[i][2].x * self->width - 1,
             top + (int64_t)strokes[i][2].y * self->width - 1);
}

/* Above the box if there is room, else inside it. It would hide too much of a tiny picture. */
static void draw_tag(const pen *self, const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    const picture *image = self->image;
    const pen ink = {image, (const uint8_t[]){0, 0, 0}, 1 + (image->width + image->height) / 1400};
    short_text tag = tag_text(found);
    int64_t width = (stb_easy_font_width(tag.text) + 2 * TAG_MARGIN) * ink.width,
            height = TAG_HEIGHT * ink.width;
    if (image->height < 3 * height)
        return;
    int64_t left = to_pixel(fminf(found->left, (float)(image->width - width)), image->width);
    int64_t top = to_pixel(found->top, image->height);
    top -= top >= height ? height : 0;
    fill(self, left, top, left + width - 1, top + height - 1);
    left += TAG_MARGIN * ink.width;
    for (const char *c = tag.text; *c; c++) {
        draw_letter(&ink, *c, left, top + TAG_MARGIN * ink.width);
        left += stb_easy_font_width((char[]){*c, 0}) * ink.width;
    }
}

int draw_overlay(const meaning *output, const picture *image) {
    static const uint8_t colours[][3] = {{255, 96, 96}, {0, 230, 64},   {96, 160, 255},
                                         {255, 220, 0}, {255, 96, 255}, {0, 230, 230}};
    static void (*const layers[])(const pen *, const meaning *, int) = {tint_mask, draw_outline, draw_tag};
    (void)stb_easy_font_spacing, (void)stb_easy_font_height; /* the header defines them as static */
    int count = 0;
    for (int layer = 0; layer < COUNT_OF(layers); layer++)
        for (int i = output->held->count - 1; i >= 0; i--) { /* the best comes to lie on top */
            const irr_finding_info *found = finding_at(output, i);
            const pen stroke = {image, colours[(uint64_t)found->class_id % COUNT_OF(colours)],
                                1 + (image->width + image->height) / 600};
            if (found->item == 0)
                layers[layer](&stroke, output, i);
            count += layer == 0 && found->item == 0;
        }
    return count;
}
