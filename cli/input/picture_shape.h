/* Which axes of a tensor are a picture's. */
#ifndef CLI_PICTURE_SHAPE_H
#define CLI_PICTURE_SHAPE_H

#include "cli/base/support.h"

enum { BATCH, CHANNELS, HEIGHT, WIDTH, ROLE_COUNT };
enum { NO_AXIS = -1 };

/* A tensor seen as a batch of pictures. */
typedef struct picture_shape {
    int rank;                 /* 4 for a tensor of dynamic rank */
    int axis[ROLE_COUNT];     /* where the tensor has each role, or NO_AXIS */
    int64_t size[ROLE_COUNT]; /* 1 for NO_AXIS; may be IRR_DYNAMIC */
} picture_shape;

/* `axes` has a letter for each axis, as irr_port_info has, or is "". The sizes decide what it leaves open.
 * These return, without a message, whether the tensor can hold pictures of 1 or 3 channels, or of any number.
 */
bool find_picture_shape(const irr_tensor *tensor, const char *axes, picture_shape *shape);
bool find_plane_shape(const irr_tensor *tensor, const char *axes, picture_shape *shape);

/* The elements from one index of this role to the next, in a static tensor. */
int64_t picture_stride(const picture_shape *shape, int role);

#endif
