/* Winograd with large weights, which transformed in advance would take four times the memory and bandwidth.
 *
 * The threads first transform a block of tiles together. Then each takes a strip of output channels down the
 * depth, a slice at a time: it transforms those weights into its cache, two rows of positions at a time, and
 * adds their products to the strip's sums. */
#include "layers/convolution/engines/winograd_engine.h"
#include <stdatomic.h>

enum { SLICE = 64, STRIP = 32, WIDEST_STRIP = 64 };

typedef struct task {
    const irr_call *call;
    const irr_winograd *winograd;
    int64_t first, count;                                   /* the block's tiles */
    atomic_bool uneven[IRR_WINOGRAD_MAX_BLOCK], any_uneven; /* to be computed directly */
} task;

static int64_t slices_per_part(const irr_winograd *self) {
    return irr_ceil_div(self->conv.in_channels, SLICE);
}
static int64_t panels_per_strip(const irr_winograd *self) {
    return irr_max(STRIP / self->gemm->panel, 1);
}

/* The transformed inputs are [slice][position][tile][SLICE], in the order in which they are read. */
static int64_t input_stride(const irr_winograd *self) {
    return irr_position_stride(self->block * SLICE);
}
static int64_t sum_stride(const irr_winograd *self, int64_t width) {
    return irr_position_stride(self->block * width);
}
static int64_t weight_stride(int64_t width) {
    return irr_position_stride(SLICE * width);
}

int64_t irr_winograd_lean_block(const irr_winograd *self) {
    return irr_ceil_div(self->tiles, irr_ceil_div(self->tiles, IRR_WINOGRAD_MAX_BLOCK));
}

void irr_winograd_lean_reserve(irr_node *node, const irr_winograd *self) {
    const int64_t shared = self->parts * slices_per_part(self) * self->positions * input_stride(self);
    const int64_t own =
        self->positions * sum_stride(self, WIDEST_STRIP) + 2 * (int64_t)self->n * weight_stride(WIDEST_STRIP);
    node->work_bytes = irr_max(node->work_bytes, shared * (int64_t)sizeof(float));
    node->scratch_bytes =
        irr_max(node->scratch_bytes, irr_max(own * (int64_t)sizeof(float), irr_winograd_direct_bytes(self)));
}

static void read_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    task *work = argument;
    const irr_winograd *self = work->winograd;
    const int64_t stride = input_stride(self), slices = slices_per_part(self);
    for (int64_t item = begin; item < end; item++) {
        const int64_t slice = item / work->count, t = item % work->count, channel = slice % slices * SLICE;
        const irr_winograd_span span = {
            channel, irr_min(SLICE, self->conv.in_channels - channel),
            (float *)work->call->work + slice * self->positions * stride + t * SLICE, stride};
        if (!irr_winograd_read(work->call, self, work->first + t, (int)(slice / slices), &span))
            work->any_uneven = work->uneven[t] = true;
    }
}

typedef struct strip {
    const irr_winograd *winograd;
    int64_t panels[2], column, width; /* the width is padded */
    float *sums, *weights;
    irr_gemm product; /* the rows, depth and epilogue of the slice in hand */
} strip;

static int64_t panel_start(const irr_winograd *self, int64_t panel) {
    return irr_gemm_panel_start(self->gemm, self->columns, panel);
}

static const float *kernels_of(const irr_winograd *self, int64_t panel, int64_t k) {
    const int64_t column = panel_start(self, panel);
    return self->weights +
           (column * self->depth + k * (panel_start(self, panel + 1) - column)) * self->r * self->r;
}

