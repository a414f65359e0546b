/* Convolution, pooling, and the other layers with a sliding window. */
#include "parser/onnx/lowering/terms.h"

#include <stdio.h>

enum { MOST_AXES = 3 };
enum { NOTSET, SAME_UPPER, SAME_LOWER, VALID };

typedef struct window {
    int count, padding;
    int64_t kernel[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES], pads[2 * MOST_AXES];
} window;

/* `rank` is that of the data, or IRR_DYNAMIC. */
static window read_window(onnx_call *c, int rank) {
    static const char *const lists[] = {"kernel_shape", "strides", "dilations"};
    window w = {.count = rank - 2, .kernel = {1, 1, 1}, .strides = {1, 1, 1}, .dilations = {1, 1, 1}};
    for (int i = 0; i < IRR_LENGTH(lists); i++) {
        const irr_onnx_attribute *list = irr_onnx_attribute_of(c, lists[i], IRR_ONNX_INTEGERS);
        w.count = list && list->count ? list->count : w.count;
    }
    if (w.count < 1 || w.count > MOST_AXES) {
        irr_onnx_refuse(c, "not known to have 1 to 3 spatial axes");
        w.count = 1;
    }
    irr_onnx_ints(c, "kernel_shape", w.count, w.kernel);
    irr_onnx_ints(c, "strides", w.count, w.strides);
    irr_onnx_ints(c, "dilations", w.count, w.dilations);
    w.padding = irr_onnx_choice(c, "auto_pad", "NOTSET|SAME_UPPER|SAME_LOWER|VALID");
    if (irr_onnx_ints(c, "pads", 2 * w.count, w.pads) && w.padding != NOTSET)
        memset(w.pads, 0, sizeof w.pads);
    return w;
}

typedef struct window_text {
    char text[400];
} window_text;

#define BY_AXIS(w, values) (irr_list_text((w)->count, values).text)

static window_text text_of(const window *w) {
    static const char *const paddings[] = {"explicit", "same_upper", "same_lower", "explicit"};
    window_text result;
    snprintf(result.text, sizeof result.text,
             "strides=%.70s dilations=%.70s pads_begin=%.70s pads_end=%.70s auto_pad=%s",
             BY_AXIS(w, w->strides), BY_AXIS(w, w->dilations), BY_AXIS(w, w->pads),
             BY_AXIS(w, w->pads + w->count), paddings[w->padding]);
    return result;
}

static window filter_window(onnx_call *c) {
    return read_window(c, input_rank(c, 1) != IRR_DYNAMIC ? input_rank(c, 1) : input_rank(c, 0));
}

static int64_t group_count(onnx_call *c) {
    return irr_onnx_attribute_of(c, "group", IRR_ONNX_INTEGER) ? irr_onnx_size(c, "group") : 1;
}

/* With an axis of groups in front. */
static term grouped(onnx_call *c, term weights, int64_t groups) {
    term stored = irr_onnx_stored(weights);
    if (groups == 1)
        return weights;
    if (!stored || stored->rank < 1 || stored->rank == IRR_MAX_RANK || stored->dims[0] % groups)
        return reshape(c, weights, JOIN(c, LIST(c, groups, -1), dims(c, weights, 1, END)));
    int64_t shape[IRR_MAX_RANK] = {groups, stored->dims[0] / groups};
    memcpy(shape + 2, stored->dims + 1, (size_t)(stored->rank - 1) * sizeof *shape);
    return recast(c, stored, stored->type, stored->rank + 1, shape);
}

static term with_bias(onnx_call *c, term y, const window *w, term bias) {
    const int64_t shape[] = {1, -1, 1, 1, 1};
    ranked(y, w->count + 2);
    return bias ? add(c, y, reshape(c, bias, irr_onnx_copied(c, IRR_I64, w->count + 2, shape))) : y;
}

static void convolution(onnx_call *c) {
    const window w = filter_window(c);
    const int64_t groups = group_count(c);
    term y = layer(c, groups > 1 ? "GroupConvolution" : "Convolution",
                   IRR_VALUES(c->in[0], grouped(c, c->in[1], groups)), "%s", text_of(&w).text);
    c->out[0] = with_bias(c, y, &w, c->in[2]);
}

