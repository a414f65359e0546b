/* Each kernel file is compiled once per target, and defines one table of functions:
 *
 *     IRR_DECLARE_KERNELS(irr_pool_kernels);                                   in its header
 *     const irr_pool_kernels IRR_KERNELS(irr_pool_kernels) = {...};            in its source
 *     IRR_KERNELS_FOR(irr_pool_kernels, irr_node_features(node))->max(...);    in a layer
 *
 * Kernels in a folder dot/ do the same with IRR_DECLARE_DOT_KERNELS, IRR_DOT_KERNELS and IRR_DOT_KERNELS_FOR.
 * Those in a folder amx/ define `table_amx`, and IRR_AMX_KERNELS_FOR gives that or NULL.
 *
 * Below, each target states the CPU features that it needs; a layer gets the first that it can run. */
#ifndef IRR_KERNELS_ISA_H
#define IRR_KERNELS_ISA_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define IRR_TARGETS(each, ...) each(avx512, IRR_CPU_AVX512, __VA_ARGS__) each(avx2, IRR_CPU_AVX2, __VA_ARGS__)
#define IRR_DOT_TARGETS(each, ...)                                                                           \
    each(avx512_vnni, IRR_CPU_AVX512_VNNI, __VA_ARGS__) each(avx512, IRR_CPU_AVX512, __VA_ARGS__)            \
        each(avx_vnni, IRR_CPU_AVX_VNNI, __VA_ARGS__) each(avx2, IRR_CPU_AVX2, __VA_ARGS__)
#define IRR_AMX_TARGETS(each, ...) each(amx, IRR_CPU_AMX, __VA_ARGS__)
#elif defined(__aarch64__)
#define IRR_TARGETS(each, ...) each(neon, IRR_CPU_NEON, __VA_ARGS__)
#define IRR_DOT_TARGETS(each, ...)                                                                           \
    each(neon_dot, IRR_CPU_NEON_DOT, __VA_ARGS__) IRR_TARGETS(each, __VA_ARGS__)
#define IRR_AMX_TARGETS(each, ...)
#else
#define IRR_TARGETS(each, ...)
#define IRR_DOT_TARGETS(each, ...)
#define IRR_AMX_TARGETS(each, ...)
#endif

#define IRR_TABLE_OF(target, needs, table) table##_##target,
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the first half of a conditional
#define IRR_TABLE_IF(target, needs, table, features) ((features) & (needs)) == (needs) ? &table##_##target:

#define IRR_DECLARE_KERNELS(table) extern const table IRR_TARGETS(IRR_TABLE_OF, table) table##_portable
#define IRR_KERNELS_FOR(table, features)                                                                     \
    ((void)(features), IRR_TARGETS(IRR_TABLE_IF, table, features) & table##_portable)

#define IRR_DECLARE_DOT_KERNELS(table)                                                                       \
    extern const table IRR_DOT_TARGETS(IRR_TABLE_OF, table) table##_portable
#define IRR_DOT_KERNELS_FOR(table, features)                                                                 \
    ((void)(features), IRR_DOT_TARGETS(IRR_TABLE_IF, table, features) & table##_portable)

#define IRR_DECLARE_AMX_KERNELS(table) extern const table table##_amx
#define IRR_AMX_KERNELS_FOR(table, features)                                                                 \
    ((void)(features), IRR_AMX_TARGETS(IRR_TABLE_IF, table, features)(const table *) NULL)

#endif
