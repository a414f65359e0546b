#include "cli/input/picture_shape.h"

static const char role_letters[] = "NCHW";

/* Fails if an axis of another role has more than one element. */
static bool view_as(const irr_tensor *tensor, const char *axes, picture_shape *shape) {
    *shape = (picture_shape){(int)strlen(axes), {NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS}, {1, 1, 1, 1}};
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
static int list_views(const irr_tensor *tensor, const char *axes, picture_shape shapes[2]) {
    static const char *const guesses[] = {"NCHW", "NHWC", "CHW", "HWC", "HW"};
    int rank = tensor->rank == IRR_DYNAMIC ? 4 : tensor->rank, count = 0;
    for (int i = 0; i < COUNT_OF(guesses); i++)
        if ((int)strlen(guesses[i]) == rank && agrees(axes, guesses[i]))
            count += view_as(tensor, guesses[i], &shapes[count]);
    if (count == 0 && strchr(axes, 'H') && strchr(axes, 'W'))
        return view_as(tensor, axes, shapes);
    return count == 0 && rank == 3 && agrees(axes, "NHW") ? view_as(tensor, "NHW", shapes) : count;
}

static bool is_grey_or_colour(const picture_shape *shape) {
    return shape->size[CHANNELS] == 1 || shape->size[CHANNELS] == 3;
}

bool find_picture_shape(const irr_tensor *tensor, const char *axes, picture_shape *shape) {
    picture_shape views[2];
    int count = list_views(tensor, axes, views);
    if (count == 0)
        return false;
    *shape = views[count == 2 && !is_grey_or_colour(&views[0]) && is_grey_or_colour(&views[1])];
    bool is_vector = shape->rank == 2 && tensor->dims[0] == 1;
    return !is_vector && (is_grey_or_colour(shape) || shape->size[CHANNELS] == IRR_DYNAMIC);
}

bool find_plane_shape(const irr_tensor *tensor, const char *axes, picture_shape *shape) {
    if (find_picture_shape(tensor, axes, shape))
        return true;
    picture_shape views[2];
    int count = list_views(tensor, axes, views);
    if (count == 0)
        return false;
    /* Class scores: the two equal axes are the picture's, else the shorter end holds the classes. */
    const int64_t *first = views[0].size;
    bool last =
        first[HEIGHT] != first[WIDTH] && (first[CHANNELS] == first[HEIGHT] || first[WIDTH] < first[CHANNELS]);
    *shape = views[count == 2 && last];
    return true;
}

int64_t picture_stride(const picture_shape *shape, int role) {
    int64_t stride = 1;
    for (int other = 0; other < ROLE_COUNT; other++)
        stride *= shape->axis[other] > shape->axis[role] ? shape->size[other] : 1;
    return stride;
}
