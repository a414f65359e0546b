#include "runtime/compile/program.h"
#include "runtime/base/cpu.h"
#include <string.h>

enum { FAMILY_FACTOR = 32 };

/* Each continuation copies the rest of the graph, so their number is bounded. */
enum { MAX_CONTINUATIONS = 512 };

void irr_compiled_release(irr_compiled *compiled) {
    if (compiled && atomic_fetch_sub(&compiled->references, 1) == 1) {
        *compiled->budget.plan_bytes -= compiled->budget.held;
        irr_region_free(&compiled->region);
        irr_free(compiled);
    }
}

static void empty_cache(irr_program *program) {
    atomic_fetch_sub(&program->first->family_count, program->cached_count);
    while (program->cached_count)
        irr_compiled_release(program->cached[--program->cached_count]);
}

/* A forked child that finds the cache half changed gives its forms up. */
static void lock_cache(irr_program *program) {
    if (irr_lock_take(&program->lock))
        program->cached_count = 0;
}

static void destroy(void *argument) {
    irr_program *program = argument;
    lock_cache(program);
    empty_cache(program);
    irr_lock_give(&program->lock);
}

static int capacity(const irr_context *context) {
    return (int)irr_options_get(context->options, IRR_OPTION_CACHED_SHAPES);
}

irr_status irr_program_create(irr_region *region, const irr_context *context, const irr_graph *source,
                              irr_program **program) {
    irr_program *created = IRR_NEW(region, irr_program, 1);
    IRR_ALLOCATED(created);
    IRR_ALLOCATED(created->cached = IRR_NEW(region, irr_compiled *, capacity(context)));
    created->source = (irr_source){.context = context, .graph = source};
    created->first = created;
    *program = created;
    return irr_region_adopt(region, destroy, created);
}

bool irr_compiled_fits(const irr_compiled *compiled, const irr_program *program, const irr_tensor *inputs,
                       const irr_tensor *outputs) {
    for (int i = 0; i < program->source.graph->input_count; i++) {
        const irr_tensor *made_for = &compiled->inputs[i], *given = &inputs[i];
        if (made_for->type != given->type || made_for->layout != given->layout ||
            !irr_same_dims(made_for, given))
            return false;
        if (made_for->data && irr_tensor_count(given) &&
            memcmp(made_for->data, given->data, (size_t)irr_tensor_bytes(given)) != 0)
            return false;
    }
    for (int i = 0; i < compiled->result_count; i++) {
        const irr_result *result = &compiled->results[i];
        const irr_tensor *bound = outputs && outputs[i].data ? &outputs[i] : NULL;
        if (!result->later &&
            !(bound ? bound->type == result->tensor.type && bound->layout == result->tensor.layout
                    : result->natural))
            return false;
    }
    return true;
}

static irr_status fill(irr_compiled *form, const irr_program *program, irr_job *job, const irr_tensor *inputs,
                       const irr_tensor *outputs) {
    IRR_TRY(irr_compile(form, &program->source, job, inputs, outputs));
    if (!form->rest.graph)
        return IRR_OK;
    if (program->depth == MAX_CONTINUATIONS)
        return irr_fail(IRR_ERROR_LIMIT, "more than %d layers in a row have shapes that depend on data",
                        MAX_CONTINUATIONS);
    IRR_TRY(irr_program_create(&form->region, form->rest.context, form->rest.graph, &form->continuation));
    form->continuation->source = form->rest;
    form->continuation->first = program->first;
    form->continuation->depth = program->depth + 1;
    return IRR_OK;
}

