#include "layers/kernels/mesh.h"
#include "layers/kernels/vector/vector.h"

typedef uint8_t vec8 __attribute__((vector_size(sizeof(vec))));
typedef uint16_t vec16 __attribute__((vector_size(sizeof(vec))));
typedef uint64_t vec64 __attribute__((vector_size(sizeof(vec))));

/* Integers add without their sign, so that they wrap. */
#define ADD_AS(type, dst, src)                                                                               \
    do {                                                                                                     \
        type sum, term;                                                                                      \
        memcpy(&sum, dst, sizeof sum);                                                                       \
        memcpy(&term, src, sizeof term);                                                                     \
        sum += term;                                                                                         \
        memcpy(dst, &sum, sizeof sum);                                                                       \
    } while (0)

#define ADD_ONE_OR_VECTOR(scalar, vector)                                                                    \
    do {                                                                                                     \
        if (whole_vector)                                                                                    \
            ADD_AS(vector, data, selected);                                                                  \
        else                                                                                                 \
            ADD_AS(scalar, data, selected);                                                                  \
    } while (0)

IRR_INLINE void apply(irr_mesh_action action, int size, bool whole_vector, char *data, char *selected) {
    const size_t bytes = whole_vector ? sizeof(vec) : (size_t)size;
    if (action == IRR_MESH_READ)
        memcpy(selected, data, bytes);
    else if (action == IRR_MESH_SET)
        memcpy(data, selected, bytes);
    else if (action == IRR_MESH_ADD_FLOATS)
        ADD_ONE_OR_VECTOR(float, vec);
    else if (size == 1)
        ADD_ONE_OR_VECTOR(uint8_t, vec8);
    else if (size == 2)
        ADD_ONE_OR_VECTOR(uint16_t, vec16);
    else if (size == 4)
        ADD_ONE_OR_VECTOR(uint32_t, uvec);
    else
        ADD_ONE_OR_VECTOR(uint64_t, vec64);
}

IRR_INLINE void apply_indexed(irr_mesh_action action, int size, const irr_mesh_row *row) {
    char *const data = row->data, *selected = row->selected;
    const int64_t *index = row->index, length = row->length, step = row->step * size;
#pragma GCC unroll 4
    for (int64_t p = 0; p < length; p++, selected += step)
        apply(action, size, false, data + index[p] * size, selected);
}

IRR_INLINE void apply_run(irr_mesh_action action, int size, const irr_mesh_row *row) {
    char *const data = row->data, *const selected = row->selected;
    const int64_t bytes = row->length * size, step = row->step;
    int64_t done = 0;
    for (; step && done + (int64_t)sizeof(vec) <= bytes; done += sizeof(vec))
        apply(action, size, true, data + done, selected + done);
    for (; done < bytes; done += size)
        apply(action, size, false, data + done, selected + done * step);
}

#define ROW(name, action, size)                                                                              \
    static void name(const irr_mesh_row *row) {                                                              \
        if (row->index)                                                                                      \
            apply_indexed(action, size, row);                                                                \
        else                                                                                                 \
            apply_run(action, size, row);                                                                    \
    }

ROW(read_1, IRR_MESH_READ, 1)
ROW(read_2, IRR_MESH_READ, 2)
ROW(read_4, IRR_MESH_READ, 4)
ROW(read_8, IRR_MESH_READ, 8)
ROW(set_1, IRR_MESH_SET, 1)
ROW(set_2, IRR_MESH_SET, 2)
ROW(set_4, IRR_MESH_SET, 4)
ROW(set_8, IRR_MESH_SET, 8)
ROW(add_1, IRR_MESH_ADD, 1)
ROW(add_2, IRR_MESH_ADD, 2)
ROW(add_4, IRR_MESH_ADD, 4)
ROW(add_8, IRR_MESH_ADD, 8)
ROW(add_floats, IRR_MESH_ADD_FLOATS, 4)

const irr_mesh_kernels IRR_KERNELS(irr_mesh_kernels) = {{{read_1, read_2, read_4, read_8},
                                                         {set_1, set_2, set_4, set_8},
                                                         {add_1, add_2, add_4, add_8},
                                                         {[2] = add_floats}}};
