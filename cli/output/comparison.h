/* A tensor of the tuned plan, against the values that runs of the reference loops gave it. */
#ifndef CLI_COMPARISON_H
#define CLI_COMPARISON_H

#include "cli/base/support.h"

typedef struct comparison {
    char *layer;
    irr_tensor tuned;

    /* By the first reference. */
    bool same_shape;
    double largest;
    int64_t not_finite;

    float *least, *most; /* for each element: of the references less the tuned value */
} comparison;

/* How far the tuned values lie outside the range of the references. */
typedef struct deviation {
    double error; /* the largest distance, over the largest reference value */
    int64_t differing;
    bool like_references; /* they differ as much among themselves */
} deviation;

/* Copies the tensor. Free the result after a failure too. */
bool comparison_start(comparison *self, const irr_tensor *tuned);

/* The first reference names the layer. A later one of another shape is ignored. */
bool comparison_add(comparison *self, const char *layer, const irr_tensor *reference);

/* A float differs beyond `tolerance` times the largest value, and an integer by any amount. */
deviation comparison_measure(const comparison *self, double tolerance);

void comparison_free(comparison *self);

/* The largest finite magnitude in a plain tensor. */
double largest_value(const irr_tensor *tensor);

#endif
