/* The attention layers that ONNX Runtime's optimiser and model builder write. */
#include "parser/onnx/lowering/terms.h"
#include "parser/onnx/rules/heads.h"

/* Input `port` is the lengths [batch], or has a 1 for each key [batch, keys] or pair [batch, queries, keys].
 */
static term key_mask(onnx_call *c, int port, term key) {
    const double filter = irr_onnx_real(c, "mask_filter_value", -10000);
    term mask = c->in[port];
    if (!mask)
        return NULL;
    const int rank = input_rank(c, port);
    if (rank > 3)
        irr_onnx_refuse(c, "a mask of rank %d", rank);
    if (rank == 1)
        return irr_onnx_bias_of(c, irr_onnx_before(c, key, reshape(c, mask, dim(c, key, 0))), filter);
    term shape = JOIN(c, dim(c, mask, 0), LIST(c, 1, -1), dim(c, key, 2));
    return irr_onnx_bias_of(c, compare(c, "Greater", ranked(reshape(c, mask, shape), 4), like(c, mask, 0)),
                            filter);
}

static void attend(onnx_call *c, term query, term key, term value, int mask_port, term bias) {
    irr_onnx_attention a = {.query = query,
                            .key = key,
                            .value = value,
                            .scale = irr_onnx_real(c, "scale", 0),
                            .bias = add_any(c, key_mask(c, mask_port, key), bias)};
    if (irr_onnx_int(c, "unidirectional", 0)) {
        term earlier = irr_onnx_window(c, query, key, subtract(c, dim(c, key, 2), dim(c, query, 2)), -1, 0);
        a.bias = add_any(c, a.bias, irr_onnx_bias_of(c, earlier, -INFINITY));
    }
    c->out[0] = irr_onnx_join_heads(c, irr_onnx_attend(c, &a));
}

/* `packed` holds queries, keys and values side by side, and `past` is [2, batch, heads, positions, depth]. */
static void attend_packed(onnx_call *c, term packed, int mask_port, term past, term bias) {
    int64_t widths[3];
    if (irr_onnx_int(c, "do_rotary", 0) || irr_onnx_int(c, "past_present_share_buffer", 0))
        irr_onnx_refuse(c, "do_rotary or a shared buffer");
    term first =
        irr_onnx_ints(c, "qkv_hidden_sizes", 3, widths)
            ? irr_onnx_layer(c, 3, "VariadicSplit",
                             IRR_VALUES(packed, whole(c, 2), irr_onnx_copied(c, IRR_I64, 3, widths)), NULL)
            : split(c, packed, 2, 3);
    term parts[3];
    for (int i = 0; i < 3; i++) {
        parts[i] = irr_onnx_split_heads(c, sibling(first, i), irr_onnx_size(c, "num_heads"));
        if (past && i)
            parts[i] = concat(c, 2, IRR_VALUES(gather(c, past, whole(c, i - 1), 0), parts[i]));
    }
    attend(c, parts[0], parts[1], parts[2], mask_port, bias);
    c->out[1] =
        wanted(c, 1)
            ? concat(c, 0, IRR_VALUES(unsqueeze(c, parts[1], LIST(c, 0)), unsqueeze(c, parts[2], LIST(c, 0))))
            : NULL;
}

static void attention(onnx_call *c) {
    enum { DATA, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS };
    term *in = c->in;
    attend_packed(c, add_any(c, matmul(c, in[DATA], in[WEIGHTS], false, false), in[BIAS]), MASK, in[PAST],
                  in[SCORE_BIAS]);
}

static void quantized_attention(onnx_call *c) {
    enum { DATA, WEIGHTS, BIAS, SCALE, WEIGHT_SCALE, MASK, ZERO, WEIGHT_ZERO, PAST };
    term *in = c->in, packed = irr_onnx_apply(c, MICROSOFT "MatMulIntegerToFloat",
                                              IRR_VALUES(in[DATA], in[WEIGHTS], in[SCALE], in[WEIGHT_SCALE],
                                                         in[ZERO], in[WEIGHT_ZERO], in[BIAS]));
    attend_packed(c, packed, MASK, in[PAST], NULL);
}

/* Keys and values that come with heads have had their bias. */
static void multi_head_attention(onnx_call *c) {
    enum { QUERY, KEY, VALUE, BIAS, MASK, SCORE_BIAS, PAST_KEY };
    term *in = c->in, parts[3], start = LIST(c, 0);
    if (!in[KEY] || !in[VALUE]) {
        irr_onnx_refuse(c, "packed inputs");
        return;
    }
    for (int port = QUERY; port <= VALUE; port++) {
        parts[port] = in[port];
        if (port == QUERY || input_rank(c, port) != 4) {
            term stop = add(c, start, dim(c, in[port], 2)),
                 bias = in[BIAS] ? slice_at(c, in[BIAS], 0, start, stop) : NULL;
            parts[port] = irr_onnx_split_heads(c, add_any(c, in[port], bias), irr_onnx_size(c, "num_heads"));
            start = stop;
        }
        if (port != QUERY && in[PAST_KEY])
            parts[port] = concat(c, 2, IRR_VALUES(in[PAST_KEY + port - KEY], parts[port]));
        c->out[port] = parts[port];
    }
    attend(c, parts[QUERY], parts[KEY], parts[VALUE], MASK, in[SCORE_BIAS]);
}

