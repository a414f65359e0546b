/* DetectionOutput: decodes an SSD's boxes, suppresses them by class, and keeps each image's best. Only the
 * boxes that get as far as being compared are decoded. */
#include "layers/detection/boxes.h"
#include <math.h>

enum { OFFSETS, SCORES, PRIORS, OBJECTNESS, REFINEMENTS };
enum { CORNER, CENTER_SIZE };
enum { ROW = 7 };

typedef struct detection_params {
    int64_t images, priors, classes;
    int64_t background, top_k, keep_top_k, input_width, input_height;
    int64_t class_limit; /* the most boxes of one label that can reach the output */
    int code_type;
    float confidence_threshold, nms_threshold, objectness_score;
    bool share_location, variance_in_target, clip_before, clip_after, decrease_label, normalized;
} detection_params;

typedef struct detection {
    irr_candidate candidate; /* its index is prior * classes + label */
    irr_box box;
} detection;

typedef struct class_result {
    int64_t found, chosen;
} class_result;

/* The work on one image. */
typedef struct image_job {
    const irr_call *call;
    const detection_params *params;
    int64_t image, priors; /* those before the end mark */
    const float *scores, *prior_data;
    class_result *results;
    detection *detections; /* class_limit for each class */
    int64_t *only_class;   /* with decrease_label_id: the class in which each prior competes, or -1 */
} image_job;

/* ---- Shape rule ---- */

static irr_status read_attributes(const irr_node *node, detection_params *p) {
    int64_t *keep;
    int keep_count;
    *p = (detection_params){.top_k = -1, .input_width = 1, .input_height = 1, .share_location = true};
    IRR_TRY(irr_attr_ints(node, "keep_top_k", &keep, &keep_count));
    p->keep_top_k = keep_count ? keep[0] : -1;
    IRR_TRY(irr_attr_int(node, "background_label_id", &p->background));
    IRR_TRY(irr_attr_int(node, "top_k", &p->top_k));
    IRR_TRY(irr_attr_int(node, "input_width", &p->input_width));
    IRR_TRY(irr_attr_int(node, "input_height", &p->input_height));
    IRR_TRY(irr_attr_choice(node, "code_type",
                            "caffe.PriorBoxParameter.CORNER|caffe.PriorBoxParameter.CENTER_SIZE",
                            &p->code_type));
    IRR_TRY(irr_attr_require(node, "nms_threshold"));
    IRR_TRY(irr_attr_float(node, "nms_threshold", &p->nms_threshold));
    IRR_TRY(irr_attr_float(node, "confidence_threshold", &p->confidence_threshold));
    IRR_TRY(irr_attr_float(node, "objectness_score", &p->objectness_score));
    IRR_TRY(irr_attr_bool(node, "share_location", &p->share_location));
    IRR_TRY(irr_attr_bool(node, "variance_encoded_in_target", &p->variance_in_target));
    IRR_TRY(irr_attr_bool(node, "clip_before_nms", &p->clip_before));
    IRR_TRY(irr_attr_bool(node, "clip_after_nms", &p->clip_after));
    IRR_TRY(irr_attr_bool(node, "decrease_label_id", &p->decrease_label));
    IRR_TRY(irr_attr_bool(node, "normalized", &p->normalized));
    IRR_REQUIRE(p->normalized || (p->input_width > 0 && p->input_height > 0),
                "input_width and input_height must be positive unless the priors are normalized");
    return IRR_OK;
}

static int64_t prior_size(const detection_params *p) {
    return p->normalized ? 4 : 5;
}

static int64_t boxes_per_prior(const detection_params *p) {
    return p->share_location ? 1 : p->classes;
}

static irr_status require_rows(const irr_node *node, int port, int64_t per_prior, const char *what) {
    const detection_params *p = node->params;
    const irr_value *value = node->in[port];
    IRR_TRY(irr_require_floats(value, 2, what));
    IRR_REQUIRE(value->dims[0] == p->images && value->dims[1] == p->priors * per_prior,
                "%s %s do not suit %lld images, %lld priors and %lld classes", what, IRR_SHAPE_TEXT(value),
                (long long)p->images, (long long)p->priors, (long long)p->classes);
    return IRR_OK;
}

