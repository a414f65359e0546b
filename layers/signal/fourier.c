/* DFT, IDFT, RDFT and IRDFT, one axis after another. A complex tensor has a last axis of size 2. */
#include "layers/common/operands.h"
#include "layers/signal/fft.h"

#include <complex.h>
#include <string.h>

enum { INVERSE = 1, REAL = 2 }; /* bits of op->code */

/* Transforms the middle axis of [outer, from, inner], cut or padded to `length`, into [outer, to, inner]. */
typedef struct pass {
    int64_t outer, inner, from, length, to;
    bool reads_real, writes_real;
} pass;

typedef struct fourier_params {
    int count;
    pass passes[IRR_MAX_RANK];
    int64_t buffer_bytes; /* of each of two, for the results between passes */
} fourier_params;

/* The last listed axis is the one that has half a spectrum. */
static irr_status add_pass(irr_node *node, int64_t *dims, int rank, int axis, int64_t size, bool halved) {
    fourier_params *params = node->params;
    const bool inverse = node->op->code & INVERSE;
    pass p = {irr_dims_product(dims, 0, axis), irr_dims_product(dims, axis + 1, rank), dims[axis],
              .reads_real = halved && !inverse, .writes_real = halved && inverse};
    p.length = size != -1 ? size : p.writes_real ? 2 * (p.from - 1) : p.from;
    IRR_REQUIRE(p.length > 0, "the signal size along axis %d is not positive", axis);
    dims[axis] = p.to = p.reads_real ? p.length / 2 + 1 : p.length;
    if (params->count > 0)
        params->buffer_bytes =
            irr_max(params->buffer_bytes,
                    irr_size_mul(irr_size_mul(p.outer, p.from), irr_size_mul(p.inner, 2 * sizeof(float))));
    params->passes[params->count++] = p;
    node->scratch_bytes = irr_max(node->scratch_bytes, irr_fft_line_bytes(p.length));
    node->work_bytes = irr_max(node->work_bytes, irr_fft_table_bytes(p.length));
    return IRR_OK;
}

static irr_status infer_fourier(irr_node *node) {
    fourier_params *params = node->params;
    const irr_value *x = node->in[0];
    const int code = node->op->code, rank = x->rank - (code != REAL);
    int64_t axes[IRR_MAX_RANK], sizes[IRR_MAX_RANK], dims[IRR_MAX_RANK + 1];
    int count;
    unsigned set;
    IRR_TRY(irr_expect_float(node, 0));
    IRR_REQUIRE(rank > 0 && (code == REAL || x->dims[rank] == 2), "%s is not the shape of a signal",
                IRR_SHAPE_TEXT(x));
    IRR_TRY(irr_input_axes(node, 1, rank, &set));
    IRR_TRY(irr_constant_ints(node->in[1], rank, axes, &count));
    IRR_REQUIRE(count > 0 && __builtin_popcount(set) == count, "there is no axis, or one is listed twice");
    if (node->input_count > 2)
        IRR_TRY(irr_input_ints(node, 2, count, sizes));
    memcpy(dims, x->dims, sizeof x->dims);
    for (int k = 0; k < count; k++) {
        const int i = code & INVERSE ? k : count - 1 - k;
        IRR_TRY(add_pass(node, dims, rank, (int)(axes[i] + rank) % rank,
                         node->input_count > 2 ? sizes[i] : -1, code & REAL && i == count - 1));
    }
    params->buffer_bytes = irr_round_up(params->buffer_bytes, IRR_ALIGNMENT);
    node->work_bytes = irr_size_add(node->work_bytes, irr_size_mul(params->buffer_bytes, 2));
    dims[rank] = 2;
    return irr_value_set(node->out[0], IRR_F32, rank + (code != (REAL | INVERSE)), dims);
}

typedef struct pass_job {
    pass pass;
    irr_fft fft;
    bool inverse;
    const float *src;
    float *dst;
} pass_job;

static void transform_lines(void *argument, int64_t begin, int64_t end, void *scratch) {
    const pass_job *job = argument;
    const pass p = job->pass;
    irr_complex *line = scratch;
    for (int64_t index = begin; index < end; index++) {
        const int64_t outer = index / p.inner, inner = index % p.inner;
        for (int64_t k = 0, at = outer * p.from * p.inner + inner; k < p.length; k++, at += p.inner)
            line[k] = k >= p.from    ? 0
                      : p.reads_real ? job->src[at]
                                     : job->src[2 * at] + job->src[2 * at + 1] * I;
        if (p.writes_real)
            irr_fft_mirror(&job->fft, line);
        irr_fft_run(&job->fft, line, job->inverse);
        for (int64_t k = 0, at = outer * p.to * p.inner + inner; k < p.to; k++, at += p.inner) {
            job->dst[p.writes_real ? at : 2 * at] = (float)creal(line[k]);
            if (!p.writes_real)
                job->dst[2 * at + 1] = (float)cimag(line[k]);
        }
    }
}

static irr_status run_fourier(const irr_call *call) {
    const fourier_params *params = call->node->params;
    char *work = call->work;
    pass_job job = {.inverse = call->node->op->code & INVERSE, .src = call->in[0]};
    for (int k = 0; k < params->count; k++, job.src = job.dst) {
        job.pass = params->passes[k];
        job.fft = irr_fft_make(job.pass.length, work + 2 * params->buffer_bytes);
        job.dst = k == params->count - 1 ? call->out[0] : (void *)(work + k % 2 * params->buffer_bytes);
        irr_parallel(call, job.pass.outer * job.pass.inner, irr_fft_cycles(&job.fft), transform_lines, &job);
    }
    return IRR_OK;
}

#define FOURIER(name, kind)                                                                                  \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 3, .params_size = sizeof(fourier_params),             \
        .code = (kind), .infer = infer_fourier, .reference = run_fourier                                     \
    }

const irr_op irr_fourier_ops[] = {
    FOURIER("DFT", 0), FOURIER("IDFT", INVERSE), FOURIER("RDFT", REAL), FOURIER("IRDFT", REAL | INVERSE), {0},
};
