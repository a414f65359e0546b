#include "layers/kernels/overlap.h"
#include "layers/kernels/vector/vector.h"

/* Vectors between two looks at the result, which cost more than a vector does. */
enum { BATCH = 4 };

IRR_INLINE vec shared_length(const float *low, const float *high, int64_t lanes, float from, float to,
                             float margin) {
    const vec length = vec_min(vec_load_upto(high, lanes), vec_splat(to)) -
                       vec_max(vec_load_upto(low, lanes), vec_splat(from));
    return vec_select(length >= 0, length + margin, vec_zero());
}

IRR_INLINE vec overlaps(const irr_box_list *list, int64_t i, int64_t lanes, irr_box box, float area) {
    const vec shared = shared_length(list->x0 + i, list->x1 + i, lanes, box.x0, box.x1, list->margin) *
                       shared_length(list->y0 + i, list->y1 + i, lanes, box.y0, box.y1, list->margin);
    const vec ratio = shared / (vec_load_upto(list->area + i, lanes) + area - shared);
    return vec_select((shared > 0) & (ivec_iota() < (int32_t)lanes), ratio, vec_zero());
}

static bool exceeds(const irr_box_list *list, irr_box box, float area, float threshold) {
    for (int64_t i = 0; i < list->count;) {
        vec largest = vec_zero();
        for (int v = 0; v < BATCH && i < list->count; v++, i += VEC_LANES) {
            const int64_t left = list->count - i;
            largest = vec_max(left >= VEC_LANES ? overlaps(list, i, VEC_LANES, box, area)
                                                : overlaps(list, i, left, box, area),
                              largest);
        }
        if (vec_largest(largest) > threshold)
            return true;
    }
    return false;
}

const irr_overlap_kernels IRR_KERNELS(irr_overlap_kernels) = {exceeds};
