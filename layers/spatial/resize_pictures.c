/* Resizing pictures as they come, in plain layout and of any type. The last axis that is resized is their
 * width, and the one before it their height. */
#include "layers/common/conversion.h"
#include "layers/common/picking.h"
#include "layers/kernels/long_sum.h"
#include "layers/spatial/resize.h"

#include <string.h>

typedef struct pictures {
    irr_resize_table height, width, single; /* the last is of an axis of size 1 */
    int64_t count, channels;
    int64_t *columns; /* width.first */
} pictures;

static int width_axis(const irr_node *node) {
    int axis = node->in[0]->rank - 1;
    while (axis > 0 && !((const irr_resize *)node->params)->resized[axis])
        axis--;
    return axis;
}

static irr_status describe(irr_node *node) {
    const irr_value *x = node->in[0];
    const int axis = width_axis(node);
    pictures *self = node->state = IRR_NEW(node->graph->region, pictures, 1);
    IRR_ALLOCATED(self);
    self->count = irr_dims_product(x->dims, 0, (int)irr_max(axis - 1, 0));
    self->channels = irr_dims_product(x->dims, axis + 1, x->rank);
    IRR_TRY(irr_resize_table_of(node, -1, &self->single));
    IRR_TRY(irr_resize_table_of(node, axis - 1, &self->height));
    return irr_resize_table_of(node, axis, &self->width);
}

static irr_status run_rows(const irr_call *call, irr_range_fn *fn) {
    const pictures *self = call->node->state;
    const int64_t rows = self->count * self->height.out;
    irr_parallel(call, rows, call->node->choice->cost / (double)rows, fn, (void *)call);
    return IRR_OK;
}

/* The first input row that an output row reads, counted through all pictures. */
static int64_t top_row(const pictures *self, int64_t row) {
    return row / self->height.out * self->height.in + self->height.first[row % self->height.out];
}

/* ---- Nearest neighbours ---- */

static irr_status prepare_picks(irr_node *node) {
    IRR_TRY(describe(node));
    pictures *self = node->state;
    IRR_ALLOCATED(self->columns = IRR_NEW(node->graph->region, int64_t, self->width.out));
    for (int64_t x = 0; x < self->width.out; x++)
        self->columns[x] = self->width.first[x];
    return IRR_OK;
}

static void pick_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const pictures *self = call->node->state;
    const int64_t size = irr_type_size(call->node->in[0]->type),
                  bytes = self->width.out * self->channels * size;
    irr_picks picks = {.places = self->columns,
                       .rows = 1,
                       .count = self->width.out,
                       .length = self->channels,
                       .list_step = self->channels,
                       .place_stride = self->channels};
    for (int64_t row = begin; row < end; row++) {
        char *dst = (char *)call->out[0] + row * bytes;
        const int64_t previous = picks.table;
        picks.table = top_row(self, row) * self->width.in * self->channels;
        if (row > begin && picks.table == previous)
            memcpy(dst, dst - bytes, (size_t)bytes);
        else
            irr_take_items(&picks, size, call->in[0], dst);
    }
}

static irr_status run_picks(const irr_call *call) {
    return run_rows(call, pick_rows);
}

/* ---- Filters over integers ---- */

/* Floats for one row of the input, and of the output. */
static int64_t row_room(const pictures *self, int64_t width) {
    return irr_round_up(width * self->channels + (int64_t)2 * IRR_RESIZE_PADDING, IRR_PACKET);
}

/* The scratch has an input row, the kernel's line, and output rows: a result and the window. */
static irr_status prepare_filter(irr_node *node) {
    IRR_TRY(describe(node));
    const pictures *self = node->state;
    const int64_t floats = irr_size_add(2 * row_room(self, self->width.in),
                                        irr_size_mul(2 + self->height.taps, row_room(self, self->width.out)));
    node->scratch_bytes = irr_size_mul(floats, sizeof(float));
    return IRR_OK;
}

