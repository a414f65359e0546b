/* Any integer filter as a product: a row is a pixel's window, read where it lies in the input, or in a patch
 * if it needs padding. */
#include "layers/quantized/engines/panels.h"
#include "layers/quantized/engines/patch.h"
#include <math.h>

/* A block is larger if its weights do not stay in the cache for the next. Sums are stored a chunk at a time.
 */
enum { SMALL_BLOCK = 96, LARGE_BLOCK = 288, LARGEST_BLOCK = 2048, BLOCKS_PER_THREAD = 8 };
enum { CHUNK = 48, LAST_CHUNK = 64, TILE_HEIGHT = 6 };

typedef struct direct {
    irr_byte_phase phase;
    const irr_byte_product_kernels *kernels;
    irr_panel_format format;
    const void *packed;
    bool in_place;
    bool widens; /* most steps are not easy, so the block is widened once for all the panels */
    irr_patch patch;
    irr_window_steps steps;
    const int32_t *offsets;                                         /* [groups][steps] */
    int64_t sums, windows, copy, gathered, gathered_rows, row_sums; /* in the scratch */
} direct;

static void *scratch_at(const irr_call *call, int64_t offset) {
    return (char *)call->scratch + offset;
}

static bool gathers(const direct *self, const irr_area *area) {
    const bool evenly_spaced = area->height == 1 && self->format.run_steps == self->format.padded_steps &&
                               self->phase.conv.groups == 1 && self->steps.across % IRR_ALIGNMENT == 0;
    return self->kernels->gather && !(evenly_spaced && area->width % self->kernels->row_granule == 0);
}

static int64_t chunk_of(const direct *self, int64_t left) {
    return left <= LAST_CHUNK ? left : self->kernels->gather ? LAST_CHUNK : CHUNK;
}

/* Each chunk of a block of `count` rows prefetches its share of the next panel. */
static void multiply_chunk(const direct *self, irr_byte_product *product, int64_t count) {
    product->ahead_bytes = (int64_t)((float)(self->format.bytes * product->row_count) / (float)count);
    self->kernels->multiply(product);
    product->ahead += product->ahead_bytes;
}

/* Has the kernel do the first pass, if it can. */
static bool multiply_and_finish(const irr_call *call, const direct *self, const irr_area *area,
                                irr_panel_columns columns, irr_byte_product *product) {
    irr_pixels pixels = irr_byte_phase_pixels(call, &self->phase, area, 0);
    const int64_t count = area->height * area->width, granule = self->kernels->early_granule;
    if (!granule || columns.count & (granule - 1) || pixels.rows < count)
        return false;
    pixels.channel = columns.first;
    pixels.columns = columns.count;
    product->early = irr_passes_early(call, self->phase.passes, &pixels, product->sums);
    if (!product->early.pass)
        return false;
    const int64_t room = CHUNK * (IRR_SUMS_WIDTH / columns.count); /* rows; a third more fit */
    const bool goes_on = product->early.dst.data == (char *)product->sums;
    for (int64_t left = count; left; left -= pixels.rows) {
        product->row_count = pixels.rows = goes_on && left > room + room / 3 ? room : left;
        multiply_chunk(self, product, count);
        if (goes_on)
            irr_passes_apply_rest(call, self->phase.passes, &pixels, product->sums);
        product->rows += pixels.rows;
        if (product->widened)
            product->widened += 2 * pixels.rows * product->steps;
        product->early.soon.data += pixels.rows * product->early.soon.stride;
        pixels.first += pixels.rows * pixels.step;
    }
    return true;
}

/* Multiplies the block by one panel, and stores the results; or the sums of its rows, for the panel of ones.
 */
