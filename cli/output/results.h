/* What `run` does with its outputs: which it keeps, where each goes, and what is said about it. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/base/names.h"
#include "cli/formats/labels.h"
#include "cli/output/draw.h"

typedef struct kept_output {
    int index;        /* among the network's outputs */
    const char *dump; /* the name given to --dump; NULL for a real output */
    meaning content;  /* during a delivery; without values unless it is shown or drawn */
    bool labelled;    /* then, whether the labels name its classes */
} kept_output;

/* A PNG that was written. */
typedef struct frame {
    int job, look_changes;
    const char *path;
} frame;

typedef struct results {
    const arguments *args;
    const irr_network *network;
    kept_output *kept;
    int kept_count;
    char *folder;          /* empty, or ending in a slash */
    const char *file_name; /* the last part of -o, if that names a file */
    labels class_names;
    name_set files;
    look seen;
    frame *frames;
    int frame_count;
    int64_t entry_count; /* in the JSON list */
    bool used_labels, used_threshold;
    bool stopped; /* by a fault that every later run would have too */
} results;

/* Makes the tensors to dump into outputs, so it comes before planning. Free the result after a failure too.
 */
bool results_prepare(const arguments *args, irr_network *network, results *self);

/* Saves or prints the outputs of a run. `source` is the input file if there are many, else NULL. With --json
 * they are written to `list`, as elements of an array that goes on from run to run. */
bool results_deliver(results *self, const irr_request *request, const feed *inputs, int job,
                     const char *source, FILE *list);

/* Whether later frames have changed how this one must be drawn. */
static inline bool frame_is_stale(const results *self, const frame *drawn) {
    return drawn->look_changes != self->seen.changes;
}

/* After its job has run again. */
bool results_redraw(results *self, const irr_request *request, const feed *inputs, const frame *drawn);

/* After the last run. */
void results_note_idle_options(const results *self);

void results_free(results *self);

#endif
