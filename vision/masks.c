#include "vision/masks.h"

#include <math.h>

enum { USUAL_CELL = 4 }; /* pixels of the input */

/* The first whole number at or above the value, within [0, most]. */
static int64_t ceiling_within(double value, int64_t most) {
    return value > 0 ? (int64_t)ceil(fmin(value, (double)most)) : 0;
}

typedef struct between {
    int64_t first, second;
    float share; /* of the second */
} between;

static between locate(double position, int64_t size) {
    const double inside = position < 0 ? 0 : position > (double)(size - 1) ? (double)(size - 1) : position;
    const int64_t first = (int64_t)inside;
    return (between){first, irr_min(first + 1, size - 1), (float)(inside - (double)first)};
}

static bool covers(const irr_coarse_mask *mask, int64_t x, between row) {
    const between column = locate(mask->x_start + (double)x * mask->x_step, mask->width);
    const float *upper = mask->values + row.first * mask->width,
                *lower = mask->values + row.second * mask->width;
    const float top = upper[column.first] + column.share * (upper[column.second] - upper[column.first]);
    const float bottom = lower[column.first] + column.share * (lower[column.second] - lower[column.first]);
    return top + row.share * (bottom - top) > 0;
}

static between locate_row(const irr_coarse_mask *mask, int64_t y) {
    return locate(mask->y_start + (double)y * mask->y_step, mask->height);
}

/* Lays the pixels of the placed picture over the mask's cells. */
static void align(irr_coarse_mask *mask, const irr_prototypes *prototypes, const irr_framing *at) {
    const double x_cells = (double)prototypes->width / (double)at->input_width;
    const double y_cells = (double)prototypes->height / (double)at->input_height;
    mask->x_step = x_cells * (double)at->width / (double)at->picture_width;
    mask->y_step = y_cells * (double)at->height / (double)at->picture_height;
    mask->x_start = x_cells * (double)at->left + mask->x_step / 2 - 0.5 - (double)mask->left;
    mask->y_start = y_cells * (double)at->top + mask->y_step / 2 - 0.5 - (double)mask->top;
}

static bool is_empty(const irr_coarse_mask *mask, irr_box box, const irr_framing *input) {
    const int64_t left = ceiling_within(box.left, input->width),
                  right = ceiling_within(box.right, input->width);
    const int64_t bottom = ceiling_within(box.bottom, input->height);
    for (int64_t y = ceiling_within(box.top, input->height); y < bottom; y++)
        for (int64_t x = left; x < right; x++)
            if (covers(mask, x, locate_row(mask, y)))
                return false;
    return true;
}

/* The cells that are blended for the pixels from `start` to `end`, with one to spare. */
static void find_cells(float start, float end, int64_t pixels, int64_t cells, int64_t *first,
                       int64_t *count) {
    const double ratio = (double)cells / (double)pixels;
    *first = ceiling_within(start * ratio - 2, cells - 1);
    *count = irr_max(ceiling_within(end * ratio + 2, cells) - *first, 1);
}

irr_status irr_mix_mask(irr_decoder *self, const irr_prototypes *prototypes, const float *coefficients,
                        int64_t stride, irr_box box, irr_coarse_mask *mask) {
    const int64_t width = self->framing ? self->framing->input_width : USUAL_CELL * prototypes->width;
    const int64_t height = self->framing ? self->framing->input_height : USUAL_CELL * prototypes->height;
    const irr_framing input = {width, height, width, height, 0, 0, width, height};
    find_cells(box.left, box.right, width, prototypes->width, &mask->left, &mask->width);
    find_cells(box.top, box.bottom, height, prototypes->height, &mask->top, &mask->height);
    IRR_ALLOCATED(mask->values = IRR_NEW(&self->findings->region, float, mask->width * mask->height));
    for (int64_t k = 0; k < prototypes->count; k++)
        for (int64_t y = 0; y < mask->height; y++) {
            const float *src = prototypes->values +
                               (k * prototypes->height + mask->top + y) * prototypes->width + mask->left;
            const float coefficient = coefficients[k * stride];
            for (int64_t x = 0; x < mask->width; x++)
                mask->values[y * mask->width + x] += coefficient * src[x];
        }
    align(mask, prototypes, &input);
    if (is_empty(mask, box, &input))
        mask->values = NULL;
    else if (self->framing)
        align(mask, prototypes, self->framing);
    return IRR_OK;
}

/* A box without a framing may lie anywhere, so the mask's cells bound it too. */
static void find_pixels(float start, float end, int64_t cells, double origin, double step, int64_t *first,
                        int64_t *count) {
    const int64_t most = ceiling_within(((double)cells - origin) / step, INT32_MAX);
    *first = ceiling_within(start, most);
    *count = irr_max(ceiling_within(end, most) - *first, 0);
}

void irr_set_mask(const irr_coarse_mask *mask, irr_finding *finding) {
    irr_finding_info *info = &finding->info;
    finding->mask = *mask;
    find_pixels(info->left, info->right, mask->width, mask->x_start, mask->x_step, &info->mask_left,
                &info->mask_width);
    find_pixels(info->top, info->bottom, mask->height, mask->y_start, mask->y_step, &info->mask_top,
                &info->mask_height);
    if (!info->mask_width || !info->mask_height)
        info->mask_left = info->mask_top = info->mask_width = info->mask_height = 0;
}

void irr_findings_mask(const irr_findings *findings, int index, uint8_t *mask) {
    const irr_finding_info *info = irr_findings_get(findings, index);
    for (int64_t y = 0; info && mask && y < info->mask_height; y++) {
        const irr_coarse_mask *coarse = &findings->items[index].mask;
        const between row = locate_row(coarse, info->mask_top + y);
        for (int64_t x = 0; x < info->mask_width; x++)
            mask[y * info->mask_width + x] = covers(coarse, info->mask_left + x, row);
    }
}