/* The slice that starts at depth k, for one pair of rows of positions. */
static void add_pair(strip *work, const float *inputs, int64_t k, int pair) {
    const irr_winograd *self = work->winograd;
    const int64_t stride = weight_stride(work->width), depth = work->product.depth;
    for (int64_t panel = work->panels[0]; panel < work->panels[1]; panel++) {
        const int64_t column = panel_start(self, panel);
        const irr_winograd_weights weights = {kernels_of(self, panel, k),
                                              depth,
                                              panel_start(self, panel + 1) - column,
                                              work->weights + (column - work->column) * depth,
                                              stride,
                                              self->n * stride};
        self->kernels->weights(self->n, self->r, pair, &weights);
    }
    const int64_t panels = work->panels[1] - work->panels[0],
                  share = irr_ceil_div(SLICE * panels, self->positions);
    for (int i = 0; i < 2 * self->n; i++) {
        const int64_t position = irr_winograd_paired_row(self->n, pair, i / self->n) * self->n + i % self->n;
        const int64_t turn = pair * 2 * self->n + i, panel = work->panels[0] + turn % panels;
        const float *next = kernels_of(self, panel, k + depth + turn / panels * share);
        irr_prefetch_floats(next, share * self->r * self->r * self->gemm->panel);
        work->product.a = inputs + position * input_stride(self);
        work->product.upcoming = work->product.a + input_stride(self);
        work->product.b = work->weights + i * stride;
        work->product.residual = work->product.c = work->sums + position * sum_stride(self, work->width);
        self->gemm->multiply(&work->product);
    }
}

static void run_strip(const task *job, int64_t index, float *scratch) {
    static const irr_epilogue accumulate = {.residual = IRR_RESIDUAL_EARLY};
    const irr_winograd *self = job->winograd;
    const int64_t first = index * panels_per_strip(self),
                  past = irr_min(first + panels_per_strip(self), irr_gemm_panels(self->gemm, self->columns));
    const int64_t column = panel_start(self, first), width = panel_start(self, past) - column,
                  channels = self->conv.in_channels;
    strip work = {self,
                  {first, past},
                  column,
                  width,
                  scratch,
                  scratch + self->positions * sum_stride(self, width),
                  {.rows = job->count,
                   .columns = width,
                   .taps = 1,
                   .a_stride = SLICE,
                   .c_stride = width,
                   .residual_stride = width,
                   .c_is_cached = true,
                   .upcoming_bytes = job->count * SLICE * (int64_t)sizeof(float)}};
    const float *inputs = job->call->work;
    for (int64_t k = 0; k < self->depth;
         k += work.product.depth, inputs += self->positions * input_stride(self)) {
        work.product.depth = irr_min(SLICE, channels - k % channels);
        work.product.epilogue = k ? &accumulate : NULL;
        for (int pair = 0; pair < self->n / 2; pair++)
            add_pair(&work, inputs, k, pair);
    }
    for (int64_t t = 0; t < job->count; t++) {
        const irr_winograd_span span = {column, irr_min(width, self->conv.out_channels - column),
                                        work.sums + t * width, sum_stride(self, width)};
        if (!job->uneven[t])
            irr_winograd_write(job->call, self, job->first + t, &span);
    }
}

static void run_strips(void *argument, int64_t begin, int64_t end, void *scratch) {
    for (int64_t index = begin; index < end; index++)
        run_strip(argument, index, scratch);
}

static void compute_uneven(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    for (int64_t t = begin; t < end; t++)
        if (work->uneven[t])
            irr_winograd_compute_directly(work->call, work->winograd, work->first + t, scratch);
}

void irr_winograd_lean_run(const irr_call *call, const irr_winograd *self) {
    const int64_t slices = self->parts * slices_per_part(self);
    const int64_t strips = irr_ceil_div(irr_gemm_panels(self->gemm, self->columns), panels_per_strip(self));
    for (int64_t first = 0; first < self->tiles; first += self->block) {
        task work = {call, self, first, .count = irr_min(self->block, self->tiles - first)};
        irr_parallel(call, slices * work.count, self->input_cycles / (double)slices, read_tiles, &work);
        irr_parallel(call, strips, self->cycles / (double)strips, run_strips, &work);
        if (work.any_uneven)
            irr_parallel(call, work.count, self->cycles / (double)self->tiles, compute_uneven, &work);
    }
}
