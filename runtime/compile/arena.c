/* Lays the storages out in one arena. Going through the stages in order, each takes the best-fitting gap when
 * it is first written and gives it back after it is last read, so memory is reused while it is still in the
 * cache. */
#include "runtime/compile/compiled.h"
#include "runtime/graph/constant.h"
#include <stdlib.h>
#include <string.h>

/* Searching the gaps is linear, so a graph that leaves more of them goes without the further ones. */
enum { MAX_GAPS = 512 };

typedef struct gap {
    int64_t begin, end;
} gap;

/* The gaps are in order of address, and the last one is endless. */
typedef struct heap {
    gap gaps[MAX_GAPS];
    int count;
} heap;

/* A storage's first or last stage. Within a stage, takings come first. */
typedef struct event {
    int stage;
    bool gives_back;
    int64_t bytes;
    irr_storage *storage;
} event;

static int64_t take(heap *free_space, int64_t bytes) {
    gap *best = &free_space->gaps[free_space->count - 1];
    for (gap *candidate = free_space->gaps; candidate < &free_space->gaps[free_space->count - 1];
         candidate++) {
        const int64_t size = candidate->end - candidate->begin;
        if (size >= bytes && size < best->end - best->begin)
            best = candidate;
    }
    const int64_t offset = best->begin;
    best->begin = irr_size_add(best->begin, bytes);
    if (best->begin == best->end)
        memmove(best, best + 1, (size_t)(&free_space->gaps[--free_space->count] - best) * sizeof *best);
    return offset;
}

static void give_back(heap *free_space, gap freed) {
    gap *next = free_space->gaps;
    while (next->begin < freed.end)
        next++;
    gap *previous = next > free_space->gaps && next[-1].end == freed.begin ? next - 1 : NULL;
    const size_t from_next = (size_t)(&free_space->gaps[free_space->count] - next) * sizeof *next;
    if (previous && next->begin == freed.end) {
        next->begin = previous->begin;
        memmove(previous, next, from_next);
        free_space->count--;
    } else if (previous) {
        previous->end = freed.end;
    } else if (next->begin == freed.end) {
        next->begin = freed.begin;
    } else if (free_space->count < MAX_GAPS) {
        memmove(next + 1, next, from_next);
        *next = freed;
        free_space->count++;
    }
}

static int compare_events(const void *left, const void *right) {
    const event *a = left, *b = right;
    if (a->stage != b->stage)
        return a->stage - b->stage;
    if (a->gives_back != b->gives_back)
        return a->gives_back - b->gives_back;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->storage > b->storage) - (a->storage < b->storage);
}

/* events[2k] and events[2k + 1] are those of storage k. */
static void touch(const irr_compiled *compiled, event *events, int storage, int stage) {
    event *first = &events[2 * (int64_t)storage], *last = first + 1;
    if (!first->storage) {
        const int64_t bytes = irr_round_up(irr_max(compiled->storages[storage].bytes, 1), IRR_ALIGNMENT);
        *first = (event){stage, false, bytes, &compiled->storages[storage]};
        *last = (event){stage, true, bytes, &compiled->storages[storage]};
    }
    last->stage = (int)irr_max(last->stage, stage);
}

static int list_events(irr_compiled *compiled, bool with_work, event *events) {
    for (int s = 0; s < compiled->step_count; s++) {
        irr_step *step = &compiled->steps[s];
        const irr_node *node = step->node;
        for (int i = 0; i < node->input_count + node->output_count; i++)
            touch(compiled, events, compiled->locations[irr_operand(node, i)->serial].storage, step->stage);
        if (node->op == &irr_op_output) {
            touch(compiled, events, step->target.storage, step->stage);
            touch(compiled, events, step->target.storage, compiled->stage_count);
        } else if (with_work && node->work_bytes) {
            step->target.storage = compiled->storage_count++;
            compiled->storages[step->target.storage] =
                (irr_storage){.kind = IRR_IN_ARENA, .bytes = node->work_bytes};
            touch(compiled, events, step->target.storage, step->stage);
        }
    }
    int count = 0;
    for (int i = 0; i < 2 * compiled->storage_count; i++)
        if (events[i].storage &&
            (events[i].storage->kind == IRR_IN_ARENA || events[i].storage->kind == IRR_IN_OUTPUT))
            events[count++] = events[i];
    qsort(events, (size_t)count, sizeof *events, compare_events);
    return count;
}

static irr_status lay_out(irr_compiled *compiled, bool with_work, event *events) {
    heap free_space = {{{0, INT64_MAX}}, 1};
    const int count = list_events(compiled, with_work, events);
    compiled->arena_bytes = 0;
    for (const event *next = events; next < events + count; next++) {
        irr_storage *storage = next->storage;
        if (next->gives_back) {
            give_back(&free_space, (gap){storage->offset, storage->offset + next->bytes});
            continue;
        }
        storage->offset = take(&free_space, next->bytes);
        compiled->arena_bytes = irr_max(compiled->arena_bytes, irr_size_add(storage->offset, next->bytes));
        IRR_TRY(irr_budget_check(&compiled->budget, compiled->arena_bytes));
    }
    return IRR_OK;
}

irr_status irr_plan_arena(irr_compiled *compiled, bool with_work) {
    const int64_t most = compiled->storage_count + compiled->step_count;
    event *events = irr_alloc_zeroed(2 * most * (int64_t)sizeof(event));
    IRR_ALLOCATED(events);
    const irr_status status = lay_out(compiled, with_work, events);
    irr_free(events);
    return status;
}
