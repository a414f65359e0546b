#include "layers/product/product.h"
#include "layers/rewrites/integer/lowering.h"
#include "layers/rewrites/integer/weights.h"
#include <math.h>

/* Of a step: how far the code that pads may be from zero. Ranges stored in f16 put it up to 0.04 off. */
#define PADDING_ERROR 0.0625F

/* Sizes stay below this, so that the engines' positions cannot overflow. */
enum { LONGEST_REACH = 1 << 24 };

static bool is_convolution(const irr_node *node) {
    return irr_node_is(node, "Convolution") || irr_node_is(node, "GroupConvolution") ||
           irr_node_is(node, "ConvolutionBackpropData") || irr_node_is(node, "GroupConvolutionBackpropData");
}

static bool has_constant_weights(const irr_node *node) {
    return (irr_node_is(node, "MatMul") || is_convolution(node)) && node->in[1]->constant &&
           irr_count(node->in[0]) && irr_count(node->out[0]);
}

bool irr_has_integer_weights(const irr_node *node) {
    return has_constant_weights(node) && irr_looks_quantized(node->in[1]);
}

/* A MatMul is a filter of one tap over its rows. Weights of [depth, columns] lie as backward-data has them.
 */
static bool describe_matrix(const irr_node *node, irr_filter *filter) {
    const irr_product *product = node->params;
    const int64_t rows = irr_count(node->out[0]) / product->columns;
    const irr_filter_axis one = {1, 1, 1, 1, 1, 0}, along = {rows, rows, 1, 1, 1, 0};
    *filter = (irr_filter){1,
                           1,
                           product->depth,
                           product->columns,
                           {one, one, along},
                           rows,
                           rows,
                           1,
                           .transposed = product->b.row != 1};
    return node->in[1]->rank >= 2 && irr_count(node->in[1]) == product->depth * product->columns &&
           (product->a.column == 1 || product->depth == 1) &&
           (product->a.row == product->depth || product->rows == 1);
}

static bool describe(const irr_node *node, irr_byte_filter *self) {
    self->matrix = !is_convolution(node);
    self->actions.axis = self->matrix ? node->out[0]->rank - 1 : 1;
    if (self->matrix)
        return describe_matrix(node, &self->filter);
    self->filter = *(const irr_filter *)node->params;
    bool fits = true;
    for (const irr_filter_axis *a = self->filter.axes; a < self->filter.axes + IRR_FILTER_AXES; a++)
        fits &= a->src + a->dst + a->stride + irr_max(a->pad, -a->pad) + irr_filter_extent(a) < LONGEST_REACH;
    return fits;
}

static bool pads_with_zeros(const irr_byte_filter *self) {
    const irr_filter *f = &self->filter;
    bool pads = f->transposed && !self->matrix;
    for (const irr_filter_axis *a = f->axes; a < f->axes + IRR_FILTER_AXES; a++)
        pads |= a->pad > 0 || (a->dst - 1) * a->stride + irr_filter_extent(a) - a->pad > a->src;
    return pads && f->border == IRR_BORDER_ZERO;
}

static bool has_code_for_padding(const irr_byte_filter *self) {
    for (int64_t c = 0; pads_with_zeros(self) && c < self->zeros.count; c++)
        if (!(fabsf(self->zeros.values[c] - (float)irr_zero_code(self->zeros, c)) <= PADDING_ERROR))
            return false;
    return true;
}

/* The codes that a product reads, and what they stand for. */
typedef struct input {
    irr_value *codes, *zero;
    irr_per_channel zeros, scales;
} input;

/* The new node takes the place of `last`, which is the product or what converts its result. */
static irr_status replace(irr_node *product, irr_node *last, const input *data) {
    irr_byte_filter self = {.zeros = data->zeros, .zero_port = data->zero ? 2 : 0};
    if (!describe(product, &self) || !has_code_for_padding(&self) ||
        (data->scales.count > 1 && self.filter.src_channels * self.filter.dst_channels > 1))
        return IRR_OK;
    irr_integer_weights weights;
    IRR_TRY(irr_integer_weights_of(product, product->in[1], &self.filter, &weights));
    if (!weights.codes)
        return IRR_OK;
    self.weight_offsets = weights.offsets;
    self.weight_zeros = weights.zeros;
    irr_node *added;
    irr_graph_move(product, last);
    IRR_TRY(irr_add_in_place_of(product, &irr_op_byte_filter, data->zero ? 3 : 2,
                                (irr_value *[]){data->codes, weights.codes, data->zero}, &added));
    const irr_per_channel scales = {weights.scales, self.filter.groups * self.filter.dst_channels};
    IRR_TRY(irr_actions_append(added, &self.actions, (irr_action){IRR_ACTION_AFFINE, .gain = scales}));
    IRR_TRY(irr_actions_append(added, &self.actions, (irr_action){IRR_ACTION_AFFINE, .gain = data->scales}));
    *(irr_byte_filter *)added->params = self;
    if (irr_byte_filter_runs(added))
        irr_replace_node(last, added->out[0]);
    else
        irr_graph_remove(added);
    return IRR_OK;
}

/* Only a depthwise filter can take a grid for each channel. */
irr_status irr_lower_product(irr_node *node) {
    irr_value *codes = irr_codes_behind(node->in[0]);
    const irr_quantization *grid = codes ? codes->quantization : NULL;
    if (!grid || (grid->count > 1 && (grid->axis != 1 || !is_convolution(node))))
        return IRR_OK;
    return replace(node, node,
                   &(input){codes, NULL, {grid->zeros, grid->count}, {grid->scales, grid->count}});
}

static irr_value *widened_bytes(const irr_value *value) {
    const irr_node *convert = irr_made_by(value, "Convert");
    return convert && convert->in[0]->type == IRR_U8 ? convert->in[0] : NULL;
}

/* The product's data is Convert(u8), less a scalar that is constant or Convert(u8) too. */
irr_status irr_lower_whole_product(irr_node *convert) {
    const irr_value *sums = convert->in[0];
    irr_node *product = sums->producer;
    if (convert->out[0]->type != IRR_F32 || sums->type != IRR_I32 || sums->use_count != 1 ||
        !has_constant_weights(product) || product->in[1]->type != IRR_I32)
        return IRR_OK;
    const irr_node *difference = irr_made_by(product->in[0], "Subtract");
    input data = {.codes = widened_bytes(difference ? difference->in[0] : product->in[0])};
    if (!data.codes || !irr_same_shape(data.codes, product->in[0]) ||
        (difference && irr_count(difference->in[1]) != 1))
        return IRR_OK;
    if (difference && difference->in[1]->constant) {
        float *zero = IRR_NEW(convert->graph->region, float, 1);
        IRR_ALLOCATED(zero);
        IRR_TRY(irr_constant_float(difference->in[1], zero));
        data.zeros = (irr_per_channel){zero, 1};
        return *zero >= 0 && *zero <= UINT8_MAX ? replace(product, convert, &data) : IRR_OK;
    }
    data.zero = difference ? widened_bytes(difference->in[1]) : NULL;
    return data.zero || !difference ? replace(product, convert, &data) : IRR_OK;
}
