/* The CPU as the planner sees it. Layers count their work, and one table for each class of CPU prices it. */
#ifndef IRR_RUNTIME_MACHINE_H
#define IRR_RUNTIME_MACHINE_H

#include "runtime/base/features.h"
#include <stdbool.h>

typedef struct irr_work {
    double multiply_adds; /* of a vector of floats, in a register tile that keeps the pipes full */
    double pair_products; /* the same for a vector whose lanes are two 16-bit integers each */
    double bf16_products; /* or two bf16 each */
    double byte_products; /* and for four bytes each */
    double waits;         /* for the result of a multiply-add, with nothing else to do */
    double vector_steps;  /* any other arithmetic on a vector, with its share of loads and stores */
    double scalar_steps;  /* the same on one element */
    double bytes;         /* of tensors, read or written in order */
    double weight_bytes;  /* which seldom stay cached from one run to the next */
    double blas_flops;    /* in OpenBLAS, its packing included */
    double calls;         /* starting a node or a kernel */
} irr_work;

typedef struct irr_machine {
    irr_features features;
    int lanes;           /* floats per vector */
    int64_t cache_bytes; /* of level 2, per core */
    irr_work prices;     /* cycles on one core, for one of each */
} irr_machine;

/* This CPU with these of its features. A `standard` one has the usual cache of its class, whatever this one
 * has. */
void irr_machine_describe(irr_features features, bool standard, irr_machine *machine);

double irr_machine_cycles(const irr_machine *machine, const irr_work *work);

#endif
