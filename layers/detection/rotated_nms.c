/* NMSRotated: suppression of boxes that are a centre, a size and an angle. */
#include "layers/detection/non_max_suppression.h"

#include <math.h>

enum { BOXES, SCORES, MOST_PER_CLASS, IOU_THRESHOLD, SCORE_THRESHOLD };
enum { NUMBERS = 5 };

/* Each of four cuts adds one corner to a convex polygon, or at most half as many again if rounding has dented
 * it. */
enum { MOST_CORNERS = 20 };

typedef struct rotated_params {
    irr_selection selection;
    bool clockwise;
} rotated_params;

typedef struct rotated_box {
    float x, y, radius, area;
    float half[2], cosine, sine;
} rotated_box;

typedef struct polygon {
    int count;
    float at[MOST_CORNERS][2];
} polygon;

/* Keeps the part where sign * coordinate <= limit. */
static void cut(const polygon *from, int axis, float sign, float limit, polygon *to) {
    to->count = 0;
    for (int i = 0, before = from->count - 1; i < from->count; before = i++) {
        const float *a = from->at[before], *b = from->at[i];
        const float a_inside = limit - sign * a[axis], b_inside = limit - sign * b[axis];
        if ((a_inside >= 0) != (b_inside >= 0)) {
            float *crossing = to->at[to->count++];
            crossing[axis] = sign * limit;
            crossing[!axis] = a[!axis] + (b[!axis] - a[!axis]) * (a_inside / (a_inside - b_inside));
        }
        if (b_inside >= 0)
            memcpy(to->at[to->count++], b, sizeof to->at[0]);
    }
}

/* In the frame of `a`, whose sides then cut along the axes. */
static float shared_area(const rotated_box *a, const rotated_box *b) {
    const float dx = b->x - a->x, dy = b->y - a->y, x = dx * a->cosine + dy * a->sine,
                y = dy * a->cosine - dx * a->sine;
    const float cosine = b->cosine * a->cosine + b->sine * a->sine,
                sine = b->sine * a->cosine - b->cosine * a->sine;
    polygon shape, other;
    shape.count = 4;
    for (int i = 0; i < 4; i++) {
        const float along = i == 0 || i == 3 ? b->half[0] : -b->half[0],
                    across = i < 2 ? b->half[1] : -b->half[1];
        shape.at[i][0] = x + along * cosine - across * sine;
        shape.at[i][1] = y + along * sine + across * cosine;
    }
    for (int axis = 0; axis < 2; axis++) {
        cut(&shape, axis, 1, a->half[axis], &other);
        cut(&other, axis, -1, a->half[axis], &shape);
    }
    float twice = 0;
    for (int i = 0, before = shape.count - 1; i < shape.count; before = i++)
        twice += shape.at[before][0] * shape.at[i][1] - shape.at[i][0] * shape.at[before][1];
    return fabsf(twice) / 2;
}

static float overlap(const rotated_box *a, const rotated_box *b) {
    const float dx = b->x - a->x, dy = b->y - a->y, reach = a->radius + b->radius;
    if (!(dx * dx + dy * dy < reach * reach && a->area > 0 && b->area > 0))
        return 0;
    const float shared = fminf(shared_area(a, b), fminf(a->area, b->area));
    return shared / (a->area + b->area - shared);
}

static rotated_box load_box(const float *v, bool clockwise) {
    const float angle = clockwise ? v[4] : -v[4];
    return (rotated_box){v[0],
                         v[1],
                         sqrtf(v[2] * v[2] + v[3] * v[3]) / 2,
                         v[2] * v[3],
                         {fabsf(v[2]) / 2, fabsf(v[3]) / 2},
                         cosf(angle),
                         sinf(angle)};
}

static int64_t select_class(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                            void *scratch) {
    const rotated_params *p = call->node->params;
    const irr_selection *s = &p->selection;
    const float threshold = *(const float *)call->in[IOU_THRESHOLD];
    irr_ranking ranking = {.items = scratch};
    rotated_box *kept = (rotated_box *)(ranking.items + s->boxes);
    irr_rank_scores(&ranking, (const float *)call->in[SCORES] + (image * s->classes + label) * s->boxes,
                    s->boxes, *(const float *)call->in[SCORE_THRESHOLD]);
    int64_t length = 0;
    while (ranking.count && length < s->longest) {
        list[length] = irr_ranking_take(&ranking);
        kept[length] = load_box((const float *)call->in[BOXES] +
                                    (image * s->boxes + irr_candidate_index(list[length])) * NUMBERS,
                                p->clockwise);
        int64_t i = 0;
        while (i < length && !(overlap(&kept[i], &kept[length]) > threshold))
            i++;
        length += i == length;
    }
    return length;
}

static irr_status infer_rotated(irr_node *node) {
    rotated_params *p = node->params;
    const int64_t *dims = node->in[SCORES]->dims;
    int64_t most;
    IRR_TRY(irr_require_floats(node->in[SCORES], 3, "the scores"));
    IRR_TRY(irr_expect_float(node, BOXES));
    IRR_TRY(irr_expect_shape(node, BOXES, 3, (int64_t[]){dims[0], dims[2], NUMBERS}));
    for (int port = IOU_THRESHOLD; port <= SCORE_THRESHOLD; port++) {
        IRR_TRY(irr_expect_float(node, port));
        IRR_TRY(irr_expect_one_element(node, port));
    }
    IRR_TRY(irr_constant_int(node->in[MOST_PER_CLASS], &most));
    *p = (rotated_params){{.images = dims[0],
                           .classes = dims[1],
                           .boxes = dims[2],
                           .longest = irr_clamp(most, 0, dims[2]),
                           .most_per_image = -1,
                           .by_score = true,
                           .select = select_class},
                          .clockwise = true};
    IRR_TRY(irr_attr_bool(node, "clockwise", &p->clockwise));
    IRR_TRY(irr_attr_bool(node, "sort_result_descending", &p->selection.by_score));
    p->selection.across_images = p->selection.by_score;
    IRR_TRY(irr_selection_reserve(node));
    node->scratch_bytes =
        dims[2] * (int64_t)sizeof(irr_candidate) + p->selection.longest * (int64_t)sizeof(rotated_box);
    return irr_nms_set_outputs(node);
}

const irr_op irr_rotated_nms_ops[] = {
    {.type = "NMSRotated",
     .min_inputs = 5,
     .max_inputs = 5,
     .max_outputs = 3,
     .params_size = sizeof(rotated_params),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_rotated,
     .reference = irr_nms_run},
    {0},
};
