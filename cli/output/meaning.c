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

bool find_meaning(const arguments *args, const irr_port_info *port, const irr_tensor *tensor,
                  meaning *result) {
    *result =
        (meaning){port,       tensor->type, .count = irr_tensor_count(tensor),
                  .low = NAN, .high = NAN,  .threshold = args->threshold > 0 ? (float)args->threshold : 0.5f};
    if (!tensor_convert(tensor, IRR_F32, &result->values))
        return false;
    const float *values = result->values.data;
    for (int64_t i = 0; i < result->count; i++) {
        if (!isfinite(values[i])) {
            result->not_finite++;
            continue;
        }
        result->low = result->low < values[i] ? result->low : values[i];
        result->high = result->high > values[i] ? result->high : values[i];
    }
    result->kind = find_kind(result);
    return true;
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
