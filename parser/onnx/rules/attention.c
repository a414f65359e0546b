/* ONNX's own attention, and rotary embeddings. */
#include "parser/onnx/lowering/terms.h"
#include "parser/onnx/rules/heads.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

static term joined_biases(onnx_call *c, term a, term b) {
    if (!a || !b)
        return a ? a : b;
    if (type_of(a) == IRR_BOOL && type_of(b) == IRR_BOOL)
        return compare(c, "LogicalAnd", a, b);
    return add(c, irr_onnx_bias_of(c, a, -INFINITY), irr_onnx_bias_of(c, b, -INFINITY));
}

/* From opset 24, a short mask hides the keys behind it. */
static term given_mask(onnx_call *c, term key) {
    term mask = c->in[MASK];
    if (mask && type_of(mask) != IRR_BOOL)
        mask = cast(c, mask, IRR_F32);
    if (!mask || c->opset < 24)
        return mask;
    return pad_behind(c, mask, -1, subtract(c, dim(c, key, 2), dim(c, mask, -1)),
                      type_of(mask) == IRR_BOOL ? 0 : -INFINITY);
}

static void set_bias(onnx_call *c, irr_onnx_attention *a) {
    const bool causal = irr_onnx_int(c, "is_causal", 0);
    const int64_t behind = irr_onnx_int(c, "left_window_size", -1),
                  right = irr_onnx_int(c, "right_window_size", -1);
    term counts = c->in[KEY_COUNTS];
    term offset = c->in[PAST_KEY] ? dim(c, c->in[PAST_KEY], 2)
                  : counts        ? subtract(c, counts, dim(c, a->query, 2))
                                  : NULL;
    a->bias = joined_biases(c, given_mask(c, a->key), counts ? irr_onnx_before(c, a->key, counts) : NULL);
    a->causal = causal && !a->bias && !offset && behind < 0;
    if (!a->causal && (causal || behind >= 0 || right >= 0))
        a->bias = joined_biases(c, a->bias,
                                irr_onnx_window(c, a->query, a->key, offset, behind, causal ? 0 : right));
}

static void attention(onnx_call *c) {
    const bool flat = irr_onnx_int(c, "q_num_heads", 0) && input_rank(c, QUERY) != 4;
    const int64_t stage = irr_onnx_int(c, "qk_matmul_output_mode", 0);
    term parts[3], stages[4];
    for (int port = QUERY; port <= VALUE; port++) {
        parts[port] = flat ? irr_onnx_split_heads(c, c->in[port],
                                                  irr_onnx_size(c, port ? "kv_num_heads" : "q_num_heads"))
                           : c->in[port];
        if (port != QUERY && c->in[PAST_KEY])
            parts[port] = concat(c, 2, IRR_VALUES(c->in[PAST_KEY + port - KEY], parts[port]));
        c->out[port] = parts[port];
    }
    irr_onnx_attention a = {.query = parts[QUERY],
                            .key = irr_onnx_share_heads(c, parts[KEY], parts[QUERY]),
                            .value = irr_onnx_share_heads(c, parts[VALUE], parts[QUERY]),
                            .scale = irr_onnx_real(c, "scale", 0),
                            .softcap = irr_onnx_real(c, "softcap", 0),
                            .stages = wanted(c, 3) ? stages : NULL};
    set_bias(c, &a);
    term y = irr_onnx_attend(c, &a);
    c->out[0] = flat ? irr_onnx_join_heads(c, y) : y;
    if (a.stages && stage >= 0 && stage < IRR_LENGTH(stages))
        c->out[3] = stages[stage];
}

/* `places` is NULL if the tables are [batch, positions, n] already. */
static void rotate(onnx_call *c, term heads, term cosines, term sines, term places) {
    const int64_t width = irr_onnx_int(c, "rotary_embedding_dim", 0);
    term tables[] = {cosines, sines};
    for (int i = 0; i < 2; i++) {
        if (places)
            tables[i] = irr_onnx_apply(c, "Gather", IRR_VALUES(tables[i], places));
        tables[i] = unsqueeze(c, width > 0 ? slice(c, tables[i], -1, 0, width / 2) : tables[i], LIST(c, 1));
    }
    term y = irr_onnx_rotate(c, heads, tables[0], tables[1], irr_onnx_int(c, "interleaved", 0));
    c->out[0] = heads == c->in[0] ? y : irr_onnx_join_heads(c, y);
}

static void rotary_embedding(onnx_call *c) {
    const bool flat = irr_onnx_int(c, "num_heads", 0) && input_rank(c, 0) != 4;
    rotate(c, flat ? irr_onnx_split_heads(c, c->in[0], irr_onnx_size(c, "num_heads")) : c->in[0], c->in[1],
           c->in[2], c->in[3]);
}

/* One position stands for those that follow it. Without a number of heads, the tables span a whole head. */
static void fused_rotary_embedding(onnx_call *c) {
    term x = c->in[0], heads = x, places = c->in[1];
    if (irr_onnx_int(c, "is_packed_batching", 0) || irr_onnx_real(c, "scale", 1) != 1)
        irr_onnx_refuse(c, "packed batches or a scale");
    const int64_t count = irr_onnx_int(c, "num_heads", 0);
    if (input_rank(c, 0) != 4) {
        term tail = count > 0 ? LIST(c, count, -1) : JOIN(c, LIST(c, -1), times(c, dim(c, c->in[2], -1), 2));
        heads = transpose(c, reshape_with(c, x, JOIN(c, LIST(c, 0, 0), tail), true), LIST(c, 0, 2, 1, 3));
    }
    term is_single = cast(c, compare(c, "Equal", product_of(c, shape_of(c, places)), whole(c, 1)), IRR_I64);
    places = add(c, places, RESHAPE(c, multiply(c, count_to(c, dim(c, heads, 2)), is_single), 1, -1));
    rotate(c, heads, c->in[2], c->in[3], places);
}

const irr_onnx_rule irr_onnx_attention_rules[] = {
    RULE("Attention", attention, 3, 7, .ignored = " softmax_precision kv_num_heads "),
    RULE("RotaryEmbedding", rotary_embedding, 3, 4),
    RULE(MICROSOFT "RotaryEmbedding", fused_rotary_embedding, 4, 4),
    {0},
};
