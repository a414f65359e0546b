#include "layers/quantized/actions/passes.h"
#include <math.h>

typedef struct pass {
    irr_pass numbers;
    irr_spread spread;
    int port;
    irr_epilogue activation; /* which follows it */
    struct pass *next;
} pass;

struct irr_passes {
    const irr_requantize_kernels *kernels;
    const irr_epilogue_kernels *activations;
    int64_t channels;
    int64_t image_pixels; /* 0 unless an operand changes from image to image */
    pass first;
};

/* ---- Folding ---- */

typedef struct folder {
    irr_node *node;
    int64_t channels;
    pass *open;
} folder;

static irr_status fill(const folder *self, float **array, float value) {
    char *memory = IRR_NEW(self->node->graph->region, char,
                           (self->channels + IRR_EPILOGUE_SLACK) * (int64_t)sizeof(float) + IRR_ALIGNMENT);
    IRR_ALLOCATED(memory);
    *array = (float *)(memory + -(uintptr_t)memory % IRR_ALIGNMENT);
    for (int64_t c = 0; value != 0 && c < self->channels; c++)
        (*array)[c] = value;
    return IRR_OK;
}

static irr_status start_pass(folder *self, pass *started) {
    IRR_ALLOCATED(started);
    if (self->open)
        self->open->next = started;
    self->open = started;
    IRR_TRY(fill(self, &started->numbers.gain, 1));
    return fill(self, &started->numbers.bias, 0);
}

/* Starts another pass if this one has rounded or activated, or if it is `full` in another way. */
static irr_status make_room(folder *self, bool full) {
    if (!full && !self->open->numbers.rounds && !self->open->activation.activation.kind)
        return IRR_OK;
    return start_pass(self, IRR_NEW(self->node->graph->region, pass, 1));
}

static void scale_channel(irr_pass *p, int64_t c, double gain, double bias) {
    p->gain[c] = (float)(p->gain[c] * gain);
    p->bias[c] = (float)(p->bias[c] * gain + (p->after ? 0 : bias));
    if (p->after)
        p->after[c] = (float)(p->after[c] * gain + bias);
    else if (p->combination)
        p->operand_gain[c] = (float)(p->operand_gain[c] * gain);
    if (!p->low)
        return;
    const float a = (float)(gain == 0 ? bias : p->low[c] * gain + bias),
                b = (float)(gain == 0 ? bias : p->high[c] * gain + bias);
    p->low[c] = a < b ? a : b;
    p->high[c] = a < b ? b : a;
}

static double scale_of(const irr_quantization *grid, int64_t c) {
    return grid ? grid->scales[grid->count > 1 ? c : 0] : 1;
}

static double origin_of(const irr_quantization *grid, int64_t c) {
    return grid ? -scale_of(grid, c) * grid->zeros[grid->count > 1 ? c : 0] : 0;
}

static irr_status fold_affine(folder *self, const irr_action *action) {
    if (action->kind == IRR_ACTION_DECODE && !action->grid)
        return IRR_OK;
    IRR_TRY(make_room(self, false));
    for (int64_t c = 0; c < self->channels; c++)
        scale_channel(&self->open->numbers, c, irr_at_channel(action->gain, c, 1) * scale_of(action->grid, c),
                      irr_at_channel(action->bias, c, 0) + origin_of(action->grid, c));
    return IRR_OK;
}

static float clamp(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}

static irr_status fold_clamp(folder *self, float low, float high) {
    IRR_TRY(make_room(self, false));
    irr_pass *p = &self->open->numbers;
    if (!p->low) {
        IRR_TRY(fill(self, &p->low, -INFINITY));
        IRR_TRY(fill(self, &p->high, INFINITY));
    }
    for (int64_t c = 0; c < self->channels; c++) {
        p->low[c] = clamp(p->low[c], low, high);
        p->high[c] = clamp(p->high[c], low, high);
    }
    return IRR_OK;
}

static irr_status fold_activation(folder *self, const irr_action *action) {
    if (action->activation.kind == IRR_ACT_CLAMP)
        return fold_clamp(self, action->activation.alpha, action->activation.beta);
    if (self->open->activation.activation.kind)
        IRR_TRY(make_room(self, true));
    self->open->activation.activation = action->activation;
    if (action->activation.kind != IRR_ACT_PRELU)
        return IRR_OK;
    float *slopes;
    IRR_TRY(fill(self, &slopes, 0));
    for (int64_t c = 0; c < self->channels; c++)
        slopes[c] = irr_at_channel(action->gain, c, 0);
    self->open->activation.slope = slopes;
    return IRR_OK;
}

