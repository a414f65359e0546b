#include "layers/elementwise/affine.h"
#include "layers/common/conversion.h"
#include "layers/common/operands.h"

/* Each tensor as rows: pixels of contiguous channels, or planes of one channel. */
typedef struct pass {
    const irr_call *call;
    bool planes;
    int64_t length, pieces; /* of a row; a plane is cut into pieces */
} pass;

enum { PIECE = 4096, STAGED = 1024 };

/* Dense pixels of few channels are taken in groups, as one long pixel. node->state is the epilogue for that.
 */
enum { FEW_CHANNELS = 31, GROUP = 64 };

static int64_t row_stride(const irr_value *value, int64_t length) {
    return value && value->pitch ? value->pitch : length;
}

typedef void epilogue_fn(const irr_epilogue *epilogue, const irr_epilogue_rows *rows);

/* For a node that has taken in a Convert, whose tensors are dense. The span starts at element `start`. */
static void apply_and_convert(const pass *self, epilogue_fn *fn, const irr_epilogue *steps,
                              irr_epilogue_rows span, int64_t start) {
    const irr_node *node = self->call->node;
    const irr_type type = node->out[0]->type;
    const int64_t width = irr_min(span.length, STAGED), height = STAGED / width;
    _Alignas(64) float staged[STAGED];
    for (int64_t row = 0; row < span.rows; row += height)
        for (int64_t i = 0; i < span.length; i += width) {
            const int64_t at = row * span.length + i;
            irr_epilogue_rows part = span;
            part.src += at;
            part.residual = span.residual ? span.residual + at : NULL;
            part.dst = staged;
            part.rows = irr_min(height, span.rows - row);
            part.length = irr_min(width, span.length - i);
            part.channel += self->planes ? 0 : i;
            fn(steps, &part);
            irr_convert_run(node, IRR_F32, staged, type,
                            (char *)self->call->out[0] + (start + at) * irr_type_size(type),
                            part.rows * part.length);
        }
}

/* A `group` above 1 makes each row of the span that many rows of the tensors. */
static void apply_rows(const pass *self, int64_t row, int64_t rows, int64_t first, int64_t length,
                       int64_t group) {
    const irr_call *call = self->call;
    const irr_node *node = call->node;
    const irr_fusion *fusion = irr_fusion_of(node);
    const irr_epilogue_kernels *kernels = IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(node));
    const int64_t src = row_stride(node->in[0], self->length), dst = row_stride(node->out[0], self->length),
                  residual = row_stride(irr_residual_value(node), self->length);
    irr_epilogue_rows span = {.src = (const float *)call->in[0] + row * src + first,
                              .src_stride = src * group,
                              .dst_stride = dst * group,
                              .residual_stride = residual * group,
                              .rows = rows,
                              .length = length * group,
                              .channel = self->planes ? row % fusion->channels : 0};
    if (fusion->residual_port)
        span.residual = irr_residual_data(call) + row * residual + first;
    epilogue_fn *fn = self->planes ? kernels->planes : kernels->pixels;
    const irr_epilogue *steps = group > 1 ? node->state : &fusion->steps;
    if (node->out[0]->type != IRR_F32) {
        apply_and_convert(self, fn, steps, span, row * dst + first);
        return;
    }
    span.dst = (float *)call->out[0] + row * dst + first;
    fn(steps, &span);
}

static void apply(const pass *self, int64_t row, int64_t rows, int64_t first, int64_t length) {
    if (!self->call->node->state) {
        apply_rows(self, row, rows, first, length, 1);
        return;
    }
    const int64_t rest = rows % GROUP;
    if (rows > rest)
        apply_rows(self, row, rows / GROUP, first, length, GROUP);
    if (rest)
        apply_rows(self, row + rows - rest, 1, first, length, rest);
}

