/* What one run has given, from the thread that made it to the one that delivers it. */
#ifndef CLI_OUTCOME_H
#define CLI_OUTCOME_H

#include "cli/input/feed.h"
#include "cli/output/meaning.h"

/* It starts as zeros. */
typedef struct outcome {
    feed inputs;
    int count;
    irr_tensor *outputs; /* all of the network's */
    bool owns_outputs;
    irr_findings *findings;
    meaning *meanings; /* by output, once it is decoded; without numbers unless it is shown or drawn */
} outcome;

/* The outputs are copied if the request is to run again before they are delivered. */
bool outcome_take(outcome *self, const irr_request *request, bool copied);

/* Finds the classes and detections. */
bool outcome_decode(outcome *self, const arguments *args, const irr_network *network);

void outcome_free(outcome *self);

#endif
