/* Resizing tables, and the plain loop over them. */
#include "layers/spatial/resize.h"
#include <math.h>
#include <string.h>

typedef struct span {
    int64_t low, high; /* inclusive */
} span;

static double filter_weight(const irr_sampling *sampling, double distance) {
    const double x = fabs(distance) / sampling->stretch, a = sampling->cube_coefficient;
    if (sampling->filter == IRR_FILTER_NEAREST)
        return 1;
    if (sampling->filter == IRR_FILTER_LINEAR) /* rounding dust at the edge must not fill a hole */
        return 1 - x > 1e-12 ? 1 - x : 0;
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

static int64_t whole(double x) {
    return (int64_t)fmin(fmax(x, -0x1p40), 0x1p40);
}

/* The positions in the padded input, of this size, that the filter covers. */
static span filter_span(const irr_sampling *sampling, double centre, int64_t size) {
    const double radius = sampling->filter == IRR_FILTER_NEAREST  ? 1
                          : sampling->filter == IRR_FILTER_LINEAR ? sampling->stretch
                                                                  : 2 * sampling->stretch;
    const span all = {whole(floor(centre - radius)) + 1, whole(ceil(centre + radius)) - 1};
    return sampling->renormalize ? (span){irr_max(all.low, 0), irr_min(all.high, size - 1)} : all;
}

static int64_t padded_size(const irr_sampling *sampling, int64_t in) {
    return in + sampling->pad_begin + sampling->pad_end;
}

/* The input index of a padded position; it is out of range inside the padding. */
static int64_t input_index(const irr_sampling *sampling, int64_t position, int64_t in) {
    return irr_clamp(position, 0, padded_size(sampling, in) - 1) - sampling->pad_begin;
}

static int64_t count_taps(const irr_sampling *sampling, int64_t in, int64_t out) {
    int64_t taps = 1;
    for (int64_t o = 0; o < out; o++) {
        const span covered =
            filter_span(sampling, sampling->centre(sampling->argument, o), padded_size(sampling, in));
        taps = irr_max(taps,
                       input_index(sampling, covered.high, in) - input_index(sampling, covered.low, in) + 1);
    }
    return irr_min(taps, in);
}

/* Adds the weights of one output to its column of the table, and returns its first index. */
static int32_t fill_column(const irr_sampling *sampling, const irr_resize_table *table, int64_t o,
                           float *column) {
    const double centre = sampling->centre(sampling->argument, o);
    const span covered = filter_span(sampling, centre, padded_size(sampling, table->in));
    const int64_t first =
        irr_clamp(input_index(sampling, covered.low, table->in), 0, table->in - table->taps);
    double total = sampling->renormalize ? 0 : 1;
    for (int64_t i = covered.low; sampling->renormalize && i <= covered.high; i++)
        total += filter_weight(sampling, centre - (double)i);
    for (int64_t i = covered.low; total != 0 && i <= covered.high; i++) {
        const int64_t index = input_index(sampling, i, table->in);
        if (index >= 0 && index < table->in)
            column[(index - first) * table->stride] +=
                (float)(filter_weight(sampling, centre - (double)i) / total);
    }
    return (int32_t)first;
}

static irr_status build_table(const irr_node *node, const irr_sampling *sampling, int64_t in, int64_t out,
                              irr_resize_table *table) {
    const int64_t stride = irr_round_up(out, IRR_RESIZE_PADDING);
    int32_t *first = IRR_NEW(node->graph->region, int32_t, stride);
    IRR_ALLOCATED(first);
    const int64_t taps = count_taps(sampling, in, out);
    float *weights = IRR_NEW(node->graph->region, float, irr_size_mul(taps, stride));
    IRR_ALLOCATED(weights);
    *table = (irr_resize_table){
        .in = in, .out = out, .taps = taps, .stride = stride, .first = first, .weights = weights};
    table->copies = table->taps == 1;
    for (int64_t o = 0; o < table->stride; o++) {
        first[o] = o < out ? fill_column(sampling, table, o, weights + o) : first[out - 1];
        table->copies &= o >= out || weights[o] == 1;
    }
    return IRR_OK;
}

irr_status irr_resize_set_output(irr_node *node, const int64_t *dims) {
    const irr_value *input = node->in[0];
    IRR_TRY(irr_value_set(node->out[0], input->type, input->rank, dims));
    for (int axis = 0; axis < input->rank; axis++) {
        IRR_REQUIRE(dims[axis] >= 0 && dims[axis] <= INT32_MAX && input->dims[axis] <= INT32_MAX,
                    "cannot resize %s to %s", IRR_SHAPE_TEXT(input), IRR_SHAPE_TEXT(node->out[0]));
        IRR_TRY(irr_check_limit(node->graph->context->options, IRR_OPTION_MAX_DIMENSION, dims[axis],
                                "a dimension"));
    }
    IRR_REQUIRE(irr_count(input) > 0 || irr_count(node->out[0]) == 0, "the input %s has nothing to sample",
                IRR_SHAPE_TEXT(input));
    return irr_check_limit(node->graph->context->options, IRR_OPTION_MAX_MEMORY, irr_bytes(node->out[0]),
                           "the bytes of the output");
}

static bool is_identity(const irr_resize_table *table) {
    bool same = table->copies && table->in == table->out;
    for (int64_t o = 0; same && o < table->out; o++)
        same = table->first[o] == o;
    return same;
}

irr_status irr_resize_set_axis(irr_node *node, int axis, const irr_sampling *sampling) {
    irr_resize *resize = node->params;
    if (irr_count(node->out[0]) == 0)
        return IRR_OK;
    IRR_TRY(build_table(node, sampling, node->in[0]->dims[axis], node->out[0]->dims[axis],
                        &resize->tables[axis]));
    resize->resized[axis] = !is_identity(&resize->tables[axis]);
    return IRR_OK;
}

static double same_position(const void *argument, int64_t position) {
    (void)argument;
    return (double)position;
}

irr_status irr_resize_table_of(const irr_node *node, int axis, irr_resize_table *table) {
    const irr_resize *resize = node->params;
    if (axis >= 0 && resize->resized[axis]) {
        *table = resize->tables[axis];
        return IRR_OK;
    }
    const int64_t size = axis < 0 ? 1 : node->in[0]->dims[axis];
    return build_table(node, &(irr_sampling){.stretch = 1, .centre = same_position}, size, size, table);
}

/* ---- Reference ---- */

/* One output element in the making. */
typedef struct element {
    const irr_call *call;
    int64_t position[IRR_MAX_RANK];
    int last; /* of the resized axes */
} element;

static double as_stored(irr_type type, double value) {
    int64_t memory = 0;
    irr_store_real(type, &memory, 0, round(value));
    return irr_load_real(type, &memory, 0);
}

/* The sum over the taps of the axes from `axis` on. `index` counts the input's elements up to that axis. */
static double blend(const element *at, int axis, int64_t index) {
    const irr_value *input = at->call->node->in[0];
    const irr_resize *resize = at->call->node->params;
    for (; axis < input->rank && !resize->resized[axis]; axis++)
        index = index * input->dims[axis] + at->position[axis];
    if (axis == input->rank)
        return irr_load_real(input->type, at->call->in[0], index);
    const irr_resize_table *table = &resize->tables[axis];
    double sum = 0;
    for (int64_t t = 0; t < table->taps; t++) {
        const double weight = table->weights[t * table->stride + at->position[axis]];
        if (weight != 0)
            sum += weight * blend(at, axis + 1, index * table->in + table->first[at->position[axis]] + t);
    }
    return resize->rounds_rows && axis == at->last ? as_stored(input->type, sum) : sum;
}

/* The input element that the output merely repeats, or -1. */
static int64_t copied_from(const element *at) {
    const irr_value *input = at->call->node->in[0];
    const irr_resize *resize = at->call->node->params;
    int64_t index = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        const irr_resize_table *table = &resize->tables[axis];
        const int64_t o = at->position[axis];
        if (resize->resized[axis] && (table->taps > 1 || table->weights[o] != 1))
            return -1;
        index = index * input->dims[axis] + (resize->resized[axis] ? table->first[o] : o);
    }
    return index;
}

