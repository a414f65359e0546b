#include "layers/quantized/engines/panels.h"

#include <string.h>

enum { STEPS_AT_ONCE = 64 };

typedef struct header {
    int32_t column_sums[IRR_SUMS_WIDTH];
    int32_t easy_steps;
    uint16_t order[];
} header;

const irr_byte_product_kernels *irr_byte_product_kernels_of(const irr_node *node) {
    const irr_byte_product_kernels *tiles =
        IRR_AMX_KERNELS_FOR(irr_byte_product_kernels, irr_node_features(node));
    const irr_filter *filter = node->params;
    /* A tile takes 64 bytes of a window, however few there are. */
    return tiles && filter->src_channels * filter->taps > 16
               ? tiles
               : IRR_DOT_KERNELS_FOR(irr_byte_product_kernels, irr_node_features(node));
}

irr_conv irr_merge_groups(const irr_node *node, const irr_conv *conv) {
    int64_t count =
        ((const irr_byte_filter *)node->params)->weight_zeros ? 1 : irr_node_lanes(node) / conv->out_channels;
    while (count > 1 && conv->groups % count)
        count--;
    irr_conv merged = *conv;
    if (count > 1) {
        merged.groups /= count;
        merged.in_channels *= count;
        merged.out_channels *= count;
    }
    return merged;
}

irr_panel_format irr_panel_format_of(const irr_node *node, const irr_conv *conv) {
    const irr_byte_product_kernels *kernels = irr_byte_product_kernels_of(node);
    const bool joins_taps = conv->groups == 1 && conv->dilation[2] == 1 && conv->in_channels % 4;
    irr_panel_format f = {.run_taps = joins_taps ? irr_max(conv->kernel[2], 1) : 1,
                          .merged = ((const irr_filter *)node->params)->groups / conv->groups,
                          .lanes = irr_node_lanes(node),
                          .ordered = kernels->saturates};
    f.run_steps = irr_ceil_div(f.run_taps * conv->in_channels, 4);
    f.steps = irr_conv_taps(conv) / f.run_taps * f.run_steps;
    f.padded_steps = irr_round_up(f.steps, kernels->step_granule);
    const int64_t vectors = irr_ceil_div(conv->out_channels, f.lanes);
    f.per_group = irr_ceil_div(vectors, kernels->most_vectors);
    f.vectors = irr_ceil_div(vectors, f.per_group);
    f.count = conv->groups * f.per_group;
    f.header_bytes = irr_round_up((int64_t)sizeof(header) + f.ordered * f.steps * (int64_t)sizeof(uint16_t),
                                  IRR_ALIGNMENT);
    f.bytes = f.header_bytes + irr_round_up(f.padded_steps * f.vectors * f.lanes * 4, IRR_ALIGNMENT);
    return f;
}

irr_panel_columns irr_panel_columns_of(const irr_conv *conv, const irr_panel_format *format, int64_t panel) {
    const int64_t width = format->vectors * format->lanes,
                  group = conv->groups > 1 ? panel / format->per_group : 0;
    const int64_t first = (panel - group * format->per_group) * width;
    return (irr_panel_columns){group * conv->out_channels + first,
                               irr_min(width, conv->out_channels - first)};
}

void irr_panel_select(const irr_panel_format *format, const void *packed, int64_t panel, int64_t columns,
                      irr_byte_product *product) {
    const char *start = (const char *)packed + panel * format->bytes;
    const header *head = (const header *)start;
    product->steps = format->padded_steps;
    product->vectors = (int)irr_ceil_div(columns, format->lanes);
    product->weights = (const int8_t *)start + format->header_bytes;
    product->column_sums = head->column_sums;
    product->order = head->order;
    product->easy_steps = head->easy_steps;
    product->ahead = start + format->bytes; /* after the last, most likely the next layer's first */
}

/* ---- Packing ---- */

typedef struct packer {
    const irr_conv *conv;
    const irr_panel_format *format;
    const uint8_t *offsets;
} packer;

/* Where the bytes of some steps are among an output channel's weights; -1 for those that fill up a run, and
 * for those of other groups than number `part` of the merged ones. */
static void find_sources(const packer *self, int64_t first, int64_t past, int64_t part, int64_t *sources) {
    const irr_conv *conv = self->conv;
    const int64_t run_steps = self->format->run_steps, run_taps = self->format->run_taps;
    const int64_t own = conv->in_channels / self->format->merged, start = part * own;
    for (int64_t byte = 4 * first; byte < 4 * past;) {
        const int64_t run = byte / (4 * run_steps), within = byte % (4 * run_steps),
                      tap = within / conv->in_channels;
        if (tap >= run_taps) {
            *sources++ = -1;
            byte++;
            continue;
        }
        const int64_t origin = irr_conv_tap_offset(conv, run * run_taps + tap);
        for (int64_t c = within % conv->in_channels; c < conv->in_channels && byte < 4 * past; c++, byte++)
            *sources++ = c >= start && c < start + own ? origin + (c - start) * conv->weights.in : -1;
    }
}

