/* Proposal: the regions of interest of Faster R-CNN, from scores and offsets of anchors on a grid. */
#include "layers/detection/boxes.h"
#include <math.h>

enum { SCORES, OFFSETS, IMAGE_INFO };
enum { ROW = 5 };

typedef struct proposal_params {
    int64_t base_size, stride, min_size, before_nms, after_nms;
    int64_t anchor_count, total; /* per cell, and per image */
    irr_box *anchors;
    float nms_threshold, size_scale, coordinate_scale;
    float margin; /* 1 where corners are inclusive, as in Caffe */
    bool tensorflow, clip_before, clip_after, normalize;
} proposal_params;

typedef struct image_job {
    const irr_node *node;
    const float *scores, *offsets;
    float width, height, min_width, min_height;
    irr_box *boxes;
    irr_candidate *candidates;
} image_job;

static irr_status read_attributes(const irr_node *node, proposal_params *p) {
    const char *framework = irr_attr_text(node, "framework");
    *p = (proposal_params){.size_scale = 1, .coordinate_scale = 1, .clip_before = true};
    p->tensorflow = framework && strcmp(framework, "tensorflow") == 0;
    p->margin = p->tensorflow ? 0 : 1;
    const struct {
        const char *key;
        int64_t least, *value;
    } counts[] = {{"base_size", 1, &p->base_size},
                  {"feat_stride", 1, &p->stride},
                  {"min_size", 0, &p->min_size},
                  {"pre_nms_topn", 1, &p->before_nms},
                  {"post_nms_topn", 1, &p->after_nms}};
    for (int i = 0; i < IRR_LENGTH(counts); i++) {
        IRR_TRY(irr_attr_require(node, counts[i].key));
        IRR_TRY(irr_attr_int_array(node, counts[i].key, 1, counts[i].least, INT32_MAX, counts[i].value));
    }
    IRR_TRY(irr_attr_require(node, "nms_thresh"));
    IRR_TRY(irr_attr_float(node, "nms_thresh", &p->nms_threshold));
    IRR_TRY(irr_attr_float(node, "box_size_scale", &p->size_scale));
    IRR_TRY(irr_attr_float(node, "box_coordinate_scale", &p->coordinate_scale));
    IRR_TRY(irr_attr_bool(node, "clip_before_nms", &p->clip_before));
    IRR_TRY(irr_attr_bool(node, "clip_after_nms", &p->clip_after));
    return irr_attr_bool(node, "normalize", &p->normalize);
}

static irr_box make_anchor(const proposal_params *p, float ratio, float scale) {
    const float base = (float)p->base_size, exact_width = sqrtf(base * base / ratio);
    const float width = p->tensorflow ? exact_width : roundf(exact_width);
    const float height = p->tensorflow ? width * ratio : roundf(width * ratio);
    const float centre = p->tensorflow ? 0 : (base - 1) / 2;
    const float x = (width * scale - p->margin) / 2, y = (height * scale - p->margin) / 2;
    return (irr_box){centre - x, centre - y, centre + x, centre + y};
}

static irr_status make_anchors(const irr_node *node, proposal_params *p) {
    float *ratios, *scales;
    int ratio_count, scale_count;
    IRR_TRY(irr_attr_floats(node, "ratio", &ratios, &ratio_count));
    IRR_TRY(irr_attr_floats(node, "scale", &scales, &scale_count));
    p->anchor_count = (int64_t)ratio_count * scale_count;
    IRR_REQUIRE(p->anchor_count > 0 && node->in[SCORES]->dims[1] == 2 * p->anchor_count,
                "the scores %s do not suit %d ratios and %d scales", IRR_SHAPE_TEXT(node->in[SCORES]),
                ratio_count, scale_count);
    p->anchors = IRR_NEW(node->graph->region, irr_box, p->anchor_count);
    IRR_ALLOCATED(p->anchors);
    for (int64_t a = 0; a < p->anchor_count; a++) {
        IRR_REQUIRE(ratios[a / scale_count] > 0, "a ratio is not positive");
        p->anchors[a] = make_anchor(p, ratios[a / scale_count], scales[a % scale_count]);
    }
    return IRR_OK;
}

static irr_status infer_proposal(irr_node *node) {
    proposal_params *p = node->params;
    const irr_value *scores = node->in[SCORES], *offsets = node->in[OFFSETS], *info = node->in[IMAGE_INFO];
    IRR_TRY(irr_require_floats(scores, 4, "the scores"));
    IRR_TRY(irr_require_floats(offsets, 4, "the offsets"));
    IRR_REQUIRE(offsets->dims[0] == scores->dims[0] && offsets->dims[1] == 2 * scores->dims[1] &&
                    offsets->dims[2] == scores->dims[2] && offsets->dims[3] == scores->dims[3],
                "the offsets %s do not suit the scores %s", IRR_SHAPE_TEXT(offsets), IRR_SHAPE_TEXT(scores));
    IRR_REQUIRE(info->rank > 0 && irr_count(info) > 0 && info->dims[info->rank - 1] >= 3,
                "the image info %s must hold a height, a width and a scale", IRR_SHAPE_TEXT(info));
    IRR_TRY(read_attributes(node, p));
    IRR_TRY(make_anchors(node, p));
    p->total = irr_dims_product(scores->dims, 1, 4) / 2;
    IRR_REQUIRE(p->total <= IRR_MAX_CANDIDATES, "there are too many anchors");
    node->work_bytes = p->total * (int64_t)sizeof(irr_box) + irr_suppression_bytes(p->total, p->after_nms);
    const int64_t dims[] = {irr_size_mul(scores->dims[0], p->after_nms), ROW};
    if (node->output_count > 1)
        IRR_TRY(irr_value_set(node->out[1], IRR_F32, 1, dims));
    return irr_value_set(node->out[0], IRR_F32, 2, dims);
}

