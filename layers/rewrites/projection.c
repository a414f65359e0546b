/* A MatMul or a Convolution by compressed weights becomes a Projection. That of a MatMul takes in its
 * siblings on the same input, the Multiply of a gate, and the RMS norm before it. Nodes keep their epilogues,
 * so none of them is inferred again. */
#include "layers/product/compressed/projection.h"
#include "layers/convolution/patch.h"
#include "layers/rewrites/patterns.h"
#include "layers/statistics/rms_norm.h"
#include <string.h>

enum { FURTHEST = 256 /* nodes back to a sibling */ };

/* Fewer weights take little memory even as floats, and their convolutions gain more from the other kernels.
 */
enum { LEAST_FILTER_WEIGHTS = 1 << 16 };

/* Those are for the integer kernels. */
static bool is_quantized(const irr_value *value) {
    while (!value->quantization &&
           (irr_only_reshapes(value->producer) || irr_node_is(value->producer, "Transpose")))
        value = value->producer->in[0];
    return value->quantization || irr_node_is(value->producer, "FakeQuantize");
}

static bool describe(const irr_node *node, irr_projection_part *part) {
    if (!irr_node_is(node, "MatMul") || !node->epilogue || !node->in[1]->constant ||
        is_quantized(node->in[0]))
        return false;
    const irr_product *product = node->params;
    const bool transposed =
        product->b.row == 1 && (product->b.column == product->depth || product->columns == 1);
    part->steps = irr_fusion_of(node)->steps;
    return (transposed || (product->b.column == 1 && product->b.row == product->columns)) &&
           irr_compressed_describe(node->in[1], product->columns, product->depth, transposed,
                                   &part->matrix) &&
           (!irr_compressed_is_plain_f16(&part->matrix) || irr_attr_text(node, IRR_STREAMED_ATTRIBUTE));
}

static bool can_join(const irr_node *sibling, const irr_node *node, const irr_projection_part *part) {
    if (sibling->op != &irr_op_projection || sibling->in[0] != node->in[0] ||
        !((const irr_projection *)sibling->params)->product)
        return false;
    const irr_projection *self = sibling->params;
    const irr_product *a = self->product, *b = node->params;
    const irr_compressed_matrix *matrix = &self->parts->matrix;
    return self->part_count < IRR_MOST_PARTS && !self->parts->steps.residual && !part->steps.residual &&
           matrix->packed.group == part->matrix.packed.group &&
           irr_compressed_has_integers(matrix) == irr_compressed_has_integers(&part->matrix) &&
           a->rows == b->rows && a->depth == b->depth && a->batch.rank == b->batch.rank &&
           !memcmp(a->batch.dims, b->batch.dims, sizeof a->batch.dims) && !memcmp(&a->a, &b->a, sizeof a->a);
}

static irr_status join(irr_node *sibling, irr_node *node, const irr_projection_part *part) {
    irr_projection *self = sibling->params;
    irr_value **outputs = IRR_NEW(node->graph->region, irr_value *, IRR_MOST_PARTS);
    IRR_ALLOCATED(outputs);
    for (irr_node *between = sibling->next, *next; between != node; between = next) {
        next = between->next;
        if (between->output_count && between->out[0]->constant)
            irr_graph_move(between, sibling);
    }
    sibling->out = memcpy(outputs, sibling->out, (size_t)sibling->output_count * sizeof(irr_value *));
    irr_node_take_output(sibling, sibling->output_count++, node->out[0]);
    irr_node_set_input(sibling, IRR_PROJECTION_WEIGHTS + self->part_count, node->in[1]);
    self->parts[self->part_count++] = *part;
    sibling->flops += node->flops;
    irr_graph_remove(node);
    IRR_TRY(irr_note_fused(sibling, node->type));
    return node->fused ? irr_note_fused(sibling, node->fused) : IRR_OK;
}

