#include "cli/options/arguments.h"

enum { DEFAULT_MAX_PIXELS = 1 << 27 };

void arguments_init(arguments *args) {
    *args = (arguments){.command = RUN, .max_pixels = DEFAULT_MAX_PIXELS};
    irr_options_create(&args->options);
    checked(args->options);
}

void arguments_free(arguments *args) {
    for (int i = 0; i < args->shapes.count; i++)
        free(args->shapes.items[i].name);
    free(args->shapes.items);
    text_list_free(&args->inputs);
    text_list_free(&args->dumps);
    text_list_free(&args->extensions);
    irr_options_free(args->options);
}
