/* What the detection layers share: candidates in order of score, and greedy suppression of boxes. */
#ifndef IRR_LAYERS_BOXES_H
#define IRR_LAYERS_BOXES_H

#include "layers/common/operands.h"
#include "layers/kernels/overlap.h"
#include <string.h>

/* A score and an index, packed so that the larger number has the higher score, then the lower index. */
typedef uint64_t irr_candidate;

#define IRR_MAX_CANDIDATES INT32_MAX

static inline irr_candidate irr_candidate_of(float score, int64_t index) {
    uint32_t bits;
    score += 0.0F; /* -0 ties with 0 */
    memcpy(&bits, &score, sizeof bits);
    return (uint64_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | (uint32_t)~index;
}

static inline float irr_candidate_score(irr_candidate candidate) {
    const uint32_t high = (uint32_t)(candidate >> 32), bits = high >> 31 ? high ^ 1U << 31 : ~high;
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

static inline int64_t irr_candidate_index(irr_candidate candidate) {
    return (uint32_t)~candidate;
}

/* Yields the best candidate first. A heap sorts only as many as are taken, which is usually few. */
typedef struct irr_ranking {
    irr_candidate *items;
    int64_t count;
} irr_ranking;

/* Call once the items are in place. */
void irr_ranking_start(irr_ranking *ranking);
irr_candidate irr_ranking_take(irr_ranking *ranking);
void irr_ranking_replace_best(irr_ranking *ranking, irr_candidate candidate);

/* The boxes kept so far, and the candidates still to be tried. */
typedef struct irr_suppression {
    irr_ranking ranking;
    irr_box_list kept;
    const irr_overlap_kernels *kernels; /* NULL for the plain loop */
} irr_suppression;

int64_t irr_suppression_bytes(int64_t candidates, int64_t most_kept);

/* An empty one in that many bytes of `memory`, on the vector kernel if the node chose
 * irr_offer_suppression's. */
irr_suppression irr_suppression_start(const irr_node *node, void *memory, int64_t candidates,
                                      int64_t most_kept, float margin);

/* Keeps the box unless it overlaps a kept one by more than the threshold. */
bool irr_suppression_try(irr_suppression *suppression, irr_box box, float threshold);

/* An op's `offer`: its reference loop, with the overlaps on the vector kernel. */
void irr_offer_suppression(const irr_node *node, irr_offers *offers);

float irr_box_overlap(irr_box a, irr_box b, float margin);

/* Clamps to [0, width] x [0, height]. */
irr_box irr_box_clip(irr_box box, float width, float height);

static inline irr_box irr_box_load(const float *corners) {
    return (irr_box){corners[0], corners[1], corners[2], corners[3]};
}

static inline void irr_box_store(float *corners, irr_box box) {
    memcpy(corners, &box, sizeof box);
}

#endif
