#include "cli/input/settings.h"

static bool may_read_pictures(const arguments *args) {
    for (int i = 0; i < args->inputs.count; i++)
        if (!ends_with(args->inputs.items[i], ".npy"))
            return true;
    return false;
}

/* A picture would be fed wrongly without the metadata, but nothing else depends on them. */
static bool read_metadata(const arguments *args, const irr_network *network) {
    if (!args->no_metadata) {
        if (irr_vision_create(network, IRR_USE_METADATA, args->vision) == IRR_OK)
            return true;
        if (may_read_pictures(args))
            return fail("%s; --no-metadata runs without", irr_last_error());
        note("warning: no metadata are used: %s", irr_last_error());
    }
    return succeeded(irr_vision_create(network, IRR_IGNORE_METADATA, args->vision));
}

bool settings_read(const arguments *args, const irr_network *network) {
    bool read = read_metadata(args, network);
    for (int i = 0; read && i < args->setting_keys.count; i++)
        read = succeeded(
            irr_vision_set(*args->vision, args->setting_keys.items[i], args->setting_values.items[i]));
    return read;
}
