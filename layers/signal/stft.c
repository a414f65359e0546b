/* STFT and ISTFT: between a real signal and the spectra of its windowed frames. */
#include "layers/common/operands.h"
#include "layers/signal/fft.h"

#include <math.h>
#include <string.h>

enum { DATA, WINDOW, FRAME_SIZE, FRAME_STEP, SIGNAL_LENGTH };

typedef struct stft_params {
    int64_t size, step, bins, frames, samples;
    bool frames_last, centred, normalized;
} stft_params;

static irr_status read_frames(irr_node *node) {
    stft_params *p = node->params;
    IRR_TRY(irr_expect_float(node, DATA));
    IRR_TRY(irr_expect_float(node, WINDOW));
    IRR_TRY(irr_expect_rank(node, WINDOW, 1, 1));
    IRR_TRY(irr_constant_int(node->in[FRAME_SIZE], &p->size));
    IRR_TRY(irr_constant_int(node->in[FRAME_STEP], &p->step));
    IRR_REQUIRE(p->size > 0 && p->step > 0, "the frame's size and step must be positive");
    IRR_REQUIRE(node->in[WINDOW]->dims[0] <= p->size, "the window is longer than a frame");
    p->bins = p->size / 2 + 1;
    node->scratch_bytes = irr_fft_lines_bytes(p->size);
    node->work_bytes = irr_fft_table_bytes(p->size);
    return IRR_OK;
}

static irr_status infer_stft(irr_node *node) {
    stft_params *p = node->params;
    const irr_value *x = node->in[DATA];
    IRR_TRY(irr_expect_rank(node, DATA, 1, 2));
    IRR_TRY(irr_attr_bool(node, "transpose_frames", &p->frames_last));
    IRR_TRY(read_frames(node));
    p->samples = x->dims[x->rank - 1];
    IRR_REQUIRE(p->size <= p->samples, "the signal is shorter than a frame");
    p->frames = (p->samples - p->size) / p->step + 1;
    const int64_t dims[] = {x->dims[0], p->frames_last ? p->bins : p->frames,
                            p->frames_last ? p->frames : p->bins, 2};
    return irr_value_set(node->out[0], IRR_F32, x->rank + 2, &dims[2 - x->rank]);
}

static irr_status infer_istft(irr_node *node) {
    stft_params *p = node->params;
    const irr_value *x = node->in[DATA];
    IRR_TRY(irr_expect_rank(node, DATA, 3, 4));
    IRR_TRY(irr_attr_bool(node, "center", &p->centred));
    IRR_TRY(irr_attr_bool(node, "normalized", &p->normalized));
    IRR_TRY(read_frames(node));
    p->frames = x->dims[x->rank - 2];
    p->frames_last = true;
    IRR_REQUIRE(x->dims[x->rank - 3] == p->bins && p->frames > 0 && x->dims[x->rank - 1] == 2,
                "%s is not the shape of spectra of such frames", IRR_SHAPE_TEXT(x));
    const int64_t last_start = irr_size_mul(p->frames - 1, p->step);
    IRR_REQUIRE(last_start < IRR_TOO_LARGE, "the frame's step is too large");
    p->samples = last_start + (p->centred ? p->size % 2 : p->size);
    if (node->input_count > SIGNAL_LENGTH)
        IRR_TRY(irr_constant_int(node->in[SIGNAL_LENGTH], &p->samples));
    node->scratch_bytes =
        irr_size_add(node->scratch_bytes, irr_size_mul(irr_max(p->samples, 0), sizeof(float)));
    const int64_t dims[] = {x->dims[0], p->samples};
    return irr_value_set(node->out[0], IRR_F32, x->rank - 2, &dims[4 - x->rank]);
}

typedef struct stft_job {
    const irr_call *call;
    irr_fft fft;
} stft_job;

/* A short window sits in the middle of the frame. */
static float window_at(const stft_job *job, int64_t k) {
    const int64_t length = job->call->node->in[WINDOW]->dims[0];
    k -= (job->fft.length - length) / 2;
    return k >= 0 && k < length ? ((const float *)job->call->in[WINDOW])[k] : 0;
}

static int64_t bin_offset(const stft_params *p, int64_t item, int64_t frame, int64_t bin) {
    return 2 *
           (item * p->bins * p->frames + (p->frames_last ? bin * p->frames + frame : frame * p->bins + bin));
}

/* Batches of frames are counted through all the signals. */
static int64_t batches_per_signal(const stft_job *job) {
    return irr_ceil_div(((const stft_params *)job->call->node->params)->frames, job->fft.most_lines);
}

