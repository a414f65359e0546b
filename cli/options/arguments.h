/* The command line, parsed, and the commands that act on it. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/base/support.h"

typedef enum command_id { RUN, BENCH, INFO, CHECK, UPGRADE, COMMAND_COUNT } command_id;

/* Each follows the order of its option's choices; the first is the default. */
enum { LAYOUT_AUTO, LAYOUT_NCHW, LAYOUT_NHWC };
enum { HINT_LATENCY, HINT_NONE, HINT_THROUGHPUT }; /* and the other names of throughput */
enum { API_ASYNC, API_SYNC };
enum { PRECISION_F32, PRECISION_FAST }; /* and the names of 16-bit types */

typedef struct named_shape {
    char *name; /* NULL if not given */
    irr_tensor tensor;
} named_shape;

typedef struct shape_list {
    named_shape *items;
    int count;
} shape_list;

typedef struct optional_int {
    bool given;
    int value;
} optional_int;

/* Numbers that are not given are zero. */
typedef struct arguments {
    command_id command;
    const struct command *description; /* of that command */
    const char *network, *weights, *output, *labels, *trace, *select;
    text_list inputs, dumps, extensions;
    text_list layout_names, layouts; /* in pairs; an empty name stands for every input of that rank */
    shape_list shapes, data_shapes;
    optional_int input_type;
    text_list setting_keys, setting_values; /* in pairs, for irr_vision_set() */
    irr_vision **vision;                    /* where model_read() leaves it */
    char *network_in_folder;                /* `network` points here if a folder was given */
    irr_options *options;                   /* holds the limits */
    int64_t max_pixels;
    int batch, threads, iterations, requests, streams, percentile;
    int layout, hint, api, precision, fixed_choice;
    double seconds, output_scale, tolerance;
    bool json, csv, recursive, no_metadata, pair_by_order, plan, dot, counters, no_warm_up, fixed_switch;
    bool random_weights, spare_weights, no_winograd, reference, help, version;
} arguments;

void arguments_init(arguments *args);
void arguments_free(arguments *args);

/* Whether a flag gives the setting of this key. */
bool gives_setting(const arguments *args, const char *key);

/* Whether the path, or -o, names a PNG or JPEG file. */
bool is_drawing_name(const char *path);
bool draws_output(const arguments *args);

typedef struct command {
    const char *name, *synopsis, *summary, *examples;
    bool (*perform)(const arguments *args);
} command;

/* By command_id. */
typedef const command *const command_table[COMMAND_COUNT];

#endif
