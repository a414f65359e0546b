#include "layers/kernels/convolution/depthwise.h"
#include "layers/common/stored_weight.h"
#include "layers/convolution/engines/engine.h"
#include <math.h>

typedef struct irr_depthwise {
    irr_conv conv;
    const irr_depthwise_kernels *kernels;
    irr_epilogue epilogue;
    const float *gain;
    int lanes;
    irr_strides in, out, residual;
    irr_depthwise_row row; /* all that does not change from row to row */
    double cycles;
} irr_depthwise;

static irr_estimate estimate(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant) {
    (void)input_layout, (void)variant;
    if (!irr_conv_is_depthwise(conv) || !node->in[1]->constant || conv->border != IRR_BORDER_ZERO ||
        conv->labels.src_port || conv->kernel[2] > IRR_DEPTHWISE_MAX_WIDTH)
        return (irr_estimate){INFINITY, 0};
    const double vectors = (double)(conv->batch * irr_conv_pixels(conv)) *
                           (double)irr_ceil_div(conv->groups, irr_node_lanes(node));
    const irr_work work = {.multiply_adds = 1.15 * vectors * (double)irr_conv_taps(conv),
                           .vector_steps = vectors};
    return (irr_estimate){irr_cycles(node, work) + irr_conv_traffic(node, conv), 1};
}

static void image_rows(const irr_call *call, const void *state, int64_t image, int64_t begin, int64_t end) {
    const irr_depthwise *depthwise = state;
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

static void run(const irr_call *call, const void *state) {
    const irr_depthwise *depthwise = state;
    irr_conv_run_rows(call, &depthwise->conv, depthwise->cycles, image_rows, depthwise);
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

static irr_status prepare(irr_node *node, const irr_conv *conv, int variant, const void **state) {
    irr_depthwise *depthwise = IRR_NEW(node->graph->region, irr_depthwise, 1);
    IRR_ALLOCATED(*state = depthwise);
    const int lanes = irr_node_lanes(node);
    const irr_strides in = irr_value_strides(node->in[0]), out = irr_value_strides(node->out[0]);
    const irr_strides residual = irr_residual_strides(node);
    const bool blocked = node->out[0]->layout != IRR_CHANNELS_LAST;
    *depthwise = (irr_depthwise){.conv = *conv,
                                 .kernels = IRR_KERNELS_FOR(irr_depthwise_kernels, irr_node_features(node)),
                                 .epilogue = irr_fusion_without_gain(node),
                                 .gain = irr_fusion_of(node)->steps.gain,
                                 .lanes = lanes,
                                 .in = in,
                                 .out = out,
                                 .residual = residual,
                                 .cycles = estimate(node, conv, node->in[0]->layout, variant).cycles,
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
    const irr_packing packing = {.bytes = vectors * lanes * irr_conv_taps(conv) * (int64_t)sizeof(float),
                                 .parts = vectors,
                                 .fill = fill,
                                 .argument = depthwise};
    return irr_conv_pack(node, irr_stored_floats(node->in[1]), conv, 1, packing,
                         (const void **)&depthwise->row.weights);
}

/* Its last tile overlaps the one before, so the residual has to last. */
const irr_engine irr_depthwise_engine = {estimate, prepare, run, image_rows, .overwrites_residual = false};
