#include "layers/convolution/engines/planar_run.h"
#include "layers/kernels/convolution/planar.h"

/* The cells [x, x + cells) of one group, from the row of cells `y` on. */
typedef struct block {
    const irr_call *call;
    const irr_planar *self;
    int64_t image, group, z, y, x, cells;
    float *source, *results;
} block;

/* `count` pixels from `pixel` on, into a row of each plane. */
static void copy_pixels(const block *b, int64_t pixel, int64_t count, float *dst) {
    const irr_planar *self = b->self;
    const int64_t channels = self->filter->src_channels;
    const int64_t first = b->image * self->in.image + irr_channel_offset(&self->in, b->group * channels) +
                          pixel * self->in.pixel;
    if (self->pairs) {
        for (int64_t c = 0; c < channels; c += 2, dst += self->plane) {
            const int16_t *low = (const int16_t *)b->call->in[0] + first + c * self->in.group;
            irr_interleave_pairs(low, c + 1 < channels ? low + self->in.group : NULL, count, dst);
        }
        return;
    }
    const bool plain = b->call->node->in[0]->layout == IRR_PLAIN;
    (plain ? self->copy->copy : self->copy->transpose)(
        &(irr_copy_rows){(const float *)b->call->in[0] + first, dst, plain ? self->in.group : self->in.pixel,
                         self->plane, channels, count});
}

static void clear_columns(const irr_planar *self, float *row, int64_t begin, int64_t end) {
    for (int64_t x = begin; x < end; x++)
        for (int64_t p = 0; p < self->planes; p++)
            row[p * self->plane + x] = 0;
}

/* The source rows [top, bottom) are all that the block's output rows read. */
static void copy_source(const block *b, const irr_conv *phase, int64_t top, int64_t bottom) {
    const irr_planar *self = b->self;
    const int64_t left = b->x - self->across.before,
                  width = b->cells + self->across.before + self->across.after;
    const int64_t begin = irr_clamp(-left, 0, width), end = irr_clamp(phase->input[2] - left, begin, width);
    for (int64_t slice = 0; slice < phase->kernel[0]; slice++) {
        const int64_t z = irr_conv_source(phase, 0, b->z + slice * phase->dilation[0] - phase->pad[0]);
        for (int64_t y = top; y < bottom; y++) {
            float *row =
                b->source + slice * self->planes * self->plane + (y - b->y + self->down.before) * self->pitch;
            const bool exists = z >= 0 && irr_conv_source(phase, 1, y) >= 0 && begin < end;
            clear_columns(self, row, 0, exists ? begin : width);
            if (!exists)
                continue;
            copy_pixels(b, (z * phase->input[1] + y) * phase->input[2] + left + begin, end - begin,
                        row + begin);
            clear_columns(self, row, end, width);
        }
    }
}

/* Turns results [phase][channel][cell] into `count` pixels of the output. */
static void weave(const block *b, float *dst, int64_t count) {
    const irr_planar *self = b->self;
    const int64_t phases = irr_axis_phases(self->filter, 2), channels = self->filter->dst_channels;
    const int64_t whole = count / phases, stride = self->cells, pixel = self->out.pixel;
    const bool plain = b->call->node->out[0]->layout == IRR_PLAIN;
    if (!plain && pixel == channels) {
        self->copy->transpose(
            &(irr_copy_rows){b->results, dst, stride, phases * pixel, whole, phases * channels});
    } else if (!plain) {
        for (int64_t p = 0; p < phases; p++)
            self->copy->transpose(&(irr_copy_rows){b->results + p * channels * stride, dst + p * pixel,
                                                   stride, phases * pixel, whole, channels});
    } else {
        for (int64_t c = 0; c < channels; c++)
            self->copy->transpose(&(irr_copy_rows){b->results + c * stride, dst + c * self->out.group,
                                                   channels * stride, phases * pixel, whole, phases});
    }
    for (int64_t x = whole * phases; x < count; x++)
        for (int64_t c = 0; c < channels; c++)
            memcpy(dst + x * pixel + irr_channel_offset(&self->out, c),
                   b->results + (x % phases * channels + c) * stride + whole, sizeof *dst);
}

static int64_t place_of(const block *b, const irr_strides *strides, int64_t pixel) {
    return b->image * strides->image + irr_channel_offset(strides, b->group * b->self->filter->dst_channels) +
           pixel * strides->pixel;
}

/* Without a residual, the epilogue is applied to the results, where the lanes are full. */
static void finish_results(const block *b, float *results) {
    const irr_planar *self = b->self;
    const int64_t channels = self->filter->dst_channels;
    const irr_epilogue_rows rows = {.src = results,
                                    .dst = results,
                                    .src_stride = self->cells,
                                    .dst_stride = self->cells,
                                    .rows = channels,
                                    .length = b->cells,
                                    .channel = b->group * channels};
    IRR_KERNELS_FOR(irr_epilogue_kernels, self->features)->planes(&self->epilogue, &rows);
}

static void finish_output(const block *b, float *dst, int64_t pixel, int64_t count) {
    const irr_planar *self = b->self;
    const irr_epilogue_kernels *kernels = IRR_KERNELS_FOR(irr_epilogue_kernels, self->features);
    const int64_t channels = self->filter->dst_channels;
    const bool plain = b->call->node->out[0]->layout == IRR_PLAIN;
    const int64_t stride = plain ? self->out.group : self->out.pixel;
    const irr_epilogue_rows rows = {.src = dst,
                                    .dst = dst,
                                    .src_stride = stride,
                                    .dst_stride = stride,
                                    .residual =
                                        irr_residual_data(b->call) + place_of(b, &self->residual, pixel),
                                    .residual_stride = plain ? self->residual.group : self->residual.pixel,
                                    .rows = plain ? channels : count,
                                    .length = plain ? count : channels,
                                    .channel = b->group * channels};
    (plain ? kernels->planes : kernels->pixels)(&self->epilogue, &rows);
}

