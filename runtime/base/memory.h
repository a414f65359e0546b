/* Allocation. All of the library's memory comes from here, and every function can return NULL. */
#ifndef IRR_RUNTIME_MEMORY_H
#define IRR_RUNTIME_MEMORY_H

#include "runtime/base/budget.h"

#define IRR_ALIGNMENT 64
#define IRR_HUGE_PAGE (2 << 20)
#define IRR_LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Aligned to IRR_ALIGNMENT; large blocks ask for huge pages. Release with irr_free(). */
void *irr_alloc(int64_t bytes);
void *irr_alloc_zeroed(int64_t bytes);
void irr_free(void *memory);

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

/* Memory that grows as needed. Zero-initialise it. */
typedef struct irr_buffer {
    void *data;
    int64_t capacity;
    int64_t size; /* the most that was asked for, which is what the budget holds */
    irr_budget *budget;
} irr_buffer;

/* Makes room for `bytes`, keeping the first `keep` bytes. Every call for one buffer names the same budget. */
irr_status irr_buffer_reserve(irr_buffer *buffer, irr_budget *budget, int64_t bytes, int64_t keep);
void irr_buffer_free(irr_buffer *buffer);

/* Whether this much memory is so far above the need that having to take it again is the lesser cost. */
static inline bool irr_is_oversized(int64_t bytes, int64_t needed) {
    return bytes - needed > 32 << 20 && bytes / 4 > needed;
}

/* Frees a buffer whose contents are done with, if it is oversized for its next use. */
void irr_buffer_trim(irr_buffer *buffer, int64_t needed);

/* Mixes bytes into a running 64-bit hash. */
uint64_t irr_hash(uint64_t hash, const void *data, size_t bytes);

#endif
