#include "runtime/run/execution.h"
#include "runtime/base/cpu.h"
#include "runtime/graph/constant.h"
#include "runtime/graph/quantization.h"
#include "runtime/run/bands.h"
#include <stdio.h>
#include <string.h>

static int thread_count(const irr_runner *runner) {
    return irr_pool_threads(runner->program->source.context->pool);
}

static irr_span *spans_of(const irr_runner *runner, const irr_step *step) {
    return runner->profiling ? &runner->spans[(int64_t)step->node->index * thread_count(runner)] : NULL;
}

static irr_call make_call(irr_runner *runner, irr_run *run, const irr_step *step) {
    const irr_node *node = step->node;
    void **pointers = runner->pointers + step->first_pointer;
    for (int i = 0; i < node->input_count + node->output_count; i++)
        pointers[i] = irr_runner_address(runner, runner->compiled->operands[step->first_pointer + i]);
    return (irr_call){.node = node,
                      .in = (const void *const *)pointers,
                      .out = pointers + node->input_count,
                      .work =
                          node->work_bytes ? irr_runner_address(runner, step->target) : runner->team.scratch,
                      .scratch = runner->team.scratch,
                      .team = &runner->team,
                      .run = run,
                      .memory = &runner->memories[node->index]};
}

/* Such a node has a stage to itself, so its team is the runner's own. */
static irr_status resize(const irr_call *call, int port, irr_type type, int rank, const int64_t *dims,
                         int64_t keep, void **data) {
    irr_runner *runner = (irr_runner *)((char *)call->team - offsetof(irr_runner, team));
    IRR_TRY(irr_check_static(runner->program->source.context->options, type, rank, dims));
    const int storage = runner->compiled->locations[call->node->out[port]->serial].storage;
    irr_growing *growing = &runner->growing[storage];
    growing->tensor = (irr_tensor){.type = type, .rank = rank};
    for (int i = 0; i < rank; i++)
        growing->tensor.dims[i] = dims[i];
    if (!keep)
        irr_buffer_trim(&growing->buffer, irr_tensor_bytes(&growing->tensor));
    IRR_TRY(irr_buffer_reserve(&growing->buffer, runner->budget, irr_tensor_bytes(&growing->tensor), keep));
    *data = growing->tensor.data = runner->bases[storage] = growing->buffer.data;
    return IRR_OK;
}

irr_status irr_call_resize(const irr_call *call, int port, int rank, const int64_t *dims, int64_t keep,
                           void **data) {
    return resize(call, port, call->node->out[port]->type, rank, dims, keep, data);
}

irr_status irr_call_retype(const irr_call *call, int port, const irr_tensor *like, void **data) {
    return resize(call, port, like->type, like->rank, like->dims, 0, data);
}

/* Reads the rows that a step will look up in a stored table. Its layer deals with numbers out of range. */
static irr_status load_rows(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t rows = node->table_rows, row_bytes = irr_bytes(node->in[0]) / rows;
    for (int port = 1; port < node->input_count; port++) {
        const int64_t count = irr_input_in(node->row_inputs, port) ? irr_count(node->in[port]) : 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t row = irr_load_integer(node->in[port]->type, call->in[port], i);
            if (row >= -rows && row < rows)
                IRR_TRY(irr_constant_load(node->in[0], (row < 0 ? row + rows : row) * row_bytes, row_bytes));
        }
    }
    return IRR_OK;
}

static irr_status run_step(irr_runner *runner, const irr_step *step, const irr_call *call) {
    const irr_node *node = step->node;
    if (node->table_rows && node->in[0]->stored)
        IRR_TRY(irr_node_blame(node, load_rows(call)));
    if (node->op != &irr_op_output)
        return irr_node_blame(node, node->choice->impl->run(call));
    char *target = irr_runner_address(runner, step->target);
    if (target != call->in[0] && irr_count(node->in[0]))
        memcpy(target, call->in[0], (size_t)irr_bytes(node->in[0]));
    return IRR_OK;
}

static irr_status run_timed(irr_runner *runner, const irr_step *step, const irr_call *call, int thread) {
    if (!runner->profiling)
        return run_step(runner, step, call);
    const double begin = irr_seconds();
    const irr_status status = run_step(runner, step, call);
    const double end = irr_seconds();
    runner->seconds[step->node->index] += end - begin;
    spans_of(runner, step)[thread] = (irr_span){begin, end};
    return status;
}

/* ---- Independent small nodes, side by side ---- */

typedef struct group {
    irr_runner *runner;
    irr_run *run;
    const irr_stage *stage;
    atomic_int status;
    char message[IRR_MESSAGE_SIZE];
} group;

static void run_members(void *argument, int64_t begin, int64_t end, int thread) {
    group *self = argument;
    const irr_team *team = &self->runner->team;
    for (int64_t i = begin; i < end; i++) {
        irr_call call = make_call(self->runner, self->run, self->stage->running[i]);
        call.team = NULL;
        call.scratch = team->scratch + thread * team->scratch_stride;
        const irr_status status = run_timed(self->runner, self->stage->running[i], &call, thread);
        int none = IRR_OK;
        if (status && atomic_compare_exchange_strong(&self->status, &none, status))
            snprintf(self->message, sizeof self->message, "%s", irr_last_error());
    }
}

