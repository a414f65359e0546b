/* What an option is, and the kinds of value that it can take. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "cli/options/arguments.h"

typedef struct flag flag;

/* Stores the meaning of `text` in the flag's field; false if it has none. */
typedef bool value_parser(const flag *self, const char *text, void *field);

typedef struct value_kind {
    value_parser *parse;
    const char *expected; /* for the message about a bad value */
    bool takes_truth;     /* a switch that true or false may follow */
    const char *key;      /* of the setting that it gives, if any */
} value_kind;

extern const value_kind switch_value, truth_value, true_value, text_value, list_value, comma_list_value,
    count_value, streams_value, threads_value, percentile_value, class_value, positive_value, choice_value,
    precision_value, type_value, mean_value, scale_value, shape_value, data_shape_value, layout_value,
    limit_value, bits_value, task_value, top_value, overlap_value, threshold_value, order_value, resize_value,
    setting_value;

/* Whether the word is one of benchmark_app's for true or false. */
bool is_truth_word(const char *word);

struct flag {
    const char *name;
    char letter;       /* 0 if there is no short form */
    unsigned commands; /* bit per command_id */
    const value_kind *kind;
    size_t field;      /* offset in the arguments */
    const char *value; /* as the help shows it, or the choices as "a|b"; NULL for a switch */
    const char *help;  /* NULL for an option that is there for benchmark_app scripts, and not in the help */
};

#endif