static irr_status convert(irr_node *node, const irr_projection *lone) {
    irr_projection *self = irr_region_copy(node->graph->region, lone, sizeof *lone);
    IRR_ALLOCATED(self);
    self->part_count = 1;
    irr_value *residual = (irr_value *)irr_residual_value(node);
    if (residual)
        irr_node_set_input(node, --node->input_count, NULL);
    while (node->input_count < IRR_PROJECTION_RESIDUAL)
        IRR_TRY(irr_node_append_input(node, node->in[IRR_PROJECTION_WEIGHTS]));
    node->op = &irr_op_projection;
    node->params = self;
    node->epilogue = NULL;
    return residual ? irr_node_append_input(node, residual) : IRR_OK;
}

static irr_status convert_convolution(irr_node *node) {
    const irr_filter *filter = node->params;
    irr_value *weights = node->in[1];
    if (!node->epilogue || irr_count(weights) < LEAST_FILTER_WEIGHTS || !irr_count(node->in[0]) ||
        !irr_count(node->out[0]) || is_quantized(node->in[0]))
        return IRR_OK;
    irr_projection lone = {.rows = filter->batch * filter->dst_pixels,
                           .copy_row = irr_copy_patch,
                           .argument = filter,
                           .parts = {{.steps = irr_fusion_of(node)->steps}}};
    irr_compressed_matrix *matrix = &lone.parts->matrix;
    if (!irr_compressed_describe(weights, filter->dst_channels, filter->src_channels * filter->taps, true,
                                 matrix) ||
        irr_compressed_is_plain_f16(matrix) || (filter->taps > 1 && matrix->packed.spans > 1))
        return IRR_OK;
    matrix->taps = filter->taps;
    return convert(node, &lone);
}

irr_status irr_rewrite_projection(irr_node *node) {
    if (irr_node_is(node, "Convolution"))
        return convert_convolution(node);
    irr_projection_part part;
    if (!describe(node, &part))
        return IRR_OK;
    irr_node *sibling = node->in[0]->use_count > 1 ? node->previous : NULL;
    for (int i = 0; sibling && sibling != node->in[0]->producer && i < FURTHEST;
         i++, sibling = sibling->previous)
        if (can_join(sibling, node, &part))
            return join(sibling, node, &part);
    const irr_product *product = node->params;
    return convert(node, &(irr_projection){.rows = irr_batch_count(&product->batch) * product->rows,
                                           .product = product,
                                           .streamed = irr_attr_text(node, IRR_STREAMED_ATTRIBUTE),
                                           .parts = {part}});
}

static irr_status take_gate(irr_node *node) {
    irr_node *next = node->output_count == 2 ? irr_only_consumer(node->out[0]) : NULL;
    if (!next || next != irr_only_consumer(node->out[1]) || !irr_node_is(next, "Multiply") ||
        !irr_same_shape(node->out[0], node->out[1]))
        return IRR_OK;
    ((irr_projection *)node->params)->gated = true;
    irr_node_take_output(node, 0, next->out[0]);
    node->output_count = 1;
    irr_graph_remove(next);
    return irr_note_fused(node, next->type);
}

static irr_status take_norm(irr_node *node) {
    irr_projection *self = node->params;
    const irr_value *x = node->in[0];
    const irr_node *norm = x->producer;
    const int64_t depth = self->product->depth;
    if (norm->op != &irr_op_rms_norm || x->use_count != 1 || x->dims[x->rank - 1] != depth ||
        self->product->a.column != 1)
        return IRR_OK;
    if (norm->input_count > 1) {
        const void *gain;
        IRR_TRY(irr_constant_data(norm->in[1], &gain));
        IRR_ALLOCATED(self->gain = irr_region_copy(node->graph->region, gain, irr_bytes(norm->in[1])));
    }
    self->normalizes = true;
    self->eps = *(const float *)norm->params;
    irr_node_set_input(node, 0, norm->in[0]);
    return irr_note_fused(node, norm->type);
}

irr_status irr_rewrite_around_projection(irr_node *node) {
    if (node->op != &irr_op_projection || !((const irr_projection *)node->params)->product)
        return IRR_OK;
    IRR_TRY(take_gate(node));
    return take_norm(node);
}
