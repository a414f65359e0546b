/* DFT, IDFT, RDFT and IRDFT, one axis after another. A complex tensor has a last axis of size 2. */
#include "layers/common/operands.h"
#include "layers/signal/fft.h"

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
    node->scratch_bytes = irr_max(node->scratch_bytes, irr_fft_lines_bytes(p.length));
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

/* Where a line starts, in a tensor whose middle axis has this size. */
static int64_t line_start(const pass *p, int64_t size, int64_t line) {
    return line / p->inner * size * p->inner + line % p->inner;
}

static void load_lines(const pass_job *job, int64_t first, irr_fft_lines lines) {
    const pass p = job->pass;
    const int64_t given = irr_min(p.from, p.length), count = lines.count;
    for (int64_t n = 0; n < count; n++) {
        for (int64_t k = 0, at = line_start(&p, p.from, first + n); k < given; k++, at += p.inner) {
            lines.data.re[k * count + n] = job->src[p.reads_real ? at : 2 * at];
            lines.data.im[k * count + n] = p.reads_real ? 0 : job->src[2 * at + 1];
        }
        for (int64_t k = given; k < p.length; k++)
            lines.data.re[k * count + n] = lines.data.im[k * count + n] = 0;
    }
}

static void store_lines(const pass_job *job, int64_t first, irr_fft_lines lines) {
    const pass p = job->pass;
    const float scale = job->inverse ? 1 / (float)p.length : 1;
    for (int64_t n = 0; n < lines.count; n++)
        for (int64_t k = 0, at = line_start(&p, p.to, first + n); k < p.to; k++, at += p.inner) {
            job->dst[p.writes_real ? at : 2 * at] = lines.data.re[k * lines.count + n] * scale;
            if (!p.writes_real)
                job->dst[2 * at + 1] = lines.data.im[k * lines.count + n] * scale;
        }
}

static void transform_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    const pass_job *job = argument;
    for (int64_t batch = begin; batch < end; batch++) {
        const int64_t first = batch * job->fft.most_lines;
        irr_fft_lines lines = irr_fft_lines_in(&job->fft, scratch, job->pass.outer * job->pass.inner - first);
        load_lines(job, first, lines);
        if (job->pass.writes_real)
            irr_fft_mirror(&job->fft, &lines);
        irr_fft_run(&job->fft, &lines, job->inverse);
        store_lines(job, first, lines);
    }
}

static irr_status run_fourier(const irr_call *call) {
    const fourier_params *params = call->node->params;
    char *work = call->work;
    pass_job job = {.inverse = call->node->op->code & INVERSE, .src = call->in[0]};
    for (int k = 0; k < params->count; k++, job.src = job.dst) {
        job.pass = params->passes[k];
        job.fft = irr_fft_make(call->node, job.pass.length, work + 2 * params->buffer_bytes);
        job.dst = k == params->count - 1 ? call->out[0] : (void *)(work + k % 2 * params->buffer_bytes);
        irr_parallel(call, irr_ceil_div(job.pass.outer * job.pass.inner, job.fft.most_lines),
                     irr_fft_cycles(&job.fft), transform_batches, &job);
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
