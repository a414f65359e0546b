#include "cli/output/meaning.h"

#include <math.h>

enum { DETECTION_SIZE = sizeof(detection) / sizeof(float) };

static output_kind find_kind(const meaning *output) {
    const irr_tensor *shape = &output->values;
    if (!is_float_type(output->type) || shape->rank == 0 || output->count == 0)
        return NUMBERS;
    if (shape->dims[shape->rank - 1] == DETECTION_SIZE &&
        (strcmp(output->port->layer_type, "DetectionOutput") == 0 ||
         (shape->rank == 4 && shape->dims[0] == 1 && shape->dims[1] == 1 && shape->dims[2] > DETECTION_SIZE)))
        return DETECTIONS;
    int long_axes = 0;
    for (int axis = shape->rank > 1; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] > 1;
    return long_axes == 1 ? CLASSES : NUMBERS;
}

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

bool find_meaning(const arguments *args, const irr_port_info *port, const irr_tensor *tensor,
                  meaning *result) {
    *result = (meaning){port,
                        tensor->type,
                        *tensor,
                        *tensor,
                        irr_tensor_count(tensor),
                        .low = NAN,
                        .high = NAN,
                        .threshold = args->threshold > 0 ? (float)args->threshold : 0.5f};
    if (is_float_type(tensor->type) && tensor->type != IRR_F64) {
        if (!tensor_convert(tensor, IRR_F32, &result->values))
            return false;
        result->exact = result->values;
        find_float_range(result);
    } else {
        result->values.type = IRR_F32;
        if (!tensor_allocate(&result->values))
            return false;
        find_exact_range(result);
    }
    result->kind = find_kind(result);
    return true;
}

int64_t item_count(const meaning *output) {
    return output->values.rank > 1 ? output->values.dims[0] : 1;
}

int64_t class_count(const meaning *output) {
    return output->count / item_count(output);
}

const detection *next_detection(const meaning *output, int64_t *position) {
    const detection *rows = output->values.data;
    /* An item of -1 ends the list. */
    while (*position < output->count / DETECTION_SIZE && rows[*position].item >= 0) {
        const detection *row = &rows[(*position)++];
        if (row->score >= output->threshold)
            return row;
    }
    return NULL;
}
