/* The table of options, from which both the parser and the help work. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli/options/values.h"

extern const flag flags[];
extern const int flag_count;

/* benchmark_app's other name for an option. */
typedef struct flag_alias {
    const char *alias, *name;
} flag_alias;

extern const flag_alias flag_aliases[];
extern const int flag_alias_count;

/* For a flag of benchmark_app that `bench` does not have; else NULL. */
const char *why_flag_is_missing(const char *name);

static inline bool flag_applies(const flag *self, command_id id) {
    return self->commands >> id & 1;
}

#endif
