/* Matches a runner to the tensors of a run, binds them, and follows the continuations. */
#include "runtime/run/runner.h"
#include "runtime/run/execution.h"
#include <string.h>

irr_status irr_runner_create(irr_program *program, irr_budget *budget, irr_runner **runner) {
    IRR_ALLOCATED(*runner = irr_alloc_zeroed(sizeof **runner));
    **runner = (irr_runner){.program = program, .budget = budget};
    return IRR_OK;
}

/* Drops all that belongs to the compiled form in use. */
static void let_go(irr_runner *runner) {
    const irr_compiled *compiled = runner->compiled;
    if (!compiled)
        return;
    irr_runner_free(runner->next);
    for (int i = 0; runner->memories && i < compiled->step_count; i++)
        if (runner->memories[i])
            compiled->steps[i].node->op->forget(runner->memories[i]);
    for (int i = 0; runner->growing && i < compiled->storage_count; i++)
        irr_buffer_free(&runner->growing[i].buffer);
    irr_region_free(&runner->region);
    irr_compiled_release(runner->compiled);
    *runner = (irr_runner){runner->program, runner->budget, runner->arena, runner->observed,
                           .profiling = runner->profiling};
}

void irr_runner_shrink(irr_runner *runner) {
    let_go(runner);
    irr_buffer_free(&runner->arena);
    irr_buffer_free(&runner->observed);
}

void irr_runner_free(irr_runner *runner) {
    if (runner)
        irr_runner_shrink(runner);
    irr_free(runner);
}

static irr_status equip(irr_runner *runner) {
    const irr_compiled *compiled = runner->compiled;
    irr_region *region = &runner->region;
    const int64_t threads = irr_pool_threads(runner->program->source.context->pool);
    const int64_t tensors = irr_round_up(compiled->arena_bytes, IRR_ALIGNMENT);
    if (!irr_budget_has_room(runner->budget, 0)) /* it may be large from other shapes */
        irr_buffer_free(&runner->arena);
    const int64_t bytes = tensors + threads * compiled->scratch_bytes;
    irr_buffer_trim(&runner->arena, bytes);
    irr_buffer_trim(&runner->observed, bytes);
    IRR_TRY(irr_buffer_reserve(&runner->arena, runner->budget, bytes, 0));
    runner->team = (irr_team){.scratch = (char *)runner->arena.data + tensors,
                              .scratch_stride = compiled->scratch_bytes};
    IRR_ALLOCATED(runner->bases = IRR_NEW(region, char *, compiled->storage_count));
    IRR_ALLOCATED(runner->pointers = IRR_NEW(region, void *, compiled->pointer_count));
    IRR_ALLOCATED(runner->memories = IRR_NEW(region, void *, compiled->step_count));
    for (int i = 0; i < compiled->storage_count && !runner->growing; i++)
        if (compiled->storages[i].kind == IRR_IN_GROWING)
            IRR_ALLOCATED(runner->growing = IRR_NEW(region, irr_growing, compiled->storage_count));
    IRR_ALLOCATED(runner->bound = IRR_NEW(region, void *, compiled->graph->output_count));
    if (!compiled->continuation)
        return IRR_OK;
    IRR_ALLOCATED(runner->next_inputs =
                      IRR_NEW(region, irr_tensor, compiled->continuation->source.graph->input_count));
    IRR_ALLOCATED(runner->next_outputs =
                      IRR_NEW(region, irr_tensor, compiled->continuation->source.graph->output_count));
    IRR_TRY(irr_runner_create(compiled->continuation, runner->budget, &runner->next));
    runner->next->profiling = runner->profiling;
    return IRR_OK;
}

irr_status irr_runner_prepare(irr_runner *runner, irr_job *job, const irr_tensor *inputs,
                              const irr_tensor *outputs) {
    if (!runner->compiled || !irr_compiled_fits(runner->compiled, runner->program, inputs, outputs)) {
        let_go(runner);
        const int64_t other_bytes = runner->budget->held - runner->arena.size;
        IRR_TRY(irr_program_acquire(runner->program, job, other_bytes, inputs, outputs, &runner->compiled));
        const irr_status status = equip(runner);
        if (status) {
            let_go(runner);
            return status;
        }
    }
    if (runner->profiling && !runner->spans) {
        const int64_t steps = runner->compiled->step_count;
        IRR_ALLOCATED(runner->seconds = IRR_NEW(&runner->region, double, steps));
        IRR_ALLOCATED(runner->spans =
                          IRR_NEW(&runner->region, irr_span,
                                  steps * irr_pool_threads(runner->program->source.context->pool)));
    }
    return IRR_OK;
}

