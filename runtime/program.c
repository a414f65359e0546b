/* A program's cache of compiled forms. */
#include "runtime/compiled.h"
#include "runtime/cpu.h"
#include <string.h>

enum { FAMILY_FACTOR = 32 };

void irr_compiled_release(irr_compiled *compiled) {
    if (compiled && atomic_fetch_sub(&compiled->references, 1) == 1) {
        irr_region_free(&compiled->region);
        irr_free(compiled);
    }
}

static void destroy(void *argument) {
    irr_program *program = argument;
    for (int i = 0; i < program->cached_count; i++)
        irr_compiled_release(program->cached[i]);
    atomic_fetch_sub(&program->first->family_count, program->cached_count);
    pthread_mutex_destroy(&program->mutex);
}

static int capacity(const irr_context *context) {
    return (int)irr_options_get(context->options, IRR_OPTION_CACHED_SHAPES);
}

irr_status irr_program_create(irr_region *region, const irr_context *context, const irr_graph *source,
                              irr_program **program) {
    irr_program *created = IRR_NEW(region, irr_program, 1);
    IRR_ALLOCATED(created);
    IRR_ALLOCATED(created->cached = IRR_NEW(region, irr_compiled *, capacity(context)));
    created->context = context;
    created->source = source;
    created->first = created;
    pthread_mutex_init(&created->mutex, NULL);
    *program = created;
    return irr_region_adopt(region, destroy, created);
}

bool irr_compiled_fits(const irr_compiled *compiled, const irr_program *program, const irr_tensor *inputs,
                       const irr_tensor *outputs) {
    for (int i = 0; i < program->source->input_count; i++) {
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

static irr_status compile(const irr_program *program, irr_job *job, const irr_tensor *inputs,
                          const irr_tensor *outputs, irr_compiled **compiled) {
    IRR_ALLOCATED(*compiled = irr_alloc_zeroed(sizeof **compiled));
    (*compiled)->references = 1;
    irr_job *own_job = job ? NULL : irr_job_open(program->context->pool);
    const uint64_t mode = irr_float_mode_enter();
    const irr_status status = irr_compile(*compiled, program, job ? job : own_job, inputs, outputs);
    irr_float_mode_restore(mode);
    irr_job_close(own_job);
    if (status) {
        irr_compiled_release(*compiled);
        *compiled = NULL;
    }
    return status == IRR_DEFERRED ? IRR_ERROR_UNSUPPORTED : status;
}

/* Each cached form has a cache for its continuation, so without a common bound their number would grow
 * exponentially with the depth. */
static bool is_full(const irr_program *program) {
    const int most = capacity(program->context);
    return program->cached_count == most ||
           (program->depth && program->cached_count && program->first->family_count >= FAMILY_FACTOR * most);
}

/* The oldest form goes only after the new one is made, so that their packed weights carry over. */
irr_status irr_program_acquire(irr_program *program, irr_job *job, const irr_tensor *inputs,
                               const irr_tensor *outputs, irr_compiled **compiled) {
    irr_status status = IRR_OK;
    pthread_mutex_lock(&program->mutex);
    int position = 0;
    while (position < program->cached_count &&
           !irr_compiled_fits(program->cached[position], program, inputs, outputs))
        position++;
    if (position < program->cached_count) {
        *compiled = program->cached[position];
    } else if (!(status = compile(program, job, inputs, outputs, compiled))) {
        if (is_full(program)) {
            irr_compiled_release(program->cached[--position]);
        } else {
            program->cached_count++;
            atomic_fetch_add(&program->first->family_count, 1);
        }
    }
    if (!status) {
        memmove(program->cached + 1, program->cached, (size_t)position * sizeof(irr_compiled *));
        program->cached[0] = *compiled;
        atomic_fetch_add(&(*compiled)->references, 1);
    }
    pthread_mutex_unlock(&program->mutex);
    return status;
}

irr_status irr_program_infer(irr_program *program, const irr_tensor *inputs, irr_tensor *outputs) {
    irr_compiled *compiled;
    IRR_TRY(irr_program_acquire(program, NULL, inputs, NULL, &compiled));
    for (int i = 0; i < compiled->result_count; i++)
        outputs[i] = compiled->results[i].tensor;
    irr_compiled_release(compiled);
    return IRR_OK;
}
