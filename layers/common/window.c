#include "layers/common/window.h"

static irr_status read_padding(const irr_node *node, irr_padding *padding) {
    static const irr_padding meanings[] = {IRR_PADDING_EXPLICIT,   IRR_PADDING_EXPLICIT,
                                           IRR_PADDING_VALID,      IRR_PADDING_SAME_UPPER,
                                           IRR_PADDING_SAME_LOWER, IRR_PADDING_SAME_UPPER};
    int choice = 0;
    IRR_TRY(irr_attr_choice(node, "auto_pad", "explicit|notset|valid|same_upper|same_lower|auto", &choice));
    *padding = meanings[choice];
    return IRR_OK;
}

irr_status irr_window_read(const irr_node *node, const char *dilations_key, int64_t least_pad, int count,
                           irr_window_axis *axes, irr_padding *padding) {
    int64_t strides[IRR_WINDOW_AXES] = {1, 1, 1}, dilations[IRR_WINDOW_AXES] = {1, 1, 1};
    int64_t begin[IRR_WINDOW_AXES] = {0}, end[IRR_WINDOW_AXES] = {0};
    IRR_TRY(read_padding(node, padding));
    IRR_TRY(irr_attr_int_array(node, "strides", count, 1, INT32_MAX, strides));
    IRR_TRY(irr_attr_int_array(node, dilations_key, count, 1, INT32_MAX, dilations));
    if (*padding == IRR_PADDING_EXPLICIT) {
        IRR_TRY(irr_attr_int_array(node, "pads_begin", count, least_pad, INT32_MAX, begin));
        IRR_TRY(irr_attr_int_array(node, "pads_end", count, least_pad, INT32_MAX, end));
    }
    for (int k = 0; k < count; k++) {
        axes[k].stride = strides[k];
        axes[k].dilation = dilations[k];
        axes[k].pad_begin = begin[k];
        axes[k].pad_end = end[k];
    }
    return IRR_OK;
}

static int64_t padded_size(const irr_window_axis *axis) {
    return axis->in + axis->pad_begin + axis->pad_end;
}

void irr_window_place(irr_window_axis *axis, irr_padding padding, irr_rounding rounding) {
    const int64_t extent = irr_window_extent(axis);
    if (irr_padding_is_same(padding)) {
        axis->out = irr_ceil_div(axis->in, axis->stride);
        const int64_t total = irr_max((axis->out - 1) * axis->stride + extent - axis->in, 0);
        axis->pad_begin = (total + (padding == IRR_PADDING_SAME_LOWER)) / 2;
        axis->pad_end = total - axis->pad_begin;
        return;
    }
    const int64_t slack = padded_size(axis) - extent;
    axis->out = 0;
    if (slack < 0)
        return;
    axis->out = (rounding == IRR_ROUND_FLOOR ? slack / axis->stride : irr_ceil_div(slack, axis->stride)) + 1;
    if (rounding == IRR_ROUND_CEIL_TORCH && (axis->out - 1) * axis->stride >= axis->in + axis->pad_begin)
        axis->out--;
}

irr_status irr_window_fit(irr_window_axis *axis, irr_padding padding, irr_rounding rounding) {
    irr_window_place(axis, padding, rounding);
    IRR_REQUIRE(irr_padding_is_same(padding) || irr_window_extent(axis) <= padded_size(axis),
                "a window of %lld does not fit the padded size %lld", (long long)irr_window_extent(axis),
                (long long)padded_size(axis));
    return IRR_OK;
}
