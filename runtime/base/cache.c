#include "runtime/base/cache.h"
#include <string.h>

/* A page's count of references lies this far in front of its floats. */
enum { HEADER_BYTES = IRR_ALIGNMENT };

static int64_t *references_of(float *page) {
    return (int64_t *)((char *)page - HEADER_BYTES);
}

static int64_t page_bytes(const irr_cache *cache) {
    return irr_size_mul(irr_size_mul(cache->heads, irr_cache_pitch(cache)), IRR_CACHE_PAGE * sizeof(float));
}

static float **entries_of(const irr_cache *cache, int64_t page) {
    return (float **)cache->table.data + page * cache->batch;
}

/* A copy of `model`, or junk: the threads that store rows then share the page faults. */
static irr_status create_page(const irr_cache *cache, const float *model, float **page) {
    const int64_t bytes = page_bytes(cache);
    IRR_TRY(irr_budget_check(cache->budget, HEADER_BYTES + bytes));
    char *memory = irr_alloc(HEADER_BYTES + bytes);
    IRR_ALLOCATED(memory);
    cache->budget->held += HEADER_BYTES + bytes;
    *page = (float *)(memory + HEADER_BYTES);
    *references_of(*page) = 1;
    if (model)
        memcpy(*page, model, (size_t)bytes);
    return IRR_OK;
}

static void release_page(const irr_cache *cache, float *page) {
    if (page && !--*references_of(page)) {
        cache->budget->held -= HEADER_BYTES + page_bytes(cache);
        irr_free(references_of(page));
    }
}

/* Gives the table this many pages for each item, the new ones NULL. */
static irr_status widen_table(irr_cache *cache, int64_t pages) {
    const int64_t row = cache->batch * (int64_t)sizeof(float *), used = cache->page_count * row;
    if (pages <= cache->page_count)
        return IRR_OK;
    IRR_TRY(irr_buffer_reserve(&cache->table, cache->budget, irr_size_mul(pages, row), used));
    memset((char *)cache->table.data + used, 0, (size_t)(pages * row - used));
    cache->page_count = pages;
    return IRR_OK;
}

irr_tensor irr_cache_tensor(const irr_cache *cache) {
    return (irr_tensor){
        .type = IRR_F32, .rank = 4, .dims = {cache->batch, cache->heads, cache->length, cache->depth}};
}

irr_status irr_cache_extend(irr_cache *cache, int64_t count) {
    const int64_t pages = irr_ceil_div(cache->length + count, IRR_CACHE_PAGE);
    IRR_TRY(widen_table(cache, pages));
    for (int64_t page = cache->length / IRR_CACHE_PAGE; count && page < pages; page++)
        for (float **entry = entries_of(cache, page); entry < entries_of(cache, page + 1); entry++) {
            float *old = *entry;
            if (old && *references_of(old) == 1)
                continue;
            IRR_TRY(create_page(cache, old, entry));
            release_page(cache, old);
        }
    cache->length += count;
    return IRR_OK;
}

/* Where a position's row starts, and how far apart its elements are. */
static float *row_of(const irr_cache *cache, int64_t item, int64_t head, int64_t position, int64_t *step) {
    *step = cache->transposed ? IRR_CACHE_PAGE : 1;
    return irr_cache_page(cache, item, head, position / IRR_CACHE_PAGE) +
           position % IRR_CACHE_PAGE * (cache->transposed ? 1 : irr_cache_pitch(cache));
}

void irr_cache_store(const irr_cache *cache, int64_t item, int64_t head, int64_t position, const float *row) {
    int64_t step;
    float *place = row_of(cache, item, head, position, &step);
    if (step == 1)
        memcpy(place, row, (size_t)cache->depth * sizeof *row);
    else
        for (int64_t i = 0, depth = cache->depth; i < depth; i++)
            place[i * IRR_CACHE_PAGE] = row[i];
}

void irr_cache_cut(irr_cache *cache, int64_t length) {
    cache->length = irr_min(cache->length, length);
    for (; cache->page_count > irr_ceil_div(cache->length, IRR_CACHE_PAGE); cache->page_count--)
        for (int64_t item = 0; item < cache->batch; item++)
            release_page(cache, entries_of(cache, cache->page_count - 1)[item]);
}

void irr_cache_free(irr_cache *cache) {
    irr_cache_cut(cache, 0);
    irr_buffer_free(&cache->table);
}

irr_status irr_cache_from_tensor(const irr_tensor *tensor, bool transposed, irr_budget *budget,
                                 irr_cache *cache) {
    IRR_REQUIRE(tensor->type == IRR_F32 && tensor->rank == 4,
                "it is %s %s, but attention needs 4 axes of floats", irr_type_name(tensor->type),
                irr_dims_text(tensor->rank, tensor->dims).text);
    const int64_t *dims = tensor->dims;
    *cache = (irr_cache){dims[0], dims[1], 0, dims[3], transposed, .budget = budget};
    const irr_status status = irr_cache_extend(cache, dims[2]);
    if (status)
        irr_cache_free(cache);
    for (int64_t i = 0; !tensor->data && i < cache->page_count * cache->batch; i++)
        memset(entries_of(cache, 0)[i], 0, (size_t)page_bytes(cache));
    const int64_t rows = tensor->data && !status ? irr_tensor_count(tensor) / irr_max(dims[3], 1) : 0;
    for (int64_t row = 0; row < rows; row++)
        irr_cache_store(cache, row / dims[2] / dims[1], row / dims[2] % dims[1], row % dims[2],
                        (const float *)tensor->data + row * dims[3]);
    return status;
}

void irr_cache_to_tensor(const irr_cache *cache, float *data) {
    for (int64_t row = 0; cache->depth && row < cache->batch * cache->heads * cache->length; row++) {
        int64_t step;
        const int64_t matrix = row / cache->length;
        const float *place =
            row_of(cache, matrix / cache->heads, matrix % cache->heads, row % cache->length, &step);
        for (int64_t i = 0; i < cache->depth; i++)
            *data++ = place[i * step];
    }
}

irr_status irr_cache_pick(const irr_cache *source, int64_t count, const int64_t *items, irr_cache *picked) {
    *picked = (irr_cache){count,         source->heads,      source->length,
                          source->depth, source->transposed, .budget = source->budget};
    const irr_status status = widen_table(picked, irr_ceil_div(source->length, IRR_CACHE_PAGE));
    if (status)
        irr_cache_free(picked);
    for (int64_t page = 0; page < picked->page_count; page++)
        for (int64_t i = 0; i < count; i++)
            ++*references_of(entries_of(picked, page)[i] = entries_of(source, page)[items[i]]);
    return status;
}
