/* Matrix products. */
#include "parser/onnx/lowering/terms.h"

static void matmul_rule(onnx_call *c) {
    c->out[0] = matmul(c, c->in[0], c->in[1], false, false);
}

static term scaled_product(onnx_call *c) {
    term y = matmul(c, c->in[0], c->in[1], irr_onnx_int(c, "transA", 0), irr_onnx_int(c, "transB", 0));
    return times(c, y, irr_onnx_real(c, "alpha", 1));
}

static void gemm(onnx_call *c) {
    const float alpha = irr_onnx_real(c, "alpha", 1), beta = irr_onnx_real(c, "beta", 1);
    if (type_of(c->in[0]) != IRR_F32 && (alpha != rintf(alpha) || beta != rintf(beta)))
        irr_onnx_refuse(c, "integers with a fractional alpha or beta");
    c->out[0] = add_any(c, scaled_product(c), c->in[2] && beta != 0 ? times(c, c->in[2], beta) : NULL);
}

static void fused_matmul(onnx_call *c) {
    if (irr_onnx_int(c, "transBatchA", 0) || irr_onnx_int(c, "transBatchB", 0))
        irr_onnx_refuse(c, "transposed batch axes");
    c->out[0] = scaled_product(c);
}

/* OpenVINO takes no spaces in an equation. */
static void einsum(onnx_call *c) {
    const irr_onnx_attribute *equation = irr_onnx_attribute_of(c, "equation", IRR_ONNX_TEXT);
    const char *given = equation ? equation->text : "";
    char *text = irr_onnx_scratch(c, (int64_t)strlen(given) + 1, 1);
    for (char *next = text; next && *given; given++)
        if (*given != ' ')
            *next++ = *given;
    c->out[0] =
        irr_emit_attribute(&c->emitter, layer(c, "Einsum-7", c->input_count, c->in, NULL), "equation", text);
}

static void inverse(onnx_call *c) {
    c->out[0] = ranked(layer(c, "Inverse-14", 1, c->in, "adjoint=false"), c->in[0]->rank);
}

const irr_onnx_rule irr_onnx_product_rules[] = {
    RULE("MatMul", matmul_rule, 2, 2),        RULE("Gemm", gemm, 2, 3, .ignored = " broadcast "),
    RULE("Einsum", einsum, 1, IRR_MANY),      RULE(MICROSOFT "FusedMatMul", fused_matmul, 2, 2),
    RULE(MICROSOFT "Inverse", inverse, 1, 1), {0},
};
