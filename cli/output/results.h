/* What `run` does with its outputs: which it keeps, where each goes, and what is said about it. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/base/names.h"
#include "cli/output/draw.h"
#include "cli/output/outcome.h"

#include <stdatomic.h>

typedef struct kept_output {
    int index;        /* among the network's outputs */
    const char *dump; /* the name given to --dump; NULL for a real output */
} kept_output;

/* A drawing that was written. */
typedef struct frame {
    int job, output, look_changes;
    const char *path;
} frame;

typedef struct results {
    const arguments *args;
    const irr_network *network;
    const sources *inputs;
    kept_output *kept;
    int kept_count;
    char *folder;          /* empty, or ending in a slash */
    const char *file_name; /* the last part of -o, if that names a file */
    name_set files;
    look seen;
    frame *frames;
    int frame_count;
    int64_t entry_count; /* in the JSON list, or the jobs in the CSV */
    bool used_labels, used_threshold;
    atomic_bool stopped; /* by a fault that every later run would have too */
} results;

/* Makes the tensors to dump into outputs, so it comes before planning. Free the result after a failure too.
 */
bool results_prepare(const arguments *args, irr_network *network, const sources *inputs, results *self);

/* Finds what is to be said about the outputs. Any number of threads may do that at once. */
bool results_interpret(const results *self, outcome *run);

/* Saves or prints the outputs of a job. With --json they are written to `list`, as elements of an array that
 * goes on from run to run. */
bool results_deliver(results *self, const outcome *run, int job, FILE *list);

/* Whether later frames have changed how this one must be drawn. */
static inline bool frame_is_stale(const results *self, const frame *drawn) {
    return drawn->look_changes != self->seen.changes;
}

/* After its job has run again. */
bool results_redraw(results *self, const outcome *run, const frame *drawn);

/* After the last run. */
void results_note_idle_options(const results *self);

void results_free(results *self);

#endif
