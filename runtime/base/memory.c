#include "runtime/base/memory.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { REGION_BLOCK = 32 << 10, REGION_ALIGNMENT = 16 };

void *irr_alloc(int64_t bytes) {
    if (bytes < 0 || bytes >= IRR_TOO_LARGE)
        return NULL;
    const bool huge = bytes >= IRR_HUGE_PAGE;
    void *memory;
    if (posix_memalign(&memory, huge ? IRR_HUGE_PAGE : IRR_ALIGNMENT, (size_t)irr_max(bytes, 1)))
        return NULL;
    if (huge)
        madvise(memory, (size_t)(bytes / IRR_HUGE_PAGE * IRR_HUGE_PAGE), MADV_HUGEPAGE);
    return memory;
}

void *irr_alloc_zeroed(int64_t bytes) {
    void *memory = irr_alloc(bytes);
    return memory ? memset(memory, 0, (size_t)bytes) : NULL;
}

void irr_free(void *memory) {
    free(memory);
}

struct irr_region_block {
    struct irr_region_block *next;
    _Alignas(REGION_ALIGNMENT) char data[];
};

struct irr_region_cleanup {
    struct irr_region_cleanup *next;
    void (*release)(void *);
    void *object;
};

static char *add_block(irr_region *region, int64_t bytes) {
    if (region->budget && !irr_budget_admits(region->budget, bytes))
        return NULL;
    struct irr_region_block *block = irr_alloc(irr_size_add(bytes, sizeof *block));
    if (!block)
        return NULL;
    block->next = region->blocks;
    region->blocks = block;
    return block->data;
}

void *irr_region_alloc(irr_region *region, int64_t count, size_t element_size) {
    if (count < 0)
        return NULL;
    const int64_t bytes =
        irr_round_up(irr_max(irr_size_mul(count, (int64_t)element_size), 1), REGION_ALIGNMENT);
    char *memory;
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
    const bool own_block = true; /* so that the sanitizer sees overruns */
#else
    const bool own_block = bytes > REGION_BLOCK / 4;
#endif
    if (own_block) {
        memory = add_block(region, bytes);
    } else {
        if (!region->next || region->end - region->next < bytes) {
            char *block = add_block(region, REGION_BLOCK);
            if (!block)
                return NULL;
            region->next = block;
            region->end = block + REGION_BLOCK;
        }
        memory = region->next;
        region->next += bytes;
    }
    return memory ? memset(memory, 0, (size_t)bytes) : NULL;
}

void *irr_region_copy(irr_region *region, const void *data, int64_t bytes) {
    void *copy = irr_region_alloc(region, bytes, 1);
    return copy && bytes ? memcpy(copy, data, (size_t)bytes) : copy;
}

char *irr_region_text(irr_region *region, const char *text) {
    return irr_region_copy(region, text, (int64_t)strlen(text) + 1);
}

char *irr_region_format(irr_region *region, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : irr_region_alloc(region, (int64_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

/* The capacity is implied: the least power of two that holds the elements. */
void *irr_region_grow(irr_region *region, void *array, int count, size_t element_size) {
    if (count & (count - 1))
        return array;
    void *larger = irr_region_alloc(region, count ? 2 * (int64_t)count : 1, element_size);
    return larger && count ? memcpy(larger, array, (size_t)count * element_size) : larger;
}

irr_status irr_region_adopt(irr_region *region, void (*release)(void *), void *object) {
    struct irr_region_cleanup *cleanup = IRR_NEW(region, struct irr_region_cleanup, 1);
    if (!cleanup)
        release(object);
    IRR_ALLOCATED(cleanup);
    *cleanup = (struct irr_region_cleanup){region->cleanups, release, object};
    region->cleanups = cleanup;
    return IRR_OK;
}

void irr_region_free(irr_region *region) {
    for (struct irr_region_cleanup *cleanup = region->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    struct irr_region_block *block = region->blocks;
    *region = (irr_region){0};
    while (block) {
        struct irr_region_block *next = block->next;
        irr_free(block);
        block = next;
    }
}

irr_status irr_buffer_reserve(irr_buffer *buffer, irr_budget *budget, int64_t bytes, int64_t keep) {
    IRR_ASSERT(bytes >= 0 && (!buffer->budget || buffer->budget == budget));
    if (bytes > buffer->size) {
        IRR_TRY(irr_budget_take(budget, bytes - buffer->size));
        buffer->size = bytes;
        buffer->budget = budget;
    }
    if (buffer->data && bytes <= buffer->capacity)
        return IRR_OK;
    /* One that is being appended to gets spare room, which takes no memory until it is used. */
    const int64_t capacity = keep > 0 ? irr_max(bytes, irr_size_mul(buffer->capacity, 2)) : bytes;
    void *data = irr_alloc(capacity);
    if (!data)
        return irr_fail(IRR_ERROR_MEMORY, "out of memory (%lld bytes)", (long long)capacity);
    if (buffer->data && keep > 0)
        memcpy(data, buffer->data, (size_t)irr_min(keep, buffer->capacity));
    irr_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return IRR_OK;
}

void irr_buffer_free(irr_buffer *buffer) {
    if (buffer->budget)
        buffer->budget->held -= buffer->size;
    irr_free(buffer->data);
    *buffer = (irr_buffer){0};
}

void irr_buffer_trim(irr_buffer *buffer, int64_t needed) {
    if (irr_is_oversized(buffer->capacity, needed))
        irr_buffer_free(buffer);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

uint64_t irr_hash(uint64_t hash, const void *data, size_t bytes) {
    const char *next = data;
    hash = mix(hash + 1, bytes);
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    uint64_t rest = 0;
    if (bytes)
        memcpy(&rest, next, bytes);
    return mix(hash, rest);
}
