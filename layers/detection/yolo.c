/* RegionYolo and ReorgYolo. */
#include "layers/common/operands.h"
#include "layers/common/view.h"
#include "layers/kernels/epilogue.h"
#include "layers/kernels/lines.h"
#include <math.h>
#include <string.h>

/* ---- RegionYolo ---- */

/* An anchor's channels are the coordinates, the objectness and the classes. */
typedef struct region_params {
    int64_t coordinates, classes;
    int64_t anchors, cells; /* anchors of all images */
    bool softmax;
} region_params;

static int64_t channels_per_anchor(const region_params *p) {
    return p->coordinates + 1 + p->classes;
}

static irr_status set_flattened_output(irr_node *node) {
    const irr_value *input = node->in[0];
    int64_t dims[IRR_MAX_RANK];
    int first, last, rank = 0;
    IRR_TRY(irr_attr_axis(node, "axis", 1, input->rank, &first));
    IRR_TRY(irr_attr_axis(node, "end_axis", -1, input->rank, &last));
    IRR_REQUIRE(first <= last, "'axis' comes after 'end_axis'");
    for (int axis = 0; axis < input->rank; axis = axis == first ? last + 1 : axis + 1)
        dims[rank++] = axis == first ? irr_dims_product(input->dims, first, last + 1) : input->dims[axis];
    return irr_value_set(node->out[0], IRR_F32, rank, dims);
}

static irr_status infer_region(irr_node *node) {
    const irr_value *input = node->in[0];
    region_params *p = node->params;
    int64_t *mask, anchors = 0;
    int mask_count;
    *p = (region_params){.coordinates = 4, .softmax = true};
    IRR_TRY(irr_require_floats(input, 4, "the input"));
    IRR_TRY(irr_attr_int_array(node, "coords", 1, 2, INT32_MAX, &p->coordinates));
    IRR_TRY(irr_attr_int_array(node, "classes", 1, 0, INT32_MAX, &p->classes));
    IRR_TRY(irr_attr_int_array(node, "num", 1, 0, INT32_MAX, &anchors));
    IRR_TRY(irr_attr_ints(node, "mask", &mask, &mask_count));
    IRR_TRY(irr_attr_bool(node, "do_softmax", &p->softmax));
    if (!p->softmax)
        anchors = mask_count;
    IRR_REQUIRE(input->dims[1] == irr_size_mul(anchors, channels_per_anchor(p)),
                "the input %s must have %lld channels for each of %lld anchors", IRR_SHAPE_TEXT(input),
                (long long)channels_per_anchor(p), (long long)anchors);
    p->anchors = irr_size_mul(input->dims[0], anchors);
    p->cells = irr_dims_product(input->dims, 2, 4);
    return p->softmax ? set_flattened_output(node) : irr_output_like_input(node);
}

static float region_value(const region_params *p, const float *cell, int64_t channel) {
    const float x = cell[channel * p->cells];
    if (channel >= 2 && channel < p->coordinates)
        return x;
    if (!p->softmax || channel <= p->coordinates)
        return 1 / (1 + expf(-x));
    double total = 0;
    for (int64_t other = p->coordinates + 1; other < channels_per_anchor(p); other++)
        total += expf(cell[other * p->cells] - x);
    return (float)(1 / total);
}

static irr_status region_reference(const irr_call *call) {
    const region_params *p = call->node->params;
    const int64_t channels = channels_per_anchor(p);
    float *dst = call->out[0];
    for (int64_t anchor = 0; anchor < p->anchors; anchor++)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t cell = 0; cell < p->cells; cell++)
                *dst++ = region_value(p, (const float *)call->in[0] + anchor * channels * p->cells + cell,
                                      channel);
    return IRR_OK;
}

static void activate_anchors(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    static const irr_epilogue sigmoid = {.activation = {.kind = IRR_ACT_SIGMOID}};
    const irr_call *call = argument;
    const region_params *p = call->node->params;
    const irr_features features = irr_node_features(call->node);
    const irr_epilogue_kernels *kernels = IRR_KERNELS_FOR(irr_epilogue_kernels, features);
    const int64_t sizes = 2 * p->cells, objectness = p->coordinates * p->cells,
                  classes = objectness + p->cells;
    const int64_t length = channels_per_anchor(p) * p->cells;
    for (int64_t anchor = begin; anchor < end; anchor++) {
        const float *src = (const float *)call->in[0] + anchor * length;
        float *dst = (float *)call->out[0] + anchor * length;
        kernels->planes(&sigmoid, &(irr_epilogue_rows){.src = src, .dst = dst, .rows = 1, .length = sizes});
        memcpy(dst + sizes, src + sizes, (size_t)(objectness - sizes) * sizeof(float));
        kernels->planes(&sigmoid,
                        &(irr_epilogue_rows){.src = src + objectness,
                                             .dst = dst + objectness,
                                             .rows = 1,
                                             .length = (p->softmax ? classes : length) - objectness});
        if (p->softmax && p->classes)
            IRR_KERNELS_FOR(irr_softmax_kernels, features)
                ->softmax(false, &(irr_lines){src + classes, dst + classes, p->cells, p->classes, 1, p->cells,
                                              1, p->cells});
    }
}

static irr_status run_region(const irr_call *call) {
    const region_params *p = call->node->params;
    irr_parallel(call, p->anchors, (double)(channels_per_anchor(p) * p->cells), activate_anchors,
                 (void *)call);
    return IRR_OK;
}

static void offer_region(const irr_node *node, irr_offers *offers) {
    static const irr_impl region = {.name = "region", .run = run_region};
    irr_offer_add(offers, (irr_offer){.impl = &region, .cost = (double)irr_count(node->in[0])});
}

/* ---- ReorgYolo ---- */

static irr_status infer_reorg(irr_node *node) {
    const int64_t *dims = node->in[0]->dims;
    int64_t *strides;
    int count;
    IRR_TRY(irr_expect_rank(node, 0, 4, 4));
    IRR_TRY(irr_attr_ints(node, "stride", &strides, &count));
    const int64_t s = count ? strides[0] : 0;
    IRR_REQUIRE(s > 0 && s <= INT32_MAX && dims[1] % (s * s) == 0 && dims[2] % s == 0 && dims[3] % s == 0,
                "the stride %lld does not suit the input %s", (long long)s, IRR_SHAPE_TEXT(node->in[0]));
    *(int64_t *)node->params = s;
    return irr_value_set(node->out[0], node->in[0]->type, 4,
                         (int64_t[]){dims[0], irr_size_mul(dims[1], s * s), dims[2] / s, dims[3] / s});
}

/* Darknet reads the input as if it had fewer and larger planes, and writes the result in the input's shape.
 */
static irr_status reorg_reference(const irr_call *call) {
    const int64_t *dims = call->node->in[0]->dims, s = *(const int64_t *)call->node->params;
    const int64_t read[] = {dims[0], dims[1] / (s * s), dims[2], s, dims[3], s};
    irr_view src = irr_view_dense(call->node->in[0]->type, IRR_LENGTH(read), read, call->in[0]);
    irr_view_permute(&src, (const int[]){0, 3, 5, 1, 2, 4});
    const irr_view dst = irr_view_dense(src.type, src.rank, src.dims, call->out[0]);
    irr_view_copy(call, &dst, &src);
    return IRR_OK;
}

const irr_op irr_yolo_ops[] = {
    {.type = "RegionYolo",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(region_params),
     .infer = infer_region,
     .reference = region_reference,
     .offer = offer_region},
    {.type = "ReorgYolo",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(int64_t),
     .infer = infer_reorg,
     .reference = reorg_reference},
    {0},
};