bool irr_runner_owns(const irr_runner *runner, const void *address) {
    for (; runner; runner = runner->next)
        if ((uintptr_t)address - (uintptr_t)runner->arena.data < (uintptr_t)runner->arena.capacity)
            return true;
    return false;
}

void irr_runner_profile(irr_runner *runner, bool on) {
    for (; runner; runner = runner->next) {
        runner->profiling = on;
        runner->profiled_runs = 0;
        if (runner->seconds)
            memset(runner->seconds, 0, (size_t)runner->compiled->step_count * sizeof(double));
    }
}

static irr_status bind(irr_runner *runner, const irr_tensor *inputs, const irr_tensor *outputs) {
    const irr_compiled *compiled = runner->compiled;
    for (int i = 0; i < compiled->result_count; i++) {
        const irr_result *result = &compiled->results[i];
        if (result->later)
            continue;
        if (outputs[i].data && !irr_same_dims(&outputs[i], &result->tensor))
            return irr_fail(IRR_ERROR_ARGUMENT,
                            "output '%.200s' has shape %s, but the memory bound to it has %s",
                            compiled->graph->outputs[result->index]->name,
                            irr_dims_text(result->tensor.rank, result->tensor.dims).text,
                            irr_dims_text(outputs[i].rank, outputs[i].dims).text);
        runner->bound[result->index] = outputs[i].data;
    }
    for (int i = 0; i < compiled->storage_count; i++) {
        const irr_storage *storage = &compiled->storages[i];
        IRR_ASSERT(storage->kind != IRR_IN_ARENA ||
                   storage->offset + storage->bytes <= runner->arena.capacity);
        if (storage->kind == IRR_IN_INPUT)
            runner->bases[i] = inputs[storage->port].data ? inputs[storage->port].data : runner->arena.data;
        else if (storage->kind == IRR_IN_CONSTANT)
            runner->bases[i] = (char *)storage->data;
        else if (storage->kind == IRR_IN_OUTPUT && runner->bound[storage->port])
            runner->bases[i] = runner->bound[storage->port];
        else if (storage->kind == IRR_IN_OUTPUT || storage->kind == IRR_IN_ARENA)
            runner->bases[i] = (char *)runner->arena.data + storage->offset;
    }
    return IRR_OK;
}

static void *output_address(const irr_runner *runner, int port) {
    const irr_compiled *compiled = runner->compiled;
    return irr_runner_address(runner, compiled->steps[compiled->graph->outputs[port]->index].target);
}

static irr_status run_continuation(irr_runner *runner, irr_run *run, const irr_tensor *outputs) {
    const irr_compiled *compiled = runner->compiled;
    for (int port = compiled->first_handed_on; port < compiled->graph->output_count; port++) {
        const irr_value *value = compiled->graph->outputs[port]->in[0];
        irr_tensor *tensor = &runner->next_inputs[port - compiled->first_handed_on];
        *tensor = value->sized_at_run_time
                      ? runner->growing[compiled->locations[value->serial].storage].tensor
                      : irr_value_tensor(value);
        tensor->data = output_address(runner, port);
    }
    for (int i = 0; i < compiled->result_count; i++)
        if (compiled->results[i].later)
            runner->next_outputs[compiled->results[i].index] = outputs[i];
    return irr_runner_run(runner->next, run, runner->next_inputs, runner->next_outputs);
}

irr_status irr_runner_run(irr_runner *runner, irr_run *run, const irr_tensor *inputs, irr_tensor *outputs) {
    IRR_TRY(irr_runner_prepare(runner, run->job, inputs, outputs));
    IRR_TRY(bind(runner, inputs, outputs));
    IRR_TRY(irr_execute(runner, run));
    if (runner->next)
        IRR_TRY(run_continuation(runner, run, outputs));
    for (int i = 0; i < runner->compiled->result_count; i++) {
        const irr_result *result = &runner->compiled->results[i];
        outputs[i] = result->later ? runner->next_outputs[result->index] : result->tensor;
        if (!result->later)
            outputs[i].data = output_address(runner, result->index);
    }
    return IRR_OK;
}
