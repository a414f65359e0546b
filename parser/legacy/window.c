/* Legacy layers that slide a window: convolutions and pooling. */
#include "parser/legacy/rules.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_AXES = 3, MAX_GEOMETRY = 1 << 24 };
enum { EXPLICIT, NOT_SET, VALID, SAME_UPPER, SAME_LOWER };

typedef struct window {
    int axes;
    const int64_t *in, *out; /* spatial dims */
    int64_t kernel[MAX_AXES], strides[MAX_AXES], dilations[MAX_AXES], begin[MAX_AXES], end[MAX_AXES];
    int64_t excess[MAX_AXES]; /* outputs beyond those that the file wants */
    int auto_pad;
} window;

static void read_list(irr_lowering *lowering, const window *w, const char *key, int64_t low,
                      int64_t *values) {
    if (irr_legacy_key(lowering, key))
        irr_emit_check(lowering->emitter,
                       irr_attr_int_array(&lowering->attributes, key, w->axes, low, MAX_GEOMETRY, values));
}

/* The spelling of IR v2, where x is the last axis. */
static void read_per_axis(irr_lowering *lowering, window *w) {
    static const char *const keys[MAX_AXES][5] = {{"kernel-x", "stride-x", "dilation-x", "pad-x", "pad-r"},
                                                  {"kernel-y", "stride-y", "dilation-y", "pad-y", "pad-b"},
                                                  {"kernel-z", "stride-z", "dilation-z", "pad-z", ""}};
    for (int i = 0; i < w->axes; i++) {
        const char *const *key = keys[w->axes - 1 - i];
        w->kernel[i] = irr_legacy_int(lowering, key[0], 0, 1, MAX_GEOMETRY);
        w->strides[i] = irr_max(irr_legacy_int(lowering, key[1], 1, 0, MAX_GEOMETRY), 1);
        w->dilations[i] = irr_legacy_int(lowering, key[2], 1, 1, MAX_GEOMETRY);
        w->begin[i] = irr_legacy_int(lowering, key[3], 0, 0, MAX_GEOMETRY);
        w->end[i] = irr_legacy_int(lowering, key[4], w->begin[i], 0, MAX_GEOMETRY);
    }
}

/* Caffe's own spelling, in which a size for one axis overrides that for both unless it is 0. */
static void read_as_caffe(irr_lowering *lowering, window *w) {
    static const char *const keys[2][3] = {{"kernel_h", "stride_h", "pad_h"},
                                           {"kernel_w", "stride_w", "pad_w"}};
    for (int i = 0; i < 2; i++) {
        int64_t own[3];
        for (int k = 0; k < 3; k++)
            own[k] = irr_legacy_int(lowering, keys[i][k], 0, 0, MAX_GEOMETRY);
        w->kernel[i] = own[0] ? own[0] : irr_legacy_int(lowering, "kernel_size", 0, 1, MAX_GEOMETRY);
        w->strides[i] = own[1] ? own[1] : irr_legacy_int(lowering, "stride", 1, 1, MAX_GEOMETRY);
        w->begin[i] = w->end[i] = own[2] ? own[2] : irr_legacy_int(lowering, "pad", 0, 0, MAX_GEOMETRY);
    }
}

static bool read_window(irr_lowering *lowering, window *w) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    *w = (window){from->rank - 2, from->dims + 2, to->dims + 2, .strides = {1, 1, 1}, .dilations = {1, 1, 1}};
    if (w->axes < 1 || w->axes > MAX_AXES || to->rank != from->rank || to->dims[0] != from->dims[0] ||
        irr_dims_product(to->dims, 1, to->rank) == 0)
        irr_emit_fail(lowering->emitter, "it cannot turn %s into %s",
                      irr_dims_text(from->rank, from->dims).text, irr_dims_text(to->rank, to->dims).text);
    else if (irr_legacy_key(lowering, "kernel")) {
        read_list(lowering, w, "kernel", 1, w->kernel);
        read_list(lowering, w, "strides", 1, w->strides);
        read_list(lowering, w, "dilations", 1, w->dilations);
        read_list(lowering, w, "pads_begin", 0, w->begin);
        memcpy(w->end, w->begin, sizeof w->end);
        read_list(lowering, w, "pads_end", 0, w->end);
    } else if (irr_legacy_key(lowering, "kernel-x"))
        read_per_axis(lowering, w);
    else if (w->axes == 2 && !strcmp(lowering->rule->type, "Pooling") &&
             irr_legacy_key(lowering, "kernel_size|kernel_h"))
        read_as_caffe(lowering, w);
    else
        irr_emit_fail(lowering->emitter, "it lacks the attribute 'kernel'");
    w->auto_pad = irr_legacy_choice(lowering, "auto_pad", "explicit|notset|valid|same_upper|same_lower");
    return lowering->emitter->status == IRR_OK;
}