static void multiply(const irr_call *call, const direct *self, const irr_area *area, int64_t group,
                     int64_t panel, irr_panel_columns columns) {
    const irr_byte_filter *filter = call->node->params;
    const uint8_t *const *rows = scratch_at(call, gathers(self, area) ? self->gathered_rows : self->windows);
    int32_t *row_sums = scratch_at(call, self->row_sums);
    irr_byte_product product = {.offsets = self->offsets + group * self->format.steps,
                                .rows = rows,
                                .zero = irr_byte_zero(call),
                                .sums = scratch_at(call, self->sums)};
    irr_panel_select(&self->format, self->packed, panel, columns.count, &product);
    const int32_t *widened = product.widened = self->widens ? scratch_at(call, self->gathered) : NULL;

    if (!filter->weight_zeros && multiply_and_finish(call, self, area, columns, &product))
        return;
    const int64_t count = area->height * area->width;
    for (int64_t first = 0; first < count; first += product.row_count) {
        product.rows = rows + first;
        product.widened = widened ? widened + 2 * first * product.steps : NULL;
        product.row_count = chunk_of(self, count - first);
        multiply_chunk(self, &product, count);
        if (panel == self->format.count) {
            for (int64_t row = 0; row < product.row_count; row++)
                row_sums[first + row] = product.sums[row * IRR_SUMS_WIDTH];
            continue;
        }
        if (filter->weight_zeros)
            IRR_KERNELS_FOR(irr_requantize_kernels, irr_node_features(call->node))
                ->subtract_zeros(product.sums, product.row_count, columns.count, row_sums + first,
                                 filter->weight_zeros + columns.first);
        irr_byte_phase_store(
            call, &self->phase, area, first, product.row_count, columns.first, columns.count,
            irr_sums_rows(product.sums, filter->weight_zeros ? IRR_HELD_FLOATS : IRR_HELD_SUMS));
    }
}

static void enter(const direct *self) {
    if (self->kernels->enter)
        self->kernels->enter();
}

static void leave(const direct *self) {
    if (self->kernels->leave)
        self->kernels->leave();
}

/* What the panels of one group share. */
static void load_group(const irr_call *call, const direct *self, const irr_area *area, int64_t group) {
    const irr_panel_format *f = &self->format;
    const uint8_t **windows = scratch_at(call, self->windows), **rows = scratch_at(call, self->gathered_rows);
    for (int64_t i = 0, count = gathers(self, area) ? area->height * area->width : 0; i < count; i++) {
        uint8_t *row = scratch_at(call, self->gathered + i * 4 * f->padded_steps);
        self->kernels->gather(windows[i], self->offsets + group * f->steps, f->steps, f->run_steps, row);
        rows[i] = row;
    }
    for (int64_t i = 0, count = self->widens ? area->height * area->width : 0; i < count; i++)
        self->kernels->widen(windows[i], self->offsets + group * f->steps, f->steps, f->run_steps,
                             (int32_t *)scratch_at(call, self->gathered) + 2 * i * f->steps);
    if (!((const irr_byte_filter *)call->node->params)->weight_zeros)
        return;
    const bool entered = self->phase.conv.groups > 1; /* by compute() */
    if (!entered)
        enter(self);
    multiply(call, self, area, group, f->count, (irr_panel_columns){0, 1});
    if (!entered)
        leave(self);
}

static void load(const irr_call *call, const irr_byte_phase *phase, const irr_area *area) {
    const direct *self = (const direct *)phase;
    const irr_conv *conv = &phase->conv;
    const uint8_t *corner = scratch_at(call, self->copy), **windows = scratch_at(call, self->windows);
    if (self->in_place) {
        const int64_t at[] = {area->z, area->y, area->x};
        int64_t pixel = area->image;
        for (int k = 0; k < IRR_CONV_AXES; k++)
            pixel = pixel * conv->input[k] + at[k] * conv->stride[k] - conv->pad[k];
        corner = (const uint8_t *)call->in[0] + pixel * irr_byte_input_pitch(call->node, conv);
    } else {
        irr_patch_fill(call, conv, &self->patch, area, scratch_at(call, self->copy));
    }
    const irr_window_steps steps = self->steps;
    for (int64_t y = 0, width = area->width; y < area->height; y++)
        for (int64_t x = 0; x < width; x++)
            *windows++ = corner + y * steps.down + x * steps.across;
    if (conv->groups == 1)
        load_group(call, self, area, 0);
}

