#include "runtime/base/options.h"
#include "runtime/base/pool.h"
#include <string.h>

#define OPTION(name, initial, low, high) [name] = {#name, initial, low, high}

static const struct {
    const char *name;
    int64_t initial, low, high;
} known[IRR_OPTION_COUNT] = {
    OPTION(IRR_OPTION_THREADS, 0, 0, IRR_MAX_THREADS),
    OPTION(IRR_OPTION_MAX_ISA, IRR_ISA_AMX, IRR_ISA_PORTABLE, IRR_ISA_AMX),
    OPTION(IRR_OPTION_REFERENCE, 0, 0, 1),
    OPTION(IRR_OPTION_WINOGRAD, 1, 0, 1),
    OPTION(IRR_OPTION_RANDOM_WEIGHTS, 0, 0, 1),
    OPTION(IRR_OPTION_CACHED_SHAPES, 8, 1, 4096),
    OPTION(IRR_OPTION_MAX_XML_BYTES, 128 << 20, 1, INT32_MAX),
    OPTION(IRR_OPTION_MAX_NESTING, 16, 0, 32),
    OPTION(IRR_OPTION_MAX_LAYERS, 250000, 1, 1 << 24),
    OPTION(IRR_OPTION_MAX_RANK, IRR_MAX_RANK, 0, IRR_MAX_RANK),
    OPTION(IRR_OPTION_MAX_DIMENSION, 1 << 28, 1, INT32_MAX),
    OPTION(IRR_OPTION_MAX_LOOP_TRIPS, 1000000, 0, INT32_MAX),
    OPTION(IRR_OPTION_MAX_MEMORY, INT64_C(16) << 30, 1, INT64_C(1) << 46),
    OPTION(IRR_OPTION_SPARE_WEIGHTS, 0, 0, 1),
    OPTION(IRR_OPTION_STANDARD_CPU, 0, 0, 1),
    OPTION(IRR_OPTION_PRECISION, IRR_PRECISION_F32, IRR_PRECISION_F32, IRR_PRECISION_FAST),
};

irr_status irr_options_create(irr_options **options) {
    if (!options)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_options_create: NULL argument");
    IRR_ALLOCATED(*options = irr_alloc_zeroed(sizeof **options));
    for (int i = 0; i < IRR_OPTION_COUNT; i++)
        (*options)->values[i] = known[i].initial;
    return IRR_OK;
}

void irr_options_free(irr_options *options) {
    if (!options)
        return;
    irr_pool_free(options->pool);
    irr_op_source_release(options->custom);
    irr_region_free(&options->region);
    irr_free(options);
}

irr_status irr_options_set(irr_options *options, irr_option option, int64_t value) {
    if (!options || (unsigned)option >= IRR_OPTION_COUNT)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_options_set: no options, or unknown option %d", (int)option);
    if (value < known[option].low || value > known[option].high)
        return irr_fail(IRR_ERROR_ARGUMENT, "%s must be in %lld..%lld, not %lld", known[option].name,
                        (long long)known[option].low, (long long)known[option].high, (long long)value);
    options->values[option] = value;
    return IRR_OK;
}

int64_t irr_options_get(const irr_options *options, irr_option option) {
    if ((unsigned)option >= IRR_OPTION_COUNT)
        return -1;
    return options ? options->values[option] : known[option].initial;
}

void irr_options_set_pool(irr_options *options, irr_pool *pool) {
    if (!options)
        return;
    irr_pool *previous = options->pool;
    options->pool = irr_pool_retain(pool);
    irr_pool_free(previous);
}

void irr_op_source_release(irr_op_source *source) {
    if (source && atomic_fetch_sub(&source->references, 1) == 1)
        source->destroy(source);
}

void irr_options_set_custom(irr_options *options, irr_op_source *source) {
    if (source)
        atomic_fetch_add(&source->references, 1);
    irr_op_source_release(options->custom);
    options->custom = source;
}

static irr_status force(irr_options *options, irr_forced forced) {
    irr_forced *list =
        irr_region_grow(&options->region, options->forced, options->forced_count, sizeof forced);
    IRR_ALLOCATED(list);
    IRR_ALLOCATED(forced.layer = irr_region_text(&options->region, forced.layer));
    if (forced.kernel)
        IRR_ALLOCATED(forced.kernel = irr_region_text(&options->region, forced.kernel));
    list[options->forced_count++] = forced;
    options->forced = list;
    return IRR_OK;
}

irr_status irr_options_force_layout(irr_options *options, const char *layer, irr_layout layout) {
    if (!options || !layer || !irr_layout_name(layout))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_options_force_layout: NULL argument or unknown layout");
    return force(options, (irr_forced){.layer = layer, .layout = layout});
}

irr_status irr_options_force_kernel(irr_options *options, const char *layer, const char *kernel) {
    if (!options || !layer || !kernel)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_options_force_kernel: NULL argument");
    return force(options, (irr_forced){.layer = layer, .kernel = kernel});
}

irr_status irr_options_clone(const irr_options *options, irr_options **copy) {
    IRR_TRY(irr_options_create(copy));
    if (!options)
        return IRR_OK;
    memcpy((*copy)->values, options->values, sizeof options->values);
    irr_options_set_pool(*copy, options->pool);
    irr_options_set_custom(*copy, options->custom);
    irr_status status = IRR_OK;
    for (int i = 0; i < options->forced_count && !status; i++)
        status = force(*copy, options->forced[i]);
    if (status) {
        irr_options_free(*copy);
        *copy = NULL;
    }
    return status;
}

irr_status irr_check_limit(const irr_options *options, irr_option limit, int64_t amount, const char *what) {
    return irr_check_amount(what, amount, irr_options_get(options, limit), known[limit].name);
}