/* The four offsets lie `step` apart. */
static irr_box decode(const image_job *job, irr_box anchor, const float *offsets, int64_t step) {
    const proposal_params *p = job->node->params;
    if (p->tensorflow)
        anchor = irr_box_clip(anchor, job->width, job->height);
    const float width = anchor.x1 - anchor.x0 + p->margin, height = anchor.y1 - anchor.y0 + p->margin;
    const float x = offsets[0] / p->coordinate_scale * width + (anchor.x0 + width / 2);
    const float y = offsets[step] / p->coordinate_scale * height + (anchor.y0 + height / 2);
    const float half_width = expf(offsets[2 * step] / p->size_scale) * width / 2;
    const float half_height = expf(offsets[3 * step] / p->size_scale) * height / 2;
    const irr_box box = {x - half_width, y - half_height, x + half_width, y + half_height};
    return p->clip_before ? irr_box_clip(box, job->width - p->margin, job->height - p->margin) : box;
}

/* Every box is decoded, because one that is too small scores 0. */
static void decode_cells(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const image_job *job = argument;
    const proposal_params *p = job->node->params;
    const int64_t cells = p->total / p->anchor_count, columns = job->node->in[SCORES]->dims[3];
    for (int64_t cell = begin; cell < end; cell++) {
        const int64_t down = cell / columns * p->stride, across = cell % columns * p->stride;
        const float x = (float)(p->tensorflow ? down : across), y = (float)(p->tensorflow ? across : down);
        for (int64_t a = 0; a < p->anchor_count; a++) {
            const irr_box shape = p->anchors[a],
                          anchor = {x + shape.x0, y + shape.y0, x + shape.x1, y + shape.y1};
            const irr_box box = decode(job, anchor, job->offsets + 4 * a * cells + cell, cells);
            const bool large = box.x1 - box.x0 + p->margin >= job->min_width &&
                               box.y1 - box.y0 + p->margin >= job->min_height;
            const int64_t index = cell * p->anchor_count + a;
            job->boxes[index] = box;
            job->candidates[index] = irr_candidate_of(large ? job->scores[a * cells + cell] : 0, index);
        }
    }
}

static image_job start_image(const irr_call *call, int64_t image) {
    const proposal_params *p = call->node->params;
    const irr_value *info = call->node->in[IMAGE_INFO];
    const int64_t length = info->dims[info->rank - 1];
    float values[4];
    for (int i = 0; i < 4; i++) /* a single scale serves both axes */
        values[i] = (float)irr_load_real(info->type, call->in[IMAGE_INFO], i == 3 && length != 4 ? 2 : i);
    return (image_job){.node = call->node,
                       .scores = (const float *)call->in[SCORES] + (2 * image + 1) * p->total,
                       .offsets = (const float *)call->in[OFFSETS] + 4 * image * p->total,
                       .height = values[p->tensorflow],
                       .width = values[!p->tensorflow],
                       .min_height = (float)p->min_size * values[2],
                       .min_width = (float)p->min_size * values[3],
                       .boxes = call->work,
                       .candidates = (irr_candidate *)((irr_box *)call->work + p->total)};
}

static irr_box finish_box(const image_job *job, irr_box box) {
    const proposal_params *p = job->node->params;
    if (p->clip_after)
        box = irr_box_clip(box, job->width, job->height);
    return p->normalize ? (irr_box){box.x0 / job->width, box.y0 / job->height, box.x1 / job->width,
                                    box.y1 / job->height}
                        : box;
}

static void propose(const irr_call *call, int64_t image) {
    const proposal_params *p = call->node->params;
    image_job job = start_image(call, image);
    irr_suppression suppression =
        irr_suppression_start(call->node, job.candidates, p->total, p->after_nms, p->margin);
    irr_parallel(call, p->total / p->anchor_count, 60 * (double)p->anchor_count, decode_cells, &job);
    suppression.ranking.count = p->total;
    irr_ranking_start(&suppression.ranking);
    int64_t row = image * p->after_nms;
    float *rows = call->out[0];
    for (int64_t left = irr_min(p->total, p->before_nms); left > 0 && suppression.kept.count < p->after_nms;
         left--) {
        const irr_candidate best = irr_ranking_take(&suppression.ranking);
        const irr_box box = job.boxes[irr_candidate_index(best)];
        if (!irr_suppression_try(&suppression, box, p->nms_threshold))
            continue;
        rows[row * ROW] = (float)image;
        irr_box_store(rows + row * ROW + 1, finish_box(&job, box));
        if (call->node->output_count > 1)
            ((float *)call->out[1])[row] = irr_candidate_score(best);
        row++;
    }
    if (suppression.kept.count < p->after_nms)
        rows[row * ROW] = -1;
}

static irr_status proposal(const irr_call *call) {
    for (int port = 0; port < call->node->output_count; port++)
        memset(call->out[port], 0, (size_t)irr_bytes(call->node->out[port]));
    for (int64_t image = 0; image < call->node->in[SCORES]->dims[0]; image++)
        propose(call, image);
    return IRR_OK;
}

const irr_op irr_proposal_ops[] = {
    {.type = "Proposal",
     .min_inputs = 3,
     .max_inputs = 3,
     .min_outputs = 1,
     .max_outputs = 2,
     .params_size = sizeof(proposal_params),
     .infer = infer_proposal,
     .reference = proposal,
     .offer = irr_offer_suppression},
    {0},
};
