/* Each kernel file is compiled once per instruction set, and defines one table of functions:
 *
 *     IRR_DECLARE_KERNELS(irr_pool_kernels);                              in its header
 *     const irr_pool_kernels IRR_KERNELS(irr_pool_kernels) = {...};       in its source
 *     IRR_KERNELS_FOR(irr_pool_kernels, irr_node_isa(node))->max(...);    in a layer */
#ifndef IRR_KERNELS_ISA_H
#define IRR_KERNELS_ISA_H

#include <irrun/irrun.h>

#if defined(__x86_64__)
#define IRR_DECLARE_KERNELS(table) extern const table table##_portable, table##_avx2, table##_avx512
#define IRR_KERNELS_FOR(table, isa)                                                                          \
    ((isa) == IRR_ISA_AVX512 ? &table##_avx512 : (isa) == IRR_ISA_AVX2 ? &table##_avx2 : &table##_portable)
#elif defined(__aarch64__)
#define IRR_DECLARE_KERNELS(table) extern const table table##_portable, table##_neon
#define IRR_KERNELS_FOR(table, isa) ((isa) == IRR_ISA_NEON ? &table##_neon : &table##_portable)
#else
#define IRR_DECLARE_KERNELS(table) extern const table table##_portable
#define IRR_KERNELS_FOR(table, isa) ((void)(isa), &table##_portable)
#endif

#endif
