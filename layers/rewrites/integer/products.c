#include "layers/product/product.h"
#include "layers/rewrites/integer/lowering.h"
#include "layers/rewrites/integer/weights.h"
#include "runtime/graph/emitter.h"
#include <math.h>

/* Of a step: how far the code that pads may be from zero. Ranges stored in f16 put it up to 0.04 off. */
#define PADDING_ERROR 0.0625F

/* Sizes stay below this, so that the engines' positions cannot overflow. */
enum { LONGEST_REACH = 1 << 24 };

/* Weights for each output, below which a part of a sum is quicker in floats. */
enum { LEAST_PART = 16 };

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
    return f->border == IRR_BORDER_ZERO && ((f->transposed && !self->matrix) || irr_filter_reads_outside(f));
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

static bool takes(irr_byte_filter *self, const input *data) {
    self->zeros = data->zeros;
    self->zero_port = data->zero ? 2 : 0;
    return has_code_for_padding(self) &&
           (data->scales.count <= 1 || self->filter.src_channels * self->filter.dst_channels == 1);
}

/* Adds the integer node in front of the product; *added is NULL if no engine can run it. */
static irr_status add_filter(irr_node *product, irr_byte_filter self, const input *data,
                             const irr_integer_weights *weights, irr_node **added) {
    self.weight_offsets = weights->offsets;
    self.weight_zeros = weights->zeros;
    IRR_TRY(irr_add_in_place_of(product, &irr_op_byte_filter, data->zero ? 3 : 2,
                                (irr_value *[]){data->codes, weights->codes, data->zero}, added));
    const irr_per_channel scales = {weights->scales, self.filter.groups * self.filter.dst_channels};
    IRR_TRY(irr_actions_append(*added, &self.actions, (irr_action){IRR_ACTION_AFFINE, .gain = scales}));
    IRR_TRY(irr_actions_append(*added, &self.actions, (irr_action){IRR_ACTION_AFFINE, .gain = data->scales}));
    *(irr_byte_filter *)(*added)->params = self;
    if (!irr_byte_filter_runs(*added))
        *added = NULL;
    return IRR_OK;
}

/* The new node takes the place of `last`, which is the product or what converts its result. */
static irr_status replace(irr_node *product, irr_node *last, const input *data) {
    irr_byte_filter self = {0};
    irr_integer_weights weights = {0};
    if (describe(product, &self) && takes(&self, data))
        IRR_TRY(irr_integer_weights_of(product, product->in[1], &self.filter, &weights));
    if (!weights.codes)
        return IRR_OK;
    irr_node *added;
    if (product != last)
        irr_graph_move(product, last);
    IRR_TRY(add_filter(product, self, data, &weights, &added));
    if (added)
        irr_replace_node(last, added->out[0]);
    return IRR_OK;
}

/* Only a depthwise filter can take a grid for each channel. */
static bool find_input(const irr_value *value, bool by_channel, input *data) {
    irr_value *codes = irr_codes_behind(value);
    const irr_quantization *grid = codes ? codes->quantization : NULL;
    if (grid)
        *data = (input){codes, NULL, {grid->zeros, grid->count}, {grid->scales, grid->count}};
    return grid && (grid->count == 1 || (grid->axis == 1 && by_channel));
}

/* ---- A convolution of channels that were joined from different grids is a sum of one for each ---- */

static bool can_split(const irr_node *node, const irr_node *concat, irr_byte_filter *self) {
    bool fits = irr_node_is(node, "Convolution") && describe(node, self) &&
                self->filter.src_channels * self->filter.taps >= (int64_t)LEAST_PART * concat->input_count;
    for (int port = 0; fits && port < concat->input_count; port++) {
        input data;
        fits = concat->in[port]->dims[1] < concat->out[0]->dims[1] &&
               find_input(concat->in[port], false, &data) && takes(self, &data);
    }
    return fits;
}

static irr_status replace_by_sum(irr_node *node, const irr_node *concat) {
    irr_byte_filter self = {0};
    irr_integer_weights whole = {0};
    if (can_split(node, concat, &self))
        IRR_TRY(irr_integer_weights_of(node, node->in[1], &self.filter, &whole));
    if (!whole.codes)
        return IRR_OK;
    IRR_TRY(irr_insert_reshape(node, node->in[1]->rank, node->in[1]->dims, &whole.codes));
    irr_value *sum = NULL;
    for (int64_t port = 0, first = 0; port < concat->input_count; port++, first += self.filter.src_channels) {
        input data = {0};
        find_input(concat->in[port], false, &data);
        takes(&self, &data);
        self.filter.src_channels = concat->in[port]->dims[1];
        irr_emitter emitter = irr_emitter_before(node);
        irr_value *one = irr_emit_ints(&emitter, IRR_INTS(1));
        irr_integer_weights part = whole;
        part.codes = irr_emit(&emitter, "Slice",
                              IRR_VALUES(whole.codes, irr_emit_ints(&emitter, IRR_INTS(first)),
                                         irr_emit_ints(&emitter, IRR_INTS(first + self.filter.src_channels)),
                                         one, one),
                              NULL);
        IRR_TRY(emitter.status);
        irr_node *added;
        IRR_TRY(add_filter(node, self, &data, &part, &added));
        if (!added)
            return IRR_OK;
        added->flops *= (double)self.filter.src_channels / (double)concat->out[0]->dims[1];
        if (sum)
            IRR_TRY(irr_append_operand(added, IRR_COMBINE_ADD, sum, IRR_SPREAD_WHOLE));
        sum = added->out[0];
    }
    irr_replace_node(node, sum);
    return IRR_OK;
}

irr_status irr_lower_product(irr_node *node) {
    const irr_node *concat = irr_made_by(node->in[0], "Concat");
    if (concat)
        return replace_by_sum(node, concat);
    input data;
    return find_input(node->in[0], is_convolution(node), &data) ? replace(node, node, &data) : IRR_OK;
}

/* ---- Products that the file has in i32 ---- */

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
