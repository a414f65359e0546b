#include "cli/options/arguments.h"

#include "cli/base/files.h"

enum { DEFAULT_MAX_PIXELS = 1 << 27 };

void arguments_init(arguments *args) {
    *args = (arguments){.command = RUN, .max_pixels = DEFAULT_MAX_PIXELS};
    irr_options_create(&args->options);
    checked(args->options);
}

static void shape_list_free(shape_list *list) {
    for (int i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
}

void arguments_free(arguments *args) {
    shape_list_free(&args->shapes);
    shape_list_free(&args->data_shapes);
    text_list_free(&args->layout_names);
    text_list_free(&args->layouts);
    text_list_free(&args->inputs);
    text_list_free(&args->dumps);
    text_list_free(&args->extensions);
    irr_options_free(args->options);
}

bool draws_output(const arguments *args) {
    return args->output && ends_with(args->output, ".png") && !is_folder(args->output);
}
