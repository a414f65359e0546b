/* Layers that step along a sequence: CumSum, ReverseSequence and GatherTree. */
#include "layers/common/conversion.h"
#include "layers/common/indices.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"

#include <inttypes.h>

enum { FEW_LINES = 4, MANY_LINES = 64, LONG_LINE = 128, PIECE = 256 };

typedef struct sum_params {
    int axis;
    bool exclusive, reverse;
} sum_params;

static irr_status infer_cumulative_sum(irr_node *node) {
    sum_params *params = node->params;
    IRR_TRY(irr_expect_rank(node, 0, 1, IRR_MAX_RANK));
    IRR_TRY(irr_attr_bool(node, "exclusive", &params->exclusive));
    IRR_TRY(irr_attr_bool(node, "reverse", &params->reverse));
    if (node->input_count > 1)
        IRR_TRY(irr_input_axis(node, 1, node->in[0]->rank, &params->axis));
    return irr_output_like_input(node);
}

/* Sums `count` lines in step, from element `start` on. */
static inline __attribute__((always_inline)) void sum_lines(const irr_node *node, const irr_block *block,
                                                            irr_type type, int64_t start, int count) {
    const sum_params params = *(const sum_params *)node->params;
    const irr_value *x = node->in[0];
    const int64_t length = x->dims[params.axis], step = irr_dims_product(x->dims, params.axis + 1, x->rank);
    const int64_t apart = block->step[0];
    const void *src = block->data[0];
    void *dst = block->data[1];
    double reals[MANY_LINES];
    uint64_t wholes[MANY_LINES];
    for (int k = 0; k < count; k++) {
        reals[k] = 0;
        wholes[k] = 0;
    }
    for (int64_t i = 0; i < length; i++) {
        const int64_t first = start + (params.reverse ? length - 1 - i : i) * step;
#pragma GCC unroll 4
        for (int k = 0; k < count; k++) {
            const int64_t at = first + k * apart;
            if (type == IRR_F32) {
                const double before = reals[k];
                reals[k] += ((const float *)src)[at];
                ((float *)dst)[at] = (float)(params.exclusive ? before : reals[k]);
            } else {
                const uint64_t before = wholes[k];
                wholes[k] += irr_integer_at(type, src, at);
                irr_set_integer(type, dst, at, (int64_t)(params.exclusive ? before : wholes[k]));
            }
        }
    }
}

/* One contiguous line of floats. Its conversions are done apart, so that they do not delay the additions. */
__attribute__((noinline)) static void sum_long_line(const irr_node *node, const float *src, float *dst,
                                                    int64_t length) {
    const sum_params params = *(const sum_params *)node->params;
    if (params.exclusive) {
        dst[params.reverse ? length - 1 : 0] = 0;
        src += params.reverse;
        dst += !params.reverse;
        length--;
    }
    const int64_t step = params.reverse ? -1 : 1;
    _Alignas(64) double sums[PIECE];
    double total = 0;
    for (int64_t done = 0; done < length; done += PIECE) {
        const int64_t count = irr_min(PIECE, length - done),
                      first = params.reverse ? length - done - count : done;
        irr_convert_run(node, IRR_F32, src + first, IRR_F64, sums, count);
#pragma GCC unroll 4
        for (int64_t i = 0, at = params.reverse ? count - 1 : 0; i < count; i++, at += step)
            sums[at] = total += sums[at];
        irr_convert_run(node, IRR_F64, sums, IRR_F32, dst + first, count);
    }
}

/* Neighbouring lines share their cache lines, and a few others hide each other's latency. */
static inline __attribute__((always_inline)) void sum_rows(const irr_node *node, const irr_block *block,
                                                           irr_type type) {
    const irr_value *x = node->in[0];
    const int axis = ((const sum_params *)node->params)->axis;
    const bool is_long = x->dims[axis] >= LONG_LINE && irr_dims_product(x->dims, axis + 1, x->rank) == 1;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t line = 0, count; line < block->length; line += count) {
            const int64_t start = row * block->row_stride[0] + line * block->step[0],
                          left = block->length - line;
            if (block->step[0] == 1 && left > FEW_LINES)
                sum_lines(node, block, type, start, (int)(count = irr_min(left, MANY_LINES)));
            else if (type == IRR_F32 && left >= FEW_LINES)
                sum_lines(node, block, type, start, (int)(count = FEW_LINES));
            else if (type == IRR_F32 && is_long) {
                sum_long_line(node, (const float *)block->data[0] + start, (float *)block->data[1] + start,
                              x->dims[axis]);
                count = 1;
            } else
                sum_lines(node, block, type, start, (int)(count = 1));
        }
}

/* Compiled for size. */
__attribute__((cold, noinline)) static void sum_rare_rows(const irr_node *node, const irr_block *block,
                                                          irr_type type) {
    if (type != IRR_F32 && type != IRR_I64 && type != IRR_I32)
        sum_rows(node, block, type);
}

