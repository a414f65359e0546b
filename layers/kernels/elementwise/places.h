/* From indices to places along axes. */
#ifndef IRR_KERNELS_PLACES_H
#define IRR_KERNELS_PLACES_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* Place i is index i, counted from the end of sizes[i] if it is negative, or -1 if it lies outside. Returns
 * whether all lie inside. Any count; `places` may be `indices` if those are i64. */
typedef bool irr_places_fn(const void *indices, const int64_t *sizes, int64_t *places, int64_t count);

typedef struct irr_places_kernels {
    irr_places_fn *from_i32, *from_i64;
} irr_places_kernels;

IRR_DECLARE_KERNELS(irr_places_kernels);

#endif
