#include "cli/options/arguments.h"

#include "cli/base/files.h"

enum { DEFAULT_MAX_PIXELS = 1 << 27 };

void arguments_init(arguments *args) {
    *args = (arguments){
        .command = RUN, .max_pixels = DEFAULT_MAX_PIXELS, .vision = allocate(1, sizeof(irr_vision *))};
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
    text_list_free(&args->setting_keys);
    text_list_free(&args->setting_values);
    irr_vision_free(*args->vision);
    free(args->vision);
    free(args->network_in_folder);
    irr_options_free(args->options);
}

bool gives_setting(const arguments *args, const char *key) {
    for (int i = 0; i < args->setting_keys.count; i++)
        if (strcmp(args->setting_keys.items[i], key) == 0)
            return true;
    return false;
}

bool is_drawing_name(const char *path) {
    return ends_with(path, ".png") || ends_with(path, ".jpg") || ends_with(path, ".jpeg");
}

bool draws_output(const arguments *args) {
    return args->output && is_drawing_name(args->output) && !is_folder(args->output);
}
