/* Fourier transforms and their windows. A signal ends in an axis of 1 if it is real, and of 2 if not. */
#include "parser/onnx/lowering/terms.h"

static term as_complex(onnx_call *c, term x) {
    return pad_behind(c, x, -1, subtract(c, LIST(c, 2), dim(c, x, -1)), 0);
}

/* `axis` is a vector of one, which counts from the front. */
static term transform(onnx_call *c, term x, term axis, term length, bool inverse, bool one_sided) {
    const term inputs[] = {as_complex(c, x), axis, length ? as_vector(c, cast(c, length, IRR_I64)) : NULL};
    term y = layer(c, !inverse ? "DFT-7" : one_sided ? "IRDFT-9" : "IDFT-7", length ? 3 : 2, inputs, NULL);
    if (!one_sided)
        return ranked(y, x->rank);
    if (inverse)
        return unsqueeze(c, y, LIST(c, -1));
    term half = plus(c, divide(c, gather(c, shape_of(c, y), axis, 0), whole(c, 2)), 1);
    return ranked(layer(c, "Slice-8", IRR_VALUES(y, LIST(c, 0), half, LIST(c, 1), axis), NULL), x->rank);
}

static void dft(onnx_call *c) {
    term x = c->in[0],
         axis = c->in[2] ? as_vector(c, c->in[2]) : LIST(c, irr_onnx_axis(c, "axis", c->opset < 20 ? 1 : -2));
    axis = binary(c, "FloorMod", axis, shape_of(c, shape_of(c, x)));
    c->out[0] =
        transform(c, x, axis, c->in[1], irr_onnx_int(c, "inverse", 0), irr_onnx_int(c, "onesided", 0));
}

static void stft(onnx_call *c) {
    term x = c->in[0], window = c->in[2], step = cast(c, c->in[1], IRR_I64);
    if (input_rank(c, 0) == 2) /* as PyTorch writes it */
        x = unsqueeze(c, x, LIST(c, 2));
    term length = c->in[3] ? cast(c, c->in[3], IRR_I64) : window ? shape_of(c, window) : dim(c, x, 1);
    term count = plus(c, divide(c, subtract(c, dim(c, x, 1), length), step), 1);
    term places =
        add(c, unsqueeze(c, multiply(c, count_to(c, count), step), LIST(c, 1)), count_to(c, length));
    term frames = gather(c, x, places, 1);
    if (window)
        frames = multiply(c, frames, unsqueeze(c, window, LIST(c, 1)));
    c->out[0] = transform(c, frames, LIST(c, 2), NULL, false, irr_onnx_int(c, "onesided", 1));
}

/* constant - first * cos(t) + second * cos(2t) */
static void cosine_window(onnx_call *c, double constant, double first, double second) {
    term size = cast(c, c->in[0], IRR_I64),
         period = plus(c, cast(c, size, IRR_F32), irr_onnx_int(c, "periodic", 1) ? 0 : -1);
    term angles = divide(c, times(c, cast(c, count_to(c, size), IRR_F32), 2 * M_PI), period);
    term y = plus(c, times(c, unary(c, "Cos", angles), -first), constant);
    if (second != 0)
        y = add(c, y, times(c, unary(c, "Cos", times(c, angles, 2)), second));
    c->out[0] = cast(c, y, irr_type_computed(irr_onnx_type_of(c, "output_datatype", IRR_F32)));
}

static void hann_window(onnx_call *c) {
    cosine_window(c, 0.5, 0.5, 0);
}

static void hamming_window(onnx_call *c) {
    const float alpha = c->opset < 29 ? 25.0F / 46 : 0.54F;
    cosine_window(c, irr_onnx_real(c, "alpha", alpha), irr_onnx_real(c, "beta", 1 - alpha), 0);
}

static void blackman_window(onnx_call *c) {
    cosine_window(c, 0.42, 0.5, 0.08);
}

const irr_onnx_rule irr_onnx_signal_rules[] = {
    RULE("DFT", dft, 1, 3),
    RULE("STFT", stft, 2, 4),
    RULE("HannWindow", hann_window, 1, 1),
    RULE("HammingWindow", hamming_window, 1, 1),
    RULE("BlackmanWindow", blackman_window, 1, 1),
    {0},
};