static irr_status check_inputs(const irr_node *node, detection_params *p) {
    const irr_value *priors = node->in[PRIORS], *scores = node->in[SCORES];
    IRR_REQUIRE(node->input_count != 4, "needs 3 or 5 inputs");
    IRR_TRY(irr_require_floats(scores, 2, "the scores"));
    IRR_TRY(irr_require_floats(priors, 3, "the priors"));
    p->images = scores->dims[0];
    p->priors = priors->dims[2] / prior_size(p);
    IRR_REQUIRE(p->priors > 0 && priors->dims[2] % prior_size(p) == 0 &&
                    (priors->dims[0] == 1 || priors->dims[0] == p->images) &&
                    (priors->dims[1] == 2 || (priors->dims[1] == 1 && p->variance_in_target)),
                "the priors %s do not suit the attributes and the batch", IRR_SHAPE_TEXT(priors));
    p->classes = scores->dims[1] / p->priors;
    if (node->opset < 8)
        IRR_TRY(irr_attr_int(node, "num_classes", &p->classes));
    IRR_REQUIRE(p->classes > 0 && irr_size_mul(p->priors, p->classes) <= IRR_MAX_CANDIDATES,
                "the scores %s are too few or too many", IRR_SHAPE_TEXT(scores));
    IRR_TRY(require_rows(node, SCORES, p->classes, "the scores"));
    IRR_TRY(require_rows(node, OFFSETS, 4 * boxes_per_prior(p), "the offsets"));
    if (node->input_count > OBJECTNESS) {
        IRR_TRY(require_rows(node, OBJECTNESS, 2, "the first-stage scores"));
        IRR_TRY(require_rows(node, REFINEMENTS, 4 * boxes_per_prior(p), "the first-stage offsets"));
    }
    return IRR_OK;
}

/* A negative limit is none. */
static int64_t at_most(int64_t count, int64_t limit) {
    return limit < 0 ? count : irr_min(count, limit);
}

static irr_status infer_detection_output(irr_node *node) {
    detection_params *p = node->params;
    IRR_TRY(read_attributes(node, p));
    IRR_TRY(check_inputs(node, p));
    p->class_limit = at_most(at_most(p->priors, p->top_k), p->keep_top_k);
    node->scratch_bytes = irr_suppression_bytes(irr_max(p->priors, p->classes), p->class_limit);
    node->work_bytes = p->classes * (int64_t)(sizeof(class_result) + p->class_limit * sizeof(detection)) +
                       (p->decrease_label ? p->priors * (int64_t)sizeof(int64_t) : 0);
    const int64_t rows =
        p->keep_top_k > 0 ? p->keep_top_k : irr_size_mul(p->top_k > 0 ? p->top_k : p->priors, p->classes);
    return irr_value_set(node->out[0], IRR_F32, 4, (int64_t[]){1, 1, irr_size_mul(p->images, rows), ROW});
}

/* ---- Decoding ---- */

static irr_box apply_offsets(const image_job *job, int port, int64_t prior, int64_t label, irr_box box) {
    static const float ones[4] = {1, 1, 1, 1};
    const detection_params *p = job->params;
    const int64_t index =
        (job->image * p->priors + prior) * boxes_per_prior(p) + (p->share_location ? 0 : label);
    const float *t = (const float *)job->call->in[port] + 4 * index;
    const float *v = p->variance_in_target ? ones : job->prior_data + p->priors * prior_size(p) + 4 * prior;
    if (p->code_type == CORNER) {
        box =
            (irr_box){box.x0 + v[0] * t[0], box.y0 + v[1] * t[1], box.x1 + v[2] * t[2], box.y1 + v[3] * t[3]};
    } else {
        const float width = box.x1 - box.x0, height = box.y1 - box.y0;
        const float x = v[0] * t[0] * width + (box.x0 + box.x1) / 2;
        const float y = v[1] * t[1] * height + (box.y0 + box.y1) / 2;
        const float half_width = expf(v[2] * t[2]) * width / 2, half_height = expf(v[3] * t[3]) * height / 2;
        box = (irr_box){x - half_width, y - half_height, x + half_width, y + half_height};
    }
    return p->clip_before ? irr_box_clip(box, 1, 1) : box;
}

