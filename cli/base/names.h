/* Sets of file names, which a long job adds to with every file. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "cli/base/support.h"

typedef struct name_entry {
    const char *remark; /* the caller's; NULL at first */
    int claims;         /* the highest number given to a namesake */
    char name[];
} name_entry;

/* It starts as zeros. Letter case does not tell names apart, as on some file systems. */
typedef struct name_set {
    name_entry **slots;
    size_t slot_count, count;
    struct name_block *blocks;
} name_set;

/* NULL if the set lacks the name. */
name_entry *name_set_find(const name_set *set, const char *name);

/* The name's entry, old or new, which lasts as long as the set. */
name_entry *name_set_add(name_set *set, const char *name);

/* `folder` (empty, or ending in a slash) + `name` + `extension`, with `name` made harmless and, if need be,
 * numbered so that it is new to the set. The set owns the result. */
const char *name_set_claim(name_set *set, const char *folder, const char *name, const char *extension);

void name_set_free(name_set *set);

#endif