/* The cache grows to `total` positions unless it has them, and each sequence's new ones go to its `places`.
 */
static term cached(onnx_call *c, term past, term fresh, term places, term total) {
    if (!past)
        return fresh;
    term growth = binary(c, "Maximum", subtract(c, total, dim(c, past, 2)), LIST(c, 0));
    term indices = expand(c, unsqueeze(c, places, LIST(c, 1, 3)), shape_of(c, fresh));
    return ranked(layer(c, "ScatterElementsUpdate-12",
                        IRR_VALUES(pad_behind(c, past, 2, growth, 0), indices, fresh, whole(c, 2)),
                        "reduction=none use_init_val=true"),
                  4);
}

static void group_query_attention(onnx_call *c) {
    enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_PLACES, TOTAL, COSINES, SINES, PLACES, SCORE_BIAS };
    const int64_t heads = irr_onnx_size(c, "num_heads"), shared = irr_onnx_size(c, "kv_num_heads");
    const int64_t reach = irr_onnx_int(c, "local_window_size", -1);
    term *in = c->in, parts[3];
    if (irr_onnx_int(c, "smooth_softmax", 0) == 1)
        irr_onnx_refuse(c, "smooth_softmax");
    if (!in[LAST_PLACES] || !in[TOTAL] || !in[KEY] != !in[VALUE] ||
        (irr_onnx_int(c, "do_rotary", 0) && (!in[COSINES] || !in[SINES])))
        irr_onnx_invalid(c, "an input that it needs is missing");
    if (c->emitter.status)
        return;
    term packed = in[KEY] ? NULL
                          : irr_onnx_layer(c, 3, "VariadicSplit",
                                           IRR_VALUES(irr_onnx_split_heads(c, in[QUERY], heads + 2 * shared),
                                                      whole(c, 1), LIST(c, heads, shared, shared)),
                                           NULL);
    for (int port = QUERY; port <= VALUE; port++)
        parts[port] =
            packed ? sibling(packed, port) : irr_onnx_split_heads(c, in[port], port ? shared : heads);

    /* A first prompt is padded at its end, so it starts at 0 however short it is. */
    term count = dim(c, parts[QUERY], 2),
         lengths = plus(c, as_vector(c, cast(c, in[LAST_PLACES], IRR_I64)), 1);
    term offset = binary(c, "Maximum", subtract(c, lengths, count), whole(c, 0));
    term places = add(c, unsqueeze(c, offset, LIST(c, 1)), count_to(c, count)),
         total = as_vector(c, cast(c, in[TOTAL], IRR_I64));
    const bool interleaved = irr_onnx_int(c, "rotary_interleaved", 0);
    if (irr_onnx_int(c, "do_rotary", 0)) {
        term at = unsqueeze(c, in[PLACES] ? in[PLACES] : places, LIST(c, 1));
        term cosines = irr_onnx_apply(c, "Gather", IRR_VALUES(in[COSINES], at)),
             sines = irr_onnx_apply(c, "Gather", IRR_VALUES(in[SINES], at));
        for (int port = QUERY; port <= KEY; port++)
            parts[port] = irr_onnx_rotate(c, parts[port], cosines, sines, interleaved);
    }
    term key = c->out[KEY] = cached(c, in[PAST_KEY], parts[KEY], places, total);
    term value = c->out[VALUE] = cached(c, in[PAST_VALUE], parts[VALUE], places, total);
    term seen = irr_onnx_window(c, parts[QUERY], key, offset, reach > 0 ? reach - 1 : -1, 0);
    term bias = in[SCORE_BIAS] ? pad_behind(c, in[SCORE_BIAS], 3,
                                            subtract(c, dim(c, key, 2), dim(c, in[SCORE_BIAS], 3)), 0)
                               : NULL;
    const irr_onnx_attention a = {.query = parts[QUERY],
                                  .key = irr_onnx_share_heads(c, key, parts[QUERY]),
                                  .value = irr_onnx_share_heads(c, value, parts[QUERY]),
                                  .bias = add_any(c, irr_onnx_bias_of(c, seen, -INFINITY), bias),
                                  .scale = irr_onnx_real(c, "scale", 0),
                                  .softcap = irr_onnx_real(c, "softcap", 0)};
    c->out[0] = irr_onnx_join_heads(c, irr_onnx_attend(c, &a));
}

const irr_onnx_rule irr_onnx_fused_attention_rules[] = {
    RULE(MICROSOFT "Attention", attention, 2, 6, .ignored = " rotary_embedding_dim "),
    RULE(MICROSOFT "QAttention", quantized_attention, 5, 9),
    RULE(MICROSOFT "MultiHeadAttention", multi_head_attention, 1, 8),
    RULE(MICROSOFT "GroupQueryAttention", group_query_attention, 1, 11,
         .ignored = " qk_output qk_norm_epsilon "),
    {0},
};
