#include "layers/convolution/engines/depthwise.h"
#include "layers/kernels/convolution/depthwise.h"
#include <math.h>

struct irr_depthwise {
    irr_conv conv;
    const irr_depthwise_kernels *kernels;
    irr_epilogue epilogue;
    const float *gain;
    int lanes;
    irr_strides in, out, residual;
    irr_depthwise_row row; /* all that does not change from row to row */
    double cycles;
};

double irr_depthwise_cost(const irr_node *node, const irr_conv *conv) {
    if (conv->groups == 1 || conv->in_channels != 1 || conv->out_channels != 1 || !node->in[1]->constant ||
        conv->border != IRR_BORDER_ZERO || conv->kernel[2] > IRR_DEPTHWISE_MAX_WIDTH)
        return INFINITY;
    const int64_t vectors = irr_ceil_div(conv->groups, irr_isa_lanes(irr_node_isa(node)));
    return (double)(conv->batch * irr_conv_pixels(conv)) * (double)vectors *
               (0.6 * (double)irr_conv_taps(conv) + 1) +
           irr_conv_traffic(conv);
}

void irr_depthwise_rows(const irr_call *call, const irr_depthwise *depthwise, int64_t image, int64_t begin,
                        int64_t end) {
    const irr_conv *conv = &depthwise->conv;
    const float *input = (const float *)call->in[0] + image * depthwise->in.image,
                *residual = irr_residual_data(call);
    irr_depthwise_source *sources = call->scratch;
    irr_depthwise_row row = depthwise->row;
    row.sources = sources;
    for (int64_t index = begin; index < end; index++) {
        const int64_t z = index / conv->output[1], y = index - z * conv->output[1];
        row.source_count = 0;
        for (int64_t kz = 0; kz < conv->kernel[0]; kz++) {
            const int64_t at_z =
                irr_conv_source(conv, 0, z * conv->stride[0] + kz * conv->dilation[0] - conv->pad[0]);
            for (int64_t ky = 0; at_z >= 0 && ky < conv->kernel[1]; ky++) {
                const int64_t at_y =
                    irr_conv_source(conv, 1, y * conv->stride[1] + ky * conv->dilation[1] - conv->pad[1]);
                if (at_y >= 0)
                    sources[row.source_count++] = (irr_depthwise_source){
                        input + (at_z * conv->input[1] + at_y) * conv->input[2] * row.in_pixel,
                        (kz * conv->kernel[1] + ky) * conv->kernel[2]};
            }
        }
        const int64_t place = conv->place.origin + z * conv->place.step[0] + y * conv->place.step[1];
        row.out = (float *)call->out[0] + image * depthwise->out.image + place * depthwise->out.pixel;
        if (residual)
            row.residual = residual + image * depthwise->residual.image + place * depthwise->residual.pixel;
        depthwise->kernels->row(&row);
    }
}

typedef struct task {
    const irr_call *call;
    const irr_depthwise *depthwise;
    int64_t rows; /* per image */
} task;

static void run_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *self = argument;
    irr_call call = *self->call;
    call.scratch = scratch;
    for (int64_t image = begin / self->rows; image * self->rows < end; image++)
        irr_depthwise_rows(&call, self->depthwise, image, irr_max(begin - image * self->rows, 0),
                           irr_min(end - image * self->rows, self->rows));
}

void irr_depthwise_run(const irr_call *call, const irr_depthwise *depthwise) {
    task self = {call, depthwise, depthwise->conv.output[0] * depthwise->conv.output[1]};
    const int64_t count = depthwise->conv.batch * self.rows;
    irr_parallel(call, count, depthwise->cycles / (double)count, run_rows, &self);
}

/* A part is one vector of channels. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_depthwise *depthwise = argument;
    const irr_conv *conv = &depthwise->conv;
    const int64_t taps = irr_conv_taps(conv), lanes = depthwise->lanes;
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t offset = irr_conv_tap_offset(conv, tap);
        for (int64_t part = begin; part < end; part++)
            for (int64_t lane = 0, c = part * lanes; lane < lanes; lane++, c++) {
                const float weight =
                    c < conv->groups ? (float)irr_load_real(type, source, offset + c * conv->weights.group)
                                     : 0;
                ((float *)packed)[(part * taps + tap) * lanes + lane] =
                    depthwise->gain ? weight * depthwise->gain[c] : weight;
            }
    }
}

irr_status irr_depthwise_prepare(irr_node *node, const irr_conv *conv, irr_depthwise **prepared) {
    irr_depthwise *depthwise = *prepared = IRR_NEW(node->graph->region, irr_depthwise, 1);
    IRR_ALLOCATED(depthwise);
    const int lanes = irr_isa_lanes(irr_node_isa(node));
    const irr_strides in = irr_value_strides(node->in[0]), out = irr_value_strides(node->out[0]);
    const irr_strides residual = irr_residual_value(node) ? irr_value_strides(irr_residual_value(node)) : out;
    const bool blocked = node->out[0]->layout != IRR_CHANNELS_LAST;
    *depthwise = (irr_depthwise){.conv = *conv,
                                 .kernels = IRR_KERNELS_FOR(irr_depthwise_kernels, irr_node_isa(node)),
                                 .epilogue = irr_fusion_without_gain(node),
                                 .gain = irr_fusion_of(node)->steps.gain,
                                 .lanes = lanes,
                                 .in = in,
                                 .out = out,
                                 .residual = residual,
                                 .cycles = irr_depthwise_cost(node, conv),
                                 .row = {.in_width = conv->input[2],
                                         .in_pixel = in.pixel,
                                         .in_vector = blocked ? in.group : lanes,
                                         .kernel = conv->kernel[2],
                                         .stride = conv->stride[2],
                                         .dilation = conv->dilation[2],
                                         .pad = conv->pad[2],
                                         .taps = irr_conv_taps(conv),
                                         .channels = conv->groups,
                                         .out_width = conv->output[2],
                                         .out_pixel = out.pixel * conv->place.step[2],
                                         .out_vector = blocked ? out.group : lanes,
                                         .epilogue = &depthwise->epilogue,
                                         .in_is_cached = irr_stays_cached(node->in[0]),
                                         .out_is_cached = irr_stays_cached(node->out[0]),
                                         .residual_pixel = residual.pixel * conv->place.step[2],
                                         .residual_vector = blocked ? residual.group : lanes}};
    node->scratch_bytes = irr_max(node->scratch_bytes,
                                  conv->kernel[0] * conv->kernel[1] * (int64_t)sizeof(irr_depthwise_source));
    const int64_t vectors = irr_ceil_div(conv->groups, lanes);
    const irr_packing packing = {.format = irr_conv_format(node, conv, 'g'),
                                 .bytes = vectors * lanes * irr_conv_taps(conv) * (int64_t)sizeof(float),
                                 .parts = vectors,
                                 .fill = fill,
                                 .argument = depthwise,
                                 .accepts_f16 = true};
    return irr_constant_pack(node, node->in[1], &packing, (const void **)&depthwise->row.weights);
}
