/* Class scores. Landmarks, angles and embeddings are vectors too, so something has to show that these are
 * scores. */
#include "vision/heads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TOP = 5, IMAGENET_CLASSES = 1000 };

#define ROUNDING 2e-3 /* of a sum of probabilities in f16 */

typedef struct ranked {
    float score;
    int64_t class_id;
} ranked;

static bool are_probabilities(const float *scores, int64_t count, bool exclusive) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(scores[i] >= 0 && scores[i] <= 1))
            return false;
        sum += scores[i];
    }
    return !exclusive || fabs(sum - 1) < ROUNDING;
}

static bool is_named_as_scores(const irr_port_info *port) {
    static const char *const words[] = {"logit", "prob", "softmax"};
    bool named = strcasestr(port->layer_type, "softmax") != NULL;
    for (int i = 0; i < IRR_LENGTH(words); i++)
        named |= strcasestr(port->name, words[i]) != NULL;
    return named;
}

/* What is said of the whole network holds for the outputs that its labels do not rule out. */
static bool is_declared(const irr_decoder *self, int64_t count) {
    const irr_settings *settings = self->settings;
    const int labels = self->vision->info.label_count;
    if (labels && (labels == count || settings->labels_aligned))
        return true;
    return (settings->task == IRR_TASK_CLASSIFY || settings->top) &&
           (!labels || self->findings->output_count == 1);
}

static bool is_evident(const irr_port_info *port, const float *values, int64_t items, int64_t count) {
    if (is_named_as_scores(port) || count == IMAGENET_CLASSES || count == IMAGENET_CLASSES + 1)
        return true;
    for (int64_t item = 0; item < items; item++)
        if (!are_probabilities(values + item * count, count, true))
            return false;
    return true;
}

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : (a->class_id > b->class_id ? 1 : -1);
}

/* `best` has room for 2 * most. Whenever that is full, it is sorted and cut. */
static int64_t rank(const float *scores, int64_t count, int64_t most, ranked *best) {
    int64_t kept = 0;
    float bar = NAN;
    for (int64_t id = 0; id < count; id++) {
        if (!isnan(scores[id]) && !(scores[id] <= bar))
            best[kept++] = (ranked){scores[id], id};
        if (kept == 2 * most || id == count - 1) {
            qsort(best, (size_t)kept, sizeof *best, compare_ranked);
            kept = irr_min(kept, most);
            bar = best[most - 1].score;
        }
    }
    return kept;
}

/* A network that is declared a classifier gives probabilities, whether or not it ends in them. */
static void to_probabilities(const irr_settings *settings, const float *scores, int64_t count, ranked *best,
                             int64_t kept) {
    if (!kept || !(settings->task == IRR_TASK_CLASSIFY || settings->multilabel) ||
        are_probabilities(scores, count, !settings->multilabel && settings->family != IRR_YOLO))
        return;
    const double highest = best[0].score;
    double sum = 0;
    for (int64_t id = 0; id < count; id++)
        sum += exp(scores[id] - highest);
    for (int64_t i = 0; i < kept; i++) {
        const double score = best[i].score;
        best[i].score = (float)(settings->multilabel ? 1 / (1 + exp(-score)) : exp(score - highest) / sum);
    }
}

irr_status irr_decode_classes(irr_decoder *self, int output) {
    const irr_settings *settings = self->settings;
    const irr_tensor *tensor = &self->outputs[output];
    int long_axes = 0;
    for (int axis = tensor->rank > 1; axis < tensor->rank; axis++)
        long_axes += tensor->dims[axis] > 1;
    if (long_axes != 1 || irr_tensor_count(tensor) == 0)
        return IRR_OK;
    const int64_t items = tensor->rank > 1 ? tensor->dims[0] : 1, count = irr_tensor_count(tensor) / items;
    const float *values;
    IRR_TRY(irr_output_floats(self, output, &values));
    self->findings->contents[output].class_count = count;
    if (!is_declared(self, count) &&
        !is_evident(irr_network_output(self->vision->network, output), values, items, count))
        return IRR_OK;
    const float threshold = irr_begin_content(self, output, IRR_CONTENT_CLASSES, count, 0.5f)->threshold;
    const int64_t most = irr_min(settings->top          ? settings->top
                                 : settings->multilabel ? count
                                                        : USUAL_TOP,
                                 count);
    ranked *best = IRR_NEW(&self->scratch, ranked, 2 * most);
    IRR_ALLOCATED(best);
    for (int64_t item = 0; item < items; item++) {
        const int64_t kept = rank(values + item * count, count, most, best);
        to_probabilities(settings, values + item * count, count, best, kept);
        irr_finding *finding;
        for (int64_t i = 0; i < kept && (!settings->multilabel || best[i].score >= threshold); i++)
            IRR_TRY(irr_add_finding(self, output, item, best[i].class_id, best[i].score, &finding));
    }
    return IRR_OK;
}
