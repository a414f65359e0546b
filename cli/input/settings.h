/* How the network takes pictures and what its outputs mean: its metadata, and the flags over them. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli/options/arguments.h"

/* Leaves them in *args->vision. */
bool settings_read(const arguments *args, const irr_network *network);

static inline const irr_vision_info *settings_of(const arguments *args) {
    return irr_vision_describe(*args->vision);
}

#endif
