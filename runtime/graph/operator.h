/* A layer type. op.h has what its functions are given, and may call. */
#ifndef IRR_RUNTIME_OPERATOR_H
#define IRR_RUNTIME_OPERATOR_H

#include "runtime/base/error.h"

typedef struct irr_node irr_node;
typedef struct irr_op irr_op;
typedef struct irr_call irr_call;
typedef struct irr_offers irr_offers;

enum {
    IRR_OP_READS_SHAPES = 1,      /* reads only the shapes of its inputs, so its outputs are constant */
    IRR_OP_STATEFUL = 2,          /* never folded or removed; runs on the calling thread, in graph order */
    IRR_OP_SIZED_AT_RUN_TIME = 4, /* infer may set out[k]->sized_at_run_time, with a type but no dims; run
                                     then calls irr_call_resize(), and what follows is planned once it has.
                                     Never folded; runs on the calling thread */
    IRR_OP_FOLLOWS_LAYOUT = 8,    /* takes its producer's layout if it offers that, whatever the cost */
    IRR_OP_READS_STORAGE = 16, /* accepts f16, bf16, f64 and narrow types; others get irr_type_computed() */
    IRR_OP_ONLY_OFFERS = 32,   /* if it makes offers, the reference loop is not added to them */
    IRR_OP_RANDOM = 64         /* never folded or merged with its like; runs on the calling thread */
};

#define IRR_MANY 0x7fffffff

struct irr_op {
    const char *type;
    int min_inputs, max_inputs;   /* checked before infer */
    int min_outputs, max_outputs; /* likewise; 0 stands for 1, and a least of -1 for none */
    size_t params_size;
    unsigned flags;
    int code; /* tells apart types that share their functions */

    /* The shape rule. Validates attributes and inputs, fills node->params, and calls irr_value_set() on each
     * output. Inputs are static, within the limits, and possibly empty; outputs are checked against the
     * limits afterwards. Sets the scratch and work that `reference` needs. May be called again after
     * IRR_DEFERRED, on a fresh node. */
    irr_status (*infer)(irr_node *node);

    /* The plain loop: every tensor in plain layout, no aliasing, every type that infer accepts. It also folds
     * constants. */
    irr_status (*reference)(const irr_call *call);

    /* Optional: tuned candidates. Not called for a reference plan, nor if an input or output is empty. */
    void (*offer)(const irr_node *node, irr_offers *offers);

    /* Optional: releases what a run left in *call->memory. */
    void (*forget)(void *memory);
};

#endif
