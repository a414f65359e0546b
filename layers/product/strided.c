#include "layers/product/strided.h"
#include <string.h>

typedef struct key {
    char text[8];
} key;

static key key_of(int port) {
    return (key){{'@', 'v', 'i', 'e', 'w', (char)('0' + port)}};
}

/* The attribute lists the dims, and then the strides. */
irr_status irr_strided_read(const irr_node *node, int port, const irr_value *tensor, irr_strided *operand) {
    int64_t *numbers;
    int count;
    IRR_TRY(irr_attr_ints(node, key_of(port).text, &numbers, &count));
    *operand = (irr_strided){.seen = *tensor};
    if (count) {
        IRR_TRY(irr_value_set(&operand->seen, tensor->type, count / 2, numbers));
        memcpy(operand->strides, numbers + count / 2, (size_t)(count / 2) * sizeof *numbers);
    }
    for (int axis = 0; !count && axis < tensor->rank; axis++)
        operand->strides[axis] = irr_dims_product(tensor->dims, axis + 1, tensor->rank);
    return IRR_OK;
}

irr_status irr_strided_write(irr_node *node, int port, const irr_value *seen, const int64_t *strides) {
    int64_t numbers[2 * IRR_MAX_RANK];
    memcpy(numbers, seen->dims, (size_t)seen->rank * sizeof *numbers);
    memcpy(numbers + seen->rank, strides, (size_t)seen->rank * sizeof *numbers);
    return irr_attr_set_ints(node, key_of(port).text, numbers, 2 * seen->rank);
}