static void compute(const irr_call *call, const irr_byte_phase *phase, const irr_area *area, int64_t first,
                    int64_t past) {
    const direct *self = (const direct *)phase;
    const bool grouped = phase->conv.groups > 1;
    enter(self);
    for (int64_t panel = first; panel < past; panel++) {
        const int64_t group = grouped ? panel / self->format.per_group : 0;
        if (grouped && (panel == first || panel == group * self->format.per_group))
            load_group(call, self, area, group);
        multiply(call, self, area, group, panel, irr_panel_columns_of(&phase->conv, &self->format, panel));
    }
    leave(self);
}

/* ---- Planning ---- */

/* The pixels of a block. With few panels they may be many, since the output's cache lines are written only
 * once; that saves copying the rows that blocks share. */
static int64_t block_size(const irr_node *node, const direct *self) {
    const irr_conv *conv = &self->phase.conv;
    const int64_t cache = irr_node_cache(node), window = 4 * irr_max(self->format.padded_steps, 1);
    const int64_t read = self->widens            ? 2 * window
                         : self->kernels->gather ? window
                                                 : conv->in_channels * conv->groups;
    const int64_t pixels = conv->batch * irr_conv_pixels(conv), outputs = conv->groups * conv->out_channels;
    const int64_t share = pixels / irr_node_threads(node) / BLOCKS_PER_THREAD;
    const int64_t rows = irr_min((conv->kernel[1] - 1) * conv->output[2], LARGEST_BLOCK);
    const bool large = self->format.count * self->format.bytes > cache / 4;

    /* Threads that share a block pass each other its inputs and outputs, which may be more than the weights.
     */
    const bool apart = pixels * (conv->in_channels * conv->groups + outputs) * 3 / 2 > window * outputs;
    const int64_t wanted =
        large ? irr_min(LARGE_BLOCK, apart ? irr_ceil_div(pixels, irr_node_threads(node)) : pixels)
              : irr_min(irr_max(rows, LARGE_BLOCK / self->format.count), share);
    return irr_clamp(cache / 2 / read, CHUNK, irr_max(wanted, SMALL_BLOCK));
}

static void cut(const irr_node *node, direct *self) {
    irr_byte_phase_cut(&self->phase, block_size(node, self),
                       self->kernels->gather ? 2 * self->kernels->row_granule : TILE_HEIGHT);
    self->patch = irr_patch_of(&self->phase.conv, self->phase.height, self->phase.width);
}

static direct describe(const irr_node *node, const irr_conv *given) {
    const irr_conv conv = irr_merge_groups(node, given);
    direct self = {.phase = {.conv = conv, .load = load, .compute = compute},
                   .kernels = irr_byte_product_kernels_of(node),
                   .format = irr_panel_format_of(node, &conv)};
    self.phase.panels = self.format.count;
    cut(node, &self);
    return self;
}

/* Widening a step costs about what it saves in one panel. */
static bool is_worth_widening(const direct *self) {
    int64_t hard = 0;
    for (int64_t panel = 0; self->kernels->widen && panel < self->format.count; panel++) {
        irr_byte_product product;
        irr_panel_select(&self->format, self->packed, panel, 1, &product);
        hard += product.steps - product.easy_steps;
    }
    return hard > self->format.steps * irr_max(self->phase.conv.groups * 3 / 2, self->format.count / 3);
}

static irr_byte_estimate estimate(const irr_node *node, const irr_conv *conv) {
    const direct self = describe(node, conv);
    conv = &self.phase.conv;
    if (((const irr_byte_filter *)node->params)->zeros.count > 1 || self.patch.bytes > INT32_MAX ||
        self.format.steps > UINT16_MAX)
        return (irr_byte_estimate){INFINITY, 0};
    irr_work work = irr_byte_work(node, conv);
    work.byte_products = (double)(conv->batch * irr_conv_pixels(conv)) * (double)self.format.padded_steps *
                         (double)(conv->groups * irr_ceil_div(conv->out_channels, self.format.lanes));
    return (irr_byte_estimate){irr_cycles(node, work), 1};
}

