#include "parser/onnx/rules/heads.h"

#include "parser/onnx/lowering/terms.h"

term irr_onnx_split_heads(onnx_call *c, term x, int64_t heads) {
    term depth = divide(c, dim(c, x, 2), whole(c, heads));
    return transpose(c, reshape_with(c, x, JOIN(c, LIST(c, 0, 0, heads), depth), true), LIST(c, 0, 2, 1, 3));
}

term irr_onnx_join_heads(onnx_call *c, term x) {
    return RESHAPE(c, transpose(c, x, LIST(c, 0, 2, 1, 3)), 0, 0, -1);
}

term irr_onnx_share_heads(onnx_call *c, term x, term query) {
    term heads = dim(c, query, 1), repeats = divide(c, heads, dim(c, x, 1));
    term repeated = expand(c, unsqueeze(c, x, LIST(c, 2)), JOIN(c, LIST(c, 1, 1), repeats, LIST(c, 1, 1)));
    return ranked(reshape(c, repeated, JOIN(c, dim(c, x, 0), heads, dims(c, x, 2, END))), 4);
}

term irr_onnx_bias_of(onnx_call *c, term allowed, double otherwise) {
    return type_of(allowed) == IRR_BOOL ? choose(c, allowed, real(c, 0), real(c, otherwise)) : allowed;
}

static term by_batch(onnx_call *c, term vector) {
    return RESHAPE(c, cast(c, vector, IRR_I64), -1, 1, 1, 1);
}

term irr_onnx_window(onnx_call *c, term query, term key, term offset, int64_t behind, int64_t ahead) {
    term own =
        add_any(c, RESHAPE(c, count_to(c, dim(c, query, 2)), -1, 1), offset ? by_batch(c, offset) : NULL);
    term keys = count_to(c, dim(c, key, 2));
    term early = ahead < 0 ? NULL : compare(c, "LessEqual", keys, add(c, own, whole(c, ahead)));
    term late = behind < 0 ? NULL : compare(c, "GreaterEqual", keys, subtract(c, own, whole(c, behind)));
    return early && late ? compare(c, "LogicalAnd", early, late) : early ? early : late;
}

term irr_onnx_before(onnx_call *c, term key, term lengths) {
    return compare(c, "Less", count_to(c, dim(c, key, 2)), by_batch(c, lengths));
}

/* A query that sees no key gives zeros, as in the layer. */
static term attend_stepwise(onnx_call *c, const irr_onnx_attention *a, term *stages) {
    term scale = a->scale != 0 ? real(c, a->scale)
                               : binary(c, "Power", cast(c, dim(c, a->query, 3), IRR_F32), real(c, -0.5));
    term bias = a->causal ? irr_onnx_window(c, a->query, a->key, NULL, -1, 0) : a->bias;
    bias = bias ? irr_onnx_bias_of(c, bias, -INFINITY) : NULL;
    stages[0] = stages[1] = multiply(c, matmul(c, a->query, a->key, false, true), scale);
    if (a->softcap > 0)
        stages[1] = times(c, unary(c, "Tanh", times(c, stages[0], 1 / a->softcap)), a->softcap);
    stages[2] = add_any(c, stages[1], bias);
    stages[3] = softmax(c, stages[2], -1);
    if (bias) {
        term blind = compare(c, "Less", reduce(c, "ReduceMax", bias, LIST(c, -1), true), real(c, -FLT_MAX));
        stages[3] = choose(c, blind, real(c, 0), stages[3]);
    }
    return matmul(c, stages[3], a->value, false, false);
}

term irr_onnx_attend(onnx_call *c, const irr_onnx_attention *a) {
    term stages[4];
    if (a->stages || a->softcap > 0)
        return attend_stepwise(c, a, a->stages ? a->stages : stages);
    const term inputs[] = {a->query, a->key, a->value, a->bias ? a->bias : real(c, 0), real(c, a->scale)};
    return ranked(layer(c, "ScaledDotProductAttention-13",
                        a->scale != 0 ? 5
                        : a->bias     ? 4
                                      : 3,
                        inputs, "causal=%s", truth(a->causal)),
                  4);
}

term irr_onnx_rotate(onnx_call *c, term x, term cosines, term sines, bool interleaved) {
    term width = times(c, dim(c, cosines, -1), 2), front = slice_at(c, x, 3, LIST(c, 0), width);
    term first = split(c, interleaved ? RESHAPE(c, front, 0, 0, 0, -1, 2) : front, -1, 2),
         second = sibling(first, 1);
    if (interleaved) {
        cosines = unsqueeze(c, cosines, LIST(c, -1));
        sines = unsqueeze(c, sines, LIST(c, -1));
    }
    term turned = concat(c, -1,
                         IRR_VALUES(subtract(c, multiply(c, first, cosines), multiply(c, second, sines)),
                                    add(c, multiply(c, first, sines), multiply(c, second, cosines))));
    if (interleaved)
        turned = RESHAPE(c, turned, 0, 0, 0, -1);
    return ranked(concat(c, 3, IRR_VALUES(turned, slice_at(c, x, 3, width, LIST(c, END)))), 4);
}