static int32_t pack_column(const uint8_t *weights, int64_t size, uint8_t offset, const int64_t *sources,
                           int64_t steps, int8_t *dst, int64_t stride) {
    int32_t sum = 0;
    for (int64_t step = 0; step < steps; step++, sources += 4, dst += stride) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            const int8_t weight =
                (int8_t)(sources[i] < 0 ? 0 : irr_byte_weight(weights, size, sources[i], offset));
            dst[i] = weight;
            sum += weight;
        }
    }
    return sum;
}

/* The same for up to STEPS_AT_ONCE whole steps of adjacent bytes, four at a time. */
static int32_t pack_dense_column(const uint8_t *weights, uint8_t offset, int64_t steps, int8_t *dst,
                                 int64_t stride) {
    const uint32_t tops = 0x80808080U, evens = 0x00ff00ffU, offsets = offset * 0x01010101U;
    uint32_t sums = 0;
    for (int64_t step = 0; step < steps; step++, dst += stride) {
        uint32_t bytes;
        memcpy(&bytes, weights + 4 * step, sizeof bytes);
        bytes = ((bytes | tops) - (offsets & ~tops)) ^ ((bytes ^ ~offsets) & tops);
        memcpy(dst, &bytes, sizeof bytes);
        sums += ((bytes ^ tops) & evens) + ((bytes ^ tops) >> 8 & evens);
    }
    return (int32_t)((sums & UINT16_MAX) + (sums >> 16)) + (int32_t)steps * 4 * INT8_MIN;
}

static bool is_easy(const int8_t *step, int64_t bytes) {
    int16_t hard = 0;
    for (const int8_t *part = step; part < step + bytes; part += 32) /* a fixed length, for vectors */
        for (int i = 0; i < 32; i += 2)
            hard = (int16_t)(hard | ((uint16_t)(part[i] + part[i + 1] + IRR_EASY_PAIR) > 2 * IRR_EASY_PAIR));
    return !hard;
}

/* The easy steps keep their order. */
static void put_easy_first(header *head, int8_t *weights, int64_t steps, int64_t stride) {
    for (int64_t step = 0; step < steps; step++) {
        head->order[step] = (uint16_t)step;
        if (!is_easy(weights + step * stride, stride))
            continue;
        const int64_t place = head->easy_steps++;
        if (place == step)
            continue;
        int8_t held[4 * IRR_SUMS_WIDTH];
        memcpy(held, weights + place * stride, (size_t)stride);
        memcpy(weights + place * stride, weights + step * stride, (size_t)stride);
        memcpy(weights + step * stride, held, (size_t)stride);
        head->order[step] = head->order[place];
        head->order[place] = (uint16_t)step;
    }
}

static void pack_panel(const packer *self, const uint8_t *source, int64_t size, int64_t panel, char *packed) {
    static const uint8_t one = 1;
    const irr_conv *conv = self->conv;
    const irr_panel_format *f = self->format;
    const irr_panel_columns columns =
        panel < f->count ? irr_panel_columns_of(conv, f, panel) : (irr_panel_columns){0, 1};
    const int64_t stride = irr_round_up(columns.count, f->lanes) * 4;
    const bool dense = size == 1 && f->merged == 1 && irr_conv_taps(conv) == 1 && conv->weights.in == 1 &&
                       conv->in_channels % 4 == 0;
    header *head = memset(packed, 0, (size_t)f->bytes);
    int8_t *weights = (int8_t *)packed + f->header_bytes;
    const int64_t outputs = conv->out_channels / f->merged; /* of a group as the file has it */
    for (int64_t first = 0; first < f->steps; first += STEPS_AT_ONCE) {
        const int64_t steps = irr_min(STEPS_AT_ONCE, f->steps - first);
        int64_t sources[4 * STEPS_AT_ONCE] = {0};
        for (int64_t c = 0, group = columns.first / outputs, out = columns.first % outputs; c < columns.count;
             c++, out++) {
            if (out == outputs) {
                out = 0;
                group++;
            }
            if (!c || !out)
                find_sources(self, first, first + steps, group % f->merged, sources);
            const uint8_t *column = source + (group * conv->weights.group + out * conv->weights.out) * size,
                          offset = self->offsets[columns.first + c];
            int8_t *dst = weights + first * stride + 4 * c;
            head->column_sums[c] += panel == f->count ? pack_column(&one, 0, 0, sources, steps, dst, stride)
                                    : dense
                                        ? pack_dense_column(column + sources[0], offset, steps, dst, stride)
                                        : pack_column(column, size, offset, sources, steps, dst, stride);
        }
    }
    if (f->ordered)
        put_easy_first(head, weights, f->steps, stride);
}

static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const packer *self = argument;
    for (int64_t panel = begin; panel < end; panel++)
        pack_panel(self, source, irr_type_size(type), panel, (char *)packed + panel * self->format->bytes);
}

irr_status irr_panels_pack(irr_node *node, const irr_conv *conv, const irr_panel_format *format,
                           const void **packed) {
    const irr_byte_filter *filter = node->params;
    const int64_t parts = format->count + (filter->weight_zeros != NULL);
    return irr_byte_pack(node, conv,
                         (irr_packing){{{format, sizeof *format}},
                                       irr_size_mul(parts, format->bytes),
                                       parts,
                                       .fill = fill,
                                       .argument = &(packer){conv, format, filter->weight_offsets}},
                         packed);
}
