#include "runtime/base/machine.h"
#include "runtime/base/cpu.h"

enum { VNNI = IRR_CPU_AVX512 | IRR_CPU_AVX512_VNNI };

/* A CPU is of the first class whose features it has. The x86 rows are fitted to a Zen 5, an Ice Lake and a
 * Zen 3; those of AMX and the others are estimates from the number of pipes. What a class lacks is 0. */
static const irr_machine classes[] = {
    /* clang-format off */
    /*                                                     multiply-add                        step          byte
     * features                         lanes  cache       float pair  bf16  bytes wait  vector scalar  tensor  weight  BLAS   call */
    {IRR_CPU_AMX,                          16, 2048 << 10, {0.52, 0.52, 0.12, 0.12, 4,    1,     1,      0.0625, 0.175,  0.025, 100}},
    {VNNI | IRR_CPU_QUICK_BF16,            16, 1024 << 10, {0.52, 0.52, 0.52, 0.52, 4,    1,     1,      0.0625, 0.175,  0.025, 100}},
    {VNNI,                                 16, 1024 << 10, {0.52, 0.52, 0,    0.52, 4,    1,     1,      0.0625, 0.175,  0.025, 100}},
    {IRR_CPU_AVX512,                       16, 1024 << 10, {0.52, 1.04, 0,    1.8,  4,    1,     1,      0.0625, 0.175,  0.025, 100}},
    {IRR_CPU_AVX2 | IRR_CPU_AVX_VNNI,       8,  512 << 10, {0.52, 0.52, 0,    0.52, 4,    1,     1,      0.0625, 0.175,  0.05,  100}},
    {IRR_CPU_AVX2,                          8,  512 << 10, {0.52, 0.65, 0,    1.2,  4,    1,     1,      0.0625, 0.175,  0.05,  100}},
    {IRR_CPU_NEON | IRR_CPU_NEON_DOT,       4,  512 << 10, {0.52, 2,    0,    0.52, 4,    1,     1,      0.0625, 0.175,  0.1,   100}},
    {IRR_CPU_NEON,                          4,  512 << 10, {0.52, 2,    0,    2.1,  4,    1,     1,      0.0625, 0.175,  0.1,   100}},
    {0,                                     4,  512 << 10, {0.8,  3,    0,    2.1,  4,    1,     1,      0.0625, 0.175,  0.08,  100}}
    /* clang-format on */
};

void irr_machine_describe(irr_features features, bool standard, irr_machine *machine) {
    const irr_machine *fitting = classes;
    while (fitting->features & ~features)
        fitting++;
    *machine = *fitting;
    machine->features = features;
    if (!standard && irr_cpu_cache_bytes())
        machine->cache_bytes = irr_cpu_cache_bytes();
}

double irr_machine_cycles(const irr_machine *machine, const irr_work *work) {
    const irr_work *price = &machine->prices;
    return work->multiply_adds * price->multiply_adds + work->pair_products * price->pair_products +
           work->bf16_products * price->bf16_products + work->byte_products * price->byte_products +
           work->waits * price->waits + work->vector_steps * price->vector_steps +
           work->scalar_steps * price->scalar_steps + work->bytes * price->bytes +
           work->weight_bytes * price->weight_bytes + work->blas_flops * price->blas_flops +
           work->calls * price->calls;
}