static irr_box decode(const image_job *job, int64_t prior, int64_t label) {
    const detection_params *p = job->params;
    irr_box box = irr_box_load(job->prior_data + (prior + 1) * prior_size(p) - 4);
    if (!p->normalized) {
        const float width = (float)p->input_width, height = (float)p->input_height;
        box = (irr_box){box.x0 / width, box.y0 / height, box.x1 / width, box.y1 / height};
    }
    if (job->call->node->input_count > REFINEMENTS)
        box = apply_offsets(job, REFINEMENTS, prior, label, box);
    return apply_offsets(job, OFFSETS, prior, label, box);
}

/* ---- Selection ---- */

/* The first stage, if there is one, can turn a prior into background. */
static float score_of(const image_job *job, int64_t prior, int64_t label) {
    const detection_params *p = job->params;
    if (job->call->node->input_count > OBJECTNESS &&
        ((const float *)job->call->in[OBJECTNESS])[(job->image * p->priors + prior) * 2 + 1] <
            p->objectness_score)
        return label == p->background ? 1 : 0;
    return job->scores[prior * p->classes + label];
}

/* MXNet's rule: each prior competes in its best class only, and all classes share top_k. */
static void assign_classes(const image_job *job) {
    const detection_params *p = job->params;
    irr_ranking ranking = {.items = job->call->scratch};
    for (int64_t prior = 0; prior < job->priors; prior++) {
        irr_candidate best = 0;
        for (int64_t label = 1; label < p->classes; label++) {
            const float score = score_of(job, prior, label);
            const irr_candidate candidate = irr_candidate_of(score, prior * p->classes + label);
            if (score >= p->confidence_threshold && candidate > best)
                best = candidate;
        }
        job->only_class[prior] = -1;
        if (best)
            ranking.items[ranking.count++] = best;
    }
    irr_ranking_start(&ranking);
    for (int64_t left = at_most(ranking.count, p->top_k); left > 0; left--) {
        const int64_t index = irr_candidate_index(irr_ranking_take(&ranking));
        job->only_class[index / p->classes] = index % p->classes;
    }
}

static void rank_class(const image_job *job, int64_t label, irr_ranking *ranking) {
    const detection_params *p = job->params;
    const float *scores = job->scores + label, threshold = p->confidence_threshold;
    const int64_t classes = p->classes, priors = job->priors;
    irr_candidate *items = ranking->items;
    int64_t count = 0;
    /* The priors are listed without a branch, which would be hard to predict. */
    if (!p->decrease_label && job->call->node->input_count <= OBJECTNESS) {
        for (int64_t prior = 0; prior < priors; prior++) {
            items[count] = (irr_candidate)prior;
            count += scores[prior * classes] > threshold;
        }
    } else {
        for (int64_t prior = 0; prior < priors; prior++) {
            items[count] = (irr_candidate)prior;
            count +=
                p->decrease_label ? job->only_class[prior] == label : score_of(job, prior, label) > threshold;
        }
    }
    for (int64_t i = 0; i < count; i++)
        items[i] = irr_candidate_of(score_of(job, (int64_t)items[i], label), (int64_t)items[i]);
    ranking->count = count;
    irr_ranking_start(ranking);
}

