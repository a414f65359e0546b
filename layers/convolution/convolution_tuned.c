/* The tuned candidates of a convolution. */
#include "layers/convolution/engines/depthwise.h"
#include "layers/convolution/engines/direct.h"
#include "layers/convolution/engines/winograd.h"
#include "runtime/base/cpu.h"
#include <math.h>

uint64_t irr_conv_format(const irr_node *node, const irr_conv *conv, uint64_t seed) {
    const int64_t sizes[] = {irr_node_isa(node), conv->groups, conv->in_channels, conv->out_channels};
    uint64_t format = irr_hash(irr_hash(seed, sizes, sizeof sizes), conv->kernel, sizeof conv->kernel);
    format = irr_hash(format, &conv->weights, sizeof conv->weights);
    return irr_fusion_hash_gain(node, format);
}

double irr_conv_traffic(const irr_conv *conv) {
    const double in = (double)irr_dims_product(conv->input, 0, IRR_CONV_AXES) * (double)conv->in_channels;
    const double out = (double)irr_conv_pixels(conv) * (double)conv->out_channels;
    return 100 + (in + out) * (double)(conv->batch * conv->groups) * irr_cost_of_bytes(sizeof(float)) / 2;
}

bool irr_stays_cached(const irr_value *value) {
    return value->streamed || irr_bytes(value) < irr_cpu_cache_bytes();
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    const irr_conv *conv = node->params;
    end = irr_round_up(end, irr_max(node->choice->granule, 1));
    const int64_t top = begin * conv->stride[1] - conv->pad[1];
    const int64_t bottom =
        (end - 1) * conv->stride[1] + (conv->kernel[1] - 1) * conv->dilation[1] - conv->pad[1];
    *first = top;
    *past = bottom + 1;
}

static irr_status prepare_direct(irr_node *node) {
    return irr_direct_prepare(node, node->params, (irr_direct **)&node->state);
}

static irr_status run_direct(const irr_call *call) {
    irr_direct_run(call, call->node->state);
    irr_clear_tail(call);
    return IRR_OK;
}

static void direct_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    irr_direct_rows(call, call->node->state, image, begin, end);
}

static irr_status prepare_depthwise(irr_node *node) {
    return irr_depthwise_prepare(node, node->params, (irr_depthwise **)&node->state);
}

static irr_status run_depthwise(const irr_call *call) {
    irr_depthwise_run(call, call->node->state);
    irr_clear_tail(call);
    return IRR_OK;
}

static void depthwise_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    irr_depthwise_rows(call, call->node->state, image, begin, end);
}

static irr_status prepare_winograd(irr_node *node) {
    return irr_winograd_prepare(node, node->params, node->choice->variant, (irr_winograd **)&node->state);
}

static irr_status run_winograd(const irr_call *call) {
    irr_winograd_run(call, call->node->state);
    return IRR_OK;
}

static void winograd_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    irr_winograd_rows(call, call->node->state, image, begin, end);
}

enum { WEIGHTS = 1 << 1 };

#define PACKED(text, engine)                                                                                 \
    .name = (text), .prepare = prepare_##engine, .run = run_##engine, .packed_inputs = WEIGHTS,              \
    .pitched = true

static const irr_impl pointwise = {PACKED("pointwise", direct), .rows = direct_rows,
                                   .rows_needed = rows_needed};
static const irr_impl direct = {PACKED("direct", direct), .rows = direct_rows, .rows_needed = rows_needed};
static const irr_impl direct_whole = {PACKED("direct", direct)};
static const irr_impl direct_unpacked = {
    .name = "direct", .prepare = prepare_direct, .run = run_direct, .pitched = true};
static const irr_impl depthwise = {PACKED("depthwise", depthwise), .rows = depthwise_rows,
                                   .rows_needed = rows_needed};
#define WINOGRAD(text)                                                                                       \
    {                                                                                                        \
        {PACKED(text, winograd)}, {                                                                          \
            PACKED(text, winograd), .rows = winograd_rows, .rows_needed = rows_needed                        \
        }                                                                                                    \
    }

/* By variant, then whether it can go band by band. */
static const irr_impl winograd[][2] = {WINOGRAD("winograd-4x4"), WINOGRAD("winograd-lean"),
                                       WINOGRAD("winograd-6x6")};

static void add(const irr_node *node, irr_offers *offers, const irr_impl *impl, irr_layout in, irr_layout out,
                double cost, int variant) {
    if (!isfinite(cost))
        return;
    irr_offer offer = {.impl = impl,
                       .input_layout = in,
                       .output_layout = out,
                       .laid_out_inputs = 1,
                       .cost = cost,
                       .variant = variant};
    if (variant && (offer.granule = irr_winograd_granule(node, node->params, variant)))
        offer.impl++;
    offer = irr_fusion_offer(node, offer);
    if (impl == &depthwise) /* its last tile overlaps the one before */
        offer.in_place_inputs = 0;
    irr_offer_add(offers, offer);
}

void irr_conv_offer(const irr_node *node, irr_offers *offers) {
    const irr_conv *conv = node->params;
    const irr_layout last = IRR_CHANNELS_LAST,
                     blocked = irr_layout_blocked(irr_isa_lanes(irr_node_isa(node)));
    const double depthwise_cost = irr_depthwise_cost(node, conv);
    add(node, offers, &depthwise, last, last, depthwise_cost, 0);
    add(node, offers, &depthwise, blocked, blocked, depthwise_cost * IRR_BLOCKED_HANDICAP, 0);
    if (isfinite(depthwise_cost))
        return;

    const irr_impl *impl = !node->in[1]->constant            ? &direct_unpacked
                           : conv->border != IRR_BORDER_ZERO ? &direct_whole
                           : irr_conv_taps(conv) == 1        ? &pointwise
                                                             : &direct;
    add(node, offers, impl, last, last, irr_direct_cost(node, conv, last), 0);
    add(node, offers, impl, IRR_PLAIN, last, irr_direct_cost(node, conv, IRR_PLAIN), 0);
    if (conv->groups == 1) {
        add(node, offers, impl, blocked, blocked, irr_direct_cost(node, conv, blocked) * IRR_BLOCKED_HANDICAP,
            0);
        add(node, offers, impl, IRR_PLAIN, blocked,
            irr_direct_cost(node, conv, IRR_PLAIN) * IRR_BLOCKED_HANDICAP, 0);
    }
    if (conv->border == IRR_BORDER_ZERO && conv->stride[0] == 1 && conv->stride[1] == 1 &&
        conv->stride[2] == 1)
        irr_offer_planar(node, offers);
    for (int variant = IRR_WINOGRAD_LARGE; variant >= IRR_WINOGRAD_SMALL; variant--)
        add(node, offers, winograd[variant - IRR_WINOGRAD_SMALL], last, last,
            irr_winograd_cost(node, conv, variant), variant);
}