static irr_status fold_operand(folder *self, const irr_action *action) {
    IRR_TRY(make_room(self, self->open->numbers.combination || self->open->numbers.low));
    irr_pass *p = &self->open->numbers;
    p->combination = action->combination;
    self->open->spread = action->spread;
    self->open->port = action->port;
    IRR_TRY(fill(self, &p->operand_gain, 0));
    if (p->combination != IRR_COMBINE_ADD) {
        IRR_TRY(fill(self, &p->operand_bias, 0));
        IRR_TRY(fill(self, &p->after, 0));
    }
    for (int64_t c = 0; c < self->channels; c++) {
        p->operand_gain[c] = (float)scale_of(action->grid, c);
        (p->after ? p->operand_bias : p->bias)[c] += (float)origin_of(action->grid, c);
    }
    return IRR_OK;
}

static irr_status fold(folder *self, const irr_action *action) {
    switch (action->kind) {
    case IRR_ACTION_ROUND:
        IRR_TRY(make_room(self, false));
        self->open->numbers.rounds = true;
        return IRR_OK;
    case IRR_ACTION_ACTIVATE:
        return fold_activation(self, action);
    case IRR_ACTION_COMBINE:
        return fold_operand(self, action);
    default:
        return fold_affine(self, action);
    }
}

/* How large a channel's values can be before the clamp, given how large they come in. */
static double reach_of(const irr_node *node, const pass *each, int64_t c, double reach) {
    const irr_pass *p = &each->numbers;
    reach = reach * fabsf(p->gain[c]) + fabsf(p->bias[c]);
    if (!p->combination)
        return reach;
    if (node->in[each->port]->type != IRR_U8 || p->combination == IRR_COMBINE_DIVIDE)
        return INFINITY;
    const double operand = (double)UINT8_MAX * fabsf(p->operand_gain[c]);
    return p->after ? reach * (operand + fabsf(p->operand_bias[c])) + fabsf(p->after[c]) : reach + operand;
}

/* Whether the last clamp does nothing that the conversion to codes would not. */
static bool saturation_suffices(const irr_node *node, const irr_passes *self) {
    for (int64_t c = 0; c < self->channels; c++) {
        double reach = node->in[0]->type != IRR_U8 ? INFINITY : node->flops > 0 ? 0x1p31 : 0x1p15;
        const pass *each = &self->first;
        for (; each->next; each = each->next) {
            const irr_pass *p = &each->numbers;
            reach = reach_of(node, each, c, reach) + 1;
            if (p->low)
                reach = fmaxf(fabsf(p->low[c]), fabsf(p->high[c])) + 1;
            if (each->activation.activation.kind)
                reach = INFINITY;
        }
        if (!(each->numbers.low[c] < 0.5F && each->numbers.high[c] > UINT8_MAX - 0.5F &&
              reach_of(node, each, c, reach) < 2e9))
            return false;
    }
    return true;
}

irr_status irr_passes_prepare(irr_node *node, const irr_actions *actions, int64_t channels, const float *bias,
                              const irr_passes **passes) {
    irr_passes *self = IRR_NEW(node->graph->region, irr_passes, 1);
    IRR_ALLOCATED(*passes = self);
    self->kernels = IRR_KERNELS_FOR(irr_requantize_kernels, irr_node_features(node));
    self->activations = IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(node));
    self->channels = channels;
    folder state = {node, channels, NULL};
    IRR_TRY(start_pass(&state, &self->first));
    for (int64_t c = 0; bias && c < channels; c++)
        self->first.numbers.bias[c] = bias[c];
    for (const irr_action *action = actions->first; action; action = action->next) {
        IRR_TRY(fold(&state, action));
        if (action->kind == IRR_ACTION_COMBINE && action->spread == IRR_SPREAD_IMAGES)
            self->image_pixels = irr_dims_product(node->out[0]->dims, 2, node->out[0]->rank);
    }
    if (node->out[0]->type == IRR_U8 && saturation_suffices(node, self))
        state.open->numbers.low = state.open->numbers.high = NULL;
    return IRR_OK;
}

/* ---- Running ---- */

/* Where some rows lie in the output, and in an operand that has one row for each image. */
typedef struct place {
    irr_pixels pixels;
    int64_t width, image;
} place;

static void find_operand(const irr_call *call, const irr_passes *passes, const pass *each, const place *at,
                         irr_pass_rows *rows) {
    const irr_value *value = call->node->in[each->port];
    const irr_pixels own = {.first = each->spread == IRR_SPREAD_IMAGES ? at->image : 0,
                            .channel = each->spread == IRR_SPREAD_SCALAR ? 0 : rows->channel};
    const bool whole = each->spread == IRR_SPREAD_WHOLE;
    rows->operand = irr_pixel_rows(value, call->in[each->port], whole ? at->width : passes->channels,
                                   whole ? at->pixels : own);
    rows->one_operand = each->spread == IRR_SPREAD_SCALAR || (!whole && rows->one_channel);
}