static irr_status run_side_by_side(irr_runner *runner, irr_run *run, const irr_stage *stage) {
    group self;
    self.runner = runner;
    self.run = run;
    self.stage = stage;
    atomic_init(&self.status, IRR_OK);
    irr_job_run(stage->cost >= IRR_WORTH_SHARING ? runner->team.job : NULL, stage->running_count, 1,
                run_members, &self);
    return self.status ? irr_fail(self.status, "%s", self.message) : IRR_OK;
}

/* A chain's time is divided among its nodes as the calling thread's was. */
static void run_chain(irr_runner *runner, irr_run *run, const irr_stage *stage) {
    irr_call calls[IRR_MAX_CHAIN];
    double shares[IRR_MAX_CHAIN] = {0}, total = 1e-12;
    for (int i = 0; i < stage->running_count; i++)
        calls[i] = make_call(runner, run, stage->running[i]);
    const double begin = runner->profiling ? irr_seconds() : 0;
    irr_chain_run(stage, calls, runner->profiling ? shares : NULL);
    if (!runner->profiling)
        return;
    const double elapsed = irr_seconds() - begin;
    for (int i = 0; i < stage->running_count; i++)
        total += shares[i];
    for (int i = 0; i < stage->running_count; i++)
        runner->seconds[stage->running[i]->node->index] += elapsed * shares[i] / total;
    runner->team.spans[0] = (irr_span){begin, begin + elapsed};
}

static irr_status run_stage(irr_runner *runner, irr_run *run, const irr_stage *stage) {
    if (!stage->running_count)
        return IRR_OK;
    runner->team.spans = spans_of(runner, stage->running[0]);
    if (stage->chain) {
        run_chain(runner, run, stage);
        return IRR_OK;
    }
    if (stage->running_count > 1)
        return run_side_by_side(runner, run, stage);
    const irr_call call = make_call(runner, run, stage->running[0]);
    return run_timed(runner, stage->running[0], &call, 0);
}

static irr_status show(irr_runner *runner, const irr_run *run, const irr_value *value) {
    const irr_location location = runner->compiled->locations[value->serial];
    irr_tensor stored =
        value->sized_at_run_time ? runner->growing[location.storage].tensor : irr_value_tensor(value);
    stored.data = irr_runner_address(runner, location);
    irr_tensor plain = stored;
    const int64_t decoded_bytes = value->quantization ? irr_count(value) * (int64_t)sizeof(float) : 0;
    if (stored.layout != IRR_PLAIN || value->quantization) {
        plain.layout = IRR_PLAIN;
        IRR_TRY(irr_buffer_reserve(&runner->observed, runner->budget,
                                   decoded_bytes + irr_tensor_bytes(&plain), 0));
        plain.data = (char *)runner->observed.data + decoded_bytes;
        irr_copy_elements(&stored, value->pitch, &plain);
    }
    if (value->quantization) {
        irr_quantization_decode(value->quantization, &plain, runner->observed.data);
        plain.type = IRR_F32;
        plain.data = runner->observed.data;
    }
    run->observer(value->label, value->id, &plain, run->observer_user);
    return IRR_OK;
}

static irr_status observe(irr_runner *runner, const irr_run *run, const irr_stage *stage) {
    for (int s = stage->first_step; s < stage->first_step + stage->step_count; s++) {
        const irr_step *step = &runner->compiled->steps[s];
        for (int i = 0;
             !irr_step_streams(step) && step->node->op != &irr_op_input && i < step->node->output_count; i++)
            if (step->node->out[i]->id >= 0)
                IRR_TRY(show(runner, run, step->node->out[i]));
    }
    return IRR_OK;
}

/* Weights that stream through the cache push the graph out of it. Each link of a node is asked for one stage
 * before it is followed. gcc drops calls to a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_stages(const irr_stage *stage,
                                                                  const irr_stage *past) {
    if (past - stage > 3 && stage[3].running_count)
        __builtin_prefetch(stage[3].running[0]);
    if (past - stage > 2 && stage[2].running_count)
        for (size_t offset = 0; offset < sizeof(irr_node); offset += IRR_ALIGNMENT)
            __builtin_prefetch((const char *)stage[2].running[0]->node + offset);
    if (past - stage > 1 && stage[1].running_count) {
        const irr_node *node = stage[1].running[0]->node;
        const void *links[] = {node->choice, node->params, node->state, node->in, node->out};
        for (int i = 0; i < IRR_LENGTH(links); i++)
            __builtin_prefetch(links[i]);
    }
}

irr_status irr_execute(irr_runner *runner, irr_run *run) {
    const irr_compiled *compiled = runner->compiled;
    runner->team.job = run->job;
    if (runner->profiling) {
        memset(runner->spans, 0,
               (size_t)compiled->step_count * (size_t)thread_count(runner) * sizeof(irr_span));
        runner->started = irr_seconds();
        runner->profiled_runs++;
    }
    for (const irr_stage *stage = compiled->stages; stage < compiled->stages + compiled->stage_count;
         stage++) {
        if (atomic_load_explicit(&run->cancelled, memory_order_relaxed))
            return irr_fail(IRR_ERROR_CANCELLED, "the run was cancelled");
        prefetch_stages(stage, compiled->stages + compiled->stage_count);
        IRR_TRY(run_stage(runner, run, stage));
        if (run->observer)
            IRR_TRY(observe(runner, run, stage));
    }
    return IRR_OK;
}