static irr_status compile(const irr_program *program, irr_job *job, int64_t other_bytes,
                          const irr_tensor *inputs, const irr_tensor *outputs, irr_compiled **compiled) {
    const irr_context *context = program->source.context;
    irr_compiled *form = irr_alloc_zeroed(sizeof *form);
    IRR_ALLOCATED(form);
    form->references = 1;
    form->budget = (irr_budget){irr_options_get(context->options, IRR_OPTION_MAX_MEMORY), context->held_bytes,
                                .expected = other_bytes};
    form->region.budget = &form->budget;
    irr_job *own_job = job ? NULL : irr_job_open(context->pool);
    const uint64_t mode = irr_float_mode_enter();
    const irr_status status =
        irr_budget_explain(&form->budget, fill(form, program, job ? job : own_job, inputs, outputs));
    irr_float_mode_restore(mode);
    irr_job_close(own_job);
    form->request_bytes = form->budget.expected - other_bytes;
    *context->held_bytes += form->budget.held;
    if (status)
        irr_compiled_release(form);
    else
        *compiled = form;
    return status == IRR_DEFERRED ? IRR_ERROR_UNSUPPORTED : status;
}

/* Each cached form has a cache for its continuation, so without a common bound their number would grow
 * exponentially with the depth. */
static bool is_full(const irr_program *program) {
    const int most = capacity(program->source.context);
    return program->cached_count == most ||
           (program->depth && program->cached_count && program->first->family_count >= FAMILY_FACTOR * most);
}

/* Compiles a form, and puts it last in the cache. The oldest form goes only after that, so that their packed
 * weights carry over, unless the old forms may be what stands in the way. */
static irr_status add_form(irr_program *program, irr_job *job, int64_t other_bytes, const irr_tensor *inputs,
                           const irr_tensor *outputs) {
    irr_compiled *compiled = NULL;
    irr_status status = compile(program, job, other_bytes, inputs, outputs, &compiled);
    if (status == IRR_ERROR_LIMIT && program->cached_count) {
        empty_cache(program);
        status = compile(program, job, other_bytes, inputs, outputs, &compiled);
    }
    IRR_TRY(status);
    if (is_full(program))
        irr_compiled_release(program->cached[--program->cached_count]);
    else
        atomic_fetch_add(&program->first->family_count, 1);
    program->cached[program->cached_count++] = compiled;
    return IRR_OK;
}

/* The form for a huge shape may hold constants to match, such as masks, and small shapes may never be enough
 * in number to push it out. */
static void drop_oversized_forms(irr_program *program) {
    int kept = 1;
    for (int i = 1; i < program->cached_count; i++)
        if (irr_is_oversized(program->cached[i]->budget.held, program->cached[0]->budget.held))
            irr_compiled_release(program->cached[i]);
        else
            program->cached[kept++] = program->cached[i];
    atomic_fetch_sub(&program->first->family_count, program->cached_count - kept);
    program->cached_count = kept;
}

irr_status irr_program_acquire(irr_program *program, irr_job *job, int64_t other_bytes,
                               const irr_tensor *inputs, const irr_tensor *outputs, irr_compiled **compiled) {
    irr_status status = IRR_OK;
    lock_cache(program);
    int position = 0;
    while (position < program->cached_count &&
           !irr_compiled_fits(program->cached[position], program, inputs, outputs))
        position++;
    if (position == program->cached_count) {
        status = add_form(program, job, other_bytes, inputs, outputs);
        position = program->cached_count - 1;
    }
    if (!status) {
        *compiled = program->cached[position];
        memmove(program->cached + 1, program->cached, (size_t)position * sizeof(irr_compiled *));
        program->cached[0] = *compiled;
        atomic_fetch_add(&(*compiled)->references, 1);
        drop_oversized_forms(program);
    }
    irr_lock_give(&program->lock);
    return status;
}

irr_status irr_program_infer(irr_program *program, irr_budget *outer, const irr_tensor *inputs,
                             irr_tensor *outputs, int64_t *least_trips) {
    irr_compiled *compiled;
    IRR_TRY(irr_program_acquire(program, NULL, outer->held + outer->expected, inputs, NULL, &compiled));
    outer->expected += compiled->request_bytes;
    if (least_trips)
        *least_trips = compiled->graph->least_trips;
    for (int i = 0; i < compiled->result_count; i++)
        outputs[i] = compiled->results[i].tensor;
    irr_compiled_release(compiled);
    return IRR_OK;
}
