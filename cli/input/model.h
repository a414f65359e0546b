/* From the command line's arguments to a network and its plan. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "cli/options/arguments.h"

/* Reads the network, applies -b and --shape, and leaves in args->options what a plan needs, and in
 * args->vision how it takes pictures. Unless `weights_missing` is NULL, seeded weights stand in for an absent
 * .bin, and it is set if they do. */
irr_network *model_read(const arguments *args, bool *weights_missing);

/* As the network describes it, but with the axes that --layout gives. */
irr_port_info model_input(const arguments *args, const irr_network *network, int input);

/* The shape of an input for which no file is given: a dynamic batch is its least, and other dynamic
 * dimensions are an error. */
bool model_static_shape(const irr_port_info *input, irr_tensor *tensor);

/* Changes an input's shape, if it is dynamic, to that of `tensor`. */
bool model_fix_shape(irr_network *network, int input, const irr_tensor *tensor);

/* Holds the tensor that a file would become against the limits, before its memory is taken. */
bool model_allows(const arguments *args, const char *path, const irr_tensor *tensor);

/* Whether `tensor` has the rank and the dimensions that `shape` fixes. */
bool fits_shape(const irr_tensor *tensor, const irr_tensor *shape);

#endif
