/* NumPy's .npy format. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "cli/base/files.h"

bool is_npy(const file_bytes *file);

/* Gives the type and the shape, without data, from a start of the file that holds the header. */
bool npy_describe(const char *path, const file_bytes *start, irr_tensor *tensor, size_t *header_size);

/* Gives a plain tensor in this machine's byte order, whose data the caller frees. `path` is for messages. */
bool npy_decode(const char *path, const file_bytes *file, irr_tensor *tensor);

/* `tensor` is in plain layout. */
bool npy_write(const char *path, const irr_tensor *tensor);

#endif
