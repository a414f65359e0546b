/* A hash table whose entries lie in a few large blocks. With an allocation for each name, as tsearch() makes,
 * the names would split the holes that one file's buffers leave for the next, and the heap would grow. */
#include "cli/base/names.h"

#include <ctype.h>
#include <stdalign.h>
#include <strings.h>

enum { LONGEST_NAME = 200 }; /* leaves room in NAME_MAX for a number and an extension */
enum { FIRST_SLOT_COUNT = 64 };

typedef struct name_block {
    struct name_block *older;
    size_t size, used;
    alignas(name_entry) char bytes[];
} name_block;

/* The slot that has the name, or the empty one where it belongs. The hash is FNV-1a. */
static name_entry **find_slot(const name_set *set, const char *name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned)tolower((unsigned char)*c)) * 0x100000001b3;
    size_t index = (hash ^ hash >> 32) % set->slot_count;
    while (set->slots[index] && strcasecmp(set->slots[index]->name, name) != 0)
        index = (index + 1) % set->slot_count;
    return &set->slots[index];
}

static void double_slots(name_set *set) {
    name_set old = *set;
    set->slot_count = old.slot_count ? 2 * old.slot_count : FIRST_SLOT_COUNT;
    set->slots = allocate(set->slot_count, sizeof(name_entry *));
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i])
            *find_slot(set, old.slots[i]->name) = old.slots[i];
    free(old.slots);
}

static name_entry *new_entry(name_set *set, const char *name) {
    size_t length = strlen(name), alignment = alignof(name_entry);
    size_t size = sizeof(name_entry) + (length + alignment) / alignment * alignment;
    name_block *block = set->blocks;
    if (!block || block->size - block->used < size) {
        size_t block_size = size + (block ? 2 * block->size : BUFSIZ);
        block = allocate(1, sizeof *block + block_size);
        *block = (name_block){set->blocks, block_size, 0};
        set->blocks = block;
    }
    name_entry *entry = (name_entry *)(block->bytes + block->used);
    block->used += size;
    memcpy(entry->name, name, length + 1);
    return entry;
}

name_entry *name_set_find(const name_set *set, const char *name) {
    return set->slot_count ? *find_slot(set, name) : NULL;
}

name_entry *name_set_add(name_set *set, const char *name) {
    if (2 * set->count >= set->slot_count)
        double_slots(set);
    name_entry **slot = find_slot(set, name);
    if (!*slot) {
        *slot = new_entry(set, name);
        (*slot)->claims = 1;
        set->count++;
    }
    return *slot;
}

static char *harmless_name(const char *name) {
    size_t length = cut_length(name, LONGEST_NAME);
    char *result = checked(length ? strndup(name, length) : strdup("_"));
    replace_controls(result, '_');
    for (char *c = result; *c; c++)
        if (strchr("/\\:*?\"'<>|", *c) || (c == result && strchr(".-", *c)))
            *c = '_';
    return result;
}

const char *name_set_claim(name_set *set, const char *folder, const char *name, const char *extension) {
    char *stem = harmless_name(name), *path = format_text("%s%s%s", folder, stem, extension);
    name_entry *first = name_set_find(set, path);
    while (first && name_set_find(set, path)) {
        free(path);
        path = format_text("%s%s-%d%s", folder, stem, ++first->claims, extension);
    }
    const char *claimed = name_set_add(set, path)->name;
    free(path);
    free(stem);
    return claimed;
}

void name_set_free(name_set *set) {
    for (name_block *block = set->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    free(set->slots);
    *set = (name_set){0};
}
