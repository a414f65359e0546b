/* Packed weights, counted by reference, and found by the constant that they come from and their format. */
#include "runtime/base/lock.h"
#include "runtime/base/pool.h"
#include "runtime/graph/constant.h"
#include "runtime/graph/recipe.h"
#include <string.h>

enum { BUCKETS = 1024, SLAB_BYTES = 8 << 20, LARGEST_SLAB = 64 << 20, PACKED_PER_TILE = 32 << 10 };

/* Middling entries share blocks that are large enough for huge pages: fewer faults at start, and fewer misses
 * of the address cache in every run. */
typedef struct slab {
    int references;
    int64_t used, bytes;
    char *memory;
} slab;

typedef struct entry {
    struct entry *next;
    irr_weight_store *store;
    uint64_t key; /* a hash of the recipe, to find the bucket */
    int64_t bytes;
    int references;
    slab *slab; /* NULL if `data` is an allocation of its own */
    void *data;
    int64_t recipe_bytes;
    char recipe[];
} entry;

struct irr_weight_store {
    irr_lock lock;
    int64_t bytes;
    _Atomic int64_t *plan_bytes;
    slab *open_slab;
    entry *buckets[BUCKETS];
};

static void release_slab(slab *block) {
    if (block && !--block->references) {
        irr_free(block->memory);
        irr_free(block);
    }
}

static void destroy_store(void *argument) {
    irr_weight_store *store = argument;
    release_slab(store->open_slab);
}

irr_status irr_weight_store_create(irr_region *region, _Atomic int64_t *plan_bytes,
                                   irr_weight_store **store) {
    IRR_ALLOCATED(*store = IRR_NEW(region, irr_weight_store, 1));
    (*store)->plan_bytes = plan_bytes;
    return irr_region_adopt(region, destroy_store, *store);
}

/* A forked child that finds the lists half changed starts new ones. The entries live on with their users. */
static void lock_store(irr_weight_store *store) {
    if (irr_lock_take(&store->lock)) {
        store->open_slab = NULL;
        memset(store->buckets, 0, sizeof store->buckets);
    }
}

static slab *slab_with_room(irr_weight_store *store, int64_t bytes) {
    if (store->open_slab && store->open_slab->used + bytes <= store->open_slab->bytes)
        return store->open_slab;
    slab *block = irr_alloc_zeroed(sizeof *block);
    if (block) { /* the end of each wastes a part of a huge page, so they grow with the network */
        block->bytes = irr_clamp(irr_round_up(store->bytes, SLAB_BYTES), SLAB_BYTES, LARGEST_SLAB);
        block->memory = irr_alloc(block->bytes);
    }
    if (!block || !block->memory) {
        irr_free(block);
        return NULL;
    }
    block->references = 1;
    release_slab(store->open_slab);
    return store->open_slab = block;
}

/* A small network never opens a slab, whose first huge page would be mostly waste. */
static void allocate_data(entry *item) {
    irr_weight_store *store = item->store;
    const int64_t bytes = irr_round_up(item->bytes, IRR_ALIGNMENT);
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
    const bool shares = false; /* so that the sanitizer sees overruns */
#else
    const bool shares = bytes <= SLAB_BYTES / 2 && store->bytes + bytes > SLAB_BYTES / 16;
#endif
    store->bytes += item->bytes;
    *store->plan_bytes += item->bytes;
    if (!shares) {
        item->data = irr_alloc(item->bytes);
    } else if ((item->slab = slab_with_room(store, bytes))) {
        item->data = item->slab->memory + item->slab->used;
        item->slab->used += bytes;
        item->slab->references++;
    }
}

static void release_entry(void *argument) {
    entry *item = argument;
    irr_weight_store *store = item->store;
    lock_store(store);
    if (!--item->references) {
        entry **link = &store->buckets[item->key % BUCKETS];
        while (*link && *link != item)
            link = &(*link)->next;
        if (*link)
            *link = item->next;
        store->bytes -= item->bytes;
        *store->plan_bytes -= item->bytes;
        if (item->slab)
            release_slab(item->slab);
        else
            irr_free(item->data);
        irr_free(item);
    }
    irr_lock_give(&store->lock);
}

