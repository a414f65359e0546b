/* What `run` does with its outputs: which it keeps, where each goes, and what is said about it. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/formats/json.h"
#include "cli/input/feed.h"

typedef struct kept_output {
    int index;        /* among the network's outputs */
    const char *dump; /* the name given to --dump; NULL for a real output */
} kept_output;

typedef struct results {
    const arguments *args;
    const irr_network *network;
    kept_output *kept;
    int kept_count;
    char *folder;          /* empty, or ending in a slash */
    const char *file_name; /* the last part of -o, if that names a file */
    text_list labels;
    name_set files;
} results;

/* Makes the tensors to dump into outputs, so it comes before planning. Free the result after a failure too.
 */
bool results_prepare(const arguments *args, irr_network *network, results *self);

/* Saves or prints the outputs of a run. `source` is the input file if there are many, else NULL. With --json
 * they are added to `list`. */
bool results_deliver(results *self, const irr_request *request, const feed *inputs, const char *source,
                     json_t *list);

void results_free(results *self);

#endif
