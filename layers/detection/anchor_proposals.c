/* GenerateProposals and Detectron's form of it for one image: regions of interest from given anchors. Only
 * the anchors that suppression gets to are decoded. */
#include "layers/detection/boxes.h"
#include "layers/detection/offsets.h"

enum { IMAGE_INFO, ANCHORS, OFFSETS, SCORES };
enum { REGIONS, REGION_SCORES, COUNTS };

/* A batch loses the boxes that are too small. A single image gives them the score 0, and fills its outputs.
 */
enum { SINGLE_IMAGE, BATCH };

#define MOST_GROWTH 4.13516656F /* log(1000 / 16) */

typedef struct proposals_params {
    int64_t images, cells, anchors; /* per cell */
    int64_t before_nms, after_nms;
    float min_size, threshold;
    float margin, overlap_margin;
} proposals_params;

static irr_status read_shapes(const irr_node *node, proposals_params *p) {
    const int batched = node->op->code == BATCH;
    const irr_value *info = node->in[IMAGE_INFO], *scores = node->in[SCORES];
    for (int port = IMAGE_INFO; port < SCORES; port++)
        IRR_TRY(irr_expect_float(node, port));
    IRR_TRY(irr_require_floats(scores, 3 + batched, "the scores"));
    irr_tensor offsets = irr_value_tensor(scores);
    offsets.dims[batched] *= 4;
    IRR_TRY(irr_expect_shape(node, OFFSETS, offsets.rank, offsets.dims));
    p->images = batched ? scores->dims[0] : 1;
    p->anchors = scores->dims[batched];
    p->cells = irr_dims_product(scores->dims, batched + 1, scores->rank);
    IRR_REQUIRE(p->anchors * p->cells <= IRR_MAX_CANDIDATES, "there are too many anchors");
    IRR_REQUIRE(irr_count(node->in[ANCHORS]) == 4 * p->anchors * p->cells,
                "the anchors %s do not suit the scores %s", IRR_SHAPE_TEXT(node->in[ANCHORS]),
                IRR_SHAPE_TEXT(scores));
    IRR_REQUIRE(irr_count(info) == 3 * p->images || irr_count(info) == 4 * p->images,
                "the image info %s must hold a height, a width and a scale for each image",
                IRR_SHAPE_TEXT(info));
    return IRR_OK;
}

static irr_status infer_proposals(irr_node *node) {
    static const char *const required[] = {"min_size", "nms_threshold", "pre_nms_count", "post_nms_count"};
    proposals_params *p = node->params;
    IRR_TRY(read_shapes(node, p));
    for (int i = 0; i < IRR_LENGTH(required); i++)
        IRR_TRY(irr_attr_require(node, required[i]));
    IRR_TRY(irr_attr_float(node, "min_size", &p->min_size));
    IRR_TRY(irr_attr_float(node, "nms_threshold", &p->threshold));
    IRR_TRY(irr_attr_int_array(node, "pre_nms_count", 1, 0, INT64_MAX, &p->before_nms));
    IRR_TRY(irr_attr_int_array(node, "post_nms_count", 1, 0, INT64_MAX, &p->after_nms));
    const int64_t total = p->anchors * p->cells, rows = p->after_nms;
    p->before_nms = irr_min(p->before_nms, total);
    p->after_nms = irr_min(p->after_nms, p->before_nms);
    node->work_bytes = irr_suppression_bytes(total, p->after_nms);
    if (node->op->code == SINGLE_IMAGE) {
        p->margin = 1;
        IRR_TRY(irr_value_set(node->out[REGIONS], IRR_F32, 2, (int64_t[]){rows, 4}));
        return irr_value_set(node->out[REGION_SCORES], IRR_F32, 1, &rows);
    }
    bool normalized = true;
    float eta = 1;
    irr_type count_type;
    IRR_TRY(irr_attr_bool(node, "normalized", &normalized));
    IRR_TRY(irr_attr_float(node, "nms_eta", &eta));
    IRR_REQUIRE(eta == 1, "nms_eta must be 1");
    IRR_TRY(irr_attr_index_type(node, "roi_num_type", IRR_I64, &count_type));
    p->margin = p->overlap_margin = normalized ? 0 : 1;
    for (int port = REGIONS; port < COUNTS; port++) {
        node->out[port]->type = IRR_F32;
        node->out[port]->sized_at_run_time = true;
    }
    return irr_value_set(node->out[COUNTS], count_type, 1, &p->images);
}