/* A reference to the entry with this recipe, or NULL. */
static entry *find_entry(irr_weight_store *store, uint64_t key, const irr_recipe *recipe) {
    lock_store(store);
    entry *item = store->buckets[key % BUCKETS];
    while (item && (item->recipe_bytes != recipe->length ||
                    memcmp(item->recipe, recipe->buffer.data, (size_t)recipe->length) != 0))
        item = item->next;
    if (item)
        item->references++;
    irr_lock_give(&store->lock);
    return item;
}

/* It is not yet filled or listed. */
static entry *create_entry(irr_weight_store *store, uint64_t key, const irr_recipe *recipe, int64_t bytes) {
    entry *item = irr_alloc((int64_t)sizeof *item + recipe->length);
    if (!item)
        return NULL;
    *item =
        (entry){.store = store, .key = key, .bytes = bytes, .references = 1, .recipe_bytes = recipe->length};
    memcpy(item->recipe, recipe->buffer.data, (size_t)recipe->length);
    lock_store(store);
    allocate_data(item);
    irr_lock_give(&store->lock);
    return item;
}

typedef struct filling {
    const irr_packing *packing;
    const void *source;
    irr_type type;
    void *packed;
} filling;

static void fill_tiles(void *argument, int64_t begin, int64_t end, int thread) {
    (void)thread;
    const filling *self = argument;
    self->packing->fill(self->packing->argument, self->source, self->type, self->packed, begin, end);
}

static void survey_tiles(void *argument, int64_t begin, int64_t end, int thread) {
    (void)thread;
    const filling *self = argument;
    self->packing->survey(self->packing->argument, self->source, self->type, self->packed, begin, end);
}

static void run_pass(irr_job *job, filling *work, int64_t parts, irr_tiles_fn *pass) {
    const int64_t part_bytes = work->packing->bytes / irr_max(parts, 1) + 1;
    irr_job_run(job, parts, PACKED_PER_TILE / part_bytes + 1, pass, work);
}

static irr_status write_recipe(irr_recipe *recipe, irr_value *value, const irr_packing *packing) {
    IRR_TRY(irr_recipe_add(recipe, &packing->fill, sizeof packing->fill));
    IRR_TRY(irr_recipe_add(recipe, &packing->bytes, sizeof packing->bytes));
    for (int i = 0; i < IRR_LENGTH(packing->format); i++)
        IRR_TRY(irr_recipe_add(recipe, packing->format[i].data, packing->format[i].bytes));
    return irr_recipe_add_constant(recipe, value);
}

static irr_status find_or_create(irr_graph *graph, const irr_recipe *recipe, int64_t bytes, entry **item,
                                 bool *found) {
    irr_weight_store *store = graph->context->weights;
    const uint64_t key = irr_hash(0, recipe->buffer.data, (size_t)recipe->length);
    if ((*found = (*item = find_entry(store, key, recipe))))
        return IRR_OK;
    IRR_TRY(irr_budget_check(graph->budget, bytes));
    IRR_ALLOCATED(*item = create_entry(store, key, recipe, bytes));
    return IRR_OK;
}

irr_status irr_constant_pack(irr_node *node, irr_value *value, const irr_packing *packing,
                             const void **packed) {
    irr_graph *graph = node->graph;
    irr_weight_store *store = graph->context->weights;
    IRR_REQUIRE(value->constant, "input '%.200s' must be constant", value->label);
    irr_recipe recipe = {.budget = graph->budget};
    entry *item = NULL;
    bool found = false;
    irr_status status = write_recipe(&recipe, value, packing);
    if (status == IRR_OK)
        status = find_or_create(graph, &recipe, packing->bytes, &item, &found);
    irr_buffer_free(&recipe.buffer);
    IRR_TRY(status);
    IRR_TRY(irr_region_adopt(graph->region, release_entry, item));
    IRR_ALLOCATED(*packed = item->data);
    if (found)
        return IRR_OK;

    filling job = {packing, NULL, value->type, item->data};
    IRR_TRY(irr_constant_borrow(value, &job.source));
    if (packing->survey)
        run_pass(graph->job, &job, packing->survey_parts, survey_tiles);
    run_pass(graph->job, &job, packing->parts, fill_tiles);
    if (!value->pinned)
        irr_constant_release(value);

    lock_store(store);
    item->next = store->buckets[item->key % BUCKETS];
    store->buckets[item->key % BUCKETS] = item;
    irr_lock_give(&store->lock);
    return IRR_OK;
}