static void analyse_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    const stft_job *job = argument;
    const stft_params *p = job->call->node->params;
    for (int64_t batch = begin; batch < end; batch++) {
        const int64_t item = batch / batches_per_signal(job),
                      first = batch % batches_per_signal(job) * job->fft.most_lines;
        const float *src = (const float *)job->call->in[DATA] + item * p->samples + first * p->step;
        irr_fft_lines lines = irr_fft_lines_in(&job->fft, scratch, p->frames - first);
        memset(lines.data.im, 0, (size_t)(p->size * lines.count) * sizeof(float));
        for (int64_t k = 0; k < p->size; k++) {
            const float window = window_at(job, k);
            for (int64_t n = 0; n < lines.count; n++)
                lines.data.re[k * lines.count + n] = src[n * p->step + k] * window;
        }
        irr_fft_run(&job->fft, &lines, false);
        for (int64_t bin = 0; bin < p->bins; bin++)
            for (int64_t n = 0; n < lines.count; n++) {
                float *dst = (float *)job->call->out[0] + bin_offset(p, item, first + n, bin);
                dst[0] = lines.data.re[bin * lines.count + n];
                dst[1] = lines.data.im[bin * lines.count + n];
            }
    }
}

static void add_frames(const stft_job *job, int64_t item, int64_t first, void *memory, float *weights) {
    const stft_params *p = job->call->node->params;
    float *dst = (float *)job->call->out[0] + item * p->samples;
    irr_fft_lines lines = irr_fft_lines_in(&job->fft, memory, p->frames - first);
    for (int64_t bin = 0; bin < p->bins; bin++)
        for (int64_t n = 0; n < lines.count; n++) {
            const float *src = (const float *)job->call->in[DATA] + bin_offset(p, item, first + n, bin);
            lines.data.re[bin * lines.count + n] = src[0];
            lines.data.im[bin * lines.count + n] = src[1];
        }
    irr_fft_mirror(&job->fft, &lines);
    irr_fft_run(&job->fft, &lines, true);
    for (int64_t n = 0; n < lines.count; n++) {
        const int64_t start = (first + n) * p->step - (p->centred ? p->size / 2 : 0);
        for (int64_t k = irr_max(-start, 0); k < irr_min(p->size, p->samples - start); k++) {
            const float window = window_at(job, k);
            dst[start + k] += lines.data.re[k * lines.count + n] * window;
            weights[start + k] += window * window;
        }
    }
}

static void synthesise_signals(void *argument, int64_t begin, int64_t end, void *scratch) {
    const stft_job *job = argument;
    const stft_params *p = job->call->node->params;
    const float gain = (p->normalized ? sqrtf((float)p->size) : 1) / (float)p->size;
    float *weights = (float *)((char *)scratch + irr_fft_lines_bytes(p->size));
    for (int64_t item = begin; item < end; item++) {
        float *dst = (float *)job->call->out[0] + item * p->samples;
        memset(dst, 0, p->samples * sizeof *dst);
        memset(weights, 0, p->samples * sizeof *weights);
        for (int64_t frame = 0; frame < p->frames; frame += job->fft.most_lines)
            add_frames(job, item, frame, scratch, weights);
        for (int64_t at = 0; at < p->samples; at++)
            dst[at] = weights[at] != 0 ? dst[at] * gain / weights[at] : 0;
    }
}

static irr_status run_stft(const irr_call *call) {
    const stft_params *p = call->node->params;
    stft_job job = {call, irr_fft_make(call->node, p->size, call->work)};
    irr_parallel(call, irr_count(call->node->in[DATA]) / p->samples * batches_per_signal(&job),
                 irr_fft_cycles(&job.fft), analyse_batches, &job);
    return IRR_OK;
}

static irr_status run_istft(const irr_call *call) {
    const stft_params *p = call->node->params;
    stft_job job = {call, irr_fft_make(call->node, p->size, call->work)};
    irr_parallel(call, irr_count(call->node->out[0]) / p->samples,
                 irr_fft_cycles(&job.fft) * (double)batches_per_signal(&job), synthesise_signals, &job);
    return IRR_OK;
}

const irr_op irr_stft_ops[] = {
    {.type = "STFT",
     .min_inputs = 4,
     .max_inputs = 4,
     .params_size = sizeof(stft_params),
     .infer = infer_stft,
     .reference = run_stft},
    {.type = "ISTFT",
     .min_inputs = 4,
     .max_inputs = 5,
     .params_size = sizeof(stft_params),
     .infer = infer_istft,
     .reference = run_istft},
    {0},
};
