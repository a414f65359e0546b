/* The contents of irr_options. */
#ifndef IRR_RUNTIME_OPTIONS_H
#define IRR_RUNTIME_OPTIONS_H

#include "runtime/base/features.h"
#include "runtime/base/memory.h"
#include <stdatomic.h>

#define IRR_OPTION_COUNT (IRR_OPTION_PRECISION + 1)

/* A layer's kernel or layout, as forced by a test. */
typedef struct irr_forced {
    const char *layer;
    const char *kernel; /* NULL if it is the layout that is forced */
    irr_layout layout;
} irr_forced;

/* Layer types that the caller registered. Counted references keep their code and data alive. */
typedef struct irr_op_source {
    atomic_int references;
    const struct irr_op *(*find)(const struct irr_op_source *source, const char *type);
    void (*destroy)(struct irr_op_source *source);
} irr_op_source;

struct irr_options {
    irr_region region;
    int64_t values[IRR_OPTION_COUNT];
    irr_pool *pool;
    irr_op_source *custom;
    int forced_count;
    irr_forced *forced;
    irr_features withheld; /* by a test, to reach the kernels of a lesser CPU */
};

/* A copy, or the defaults if `options` is NULL. */
irr_status irr_options_clone(const irr_options *options, irr_options **copy);

void irr_options_set_custom(irr_options *options, irr_op_source *source);
void irr_op_source_release(irr_op_source *source);

/* Fails with IRR_ERROR_LIMIT, naming `what` and the limit, if `amount` is above that option. */
irr_status irr_check_limit(const irr_options *options, irr_option limit, int64_t amount, const char *what);

#endif
