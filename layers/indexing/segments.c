/* SegmentMax: the greatest of each run of rows that share a number. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"
#include "layers/kernels/arithmetic.h"

#include <float.h>

enum { DATA, NUMBERS, SEGMENTS };

typedef struct segment_params {
    int fills_lowest;
} segment_params;

static irr_status infer_segments(irr_node *node) {
    irr_tensor y = irr_value_tensor(node->in[DATA]);
    IRR_TRY(irr_expect_rank(node, DATA, 1, IRR_MAX_RANK));
    IRR_TRY(irr_expect_integer(node, NUMBERS));
    IRR_TRY(irr_expect_shape(node, NUMBERS, 1, y.dims));
    IRR_TRY(
        irr_attr_choice(node, "fill_mode", "zero|lowest", &((segment_params *)node->params)->fills_lowest));
    if (node->input_count <= SEGMENTS || !node->in[SEGMENTS]->constant) {
        node->out[0]->type = y.type;
        node->out[0]->sized_at_run_time = true;
        return node->input_count > SEGMENTS ? irr_expect_one_element(node, SEGMENTS) : IRR_OK;
    }
    IRR_TRY(irr_constant_int(node->in[SEGMENTS], &y.dims[0]));
    return irr_value_set(node->out[0], y.type, y.rank, y.dims);
}

typedef struct segment_job {
    const irr_call *call;
    char *dst;
    int64_t width;
    const irr_arithmetic_kernels *kernels; /* NULL for the plain loop */
} segment_job;

static void raise_row(const segment_job *job, irr_type type, const void *src, void *dst) {
    const int64_t size = irr_type_size(type);
    if (job->kernels) {
        const irr_arithmetic_rows rows = {
            .a = src, .b = dst, .dst = dst, .a_step = 1, .b_step = 1, .rows = 1, .length = job->width};
        job->kernels->apply(IRR_ARITHMETIC_MAXIMUM, &rows);
        return;
    }
    for (int64_t i = 0; i < job->width; i++)
        if (irr_sort_key(type, src, i) > irr_sort_key(type, dst, i))
            irr_copy_item((char *)dst + i * size, (const char *)src + i * size, size);
}

/* The first row whose number is at least this. */
static int64_t first_row(const irr_call *call, int64_t segment) {
    return irr_first_index_from(call, NUMBERS, call->node->in[NUMBERS]->dims[0], segment);
}

static void reduce_segments(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const segment_job *job = argument;
    const irr_call *call = job->call;
    const irr_value *x = call->node->in[DATA];
    const int64_t bytes = job->width * irr_type_size(x->type);
    const double lowest = x->type == IRR_F32 ? -FLT_MAX : irr_type_range(x->type).least;
    const double filling = ((const segment_params *)call->node->params)->fills_lowest ? lowest : 0;
    for (int64_t segment = begin, row = first_row(call, begin); segment < end; segment++) {
        char *dst = job->dst + segment * bytes;
        const int64_t first = row;
        for (; row < x->dims[0] && irr_index_at(call, NUMBERS, row, 0) == segment; row++)
            if (row == first)
                memcpy(dst, (const char *)call->in[DATA] + row * bytes, (size_t)bytes);
            else
                raise_row(job, x->type, (const char *)call->in[DATA] + row * bytes, dst);
        for (int64_t i = 0; row == first && i < job->width; i++)
            irr_store_real(x->type, dst, i, filling);
    }
}

static irr_status run_with(const irr_call *call, const irr_arithmetic_kernels *kernels) {
    const irr_node *node = call->node;
    irr_tensor y = irr_value_tensor(node->in[DATA]);
    const int64_t rows = y.dims[0], width = irr_dims_product(y.dims, 1, y.rank);
    int64_t last = -1;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t number = irr_index_at(call, NUMBERS, row, 0);
        IRR_REQUIRE(number >= irr_max(last, 0), "the segment numbers must rise from 0, but row %lld has %lld",
                    (long long)row, (long long)number);
        last = number;
    }
    y.dims[0] =
        node->input_count > SEGMENTS ? irr_index_at(call, SEGMENTS, 0, 0) : irr_min(last, IRR_TOO_LARGE) + 1;
    y.data = call->out[0];
    if (node->out[0]->sized_at_run_time)
        IRR_TRY(irr_call_resize(call, 0, y.rank, y.dims, 0, &y.data));
    if (y.dims[0] && width)
        irr_parallel(call, y.dims[0], ((double)rows / (double)y.dims[0] + 1) * (double)(width + 40),
                     reduce_segments, &(segment_job){call, y.data, width, kernels});
    return IRR_OK;
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, NULL);
}

static irr_status run_vectors(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_arithmetic_kernels, irr_node_features(call->node)));
}

static void offer_segments(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "segments", .run = run_vectors};
    if (node->in[DATA]->type == IRR_F32)
        irr_offer_add(offers,
                      (irr_offer){.impl = &impl,
                                  .cost = irr_cycles(node, (irr_work){.bytes = irr_bytes(node->in[DATA])})});
}

const irr_op irr_segments_ops[] = {
    {.type = "SegmentMax",
     .min_inputs = 2,
     .max_inputs = 3,
     .params_size = sizeof(segment_params),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_segments,
     .reference = run_reference,
     .offer = offer_segments},
    {0},
};
