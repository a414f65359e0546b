/* The table of options, from which both the parser and the help work. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli/options/values.h"

extern const flag flags[];
extern const int flag_count;

static inline bool flag_applies(const flag *self, command_id id) {
    return self->commands >> id & 1;
}

#endif
