/* Regions and boxes. */
#include "parser/onnx/lowering/terms.h"

static void roi_align(onnx_call *c) {
    const int shifted = irr_onnx_choice(c, "coordinate_transformation_mode",
                                        c->opset < 16 ? "output_half_pixel|half_pixel"
                                                      : "half_pixel|output_half_pixel") == (c->opset < 16);
    irr_onnx_choice(c, "mode", "avg"); /* ONNX's max is of the weighted corners, and no layer's is */
    term y = layer(
        c, "ROIAlign-9", 3, c->in, "mode=avg pooled_h=%lld pooled_w=%lld sampling_ratio=%lld aligned_mode=%s",
        (long long)irr_onnx_int(c, "output_height", 1), (long long)irr_onnx_int(c, "output_width", 1),
        (long long)irr_onnx_int(c, "sampling_ratio", 0), shifted ? "half_pixel_for_nn" : "asymmetric");
    c->out[0] = ranked(with_real(c, y, "spatial_scale", irr_onnx_real(c, "spatial_scale", 1)), 4);
}

static void max_roi_pool(onnx_call *c) {
    int64_t size[2] = {0};
    irr_onnx_ints(c, "pooled_shape", 2, size);
    term y =
        layer(c, "ROIPooling-2", 2, c->in, "method=max pooled_h=%d pooled_w=%d", (int)size[0], (int)size[1]);
    c->out[0] = ranked(with_real(c, y, "spatial_scale", irr_onnx_real(c, "spatial_scale", 1)), 4);
}

static void non_max_suppression(onnx_call *c) {
    term *in = c->in, most = in[2] ? as_scalar(c, in[2]) : whole(c, 0),
         overlap = in[3] ? as_scalar(c, in[3]) : real(c, 0);
    term least = in[4] ? as_scalar(c, in[4]) : real(c, -FLT_MAX);
    term kept = irr_onnx_layer(c, 3, "NonMaxSuppression-9", IRR_VALUES(in[0], in[1], most, overlap, least),
                               "box_encoding=%s sort_result_descending=false output_type=i64",
                               irr_onnx_int(c, "center_point_box", 0) ? "center" : "corner");
    typed(sibling(kept, 2), IRR_I64);
    c->out[0] = ranked(typed(kept, IRR_I64), 2);
}

const irr_onnx_rule irr_onnx_region_rules[] = {
    RULE("RoiAlign", roi_align, 3, 3),
    RULE("MaxRoiPool", max_roi_pool, 2, 2),
    RULE("NonMaxSuppression", non_max_suppression, 2, 5),
    {0},
};