/* Whether the box is large enough. */
static bool decode(const irr_call *call, int64_t image, int64_t index, irr_box *box) {
    const proposals_params *p = call->node->params;
    const int64_t length = irr_count(call->node->in[IMAGE_INFO]) / p->images;
    const float *info = (const float *)call->in[IMAGE_INFO] + image * length;
    const float *first = (const float *)call->in[OFFSETS] +
                         4 * (image * p->anchors + index % p->anchors) * p->cells + index / p->anchors;
    const float offsets[] = {first[0], first[p->cells], first[2 * p->cells], first[3 * p->cells]};
    const irr_box anchor = irr_box_load((const float *)call->in[ANCHORS] + 4 * index);
    const bool scaled = call->node->op->code == BATCH;
    *box = irr_box_clip(irr_box_offset(anchor, offsets, MOST_GROWTH, p->margin), info[1] - p->margin,
                        info[0] - p->margin);
    return box->x1 - box->x0 + p->margin >= p->min_size * (scaled ? info[length - 1] : 1) &&
           box->y1 - box->y0 + p->margin >= p->min_size * (scaled ? info[2] : 1);
}

static void rank_anchors(const irr_call *call, int64_t image, irr_ranking *ranking) {
    const proposals_params *p = call->node->params;
    const float *scores = (const float *)call->in[SCORES] + image * p->anchors * p->cells;
    const bool zeroes = call->node->op->code == SINGLE_IMAGE;
    irr_box box;
    ranking->count = p->anchors * p->cells;
    for (int64_t a = 0; a < p->anchors; a++)
        for (int64_t cell = 0; cell < p->cells; cell++) {
            const int64_t at = a * p->cells + cell, index = cell * p->anchors + a;
            const bool rises = zeroes && scores[at] < 0 && !decode(call, image, index, &box);
            ranking->items[at] = irr_candidate_of(rises ? 0 : scores[at], index);
        }
    irr_ranking_start(ranking);
}

/* Returns how many regions there are. */
static int64_t propose(const irr_call *call, int64_t image, float *regions, float *scores) {
    const proposals_params *p = call->node->params;
    const bool zeroes = call->node->op->code == SINGLE_IMAGE;
    irr_suppression suppression =
        irr_suppression_start(call->node, call->work, p->anchors * p->cells, p->after_nms, p->overlap_margin);
    irr_ranking *ranking = &suppression.ranking;
    rank_anchors(call, image, ranking);
    int64_t count = 0;
    for (int64_t tried = 0; tried < p->before_nms && count < p->after_nms;) {
        const irr_candidate best = ranking->items[0];
        irr_box box;
        const bool large = decode(call, image, irr_candidate_index(best), &box);
        if (zeroes && !large && irr_candidate_score(best) > 0) {
            irr_ranking_replace_best(ranking, irr_candidate_of(0, irr_candidate_index(best)));
            continue;
        }
        irr_ranking_take(ranking);
        tried++;
        if ((large || zeroes) && irr_suppression_try(&suppression, box, p->threshold)) {
            irr_box_store(regions + 4 * count, box);
            scores[count++] = irr_candidate_score(best);
        }
    }
    return count;
}

static irr_status run_single_image(const irr_call *call) {
    for (int port = REGIONS; port < COUNTS; port++)
        memset(call->out[port], 0, (size_t)irr_bytes(call->node->out[port]));
    propose(call, 0, call->out[REGIONS], call->out[REGION_SCORES]);
    return IRR_OK;
}

static irr_status resize(const irr_call *call, int64_t rows, int64_t kept, void **regions, void **scores) {
    const int64_t dims[] = {rows, 4}, bytes = kept * (int64_t)sizeof(float);
    IRR_TRY(irr_call_resize(call, REGIONS, 2, dims, 4 * bytes, regions));
    return irr_call_resize(call, REGION_SCORES, 1, dims, bytes, scores);
}

static irr_status run_batch(const irr_call *call) {
    const proposals_params *p = call->node->params;
    void *regions, *scores;
    int64_t total = 0;
    IRR_TRY(resize(call, p->images * p->after_nms, 0, &regions, &scores));
    for (int64_t image = 0; image < p->images; image++) {
        const int64_t count =
            p->after_nms ? propose(call, image, (float *)regions + 4 * total, (float *)scores + total) : 0;
        irr_store_integer(call->node->out[COUNTS]->type, call->out[COUNTS], image, count);
        total += count;
    }
    return resize(call, total, total, &regions, &scores);
}

#define PROPOSALS(name, kind, outputs, run)                                                                  \
    {                                                                                                        \
        .type = (name), .min_inputs = 4, .max_inputs = 4, .min_outputs = (outputs),                          \
        .max_outputs = (outputs), .params_size = sizeof(proposals_params),                                   \
        .flags = (kind) == BATCH ? IRR_OP_SIZED_AT_RUN_TIME : 0, .code = (kind), .infer = infer_proposals,   \
        .reference = (run), .offer = irr_offer_suppression                                                   \
    }

const irr_op irr_anchor_proposals_ops[] = {
    PROPOSALS("GenerateProposals", BATCH, 3, run_batch),
    PROPOSALS("ExperimentalDetectronGenerateProposalsSingleImage", SINGLE_IMAGE, 2, run_single_image),
    {0},
};
