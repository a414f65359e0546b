#include "layers/detection/boxes.h"

/* ---- Ranking ---- */

static void sift_down(irr_ranking *ranking, int64_t hole, irr_candidate candidate) {
    irr_candidate *items = ranking->items;
    const int64_t count = ranking->count;
    for (int64_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        child += items[child + (child + 1 < count)] > items[child];
        if (items[child] <= candidate)
            break;
        items[hole] = items[child];
        hole = child;
    }
    items[hole] = candidate;
}

void irr_ranking_start(irr_ranking *ranking) {
    for (int64_t parent = ranking->count / 2 - 1; parent >= 0; parent--)
        sift_down(ranking, parent, ranking->items[parent]);
}

void irr_ranking_replace_best(irr_ranking *ranking, irr_candidate candidate) {
    sift_down(ranking, 0, candidate);
}

irr_candidate irr_ranking_take(irr_ranking *ranking) {
    const irr_candidate best = ranking->items[0];
    ranking->count--;
    sift_down(ranking, 0, ranking->items[ranking->count]);
    return best;
}

/* ---- Boxes ---- */

/* Like the vector operations, these give the second operand if either is NaN. */
static float smaller(float a, float b) {
    return a < b ? a : b;
}

static float larger(float a, float b) {
    return a > b ? a : b;
}

static float box_area(irr_box box, float margin) {
    const float width = box.x1 - box.x0, height = box.y1 - box.y0;
    return width >= 0 && height >= 0 ? (width + margin) * (height + margin) : 0;
}

float irr_box_overlap(irr_box a, irr_box b, float margin) {
    const irr_box common = {larger(a.x0, b.x0), larger(a.y0, b.y0), smaller(a.x1, b.x1), smaller(a.y1, b.y1)};
    const float shared = box_area(common, margin);
    return shared > 0 ? shared / (box_area(a, margin) + box_area(b, margin) - shared) : 0;
}

irr_box irr_box_clip(irr_box box, float width, float height) {
    return (irr_box){larger(smaller(box.x0, width), 0), larger(smaller(box.y0, height), 0),
                     larger(smaller(box.x1, width), 0), larger(smaller(box.y1, height), 0)};
}

/* ---- Suppression ---- */

static const irr_impl vector_suppression = {.name = "suppress", .run = irr_run_reference};

void irr_offer_suppression(const irr_node *node, irr_offers *offers) {
    irr_offer_add(offers, (irr_offer){.impl = &vector_suppression,
                                      .cost = (double)(irr_count(node->in[0]) + irr_count(node->in[1]))});
}

int64_t irr_suppression_bytes(int64_t candidates, int64_t most_kept) {
    return irr_size_add(irr_size_mul(candidates, sizeof(irr_candidate)),
                        irr_size_mul(most_kept, 5 * sizeof(float)));
}

irr_suppression irr_suppression_start(const irr_node *node, void *memory, int64_t candidates,
                                      int64_t most_kept, float margin) {
    float *floats = (float *)((irr_candidate *)memory + candidates);
    const bool tuned = node->choice && node->choice->impl == &vector_suppression;
    return (irr_suppression){
        .ranking = {.items = memory},
        .kept = {floats, floats + most_kept, floats + 2 * most_kept, floats + 3 * most_kept,
                 floats + 4 * most_kept, 0, margin},
        .kernels = tuned ? IRR_KERNELS_FOR(irr_overlap_kernels, irr_node_features(node)) : NULL,
    };
}

static bool exceeds_reference(const irr_box_list *list, irr_box box, float threshold) {
    for (int64_t i = 0; i < list->count; i++)
        if (irr_box_overlap((irr_box){list->x0[i], list->y0[i], list->x1[i], list->y1[i]}, box,
                            list->margin) > threshold)
            return true;
    return false;
}

bool irr_suppression_try(irr_suppression *suppression, irr_box box, float threshold) {
    irr_box_list *kept = &suppression->kept;
    const float area = box_area(box, kept->margin);
    if (suppression->kernels ? suppression->kernels->exceeds(kept, box, area, threshold)
                             : exceeds_reference(kept, box, threshold))
        return false;
    const int64_t i = kept->count++;
    kept->x0[i] = box.x0;
    kept->y0[i] = box.y0;
    kept->x1[i] = box.x1;
    kept->y1[i] = box.y1;
    kept->area[i] = area;
    return true;
}