static void resize_element(const element *at, int64_t index) {
    const irr_call *call = at->call;
    const irr_type type = call->node->in[0]->type;
    const int64_t size = irr_type_size(type), source = copied_from(at);
    if (source >= 0) { /* a double cannot hold every integer */
        memcpy((char *)call->out[0] + index * size, (const char *)call->in[0] + source * size, (size_t)size);
        return;
    }
    const double sum = blend(at, 0, 0);
    irr_store_real(type, call->out[0], index, type == IRR_F32 ? sum : round(sum));
}

static void resize_elements(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    element at = {.call = argument, .last = -1};
    const irr_resize *resize = at.call->node->params;
    const irr_value *output = at.call->node->out[0];
    int64_t rest = begin;
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        if (at.last < 0 && resize->resized[axis])
            at.last = axis;
        at.position[axis] = rest % output->dims[axis];
        rest /= output->dims[axis];
    }
    for (int64_t index = begin; index < end; index++) {
        resize_element(&at, index);
        for (int axis = output->rank - 1; axis >= 0 && ++at.position[axis] == output->dims[axis]; axis--)
            at.position[axis] = 0;
    }
}

irr_status irr_resize_reference(const irr_call *call) {
    irr_parallel(call, irr_count(call->node->out[0]), 100, resize_elements, (void *)call);
    return IRR_OK;
}
