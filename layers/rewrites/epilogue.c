/* Fuses per-channel arithmetic, activations and residual sums into the node that produces their input. */
#include "layers/elementwise/activation.h"
#include "layers/elementwise/affine.h"
#include "layers/rewrites/patterns.h"
#include <math.h>

typedef enum step_kind { NOTHING, MULTIPLY, DIVIDE, ADD, SUBTRACT, SLOPE, ACTIVATE, RESIDUAL } step_kind;

enum { ANY_AXIS = -1 };

/* An element-wise node, as one step applied to one of its inputs. */
typedef struct step {
    step_kind kind;
    irr_value *data, *operand;
    int axis; /* along which a constant operand varies */
    irr_activation activation;
} step;

static step_kind arithmetic_of(const irr_node *node, int port) {
    if (!irr_broadcasts_from_the_end(node))
        return NOTHING;
    if (irr_node_is(node, "Add"))
        return ADD;
    if (irr_node_is(node, "Multiply"))
        return MULTIPLY;
    if (port != 0)
        return NOTHING;
    return irr_node_is(node, "Subtract") ? SUBTRACT
           : irr_node_is(node, "Divide") ? DIVIDE
           : irr_node_is(node, "PReLU")  ? SLOPE
                                         : NOTHING;
}

static step step_of(const irr_node *node, int port) {
    const step none = {NOTHING};
    if (port >= node->input_count || node->output_count != 1 || node->epilogue || node->fused)
        return none;
    step found = {.data = node->in[port], .axis = ANY_AXIS};
    const irr_value *out = node->out[0];
    if (out->sized_at_run_time || out->type != IRR_F32 || found.data->type != IRR_F32 ||
        found.data->constant || out->rank < 1 || !irr_same_shape(found.data, out) || !irr_count(out))
        return none;
    if (port == 0 && irr_activation_of(node, &found.activation)) {
        found.kind = ACTIVATE;
        return found;
    }
    if (node->input_count != 2 || !(found.kind = arithmetic_of(node, port)))
        return none;
    found.operand = node->in[1 - port];
    if (found.kind == SLOPE && found.operand->rank == 1 && out->rank >= 2 &&
        found.operand->dims[0] == out->dims[1] && found.operand->constant) {
        found.axis = 1;
        return found;
    }
    if (found.operand->constant)
        return irr_varies_along(found.operand, out, &found.axis) ? found : none;
    found.kind = found.kind == ADD && irr_same_shape(found.operand, out) && found.operand != found.data
                     ? RESIDUAL
                     : NOTHING;
    return found;
}

static bool fits(const irr_fusion *fusion, const step *next) {
    const irr_epilogue *steps = &fusion->steps;
    if (!next->kind || (next->axis != ANY_AXIS && next->axis != fusion->axis) ||
        steps->residual == IRR_RESIDUAL_LATE)
        return false;
    if (next->kind == SLOPE || next->kind == ACTIVATE)
        return !steps->activation.kind && !steps->scale;
    return next->kind != RESIDUAL || !steps->residual;
}

static irr_status ensure_array(irr_node *node, const float **array, float initial) {
    if (*array)
        return IRR_OK;
    const int64_t channels = irr_fusion_of(node)->channels;
    float *values = IRR_NEW(node->graph->region, float, channels + IRR_EPILOGUE_SLACK);
    IRR_ALLOCATED(*array = values);
    for (int64_t c = 0; initial != 0 && c < channels; c++)
        values[c] = initial;
    return IRR_OK;
}

/* Arithmetic goes into the first pair of factor and term while that is still the last thing done, else into
 * the second. */
static irr_status take_arithmetic(irr_node *node, const step *next, const float *operand, int64_t stride) {
    irr_fusion *fusion = node->epilogue;
    irr_epilogue *steps = &fusion->steps;
    const bool scales = next->kind == MULTIPLY || next->kind == DIVIDE;
    const bool early = !steps->activation.kind && !steps->scale && !(scales && steps->residual);
    IRR_TRY(ensure_array(node, early ? &steps->bias : &steps->shift, 0));
    if (scales || !early)
        IRR_TRY(ensure_array(node, early ? &steps->gain : &steps->scale, 1));
    float *factor = (float *)(early ? steps->gain : steps->scale),
          *term = (float *)(early ? steps->bias : steps->shift);
    for (int64_t c = 0; c < fusion->channels; c++) {
        const float value = operand[c * stride];
        if (next->kind == MULTIPLY) {
            factor[c] *= value;
            term[c] *= value;
        } else if (next->kind == DIVIDE) {
            factor[c] /= value;
            term[c] /= value;
        } else {
            term[c] += next->kind == ADD ? value : -value;
        }
    }
    return IRR_OK;
}

