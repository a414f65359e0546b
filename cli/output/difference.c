#include "cli/output/difference.h"

#include "cli/input/model.h"
#include <math.h>

enum { FIELDS = 7, SCORE = 2 };

double relative_difference(const irr_tensor *rough, const irr_tensor *exact) {
    if (!fits_shape(rough, exact))
        return INFINITY;
    double differences = 0, squares = 0;
    for (int64_t i = 0, count = irr_tensor_count(exact); i < count; i++) {
        const double a = (double)tensor_value(rough, i), b = (double)tensor_value(exact, i);
        if (isfinite(a) && isfinite(b)) {
            differences += (a - b) * (a - b);
            squares += b * b;
        } else if (a != b && !(isnan(a) && isnan(b))) {
            return INFINITY;
        }
    }
    return sqrt(squares > 0 ? differences / squares : differences);
}

bool holds_detections(const irr_tensor *output, const irr_report *report) {
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        if (strcmp(node->type, "DetectionOutput") == 0 && fits_shape(output, &node->output))
            return true;
    }
    return false;
}

static double distance_to_nearest(const irr_tensor *ours, int64_t row, const irr_tensor *theirs) {
    double nearest = INFINITY;
    for (int64_t other = 0; other < irr_tensor_count(theirs); other += FIELDS) {
        double distance = 0;
        for (int k = 0; k < FIELDS; k++) {
            const double gap = fabs((double)(tensor_value(ours, row + k) - tensor_value(theirs, other + k)));
            distance = isnan(gap) ? INFINITY : fmax(distance, gap);
        }
        nearest = fmin(nearest, distance);
    }
    return nearest;
}

static double worst_match(const irr_tensor *ours, const irr_tensor *theirs) {
    double worst = 0;
    for (int64_t row = 0; row < irr_tensor_count(ours) && tensor_value(ours, row) >= 0; row += FIELDS)
        if (tensor_value(ours, row + SCORE) > 0.5)
            worst = fmax(worst, distance_to_nearest(ours, row, theirs));
    return worst;
}

double detection_difference(const irr_tensor *rough, const irr_tensor *exact) {
    return fmax(worst_match(rough, exact), worst_match(exact, rough));
}