static void run_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const pass *self = argument;
    if (!self->planes)
        apply(self, begin, end - begin, 0, self->length);
    for (int64_t item = begin; self->planes && item < end; item++) {
        const int64_t first = item % self->pieces * PIECE;
        apply(self, item / self->pieces, 1, first, irr_min(PIECE, self->length - first));
    }
}

static pass describe(const irr_node *node, irr_layout layout) {
    const irr_value *out = node->out[0];
    const irr_fusion *fusion = irr_fusion_of(node);
    const int64_t inner = layout == IRR_PLAIN ? irr_dims_product(out->dims, fusion->axis + 1, out->rank) : 1;
    return inner > 1 ? (pass){NULL, true, inner, irr_ceil_div(inner, PIECE)}
                     : (pass){NULL, false, fusion->channels, 1};
}

static irr_status prepare(irr_node *node) {
    const pass rows_of = describe(node, node->out[0]->layout);
    const int64_t channels = rows_of.length;
    if (rows_of.planes || channels > FEW_CHANNELS || row_stride(node->in[0], channels) != channels ||
        row_stride(node->out[0], channels) != channels ||
        row_stride(irr_residual_value(node), channels) != channels)
        return IRR_OK;
    irr_epilogue *steps = node->state = IRR_NEW(node->graph->region, irr_epilogue, 1);
    IRR_ALLOCATED(steps);
    *steps = irr_fusion_of(node)->steps;
    const float **arrays[] = {&steps->gain, &steps->bias, &steps->slope, &steps->scale, &steps->shift};
    for (int k = 0; k < IRR_LENGTH(arrays); k++) {
        if (!*arrays[k])
            continue;
        float *repeated = IRR_NEW(node->graph->region, float, GROUP *channels + IRR_EPILOGUE_SLACK);
        IRR_ALLOCATED(repeated);
        for (int64_t c = 0; c < GROUP * channels; c++)
            repeated[c] = (*arrays[k])[c % channels];
        *arrays[k] = repeated;
    }
    return IRR_OK;
}

static irr_status run(const irr_call *call) {
    pass self = describe(call->node, call->node->out[0]->layout);
    self.call = call;
    const int64_t items = irr_count(call->node->out[0]) / self.length * self.pieces;
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_range, &self);
    return IRR_OK;
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    const int64_t *dims = call->node->out[0]->dims;
    const pass self = {call, false, dims[1], 1};
    apply(&self, (image * dims[2] + begin) * dims[3], (end - begin) * dims[3], 0, dims[1]);
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    (void)node;
    *first = begin;
    *past = end;
}

static const irr_impl affine = {.name = "affine",
                                .prepare = prepare,
                                .run = run,
                                .pitched = true,
                                .rows = rows,
                                .rows_needed = rows_needed};

static const irr_impl converting = {.name = "affine", .prepare = prepare, .run = run};

static void offer(const irr_node *node, irr_offers *offers) {
    const irr_value *out = node->out[0];
    const irr_layout last = out->rank >= 3 && irr_fusion_of(node)->axis == 1 ? IRR_CHANNELS_LAST : IRR_PLAIN;
    for (irr_layout layout = IRR_PLAIN; layout <= last; layout++) {
        const pass rows_of = describe(node, layout);
        const double cost =
            node->input_count * irr_cycles(node, (irr_work){.bytes = irr_bytes(out)}) +
            8.0 * (double)irr_count(out) / (double)irr_max(rows_of.length, rows_of.planes ? 1 : FEW_CHANNELS);
        irr_offer one = irr_fusion_offer(
            node,
            (irr_offer){.impl = &affine, .laid_out_inputs = 1, .in_place_inputs = 3, .cost = 100 + cost});
        if (out->type != IRR_F32) {
            one.impl = &converting;
            one.in_place_inputs = 0;
        }
        irr_offer_in(offers, one, layout);
    }
}

const irr_op irr_op_affine = {.type = "Elementwise", .min_inputs = 1, .max_inputs = 2, .offer = offer};
