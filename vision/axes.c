/* Which axes of a tensor are a picture's. */
#include "runtime/base/memory.h"

#include <irrun/vision.h>
#include <string.h>

enum { NO_AXIS = -1 };

static const char role_letters[] = "NCHW";

/* Fails if an axis of another role has more than one element. */
static bool view_as(const irr_tensor *tensor, const char *axes, irr_picture_axes *shape) {
    *shape = (irr_picture_axes){(int)strlen(axes), {NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS}, {1, 1, 1, 1}, {0}};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = tensor->rank == IRR_DYNAMIC ? IRR_DYNAMIC : tensor->dims[axis];
        const char *letter = strchr(role_letters, axes[axis]);
        if (letter && shape->axis[letter - role_letters] == NO_AXIS) {
            shape->axis[letter - role_letters] = axis;
            shape->size[letter - role_letters] = size;
        } else if (size != 1 && size != IRR_DYNAMIC) {
            return false;
        }
    }
    for (int role = 0; role < IRR_ROLE_COUNT; role++) {
        shape->stride[role] = 1;
        for (int other = 0; other < IRR_ROLE_COUNT; other++)
            if (shape->axis[other] > shape->axis[role])
                shape->stride[role] = irr_size_mul(shape->stride[role], irr_max(shape->size[other], 0));
    }
    return true;
}

static bool agrees(const char *axes, const char *guess) {
    for (; *axes; axes++, guess++)
        if (*axes != *guess && *axes != '?' && *axes != '*')
            return false;
    return true;
}

/* Fills `shapes` with the views that the letters allow, channels first before channels last, and counts them.
 */
static int list_views(const irr_tensor *tensor, const char *axes, irr_picture_axes shapes[2]) {
    static const char *const guesses[] = {"NCHW", "NHWC", "CHW", "HWC", "HW"};
    if (!tensor || !axes || tensor->rank > IRR_MAX_RANK)
        return 0;
    int rank = tensor->rank == IRR_DYNAMIC ? 4 : tensor->rank, count = 0;
    axes = (int)strlen(axes) == rank ? axes : "";
    for (int i = 0; i < IRR_LENGTH(guesses); i++)
        if ((int)strlen(guesses[i]) == rank && agrees(axes, guesses[i]))
            count += view_as(tensor, guesses[i], &shapes[count]);
    if (count == 0 && strchr(axes, 'H') && strchr(axes, 'W'))
        return view_as(tensor, axes, shapes);
    return count == 0 && rank == 3 && agrees(axes, "NHW") ? view_as(tensor, "NHW", shapes) : count;
}

static bool is_grey_or_colour(const irr_picture_axes *shape) {
    return shape->size[IRR_CHANNELS] == 1 || shape->size[IRR_CHANNELS] == 3;
}

int irr_find_picture_axes(const irr_tensor *tensor, const char *axes, irr_picture_axes *shape) {
    irr_picture_axes views[2];
    int count = list_views(tensor, axes, views);
    if (count == 0)
        return false;
    *shape = views[count == 2 && !is_grey_or_colour(&views[0]) && is_grey_or_colour(&views[1])];
    bool is_vector = shape->rank == 2 && tensor->dims[0] == 1;
    return !is_vector && (is_grey_or_colour(shape) || shape->size[IRR_CHANNELS] == IRR_DYNAMIC);
}

int irr_find_plane_axes(const irr_tensor *tensor, const char *axes, irr_picture_axes *shape) {
    if (irr_find_picture_axes(tensor, axes, shape))
        return true;
    irr_picture_axes views[2];
    int count = list_views(tensor, axes, views);
    if (count == 0)
        return false;
    /* Class scores: the two equal axes are the picture's, else the shorter end holds the classes. */
    const int64_t *first = views[0].size;
    bool last = first[IRR_HEIGHT] != first[IRR_WIDTH] &&
                (first[IRR_CHANNELS] == first[IRR_HEIGHT] || first[IRR_WIDTH] < first[IRR_CHANNELS]);
    *shape = views[count == 2 && last];
    return true;
}
