#include "layers/convolution/weights_layout.h"
#include <string.h>

#define MAX_BLOCK 1024

static int find_letter(const char *letters, char letter) {
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (int)(found - letters) : -1;
}

/* The letters in front of the first number name each axis once, with a capital if it has blocks. */
static bool parse_axes(const char **name, const char *letters, irr_weights_layout *layout, bool *blocked) {
    unsigned seen = 0;
    for (; **name > '9'; ++*name) {
        const bool capital = **name <= 'Z';
        const int axis = find_letter(letters, (char)(capital ? **name - 'A' + 'a' : **name));
        if (axis < 0 || seen >> axis & 1)
            return false;
        seen |= 1U << axis;
        blocked[axis] = capital;
        layout->digits[layout->digit_count++].axis = axis;
    }
    return layout->digit_count == layout->rank;
}

static bool parse_blocks(const char *name, const char *letters, irr_weights_layout *layout) {
    for (; *name; name++) {
        int64_t size;
        name = irr_parse_int(name, &size);
        const int axis = name ? find_letter(letters, *name) : -1;
        if (axis < 0 || size < 2 || size > MAX_BLOCK || layout->digit_count == IRR_WEIGHTS_DIGITS)
            return false;
        layout->digits[layout->digit_count++] = (struct irr_weights_digit){.axis = axis, .size = size};
    }
    return true;
}

static bool parse(const char *name, const char *letters, irr_weights_layout *layout) {
    bool blocked[IRR_MAX_RANK] = {0};
    if (!parse_axes(&name, letters, layout, blocked) || !parse_blocks(name, letters, layout))
        return false;
    int64_t units[IRR_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int i = layout->digit_count - 1; i >= 0; i--) {
        struct irr_weights_digit *digit = &layout->digits[i];
        digit->unit = units[digit->axis];
        if (i >= layout->rank) {
            units[digit->axis] = irr_size_mul(digit->unit, digit->size);
            continue;
        }
        if (blocked[digit->axis] != (digit->unit > 1))
            return false;
        digit->size = irr_ceil_div(layout->dims[digit->axis], digit->unit);
    }
    return true;
}

irr_status irr_weights_layout_read(const irr_node *node, const irr_value *weights, bool grouped, int rank,
                                   irr_weights_layout *layout) {
    static const char *const axis_letters[] = {"goiw", "goihw", "goidhw"};
    const char *name = irr_attr_text(node, "weights_layout");
    *layout = (irr_weights_layout){.rank = rank};
    if (!name || !*name) {
        IRR_REQUIRE(weights->rank == rank, "the weights %s must have rank %d", IRR_SHAPE_TEXT(weights), rank);
        memcpy(layout->dims, weights->dims, sizeof layout->dims);
        return IRR_OK;
    }
    IRR_TRY(irr_attr_int_array(node, "filter_shape", rank, 1, INT32_MAX, layout->dims));
    IRR_REQUIRE(layout->dims[0], "'weights_layout' needs the attribute 'filter_shape'");
    const char *letters = axis_letters[rank - grouped - 3] + !grouped;
    IRR_REQUIRE(parse(name, letters, layout), "'%s' is not a layout of the axes '%s'", name, letters);
    int64_t count = 1;
    for (int i = 0; i < layout->digit_count; i++)
        count = irr_size_mul(count, layout->digits[i].size);
    IRR_REQUIRE(count == irr_count(weights),
                "a filter %s in layout %s has %lld elements, but the weights are %s",
                irr_dims_text(rank, layout->dims).text, name, (long long)count, IRR_SHAPE_TEXT(weights));
    return IRR_OK;
}

static int64_t position(const irr_weights_layout *layout, const int64_t *index) {
    int64_t result = 0;
    for (int i = 0; i < layout->digit_count; i++) {
        const struct irr_weights_digit *digit = &layout->digits[i];
        result = result * digit->size + index[digit->axis] / digit->unit % digit->size;
    }
    return result;
}

void irr_weights_layout_unpack(const irr_weights_layout *layout, irr_type type, const void *src, void *dst) {
    const int64_t count = irr_dims_product(layout->dims, 0, layout->rank), size = irr_type_size(type);
    int64_t index[IRR_MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++) {
        memcpy((char *)dst + i * size, (const char *)src + position(layout, index) * size, size);
        for (int axis = layout->rank - 1; axis >= 0 && ++index[axis] == layout->dims[axis]; axis--)
            index[axis] = 0;
    }
}
