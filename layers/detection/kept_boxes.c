#include "layers/detection/kept_boxes.h"
#include <float.h>
#include <math.h>

/* The parts of call->work. */
typedef struct lists {
    const irr_call *call;
    const irr_selection *selection;
    int64_t *lengths, *taken;
    irr_candidate *heads, *items;
    irr_selected *result;
} lists;

irr_status irr_selection_read_shapes(irr_node *node) {
    const irr_value *boxes = node->in[0], *scores = node->in[1];
    irr_selection *selection = node->params;
    IRR_TRY(irr_require_floats(boxes, 3, "the boxes"));
    IRR_TRY(irr_require_floats(scores, 3, "the scores"));
    IRR_REQUIRE(boxes->dims[0] == scores->dims[0] && boxes->dims[1] == scores->dims[2] && boxes->dims[2] == 4,
                "the boxes %s do not suit the scores %s", IRR_SHAPE_TEXT(boxes), IRR_SHAPE_TEXT(scores));
    selection->images = scores->dims[0];
    selection->classes = scores->dims[1];
    selection->boxes = scores->dims[2];
    return IRR_OK;
}

irr_status irr_selection_reserve(irr_node *node) {
    const irr_selection *selection = node->params;
    const int64_t count = irr_size_mul(selection->images, selection->classes);
    IRR_REQUIRE(count <= IRR_MAX_CANDIDATES && selection->boxes <= IRR_MAX_CANDIDATES,
                "there are too many boxes or classes");
    const int64_t per_list = 3 * (int64_t)sizeof(int64_t) +
                             selection->longest * (int64_t)(sizeof(irr_candidate) + sizeof(irr_selected));
    node->work_bytes = irr_size_mul(count, per_list);
    node->scratch_bytes = irr_suppression_bytes(selection->boxes, selection->longest);
    return IRR_OK;
}

void irr_rank_scores(irr_ranking *ranking, const float *scores, int64_t count, float threshold) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        if (scores[i] > threshold)
            ranking->items[found++] = irr_candidate_of(scores[i], i);
    ranking->count = found;
    irr_ranking_start(ranking);
}

float irr_just_below(float x) {
    return fabsf(x) <= FLT_MIN ? -FLT_MIN : nextafterf(x, -INFINITY);
}

static void select_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const lists *all = argument;
    const irr_selection *selection = all->selection;
    for (int64_t list = begin; list < end; list++)
        all->lengths[list] =
            selection->select(all->call, list / selection->classes, list % selection->classes,
                              all->items + list * selection->longest, scratch);
}

static irr_candidate head_of(const lists *all, int64_t list) {
    return irr_candidate_of(
        irr_candidate_score(all->items[list * all->selection->longest + all->taken[list]]), list);
}

/* Merges lists [begin, end) by score into `result`, as far as a limit that may be negative, and returns the
 * end. */
static irr_selected *merge(const lists *all, int64_t begin, int64_t end, int64_t limit,
                           irr_selected *result) {
    const int64_t classes = all->selection->classes;
    irr_ranking heads = {.items = all->heads};
    for (int64_t list = begin; list < end; list++) {
        all->taken[list] = 0;
        if (all->lengths[list])
            heads.items[heads.count++] = head_of(all, list);
    }
    irr_ranking_start(&heads);
    for (int64_t count = 0; heads.count && count != limit; count++) {
        const int64_t list = irr_candidate_index(heads.items[0]);
        const irr_candidate item = all->items[list * all->selection->longest + all->taken[list]++];
        *result++ = (irr_selected){(int32_t)(list / classes), (int32_t)(list % classes),
                                   (int32_t)irr_candidate_index(item), irr_candidate_score(item)};
        if (all->taken[list] < all->lengths[list])
            irr_ranking_replace_best(&heads, head_of(all, list));
        else
            irr_ranking_take(&heads);
    }
    return result;
}

static irr_selected *report(const lists *all) {
    const irr_selection *selection = all->selection;
    const int64_t count = selection->images * selection->classes;
    const int64_t run = !selection->by_score ? 1 : selection->across_images ? count : selection->classes;
    const bool class_major = !selection->by_score && selection->across_images;
    irr_selected *end = all->result;
    for (int64_t i = 0; i < count; i += run) {
        const int64_t list =
            class_major ? i % selection->images * selection->classes + i / selection->images : i;
        end = merge(all, list, list + run, -1, end);
    }
    return end;
}

const irr_selected *irr_selection_run(const irr_call *call, int64_t *count) {
    const irr_selection *selection = call->node->params;
    const int64_t total = selection->images * selection->classes;
    lists all = {.call = call, .selection = selection, .lengths = call->work};
    *count = 0;
    if (total == 0)
        return NULL;
    all.taken = all.lengths + total;
    all.heads = (irr_candidate *)(all.taken + total);
    all.items = all.heads + total;
    all.result = (irr_selected *)(all.items + total * selection->longest);
    irr_parallel(call, total, 4 * (double)selection->boxes, select_range, &all);
    if (selection->most_per_image >= 0) {
        for (int64_t list = 0; list < total; list += selection->classes)
            merge(&all, list, list + selection->classes, selection->most_per_image, all.result);
        memcpy(all.lengths, all.taken, (size_t)total * sizeof(int64_t));
    }
    *count = report(&all) - all.result;
    return all.result;
}