/* Given the output's size, the layers put the odd pad on the side that ONNX calls by the other name. */
static void transposed_convolution(onnx_call *c) {
    window w = filter_window(c);
    const int64_t groups = group_count(c);
    int64_t extra[MOST_AXES] = {0};
    irr_onnx_ints(c, "output_padding", w.count, extra);
    term sizes = irr_onnx_list(c, "output_shape", 3);
    sizes = known_count(sizes) > 0 ? slice(c, sizes, 0, -w.count, END) : NULL;
    if (!sizes && (w.padding == SAME_UPPER || w.padding == SAME_LOWER))
        sizes = multiply(c, dims(c, c->in[0], 2, END), irr_onnx_copied(c, IRR_I64, w.count, w.strides));
    if (sizes)
        w.padding = w.padding == SAME_UPPER ? SAME_LOWER : SAME_UPPER;
    const term inputs[] = {c->in[0], grouped(c, c->in[1], groups), sizes};
    term y = layer(c, groups > 1 ? "GroupConvolutionBackpropData" : "ConvolutionBackpropData", sizes ? 3 : 2,
                   inputs, "%s output_padding=%s", text_of(&w).text, BY_AXIS(&w, extra));
    c->out[0] = with_bias(c, y, &w, c->in[2]);
}

static void deformable_convolution(onnx_call *c) {
    enum { DATA, WEIGHTS, OFFSETS, BIAS, MASK };
    const window w = filter_window(c);
    if (w.count != 2)
        irr_onnx_refuse(c, "%d spatial axes", w.count);
    const term inputs[] = {c->in[DATA], c->in[OFFSETS], c->in[WEIGHTS], c->in[MASK]};
    term y = layer(c, "DeformableConvolution-8", c->in[MASK] ? 4 : 3, inputs,
                   "%s group=%lld deformable_group=%lld bilinear_interpolation_pad=true", text_of(&w).text,
                   (long long)group_count(c), (long long)irr_onnx_int(c, "offset_group", 1));
    c->out[0] = with_bias(c, y, &w, c->in[BIAS]);
}

/* ---- Pooling ---- */

static window pool_window(onnx_call *c) {
    if (!irr_onnx_attribute_of(c, "kernel_shape", IRR_ONNX_INTEGERS))
        irr_onnx_invalid(c, "attribute kernel_shape is missing");
    return read_window(c, input_rank(c, 0));
}

static bool rounds_up(onnx_call *c, const window *w) {
    return irr_onnx_int(c, "ceil_mode", 0) && w->padding == NOTSET;
}

static term pooled(onnx_call *c, const char *type, int outputs, term x, const window *w, const char *more) {
    return ranked(irr_onnx_layer(c, outputs, type, IRR_VALUES(x), "%s kernel=%s rounding_type=%s %s",
                                 text_of(w).text, BY_AXIS(w, w->kernel),
                                 rounds_up(c, w) ? "ceil_torch" : "floor", more),
                  w->count + 2);
}

/* Within each plane, the first spatial axis then varies fastest. */
static term column_major(onnx_call *c, term indices, term x, int count) {
    term place = NULL;
    for (int axis = count + 1; axis >= 2; axis--) {
        term size = dim(c, x, axis);
        place = add_any(c, place ? multiply(c, place, size) : NULL, binary(c, "Mod", indices, size));
        indices = divide(c, indices, size);
    }
    return add(c, multiply(c, indices, product_of(c, dims(c, x, 2, END))), place);
}

static void max_pool(onnx_call *c) {
    const window w = pool_window(c);
    c->out[0] = pooled(c, "MaxPool-14", 2, c->in[0], &w, "index_element_type=i64 axis=0");
    c->out[1] = ranked(typed(sibling(c->out[0], 1), IRR_I64), w.count + 2);
    if (irr_onnx_int(c, "storage_order", 0) && wanted(c, 1))
        c->out[1] = column_major(c, c->out[1], c->in[0], w.count);
}