static void activate(const irr_passes *passes, const pass *each, const irr_pass_rows *done,
                     irr_held_rows dst) {
    irr_epilogue_rows rows = {.src = (const float *)done->dst.data,
                              .dst = (float *)dst.data,
                              .src_stride = done->dst.stride / (int64_t)sizeof(float),
                              .dst_stride = dst.stride / (int64_t)sizeof(float),
                              .rows = done->rows,
                              .length = done->columns,
                              .channel = done->channel};
    if (!done->one_channel) {
        passes->activations->pixels(&each->activation, &rows);
        return;
    }
    rows.length *= rows.rows; /* which are dense */
    rows.rows = 1;
    passes->activations->planes(&each->activation, &rows);
}

/* Whether a pass leaves its results in the room, for more to be done. */
static bool goes_on(const pass *each) {
    return each->next || each->activation.activation.kind;
}

/* After an early pass the room is dense, so that an activation has one long row. */
static irr_held_rows room_for(void *room, int64_t columns, bool begun) {
    return (irr_held_rows){room, (begun ? columns : IRR_SUMS_WIDTH) * (int64_t)sizeof(float),
                           IRR_HELD_FLOATS};
}

static void run(const irr_call *call, const irr_passes *passes, irr_pass_rows *rows, const place *at,
                void *room, bool begun) {
    const irr_held_rows out = irr_pixel_rows(call->node->out[0], call->out[0], at->width, at->pixels),
                        between = room_for(room, rows->columns, begun);
    for (const pass *each = &passes->first; each; each = each->next, rows->src = between, begun = false) {
        if (each->numbers.combination)
            find_operand(call, passes, each, at, rows);
        rows->dst = goes_on(each) ? between : out;
        if (!begun)
            passes->kernels->pass(&each->numbers, rows);
        if (each->activation.activation.kind)
            activate(passes, each, rows, each->next ? between : out);
    }
}

static void apply(const irr_call *call, const irr_passes *passes, const irr_held_rows *src,
                  const irr_pixels *pixels, char *room, bool begun) {
    place at = {*pixels, passes->channels, 0};
    for (int64_t done = 0; done < pixels->rows; done += at.pixels.rows) {
        at.pixels.first = pixels->first + done * pixels->step;
        if (passes->image_pixels) {
            at.image = at.pixels.first / passes->image_pixels;
            at.pixels.rows =
                irr_min(pixels->rows - done,
                        irr_ceil_div((at.image + 1) * passes->image_pixels - at.pixels.first, pixels->step));
        }
        irr_pass_rows rows;
        rows.src = (irr_held_rows){src->data + done * src->stride, src->stride, src->held};
        rows.rows = at.pixels.rows;
        rows.columns = pixels->columns;
        rows.channel = pixels->channel;
        rows.one_channel = rows.one_operand = false;
        run(call, passes, &rows, &at, room + done * room_for(room, rows.columns, begun).stride, begun);
    }
}

void irr_passes_apply(const irr_call *call, const irr_passes *passes, irr_held_rows src, irr_pixels pixels,
                      void *room) {
    apply(call, passes, &src, &pixels, room, false);
}

irr_early_pass irr_passes_early(const irr_call *call, const irr_passes *passes, const irr_pixels *pixels,
                                void *room) {
    const pass *first = &passes->first, *second = first->next;
    const irr_held_rows out = irr_pixel_rows(call->node->out[0], call->out[0], passes->channels, *pixels);
    irr_early_pass early = {first->numbers.combination ? NULL : &first->numbers, pixels->channel,
                            pixels->columns, goes_on(first) ? room_for(room, pixels->columns, true) : out,
                            out};
    if (second && second->numbers.combination && second->spread == IRR_SPREAD_WHOLE)
        early.soon =
            irr_pixel_rows(call->node->in[second->port], call->in[second->port], passes->channels, *pixels);
    return early;
}

void irr_passes_apply_rest(const irr_call *call, const irr_passes *passes, const irr_pixels *pixels,
                           void *room) {
    const irr_held_rows src = room_for(room, pixels->columns, true);
    apply(call, passes, &src, pixels, room, true);
}

/* The elements are taken as rows of IRR_SUMS_WIDTH, and then one shorter. */
void irr_passes_apply_plane(const irr_call *call, const irr_passes *passes, int64_t plane, int64_t first,
                            int64_t count, void *room) {
    while (count) {
        const int64_t columns = irr_min(count, IRR_SUMS_WIDTH), rows = count / columns;
        const place at = {{0, 1, rows, first, columns}, IRR_SUMS_WIDTH, plane / passes->channels};
        irr_pass_rows part = {.src = irr_pixel_rows(call->node->in[0], call->in[0], at.width, at.pixels),
                              .rows = rows,
                              .columns = columns,
                              .channel = plane % passes->channels,
                              .one_channel = true};
        run(call, passes, &part, &at, room, false);
        first += rows * columns;
        count -= rows * columns;
    }
}