static irr_status take(irr_node *node, const step *next) {
    irr_fusion *fusion = node->epilogue;
    irr_epilogue *steps = &fusion->steps;
    if (next->kind == ACTIVATE) {
        steps->activation = next->activation;
        return IRR_OK;
    }
    if (next->kind == RESIDUAL) {
        steps->residual = steps->activation.kind || steps->scale ? IRR_RESIDUAL_LATE : IRR_RESIDUAL_EARLY;
        fusion->residual_port = node->input_count;
        return irr_node_append_input(node, next->operand);
    }
    const float *operand;
    IRR_TRY(irr_constant_data(next->operand, (const void **)&operand));
    const int64_t stride = irr_count(next->operand) > 1;
    if (next->kind != SLOPE)
        return take_arithmetic(node, next, operand, stride);
    steps->activation.kind = IRR_ACT_PRELU;
    IRR_TRY(ensure_array(node, &steps->slope, 0));
    for (int64_t c = 0; c < fusion->channels; c++)
        ((float *)steps->slope)[c] = operand[c * stride];
    return IRR_OK;
}

/* A factor that is zero after division, or not finite, does not distribute over a sum. */
static irr_status distributes(const step *next, bool *result) {
    *result = true;
    if (next->kind != MULTIPLY && next->kind != DIVIDE)
        return IRR_OK;
    const float *operand;
    IRR_TRY(irr_constant_data(next->operand, (const void **)&operand));
    for (int64_t i = 0; i < irr_count(next->operand); i++)
        *result &= fabsf(next->kind == DIVIDE ? 1 / operand[i] : operand[i]) < 1e15F;
    return IRR_OK;
}

static irr_status absorb(irr_node *producer, irr_node *node, const step *next) {
    IRR_TRY(take(producer, next));
    if (next->kind == RESIDUAL)
        irr_graph_move(producer, node);
    return irr_absorb(producer, node);
}

/* Replaces an element-wise node by one that has it as its epilogue, if `next` can then follow. Division is
 * left out, since with nothing but exact arithmetic around, a later Floor would notice the reciprocal. */
static irr_status start_run(irr_node *node, const step *next, irr_node **affine) {
    step first = step_of(node, 0);
    if (!first.kind)
        first = step_of(node, 1);
    if (!first.kind || first.kind == DIVIDE || next->kind == DIVIDE)
        return IRR_OK;
    const int axis = first.axis != ANY_AXIS   ? first.axis
                     : next->axis != ANY_AXIS ? next->axis
                                              : node->out[0]->rank > 1;
    irr_fusion trial = {.axis = axis,
                        .steps.residual = first.kind == RESIDUAL ? IRR_RESIDUAL_EARLY : IRR_RESIDUAL_NONE};
    trial.steps.activation.kind = first.kind == SLOPE ? IRR_ACT_PRELU : first.activation.kind;
    bool safe;
    IRR_TRY(distributes(&first, &safe));
    if (!safe || !fits(&trial, next))
        return IRR_OK;
    IRR_TRY(irr_graph_add(node->graph, node, &irr_op_affine, node->name, 1, &first.data, 1, affine));
    IRR_TRY(irr_value_set((*affine)->out[0], IRR_F32, first.data->rank, first.data->dims));
    IRR_TRY(irr_fusion_allow(*affine, axis));
    return absorb(*affine, node, &first);
}

static bool has_empty_input(const irr_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (!irr_count(node->in[i]))
            return true;
    return false;
}

/* Of a sum's two producers, the one just before it is tried first: it can stay where it is. */
static int first_port(const irr_node *node) {
    const irr_node *previous = node->previous;
    return node->input_count == 2 && node->in[1]->producer == previous;
}

irr_status irr_rewrite_epilogue(irr_node *node) {
    for (int attempt = 0; attempt < 4; attempt++) {
        const step next = step_of(node, first_port(node) ^ attempt % 2);
        if (!next.kind || next.data->use_count != 1)
            continue;
        irr_node *producer = next.data->producer;
        bool safe;
        IRR_TRY(distributes(&next, &safe));
        if (!safe || producer->output_count != 1 || has_empty_input(producer))
            continue;
        if (attempt >= 2 && producer->input_count)
            IRR_TRY(start_run(producer, &next, &producer));
        if (producer->epilogue && fits(producer->epilogue, &next) &&
            !(producer->op == &irr_op_affine && next.kind == DIVIDE))
            return absorb(producer, node, &next);
    }
    return IRR_OK;
}