/* Whether the windows can be read in the input, which sets their steps. */
static bool reads_in_place(const irr_node *node, const irr_conv *conv, irr_window_steps *steps) {
    int64_t stride = irr_byte_input_pitch(node, conv), reach = 0;
    bool inside = conv->in_channels % 4 == 0 && irr_conv_taps(conv) && !irr_byte_input_is_planar(node);
    for (int k = IRR_CONV_AXES - 1; inside && k >= 0; stride *= conv->input[k--]) {
        const int64_t extent = (conv->kernel[k] - 1) * conv->dilation[k];
        inside = conv->pad[k] <= 0 &&
                 (conv->output[k] - 1) * conv->stride[k] + extent - conv->pad[k] < conv->input[k];
        steps->tap[k] = irr_size_mul(stride, conv->dilation[k]);
        reach = irr_size_add(reach, irr_size_mul(stride, extent + (k == 2)));
        if (k)
            *(k == 1 ? &steps->down : &steps->across) = irr_size_mul(stride, conv->stride[k]);
    }
    return inside && reach <= INT32_MAX;
}

static irr_status find_offsets(irr_node *node, direct *self) {
    const irr_conv *conv = &self->phase.conv;
    const irr_panel_format *f = &self->format;
    int32_t *offsets = IRR_NEW(node->graph->region, int32_t, conv->groups * f->steps + 1);
    IRR_ALLOCATED(self->offsets = offsets);
    for (int64_t group = 0; group < conv->groups; group++)
        for (int64_t tap = 0; tap < irr_conv_taps(conv); tap += f->run_taps) {
            int64_t offset = group * conv->in_channels;
            for (int64_t k = IRR_CONV_AXES - 1, rest = tap; k >= 0; rest /= conv->kernel[k--])
                offset += rest % conv->kernel[k] * self->steps.tap[k];
            for (int64_t step = 0; step < f->run_steps; step++)
                *offsets++ = (int32_t)(offset + 4 * step);
        }
    return IRR_OK;
}

static int32_t weight_sum(const irr_byte_phase *phase, int64_t channel) {
    const direct *self = (const direct *)phase;
    const int64_t width = self->format.vectors * self->format.lanes,
                  within = channel % phase->conv.out_channels;
    irr_byte_product product;
    irr_panel_select(&self->format, self->packed,
                     channel / phase->conv.out_channels * self->format.per_group + within / width, width,
                     &product);
    return product.column_sums[within % width];
}

static irr_status prepare(irr_node *node, const irr_conv *conv, const irr_byte_phase **phase) {
    const direct described = describe(node, conv);
    direct *self = irr_region_copy(node->graph->region, &described, sizeof described);
    IRR_ALLOCATED(self);
    *phase = &self->phase;
    conv = &self->phase.conv;
    IRR_TRY(irr_panels_pack(node, conv, &self->format, &self->packed));
    self->widens = is_worth_widening(self);
    cut(node, self);
    self->in_place = reads_in_place(node, conv, &self->steps);
    if (!self->in_place)
        self->steps = self->patch.steps;
    const int64_t rows = irr_round_up(self->phase.height * self->phase.width, self->kernels->row_granule);
    const int64_t gathered = self->kernels->gather ? rows : 0;
    int64_t used = 0;
    self->sums = irr_byte_scratch(node, &used, sizeof(int32_t) * LAST_CHUNK * IRR_SUMS_WIDTH);
    self->windows = irr_byte_scratch(node, &used, rows * (int64_t)sizeof(void *));
    self->row_sums = irr_byte_scratch(node, &used, rows * (int64_t)sizeof(int32_t));
    self->copy = irr_byte_scratch(node, &used, self->in_place ? 0 : self->patch.bytes);
    self->gathered_rows = irr_byte_scratch(node, &used, gathered * (int64_t)sizeof(void *));
    self->gathered =
        irr_byte_scratch(node, &used, (gathered + 2 * rows * self->widens) * 4 * self->format.padded_steps);
    IRR_TRY(find_offsets(node, self));

    return irr_byte_phase_finish(node, &self->phase, weight_sum);
}

const irr_byte_engine irr_byte_direct_engine = {estimate, prepare};
