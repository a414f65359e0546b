#include "cli/output/meaning.h"

#include <math.h>

static void find_float_range(meaning *self) {
    const float *values = self->values.data;
    float low = NAN, high = NAN;
    for (int64_t i = 0; i < self->count; i++) {
        if (!isfinite(values[i])) {
            self->not_finite++;
            continue;
        }
        low = low < values[i] ? low : values[i];
        high = high > values[i] ? high : values[i];
    }
    self->low = low;
    self->high = high;
}

/* Fills in the rounded values too. */
static void find_exact_range(meaning *self) {
    for (int64_t i = 0; i < self->count; i++) {
        long double value = tensor_value(&self->exact, i);
        ((float *)self->values.data)[i] = (float)value;
        if (!isfinite(value)) {
            self->not_finite++;
            continue;
        }
        self->low = self->low < value ? self->low : value;
        self->high = self->high > value ? self->high : value;
    }
}

bool find_numbers(const irr_port_info *port, const irr_tensor *tensor, meaning *result) {
    result->port = port;
    result->type = tensor->type;
    result->values = result->exact = *tensor;
    result->count = irr_tensor_count(tensor);
    result->low = result->high = NAN;
    bool fits_f32 = is_float_type(tensor->type) && tensor->type != IRR_F64;
    if (tensor->type != IRR_F32) {
        result->values.type = IRR_F32;
        bool made =
            fits_f32 ? tensor_convert(tensor, IRR_F32, &result->values) : tensor_allocate(&result->values);
        result->copy = result->values.data;
        if (!made)
            return false;
    }
    if (fits_f32) {
        result->exact = result->values;
        find_float_range(result);
    } else {
        find_exact_range(result);
    }
    return true;
}

uint8_t *mask_at(const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    uint8_t *mask = allocate(found->mask_width * found->mask_height, 1);
    irr_findings_mask(output->findings, output->held->first + index, mask);
    return mask;
}

int64_t mask_area(const meaning *output, int index) {
    const irr_finding_info *found = finding_at(output, index);
    uint8_t *mask = mask_at(output, index);
    int64_t area = 0;
    for (int64_t i = 0; i < found->mask_width * found->mask_height; i++)
        area += mask[i];
    free(mask);
    return area;
}
