#include "cli/output/comparison.h"
#include "cli/input/model.h"

#include <math.h>

static bool copy_readably(const irr_tensor *tensor, irr_tensor *copy) {
    return tensor_convert(tensor, is_float_type(tensor->type) ? IRR_F32 : tensor->type, copy);
}

bool comparison_start(comparison *self, const irr_tensor *tuned) {
    *self = (comparison){0};
    return copy_readably(tuned, &self->tuned);
}

double largest_value(const irr_tensor *tensor) {
    double largest = 0;
    for (int64_t i = 0, count = irr_tensor_count(tensor); i < count; i++) {
        const double size = fabs((double)tensor_value(tensor, i));
        largest = isfinite(size) && size > largest ? size : largest;
    }
    return largest;
}

bool comparison_add(comparison *self, const char *layer, const irr_tensor *reference) {
    const bool first = !self->layer, same_shape = fits_shape(&self->tuned, reference);
    if (first) {
        self->layer = checked(strdup(layer));
        self->same_shape = same_shape;
    }
    if (!same_shape || !self->same_shape)
        return true;
    irr_tensor values = {0};
    const bool copied = copy_readably(reference, &values);
    const int64_t count = copied ? irr_tensor_count(&values) : 0;
    if (first && copied) {
        self->largest = largest_value(&values);
        self->least = allocate(2 * (size_t)count, sizeof(float));
        self->most = self->least + count;
    }
    for (int64_t i = 0; i < count; i++) {
        /* In long double, which holds any integer. */
        const float difference = (float)(tensor_value(&values, i) - tensor_value(&self->tuned, i));
        self->not_finite += first && !isfinite(difference);
        if (first || (isfinite(difference) && difference < self->least[i]))
            self->least[i] = difference;
        if (first || (isfinite(difference) && difference > self->most[i]))
            self->most[i] = difference;
    }
    free(values.data);
    return copied;
}

deviation comparison_measure(const comparison *self, double tolerance) {
    const double limit = is_float_type(self->tuned.type) ? tolerance * self->largest : 0;
    deviation result = {0};
    double worst = 0, distances = 0, widest = 0, widths = 0;
    for (int64_t i = 0, count = self->least ? irr_tensor_count(&self->tuned) : 0; i < count; i++) {
        const double distance = self->least[i] > 0 ? self->least[i] : -self->most[i],
                     width = (double)self->most[i] - self->least[i];
        result.differing += distance > limit;
        distances += distance > limit ? distance : 0;
        worst = distance > worst ? distance : worst;
        widths += width;
        widest = width > widest ? width : widest;
    }
    result.error = self->largest > 0 ? worst / self->largest : worst;
    result.like_references = worst <= widest + limit && distances <= widths / 2;
    return result;
}

void comparison_free(comparison *self) {
    free(self->layer);
    free(self->tuned.data);
    free(self->least);
    *self = (comparison){0};
}