static term averaged(onnx_call *c, term x, const window *w, bool counts_pads) {
    return pooled(c, "AvgPool-16", 1, x, w, counts_pads ? "exclude-pad=false" : "exclude-pad=true");
}

/* The layer would count what rounding up adds as padding, so the true padding is then added beforehand. */
static void average_pool(onnx_call *c) {
    window w = pool_window(c);
    const bool counts_pads = irr_onnx_int(c, "count_include_pad", 0);
    const int64_t none[2 * MOST_AXES] = {0};
    term x = c->in[0], y = c->out[0] = averaged(c, x, &w, counts_pads);
    if (!counts_pads || !rounds_up(c, &w) || !memcmp(w.pads, none, sizeof none))
        return;
    term before = JOIN(c, LIST(c, 0, 0), irr_onnx_copied(c, IRR_I64, w.count, w.pads));
    term after = JOIN(c, LIST(c, 0, 0), irr_onnx_copied(c, IRR_I64, w.count, w.pads + w.count));
    memset(w.pads, 0, sizeof w.pads);
    term wide = averaged(c, pad(c, x, before, after, "constant", NULL), &w, false), size = shape_of(c, y);
    c->out[0] = ranked(
        layer(c, "Slice-8", IRR_VALUES(wide, filled_like(c, size, 0), size, filled_like(c, size, 1)), NULL),
        y->rank);
}

static void lp_pool(onnx_call *c) {
    const window w = pool_window(c);
    const double p = (double)irr_onnx_int(c, "p", 2),
                 taps = (double)w.kernel[0] * (double)w.kernel[1] * (double)w.kernel[2];
    if (rounds_up(c, &w))
        irr_onnx_refuse(c, "ceil_mode");
    term mean = averaged(c, binary(c, "Power", unary(c, "Abs", c->in[0]), real(c, p)), &w, true);
    c->out[0] = binary(c, "Power", times(c, mean, taps), real(c, 1 / p));
}

static void max_unpool(onnx_call *c) {
    const window w = pool_window(c);
    int64_t steps[MOST_AXES + 2] = {1, 1}, growth[MOST_AXES + 2] = {0};
    for (int k = 0; k < w.count; k++) {
        steps[k + 2] = w.strides[k];
        growth[k + 2] = w.kernel[k] - w.strides[k] - w.pads[k] - w.pads[k + w.count];
    }
    term x = c->in[0],
         shape = add(c, multiply(c, shape_of(c, x), irr_onnx_copied(c, IRR_I64, w.count + 2, steps)),
                     irr_onnx_copied(c, IRR_I64, w.count + 2, growth));
    if (c->in[2])
        irr_onnx_refuse(c, "an output shape, on which runtimes disagree");
    term flat =
        replaced(c, expand(c, like(c, x, 0), product_of(c, shape)), as_vector(c, c->in[1]), as_vector(c, x));
    c->out[0] = ranked(reshape(c, flat, shape), w.count + 2);
}

static void col2im(onnx_call *c) {
    term sizes = c->in[1];
    const window w = read_window(
        c, sizes->rank == 1 && sizes->dims[0] > 0 ? (int)irr_min(sizes->dims[0], END - 2) + 2 : 4);
    if (w.count != 2)
        irr_onnx_refuse(c, "%d spatial axes", w.count);
    c->out[0] = ranked(layer(c, "Col2Im-15", 3, c->in, "%s", text_of(&w).text), 4);
}

const irr_onnx_rule irr_onnx_window_rules[] = {
    RULE("Conv", convolution, 2, 3),
    RULE("ConvTranspose", transposed_convolution, 2, 3),
    RULE("DeformConv", deformable_convolution, 3, 5),
    RULE("MaxPool", max_pool, 1, 1),
    RULE("AveragePool", average_pool, 1, 1),
    RULE("LpPool", lp_pool, 1, 1),
    RULE("MaxUnpool", max_unpool, 2, 3),
    RULE("Col2Im", col2im, 3, 3),
    {0},
};