static void sum_block(const void *node, const irr_block *block) {
    const irr_type type = ((const irr_node *)node)->in[0]->type;
    if (type == IRR_F32)
        sum_rows(node, block, IRR_F32);
    else if (type == IRR_I64)
        sum_rows(node, block, IRR_I64);
    else if (type == IRR_I32)
        sum_rows(node, block, IRR_I32);
    else
        sum_rare_rows(node, block, type);
}

static irr_status run_cumulative_sum(const irr_call *call) {
    const int axis = ((const sum_params *)call->node->params)->axis;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    irr_view starts[] = {irr_view_select(&x, ~(1U << axis)), irr_view_select(&y, ~(1U << axis))};
    irr_walk_lines(call, starts, 2, x.dims[axis], x.strides[axis], 2, sum_block, call->node);
    return IRR_OK;
}

typedef struct reverse_params {
    int batch_axis, time_axis;
} reverse_params;

static irr_status infer_reverse_sequence(irr_node *node) {
    reverse_params *params = node->params;
    const irr_value *x = node->in[0];
    IRR_TRY(irr_attr_axis(node, "batch_axis", 0, x->rank, &params->batch_axis));
    IRR_TRY(irr_attr_axis(node, "seq_axis", 1, x->rank, &params->time_axis));
    IRR_REQUIRE(params->batch_axis != params->time_axis, "batch_axis and seq_axis are the same");
    IRR_TRY(irr_expect_shape(node, 1, 1, &x->dims[params->batch_axis]));
    return irr_output_like_input(node);
}

static irr_status run_reverse_sequence(const irr_call *call) {
    const reverse_params *params = call->node->params;
    const irr_value *x = call->node->in[0];
    IRR_TRY(irr_copy_input(call));
    for (int64_t item = 0; item < x->dims[params->batch_axis]; item++) {
        const int64_t length = irr_index_at(call, 1, item, 0);
        IRR_REQUIRE(length >= 0 && length <= x->dims[params->time_axis],
                    "sequence length %" PRId64 " is out of range", length);
        irr_view src = irr_input_view(call, 0), dst = irr_output_view(call, 0);
        irr_view_slice(&src, params->batch_axis, item, 1, 1);
        irr_view_slice(&dst, params->batch_axis, item, 1, 1);
        irr_view_slice(&src, params->time_axis, length - 1, length, -1);
        irr_view_slice(&dst, params->time_axis, 0, length, 1);
        irr_view_copy(call, &dst, &src);
    }
    return IRR_OK;
}

enum { TOKENS, PARENTS, LENGTHS, END_TOKEN };

/* Tokens and parents are [time, batch, beam]. */
static irr_status infer_gather_tree(irr_node *node) {
    const irr_value *tokens = node->in[TOKENS];
    IRR_TRY(irr_expect_rank(node, TOKENS, 3, 3));
    IRR_TRY(irr_expect_shape(node, PARENTS, 3, tokens->dims));
    IRR_TRY(irr_expect_shape(node, LENGTHS, 1, &tokens->dims[1]));
    IRR_TRY(irr_expect_one_element(node, END_TOKEN));
    IRR_TRY(irr_expect_same_type(node, END_TOKEN, TOKENS));
    return irr_output_like_input(node);
}

static irr_status trace_beam(const irr_call *call, int64_t item, int64_t beam) {
    const irr_value *y = call->node->out[0];
    const int64_t width = y->dims[2], step = y->dims[1] * width, bytes = irr_type_size(y->type);
    const int64_t length = irr_clamp(irr_index_at(call, LENGTHS, item, 0), 0, y->dims[0]);
    char *dst = (char *)call->out[0] + (item * width + beam) * bytes;
    for (int64_t time = length - 1; time >= 0; time--) {
        IRR_REQUIRE(beam >= 0 && beam < width, "parent %" PRId64 " is not a beam", beam);
        const int64_t at = time * step + item * width + beam;
        irr_copy_item(dst + time * step * bytes, (const char *)call->in[TOKENS] + at * bytes, bytes);
        beam = irr_index_at(call, PARENTS, at, 0);
    }
    int64_t time = 0;
    while (time < length && memcmp(dst + time * step * bytes, call->in[END_TOKEN], bytes) != 0)
        time++;
    for (; time < y->dims[0]; time++)
        irr_copy_item(dst + time * step * bytes, call->in[END_TOKEN], bytes);
    return IRR_OK;
}

static irr_status run_gather_tree(const irr_call *call) {
    const irr_value *y = call->node->out[0];
    for (int64_t item = 0; item < y->dims[1]; item++)
        for (int64_t beam = 0; beam < y->dims[2]; beam++)
            IRR_TRY(trace_beam(call, item, beam));
    return IRR_OK;
}

const irr_op irr_scan_ops[] = {
    {.type = "CumSum",
     .min_inputs = 1,
     .max_inputs = 2,
     .params_size = sizeof(sum_params),
     .infer = infer_cumulative_sum,
     .reference = run_cumulative_sum},
    {.type = "ReverseSequence",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(reverse_params),
     .infer = infer_reverse_sequence,
     .reference = run_reverse_sequence},
    {.type = "GatherTree",
     .min_inputs = 4,
     .max_inputs = 4,
     .infer = infer_gather_tree,
     .reference = run_gather_tree},
    {0},
};
