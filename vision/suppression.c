#include "vision/suppression.h"

#include <math.h>
#include <stdlib.h>

static int compare_candidates(const void *first, const void *second) {
    const irr_candidate *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : (a->index > b->index ? 1 : -1);
}

void irr_sort_candidates(irr_candidate *candidates, int64_t count) {
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
}

static float area(irr_box box) {
    return (box.right - box.left) * (box.bottom - box.top);
}

static float upright_overlap(irr_box a, irr_box b) {
    if (a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top)
        return 0;
    const float common = area((irr_box){fmaxf(a.left, b.left), fmaxf(a.top, b.top), fminf(a.right, b.right),
                                        fminf(a.bottom, b.bottom)});
    return common / (area(a) + area(b) - common);
}

/* The normal distribution with the centre and the covariance of a box. */
typedef struct spread {
    double x, y, xx, yy, xy;
} spread;

static spread spread_of(const irr_candidate *candidate) {
    const irr_box box = candidate->box;
    const double width = box.right - box.left, height = box.bottom - box.top;
    const double along = width * width / 12, across = height * height / 12;
    const double c = cosf(candidate->angle), s = sinf(candidate->angle);
    return (spread){box.left + width / 2, box.top + height / 2, along * c * c + across * s * s,
                    along * s * s + across * c * c, (along - across) * c * s};
}

static double determinant(spread of) {
    return fmax(of.xx * of.yy - of.xy * of.xy, 0);
}

/* One minus the Hellinger distance of the two distributions, which is known as ProbIoU. */
static float turned_overlap(const irr_candidate *first, const irr_candidate *second) {
    const double tiny = 1e-7;
    const spread a = spread_of(first), b = spread_of(second);
    const spread both = {a.x - b.x, a.y - b.y, a.xx + b.xx, a.yy + b.yy, a.xy + b.xy};
    const double apart =
        both.yy * both.x * both.x + both.xx * both.y * both.y - 2 * both.xy * both.x * both.y;
    const double unlike = determinant(both) / (4 * sqrt(determinant(a) * determinant(b)) + tiny);
    const double bhattacharyya = apart / (4 * (determinant(both) + tiny)) + log(unlike + tiny) / 2;
    return (float)(1 - sqrt(1 - exp(-fmax(bhattacharyya, 0))));
}

/* As in Ultralytics, a turned box gives way even to a better one that is itself dropped. */
int64_t irr_suppress(const irr_settings *settings, bool turned, const irr_candidate *candidates,
                     int64_t count, int64_t most, irr_candidate *kept) {
    int64_t kept_count = 0;
    for (int64_t i = 0; i < count && kept_count < most; i++) {
        const irr_candidate *self = &candidates[i], *rivals = turned ? candidates : kept;
        bool covered = false;
        for (int64_t k = 0; k < (turned ? i : kept_count) && !covered; k++)
            covered = (settings->agnostic || rivals[k].class_id == self->class_id) &&
                      (turned ? turned_overlap(self, &rivals[k])
                              : upright_overlap(self->box, rivals[k].box)) > settings->iou;
        if (!covered)
            kept[kept_count++] = *self;
    }
    return kept_count;
}