static void compute_row(const block *b, int64_t z, int64_t y) {
    const irr_planar *self = b->self;
    const irr_filter *f = self->filter;
    const irr_planar_kernels *kernels = IRR_KERNELS_FOR(irr_planar_kernels, self->features);
    const int64_t down = irr_axis_phases(f, 1), across = irr_axis_phases(f, 2);
    const int64_t first = (z % irr_axis_phases(f, 0) * down + y % down) * across;
    const float *weights = irr_filter_weights_of(b->call, &self->weights);
    for (int64_t p = 0; p < across; p++) {
        const int64_t *term = &self->first_term[first + p];
        const irr_planar_row row = {
            .src = b->source + (y / down - b->y) * self->pitch,
            .weights =
                weights + (b->group * self->first_term[irr_filter_phase_count(f)] + *term) * f->dst_channels,
            .offsets = self->offsets + *term,
            .terms = term[1] - term[0],
            .channels = f->dst_channels,
            .length = b->cells,
            .dst = b->results + p * f->dst_channels * self->cells,
            .dst_stride = self->cells,
            .bias = self->bias ? self->bias + b->group * f->dst_channels : NULL,
            .clamp = self->clamp};
        (self->pairs ? kernels->pairs : kernels->floats)(&row);
        if ((self->epilogue.activation.kind || self->epilogue.scale) && !self->epilogue.residual)
            finish_results(b, row.dst);
    }
    const int64_t pixel = (z * f->axes[1].dst + y) * f->axes[2].dst + b->x * across;
    const int64_t count = irr_min(b->cells * across, f->axes[2].dst - b->x * across);
    float *dst = (float *)b->call->out[0] + place_of(b, &self->out, pixel);
    weave(b, dst, count);
    if (self->epilogue.residual)
        finish_output(b, dst, pixel, count);
}

/* The source rows that output rows [begin, end) of a slice read, those in the padding included. */
static void find_rows(const irr_planar *self, const irr_conv *slice, int64_t begin, int64_t end, int64_t *top,
                      int64_t *bottom) {
    const int64_t down = irr_axis_phases(self->filter, 1), across = irr_axis_phases(self->filter, 2);
    *top = INT64_MAX;
    *bottom = INT64_MIN;
    for (int64_t y = begin; y < end; y++) {
        const irr_conv *phase = slice + y % down * across;
        if (!phase->kernel[1])
            continue;
        *top = irr_min(*top, y / down - phase->pad[1]);
        *bottom =
            irr_max(*bottom, y / down - phase->pad[1] + (phase->kernel[1] - 1) * phase->dilation[1] + 1);
    }
}

/* The rows of a block are too short for the processor to foresee. So a pixel of a tensor that is not cached
 * is asked for one block before it is needed. */
static void prefetch_pixels(const irr_value *tensor, const float *first, const irr_strides *strides,
                            int64_t channels, int64_t count) {
    const bool plain = tensor->layout == IRR_PLAIN;
    for (int64_t c = 0; c < (plain ? channels : 1); c++)
        irr_prefetch_floats(first + c * strides->group, count * strides->pixel);
}

static void prefetch_rows(const block *b, int64_t source_row, int64_t row) {
    const irr_planar *self = b->self;
    const irr_filter *f = self->filter;
    const irr_node *node = b->call->node;
    const int64_t x = b->x + self->cells;
    if (self->prefetches_input)
        prefetch_pixels(node->in[0],
                        (const float *)b->call->in[0] + b->image * self->in.image +
                            (source_row * f->axes[2].src + x) * self->in.pixel,
                        &self->in, f->src_channels, self->cells);
    if (self->prefetches_output)
        prefetch_pixels(node->out[0],
                        (float *)b->call->out[0] + place_of(b, &self->out, row * f->axes[2].dst + x),
                        &self->out, f->dst_channels, self->cells);
}

static void slice_rows(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end) {
    const irr_planar *self = call->node->state;
    const irr_filter *f = self->filter;
    const int64_t deep = irr_axis_phases(f, 0), down = irr_axis_phases(f, 1), width = self->phases->output[2];
    const irr_conv *slice = self->phases + z % deep * down * irr_axis_phases(f, 2);
    block b = {.call = call, .self = self, .image = image, .z = z / deep, .results = call->scratch};
    b.source = b.results + irr_axis_phases(f, 2) * f->dst_channels * self->cells + self->lead;
    for (int64_t first = begin, past, top, bottom; first < end; first = past) {
        b.y = first / down;
        past = irr_min((b.y + self->rows) * down, end);
        find_rows(self, slice, first, past, &top, &bottom);
        for (b.x = 0; b.x < width; b.x += self->cells)
            for (b.group = 0; b.group < f->groups; b.group++) {
                b.cells = irr_min(self->cells, width - b.x);
                copy_source(&b, slice, top, bottom);
                for (int64_t y = first; y < past; y++) {
                    prefetch_rows(&b, irr_max(bottom, 0) - past + y, y); /* the rows may have no taps */
                    compute_row(&b, z, y);
                }
            }
    }
}

void irr_planar_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    slice_rows(call, image, 0, begin, end);
}

irr_status irr_planar_run(const irr_call *call) {
    const irr_planar *self = call->node->state;
    irr_filter_weights_refresh(call, &self->weights);
    irr_filter_run_rows(call, self->rows * irr_axis_phases(self->filter, 1), slice_rows);
    return IRR_OK;
}