static void store_rounded(const irr_node *node, float *row, int64_t count, void *dst) {
    irr_map_kernel(node, IRR_F32)(
        IRR_MAP_ROUND_AWAY, &(irr_span){.in = {row}, .dst = row, .count = irr_round_up(count, IRR_PACKET)});
    irr_convert_run(node, IRR_F32, row, node->out[0]->type, dst, count);
}

/* Each input row is widened and resized along its length once, into a window of rows that are then blended.
 */
static void filter_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_node *node = call->node;
    const pictures *self = node->state;
    const irr_resize_kernels *kernels = IRR_KERNELS_FOR(irr_resize_kernels, irr_node_features(node));
    const irr_type type = node->in[0]->type;
    const int64_t in = self->width.in * self->channels, out = self->width.out * self->channels;
    const int64_t size = irr_type_size(type), taps = self->height.taps;
    const int64_t in_room = row_room(self, self->width.in), room = row_room(self, self->width.out);
    float *widened = scratch, *line = widened + in_room, *result = line + in_room + room,
          *window = result + room;
    const irr_resize_job along = {self->single,   self->single,   self->width,
                                  self->channels, self->channels, self->channels};
    irr_resize_job down = {self->single, self->single, self->height, out, room, out};
    down.width.first = self->single.first;
    down.width.in = taps;
    down.width.out = 1;
    memset(widened + in, 0, (size_t)(in_room - in) * sizeof *widened);
    for (int64_t row = begin, held = -taps; row < end; row++) {
        const int64_t top = top_row(self, row), kept = irr_max(held + taps - top, 0);
        if (kept && top > held)
            memmove(window, window + (top - held) * room, (size_t)(kept * room) * sizeof *window);
        for (int64_t t = kept; t < taps; t++) {
            irr_convert_run(node, type, (const char *)call->in[0] + (top + t) * in * size, IRR_F32, widened,
                            in);
            kernels->rows(&along, widened, in_room, window + t * room, 0, 1, line);
            if (((const irr_resize *)node->params)->rounds_rows) {
                store_rounded(node, window + t * room, out, result);
                irr_convert_run(node, type, result, IRR_F32, window + t * room, out);
            }
        }
        held = top;
        down.width.weights = self->height.weights + row % self->height.out;
        kernels->rows(&down, window, 0, result, 0, 1, line);
        store_rounded(node, result, out, (char *)call->out[0] + row * out * size);
    }
}

static irr_status run_filter(const irr_call *call) {
    return run_rows(call, filter_rows);
}

void irr_resize_offer_pictures(const irr_node *node, irr_offers *offers) {
    static const irr_impl picks = {.name = "resize-picks", .prepare = prepare_picks, .run = run_picks};
    static const irr_impl filter = {.name = "resize-integers", .prepare = prepare_filter, .run = run_filter};
    const irr_resize *resize = node->params;
    const irr_value *x = node->in[0];
    const int width = width_axis(node);
    bool copies = true;
    for (int axis = 0; axis <= width; axis++) {
        const irr_resize_table *table = &resize->tables[axis];
        if (resize->resized[axis] && (axis < width - 1 || table->taps > IRR_SUM_PIECE))
            return;
        copies &= !resize->resized[axis] || table->copies;
    }
    const int64_t channels = irr_dims_product(x->dims, width + 1, x->rank);
    const double pixels = (double)irr_count(node->out[0]) / (double)channels;
    const double memory = irr_cycles(node, (irr_work){.bytes = irr_bytes(x) + irr_bytes(node->out[0])});
    if (x->rank > 0 && copies && (x->type != IRR_F32 || (channels > 1 && channels <= 4)))
        irr_offer_add(offers, (irr_offer){.impl = &picks, .cost = memory});
    else if (x->rank > 0 && irr_type_size(x->type) <= 2 && x->type != IRR_BOOL)
        irr_offer_add(offers, (irr_offer){.impl = &filter, .cost = memory + 8 * pixels});
}
