/* The parts of an instruction set that kernels may use, as a set. */
#ifndef IRR_RUNTIME_FEATURES_H
#define IRR_RUNTIME_FEATURES_H

#include "runtime/base/error.h"

typedef unsigned irr_features;

enum {
    IRR_CPU_NEON = 1 << 0,
    IRR_CPU_NEON_DOT = 1 << 1,
    IRR_CPU_AVX2 = 1 << 2, /* with FMA and F16C */
    IRR_CPU_AVX_VNNI = 1 << 3,
    IRR_CPU_AVX512 = 1 << 4, /* F, DQ, BW and VL */
    IRR_CPU_AVX512_VNNI = 1 << 5,
    /* Tiles of 8-bit integers and of bf16, which this process may use; with the two above and AVX512-BF16 */
    IRR_CPU_AMX = 1 << 6,
    IRR_CPU_QUICK_BF16 = 1 << 7 /* AVX512-BF16 that is faster than floats, as only AMD's is; with VNNI */
};

/* What this CPU has of the features that both `cap` and the IRRUN_MAX_ISA variable admit. */
irr_status irr_cpu_features(irr_isa cap, irr_features *features);

/* The name of the lowest cap that admits them all. */
const char *irr_features_name(irr_features features);

#endif