static int64_t extent(const window *w, int axis) {
    return (w->kernel[axis] - 1) * w->dilations[axis] + 1;
}

static int64_t output_size(const window *w, int axis, bool ceil) {
    int64_t span = w->in[axis] + w->begin[axis] + w->end[axis] - extent(w, axis);
    return span < 0 ? 0 : (span + (ceil ? w->strides[axis] - 1 : 0)) / w->strides[axis] + 1;
}

static void share_padding(window *w, int axis, int64_t total) {
    total = w->auto_pad == VALID ? 0 : irr_max(total, 0);
    w->begin[axis] = w->auto_pad == SAME_LOWER ? total - total / 2 : total / 2;
    w->end[axis] = total - w->begin[axis];
}

static void resolve_auto_pad(window *w) {
    for (int i = 0; i < w->axes && w->auto_pad >= VALID; i++)
        share_padding(w, i,
                      (irr_ceil_div(w->in[i], w->strides[i]) - 1) * w->strides[i] + extent(w, i) - w->in[i]);
}

/* Changes the end padding where rounding down does not give the size of the output port. */
static void fit_to_port(window *w) {
    for (int i = 0; i < w->axes; i++) {
        if (output_size(w, i, false) == w->out[i])
            continue;
        w->auto_pad = EXPLICIT;
        w->end[i] = irr_max((w->out[i] - 1) * w->strides[i] + extent(w, i) - w->in[i] - w->begin[i], 0);
        w->excess[i] = output_size(w, i, false) - w->out[i];
    }
}

/* Gives the node of `value` its geometry, and cuts off what the file does not want. */
static irr_value *set_geometry(irr_lowering *lowering, irr_value *value, const window *w) {
    irr_emitter *emitter = lowering->emitter;
    irr_emit_attribute(emitter, value, "strides", irr_list_text(w->axes, w->strides).text);
    irr_emit_attribute(emitter, value, "pads_begin", irr_list_text(w->axes, w->begin).text);
    irr_emit_attribute(emitter, value, "pads_end", irr_list_text(w->axes, w->end).text);
    irr_emit_attribute(emitter, value, "auto_pad",
                       w->auto_pad == SAME_UPPER   ? "same_upper"
                       : w->auto_pad == SAME_LOWER ? "same_lower"
                                                   : "explicit");
    for (int i = 0; i < w->axes; i++)
        if (w->excess[i])
            value = irr_emit_slice(emitter, value, 2 + i, 0, -w->excess[i]);
    return value;
}

/* [groups, rows, columns, kernel...], without the first axis if `grouped` is false. */
static irr_value *read_filter(irr_lowering *lowering, const window *w, int port, bool grouped, int64_t groups,
                              int64_t rows, int64_t columns) {
    int64_t dims[3 + MAX_AXES] = {groups, rows, columns};
    memcpy(dims + 3, w->kernel, sizeof w->kernel);
    return irr_legacy_weights(lowering, "weights", port, 2 + grouped + w->axes, dims + !grouped);
}

static int64_t read_groups(irr_lowering *lowering) {
    int64_t groups = irr_legacy_int(lowering, "group", 1, 1, IRR_LEGACY_MAX);
    int64_t inputs = lowering->from->dims[1], outputs = lowering->to->dims[1];
    if (inputs % groups || outputs % groups)
        irr_emit_fail(lowering->emitter,
                      "%" PRId64 " groups do not divide %" PRId64 " and %" PRId64 " channels", groups, inputs,
                      outputs);
    return groups;
}

static irr_value *convolve(irr_lowering *lowering, window *w, const char *type, int count,
                           irr_value **inputs) {
    resolve_auto_pad(w);
    fit_to_port(w);
    irr_value *value = irr_emit(lowering->emitter, type, count, inputs, "dilations=%s",
                                irr_list_text(w->axes, w->dilations).text);
    value = set_geometry(lowering, irr_legacy_copy(lowering, value, lowering->rule->attributes), w);
    return irr_legacy_add_bias(lowering, value, count, 1);
}

