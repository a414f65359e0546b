/* A tensor of floats [batch, heads, length, depth] that grows along its length without ever being moved: the
 * keys or the values that attention looks back on. It lies in pages, which items of the batch can share. */
#ifndef IRR_RUNTIME_CACHE_H
#define IRR_RUNTIME_CACHE_H

#include "runtime/base/tensor.h"

/* Positions per page. */
#define IRR_CACHE_PAGE 64

/* A page holds, for each head, [IRR_CACHE_PAGE][irr_cache_pitch()] floats, or if the cache is transposed
 * [depth][IRR_CACHE_PAGE]. What lies past the length has no meaning. */
typedef struct irr_cache {
    int64_t batch, heads, length, depth;
    bool transposed;
    irr_budget *budget;
    int64_t page_count; /* per item; may be more than the length needs */
    irr_buffer table;   /* float *[page_count][batch] */
} irr_cache;

/* Rows of whole vectors. */
static inline int64_t irr_cache_pitch(const irr_cache *cache) {
    return cache->transposed ? cache->depth : irr_round_up(cache->depth, 16);
}

static inline float *irr_cache_page(const irr_cache *cache, int64_t item, int64_t head, int64_t page) {
    return ((float *const *)cache->table.data)[page * cache->batch + item] +
           head * irr_cache_pitch(cache) * IRR_CACHE_PAGE;
}

/* Its type and shape, without data. */
irr_tensor irr_cache_tensor(const irr_cache *cache);

/* Adds `count` positions, which then have to be stored. A failure leaves the contents as they were. */
irr_status irr_cache_extend(irr_cache *cache, int64_t count);
void irr_cache_store(const irr_cache *cache, int64_t item, int64_t head, int64_t position, const float *row);

/* Drops the positions from `length` on, and frees their pages. Lowering `length` itself keeps them for later.
 */
void irr_cache_cut(irr_cache *cache, int64_t length);
void irr_cache_free(irr_cache *cache);

/* From and to a plain f32 tensor of rank 4; zeros if it has no data. After a failure there is nothing to
 * free. */
irr_status irr_cache_from_tensor(const irr_tensor *tensor, bool transposed, irr_budget *budget,
                                 irr_cache *cache);
void irr_cache_to_tensor(const irr_cache *cache, float *data);

/* A cache whose item i is the source's items[i], in the same pages. */
irr_status irr_cache_pick(const irr_cache *source, int64_t count, const int64_t *items, irr_cache *picked);

#endif