static int64_t suppress_class(const image_job *job, int64_t label, void *scratch) {
    const detection_params *p = job->params;
    detection *found = job->detections + label * p->class_limit;
    irr_suppression suppression =
        irr_suppression_start(job->call->node, scratch, p->priors, p->class_limit, 0);
    rank_class(job, label, &suppression.ranking);
    int64_t left = at_most(suppression.ranking.count, p->top_k);
    for (; left > 0 && suppression.kept.count < p->class_limit; left--) {
        const irr_candidate best = irr_ranking_take(&suppression.ranking);
        const int64_t prior = irr_candidate_index(best);
        const irr_box box = decode(job, prior, label);
        if (irr_suppression_try(&suppression, box, p->nms_threshold))
            *found++ =
                (detection){irr_candidate_of(irr_candidate_score(best), prior * p->classes + label), box};
    }
    return suppression.kept.count;
}

static void suppress_classes(void *argument, int64_t begin, int64_t end, void *scratch) {
    const image_job *job = argument;
    for (int64_t label = begin; label < end; label++) {
        const bool skipped = label == job->params->background && !job->params->decrease_label;
        job->results[label] = (class_result){.found = skipped ? 0 : suppress_class(job, label, scratch)};
    }
}

/* Merges the classes' sorted lists, as far as keep_top_k. */
static void choose_best(const image_job *job) {
    const detection_params *p = job->params;
    irr_ranking heads = {.items = job->call->scratch};
    for (int64_t label = 0; label < p->classes; label++)
        if (job->results[label].found)
            heads.items[heads.count++] = job->detections[label * p->class_limit].candidate;
    irr_ranking_start(&heads);
    for (int64_t chosen = 0; heads.count && chosen != p->keep_top_k; chosen++) {
        const int64_t label = irr_candidate_index(heads.items[0]) % p->classes;
        class_result *result = &job->results[label];
        if (++result->chosen < result->found)
            irr_ranking_replace_best(&heads,
                                     job->detections[label * p->class_limit + result->chosen].candidate);
        else
            irr_ranking_take(&heads);
    }
}

static float *write_rows(const image_job *job, float *row) {
    const detection_params *p = job->params;
    for (int64_t label = 0; label < p->classes; label++)
        for (int64_t i = 0; i < job->results[label].chosen; i++, row += ROW) {
            const detection *found = &job->detections[label * p->class_limit + i];
            row[0] = (float)job->image;
            row[1] = (float)(label - p->decrease_label);
            row[2] = irr_candidate_score(found->candidate);
            irr_box_store(row + 3, p->clip_after ? irr_box_clip(found->box, 1, 1) : found->box);
        }
    return row;
}

static image_job start_image(const irr_call *call, int64_t image) {
    const detection_params *p = call->node->params;
    const int64_t *prior_dims = call->node->in[PRIORS]->dims;
    image_job job = {
        .call = call,
        .params = p,
        .image = image,
        .priors = p->normalized ? p->priors : 0,
        .scores = (const float *)call->in[SCORES] + image * p->priors * p->classes,
        .prior_data = (const float *)call->in[PRIORS] + image % prior_dims[0] * prior_dims[1] * prior_dims[2],
        .results = call->work,
    };
    job.detections = (detection *)(job.results + p->classes);
    job.only_class = (int64_t *)(job.detections + p->classes * p->class_limit);
    while (job.priors < p->priors && job.prior_data[job.priors * prior_size(p)] != -1)
        job.priors++;
    return job;
}

static irr_status detection_output(const irr_call *call) {
    const detection_params *p = call->node->params;
    float *row = call->out[0], *end = row + irr_count(call->node->out[0]);
    for (int64_t image = 0; image < p->images; image++) {
        image_job job = start_image(call, image);
        if (p->decrease_label)
            assign_classes(&job);
        irr_parallel(call, p->classes, 3 * (double)p->priors, suppress_classes, &job);
        choose_best(&job);
        row = write_rows(&job, row);
    }
    memset(row, 0, (size_t)(end - row) * sizeof(float));
    if (row < end)
        *row = -1;
    return IRR_OK;
}

const irr_op irr_detection_output_ops[] = {
    {.type = "DetectionOutput",
     .min_inputs = 3,
     .max_inputs = 5,
     .params_size = sizeof(detection_params),
     .infer = infer_detection_output,
     .reference = detection_output,
     .offer = irr_offer_suppression},
    {0},
};
