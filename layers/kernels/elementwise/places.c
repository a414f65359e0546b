#include "layers/kernels/elementwise/places.h"
#include "layers/kernels/elementwise/packets.h"
#include "layers/kernels/vector/vector.h"

IRR_INLINE bool resolve(bool wide, const void *indices, const int64_t *sizes, int64_t *places,
                        int64_t count) {
    int64_t all = 0;
    IRR_INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
        const int64_t size = sizes[i], place = index + (size & -(int64_t)(index < 0));
        all |= places[i] = place | -(int64_t)((uint64_t)place >= (uint64_t)size);
    }
    return all >= 0;
}

static bool from_i32(const void *indices, const int64_t *sizes, int64_t *places, int64_t count) {
    return resolve(false, indices, sizes, places, count);
}

static bool from_i64(const void *indices, const int64_t *sizes, int64_t *places, int64_t count) {
    return resolve(true, indices, sizes, places, count);
}

const irr_places_kernels IRR_KERNELS(irr_places_kernels) = {from_i32, from_i64};