static irr_value *lower_convolution(irr_lowering *lowering) {
    window w;
    if (!read_window(lowering, &w))
        return NULL;
    int64_t groups = read_groups(lowering);
    irr_value *filter = read_filter(lowering, &w, 1, groups > 1, groups, lowering->to->dims[1] / groups,
                                    lowering->from->dims[1] / groups);
    return convolve(lowering, &w, groups > 1 ? "GroupConvolution" : "Convolution",
                    IRR_VALUES(lowering->in[0], filter));
}

static irr_value *lower_deformable_convolution(irr_lowering *lowering) {
    window w;
    if (!read_window(lowering, &w))
        return NULL;
    irr_value *filter = read_filter(lowering, &w, 2, false, 1, lowering->to->dims[1],
                                    lowering->from->dims[1] / read_groups(lowering));
    return convolve(lowering, &w, "DeformableConvolution",
                    IRR_VALUES(lowering->in[0], lowering->in[1], filter));
}

static irr_value *lower_binary_convolution(irr_lowering *lowering) {
    window w;
    if (!read_window(lowering, &w))
        return NULL;
    if (read_groups(lowering) > 1)
        return irr_legacy_unsupported(lowering, "grouped");
    irr_tensor bits = {
        .type = IRR_U1, .rank = 2 + w.axes, .dims = {lowering->to->dims[1], lowering->from->dims[1]}};
    memcpy(bits.dims + 2, w.kernel, sizeof w.kernel);
    const irr_xml *blob = irr_legacy_find_blob(lowering->layer, "weights");
    IRR_LEGACY_REQUIRE(lowering, blob, "it has no weights");
    irr_emit_check(lowering->emitter,
                   irr_weights_read(&lowering->reader->weights, blob, lowering->layer->name, &bits));
    irr_value *filter = irr_emit_constant(lowering->emitter, &bits);
    return convolve(lowering, &w, "BinaryConvolution", IRR_VALUES(lowering->in[0], filter));
}

static irr_value *lower_deconvolution(irr_lowering *lowering) {
    window w;
    if (!read_window(lowering, &w))
        return NULL;
    bool integer = lowering->in[0]->type == IRR_I16 && !irr_type_is_float(lowering->to->type);
    if (integer)
        irr_legacy_integer_output(lowering, 0);
    else
        lowering->in[0] = irr_emit_as(lowering->emitter, lowering->in[0], IRR_F32);
    int64_t groups = read_groups(lowering), output_padding[MAX_AXES];
    irr_value *filter = read_filter(lowering, &w, 1, groups > 1, groups, lowering->from->dims[1] / groups,
                                    lowering->to->dims[1] / groups);
    for (int i = 0; i < w.axes; i++) {
        if (w.auto_pad >= VALID)
            share_padding(&w, i, extent(&w, i) - w.strides[i]);
        int64_t end = w.strides[i] * (w.in[i] - 1) + extent(&w, i) - w.begin[i] - w.out[i];
        w.end[i] = irr_max(end, 0);
        output_padding[i] = irr_max(-end, 0);
    }
    w.auto_pad = EXPLICIT;
    irr_value *value =
        irr_emit(lowering->emitter, groups > 1 ? "GroupConvolutionBackpropData" : "ConvolutionBackpropData",
                 IRR_VALUES(lowering->in[0], filter), "dilations=%s output_padding=%s",
                 irr_list_text(w.axes, w.dilations).text, irr_list_text(w.axes, output_padding).text);
    value = set_geometry(lowering, irr_emit_retype(value, integer ? IRR_I32 : IRR_F32), &w);
    return irr_legacy_add_bias(lowering, value, 2, 1);
}

/* Legacy rounding up drops a last window that starts in the end padding, which opset 14 calls ceil_torch. */
static const char *choose_rounding(window *w, bool ceil) {
    bool fits = ceil && w->auto_pad < VALID, matters = false, may_drop = false;
    for (int i = 0; i < w->axes; i++) {
        int64_t size = output_size(w, i, true);
        fits &= size - ((size - 1) * w->strides[i] >= w->in[i] + w->begin[i]) == w->out[i];
        matters |= w->strides[i] > 1;
        may_drop |= w->strides[i] + w->end[i] > w->kernel[i];
    }
    if (fits && matters)
        return may_drop ? "ceil_torch" : "ceil";
    fit_to_port(w);
    return "floor";
}

