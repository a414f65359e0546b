/* Allocation. All of the library's memory comes from here, and every function can return NULL. */
#ifndef IRR_RUNTIME_MEMORY_H
#define IRR_RUNTIME_MEMORY_H

#include "runtime/base/error.h"
#include <stdbool.h>

#define IRR_ALIGNMENT 64
#define IRR_HUGE_PAGE (2 << 20)
#define IRR_LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t irr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t irr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t irr_clamp(int64_t x, int64_t low, int64_t high) {
    return irr_min(irr_max(x, low), high);
}

/* For a >= 0 and b > 0. */
static inline int64_t irr_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}
static inline int64_t irr_round_up(int64_t a, int64_t b) {
    return irr_ceil_div(a, b) * b;
}

/* Size arithmetic for a, b >= 0 that sticks at IRR_TOO_LARGE, which every limit and allocator refuses. */
#define IRR_TOO_LARGE (INT64_C(1) << 61)
static inline int64_t irr_size_mul(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? IRR_TOO_LARGE : irr_min(product, IRR_TOO_LARGE);
}
static inline int64_t irr_size_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? IRR_TOO_LARGE : irr_min(sum, IRR_TOO_LARGE);
}

/* Aligned to IRR_ALIGNMENT; large blocks ask for huge pages. Release with irr_free(). */
void *irr_alloc(int64_t bytes);
void *irr_alloc_zeroed(int64_t bytes);
void irr_free(void *memory);

typedef struct irr_budget irr_budget;

/* Many allocations that are released together. Zero-initialise it. Not thread-safe. */
typedef struct irr_region {
    struct irr_region_block *blocks;
    struct irr_region_cleanup *cleanups;
    char *next, *end;
    irr_budget *budget; /* optional: has to admit each block */
} irr_region;

/* Zeroed memory for `count` elements, aligned to 16 bytes. A count of 0 is fine. */
void *irr_region_alloc(irr_region *region, int64_t count, size_t element_size);
#define IRR_NEW(region, type, count) ((type *)irr_region_alloc(region, count, sizeof(type)))

void *irr_region_copy(irr_region *region, const void *data, int64_t bytes);
char *irr_region_text(irr_region *region, const char *text);
char *irr_region_format(irr_region *region, const char *format, ...) IRR_PRINTF(2);

/* Room to append one element to an array of `count` that only ever grew through this function. Returns the
 * array, which may have moved. */
void *irr_region_grow(irr_region *region, void *array, int count, size_t element_size);

/* Calls release(object) when the region is freed, latest first; or at once if that cannot be arranged. */
irr_status irr_region_adopt(irr_region *region, void (*release)(void *), void *object);

void irr_region_free(irr_region *region);

/* Mixes bytes into a running 64-bit hash. */
uint64_t irr_hash(uint64_t hash, const void *data, size_t bytes);

#endif
