/* Detectron's two plain makers of lists of boxes: priors repeated over a grid, and the best of some regions.
 */
#include "layers/detection/boxes.h"
#include "runtime/graph/emitter.h"

enum { PRIORS, FEATURES, IMAGE };

typedef struct grid_params {
    int64_t rows, columns;
    float step_y, step_x;
} grid_params;

/* Empty constants of the same height and width take the place of the maps, so the grid is a constant too. */
static irr_status let_go_of_maps(irr_node *node) {
    irr_emitter emitter = irr_emitter_before(node);
    for (int port = FEATURES; port <= IMAGE; port++) {
        const int64_t dims[] = {0, 0, node->in[port]->dims[2], node->in[port]->dims[3]};
        irr_value *empty = irr_emit_copied(&emitter, IRR_F32, 4, dims, dims);
        IRR_TRY(emitter.status);
        irr_node_set_input(node, port, empty);
    }
    return IRR_OK;
}

static irr_status infer_grid(irr_node *node) {
    grid_params *p = node->params;
    bool flat = true;
    IRR_TRY(irr_require_floats(node->in[PRIORS], 2, "the priors"));
    IRR_TRY(irr_expect_rank(node, FEATURES, 4, 4));
    IRR_TRY(irr_expect_rank(node, IMAGE, 4, 4));
    const int64_t *map = node->in[FEATURES]->dims, *image = node->in[IMAGE]->dims;
    const int64_t dims[] = {map[2], map[3], node->in[PRIORS]->dims[0], 4};
    IRR_TRY(irr_expect_shape(node, PRIORS, 2, dims + 2));
    IRR_TRY(irr_attr_bool(node, "flatten", &flat));
    IRR_TRY(irr_attr_int_array(node, "h", 1, 0, map[2], &p->rows));
    IRR_TRY(irr_attr_int_array(node, "w", 1, 0, map[3], &p->columns));
    IRR_TRY(irr_attr_float(node, "stride_y", &p->step_y));
    IRR_TRY(irr_attr_float(node, "stride_x", &p->step_x));
    p->rows = p->rows ? p->rows : map[2];
    p->columns = p->columns ? p->columns : map[3];
    p->step_y = p->step_y != 0 ? p->step_y : (float)image[2] / (float)p->rows;
    p->step_x = p->step_x != 0 ? p->step_x : (float)image[3] / (float)p->columns;
    IRR_TRY(let_go_of_maps(node));
    return flat ? irr_value_set(node->out[0], IRR_F32, 2, (int64_t[]){irr_dims_product(dims, 0, 3), 4})
                : irr_value_set(node->out[0], IRR_F32, 4, dims);
}

/* A grid that is smaller than the feature map is followed by zeros. */
static irr_status run_grid(const irr_call *call) {
    const grid_params *p = call->node->params;
    const int64_t count = call->node->in[PRIORS]->dims[0], filled = 4 * p->rows * p->columns * count;
    const float *priors = call->in[PRIORS];
    float *dst = call->out[0];
    memset(dst + filled, 0, (size_t)(irr_count(call->node->out[0]) - filled) * sizeof *dst);
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t column = 0; column < p->columns; column++) {
            const float x = p->step_x * ((float)column + 0.5F), y = p->step_y * ((float)row + 0.5F);
            for (int64_t i = 0; i < count; i++, dst += 4) {
                const irr_box prior = irr_box_load(priors + 4 * i);
                irr_box_store(dst, (irr_box){prior.x0 + x, prior.y0 + y, prior.x1 + x, prior.y1 + y});
            }
        }
    return IRR_OK;
}

static irr_status infer_best(irr_node *node) {
    int64_t most = 0;
    IRR_TRY(irr_require_floats(node->in[1], 1, "the scores"));
    const int64_t count = node->in[1]->dims[0];
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_expect_shape(node, 0, 2, (int64_t[]){count, 4}));
    IRR_REQUIRE(count <= IRR_MAX_CANDIDATES, "there are too many regions");
    IRR_TRY(irr_attr_int_array(node, "max_rois", 1, 0, INT32_MAX, &most));
    node->work_bytes = count * (int64_t)sizeof(irr_candidate);
    return irr_value_set(node->out[0], IRR_F32, 2, (int64_t[]){most, 4});
}

static irr_status run_best(const irr_call *call) {
    irr_ranking ranking = {.items = call->work, .count = call->node->in[1]->dims[0]};
    for (int64_t i = 0; i < ranking.count; i++)
        ranking.items[i] = irr_candidate_of(((const float *)call->in[1])[i], i);
    irr_ranking_start(&ranking);
    for (int64_t row = 0; row < call->node->out[0]->dims[0]; row++) {
        irr_box box = {0};
        if (ranking.count)
            box = irr_box_load((const float *)call->in[0] +
                               4 * irr_candidate_index(irr_ranking_take(&ranking)));
        irr_box_store((float *)call->out[0] + 4 * row, box);
    }
    return IRR_OK;
}

const irr_op irr_detectron_lists_ops[] = {
    {.type = "ExperimentalDetectronPriorGridGenerator",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(grid_params),
     .infer = infer_grid,
     .reference = run_grid},
    {.type = "ExperimentalDetectronTopKROIs",
     .min_inputs = 2,
     .max_inputs = 2,
     .infer = infer_best,
     .reference = run_best},
    {0},
};