/* An average that counts padding counts the begin padding on both sides, and nothing beyond. Where windows
 * can reach further, the padding becomes a layer of its own. Returns whether the pooling must still count
 * any. */
static bool count_padding(irr_lowering *lowering, window *w, bool *ceil, int64_t *padded_dims) {
    int64_t pads[2 + MAX_AXES] = {0};
    bool padded = false, overhangs = false;
    for (int i = 0; i < w->axes; i++) {
        pads[2 + i] = w->begin[i];
        padded |= w->begin[i] > 0;
        overhangs |=
            w->end[i] > w->begin[i] || (*ceil && w->strides[i] > 1) || output_size(w, i, false) < w->out[i];
    }
    if (!padded)
        return false;
    w->auto_pad = EXPLICIT;
    if (!overhangs)
        return true;
    irr_value *amounts = irr_emit_ints(lowering->emitter, 2 + w->axes, pads);
    lowering->in[0] = irr_emit(lowering->emitter, "Pad-1", IRR_VALUES(lowering->in[0], amounts, amounts),
                               "pad_mode=constant");
    for (int i = 0; i < w->axes; i++) {
        padded_dims[i] = w->in[i] + 2 * w->begin[i];
        /* Rounding up becomes padding too, which keeps OpenVINO from merging the two layers inexactly. */
        w->end[i] =
            irr_min(irr_max(w->end[i] - w->begin[i], 0) + (*ceil ? w->strides[i] - 1 : 0), w->kernel[i] - 1);
        w->begin[i] = 0;
    }
    w->in = padded_dims;
    *ceil = false;
    return false;
}

static irr_value *lower_pooling(irr_lowering *lowering) {
    window w;
    if (!read_window(lowering, &w))
        return NULL;
    IRR_LEGACY_REQUIRE(lowering, lowering->from->dims[1] == lowering->to->dims[1], "it changes the channels");
    for (int i = 0; i < w.axes; i++)
        w.dilations[i] = 1;
    bool average =
        irr_legacy_key(lowering, "kernel|kernel-x|pool-method")
            ? irr_legacy_choice(lowering, "pool-method", "max|avg")
            : irr_legacy_choice(lowering, "pool", "caffe.PoolingParameter.MAX|caffe.PoolingParameter.AVE");
    bool ceil =
        !irr_legacy_choice(lowering, "rounding_type|rounding-type", "ceil|floor") && w.auto_pad < VALID;
    resolve_auto_pad(&w);
    int64_t padded_dims[MAX_AXES];
    bool counted = average && !irr_legacy_bool(lowering, "exclude-pad", false) &&
                   count_padding(lowering, &w, &ceil, padded_dims);
    const char *rounding = choose_rounding(&w, ceil);
    bool recent = !strcmp(rounding, "ceil_torch");
    const char *type =
        average ? (recent ? "AvgPool-14" : "AvgPool-1") : (recent ? "MaxPool-14" : "MaxPool-1");
    irr_value *value =
        irr_emit_outputs(lowering->emitter, recent && !average ? 2 : 1, type, IRR_VALUES(lowering->in[0]),
                         "kernel=%s rounding_type=%s", irr_list_text(w.axes, w.kernel).text, rounding);
    if (average)
        irr_emit_attribute(lowering->emitter, value, "exclude-pad", counted ? "false" : "true");
    else if (recent) {
        irr_emit_attribute(lowering->emitter, value, "dilations", irr_list_text(w.axes, w.dilations).text);
        irr_emit_retype(irr_sibling(value, 1), IRR_I64);
    }
    return set_geometry(lowering, value, &w);
}

const irr_legacy_rule irr_legacy_window_rules[] = {
    {.type = "Convolution", lower_convolution, 1, 3, IRR_LEGACY_FLOAT},
    {.type = "Pooling", lower_pooling, 1, 1, IRR_LEGACY_FLOAT},
    {.type = "Deconvolution", lower_deconvolution, 1, 3},
    {.type = "BinaryConvolution",
     lower_binary_convolution,
     1,
     1,
     IRR_LEGACY_FLOAT,
     NULL,
     "mode=xnor-popcount pad_value=0"},
    {.type = "DeformableConvolution",
     lower_deformable_convolution,
     2,
     3,
     IRR_LEGACY_FLOAT,
     NULL,
     "group=1 deformable_group=1"},
    {0},
};
