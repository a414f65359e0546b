/* Legacy detection and decoding layers, which mostly differ from today's in their defaults. */
#include "parser/legacy/rules.h"

/* Inputs: the heights and widths of the feature map and the image. */
static irr_value *prior_boxes(irr_lowering *lowering, irr_value *image) {
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank == 4 && irr_legacy_input(lowering, 1)->rank == 4,
                       "its inputs must have 4 axes");
    lowering->in[0] = irr_emit_dims(lowering->emitter, lowering->in[0], 2, 4);
    lowering->in[1] = image ? image : irr_emit_dims(lowering->emitter, lowering->in[1], 2, 4);
    return irr_emit_retype(irr_legacy_direct(lowering), IRR_F32);
}

static irr_value *with_batch_axis(irr_lowering *lowering, irr_value *boxes) {
    irr_value *axis = irr_emit_axes(lowering->emitter, 0, 1);
    return irr_legacy_fit(lowering, irr_emit(lowering->emitter, "Unsqueeze", IRR_VALUES(boxes, axis), NULL),
                          3);
}

static irr_value *lower_prior_box(irr_lowering *lowering) {
    static const char *const keys[] = {"min_size", "step"};
    irr_value *boxes = prior_boxes(lowering, NULL);
    /* Without scale_all_sizes, today's sizes are fractions of the image's height. */
    for (int i = 0; i < 2 && !irr_legacy_bool(lowering, "scale_all_sizes", true); i++) {
        float *sizes;
        int count = irr_legacy_floats(lowering, keys[i], &sizes);
        for (int k = 0; k < count; k++)
            sizes[k] = sizes[k] < 0 ? sizes[k] : sizes[k] / (float)irr_legacy_input(lowering, 1)->dims[2];
        if (count && boxes)
            irr_emit_check(lowering->emitter, irr_attr_set_floats(boxes->producer, keys[i], sizes, count));
    }
    return with_batch_axis(lowering, boxes);
}

static irr_value *lower_prior_box_clustered(irr_lowering *lowering) {
    int64_t size[] = {irr_legacy_int(lowering, "img_h", 0, 0, IRR_LEGACY_MAX), 0};
    size[1] = irr_legacy_int(lowering, "img_w", 0, 0, IRR_LEGACY_MAX);
    bool fixed = size[0] || size[1];
    for (int i = 0; i < 2; i++)
        size[i] = size[i] ? size[i] : irr_legacy_input(lowering, 1)->dims[2 + i];
    return with_batch_axis(lowering,
                           prior_boxes(lowering, fixed ? irr_emit_ints(lowering->emitter, 2, size) : NULL));
}

static irr_value *lower_detection_output(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    for (int i = 0; i < lowering->input_count; i++) {
        int rank = irr_legacy_input(lowering, i)->rank;
        if (i == 2 ? rank > 3 : rank != 2)
            lowering->in[i] = i == 2 ? irr_emit_reshape(emitter, lowering->in[i], IRR_INTS(0, 0, -1))
                                     : irr_emit_reshape(emitter, lowering->in[i], IRR_INTS(0, -1));
    }
    irr_value *value = irr_legacy_direct(lowering);
    bool centred = irr_legacy_choice(lowering, "code_type",
                                     "caffe.PriorBoxParameter.CORNER|caffe.PriorBoxParameter.CENTER_SIZE");
    irr_emit_attribute(emitter, value, "code_type",
                       centred ? "caffe.PriorBoxParameter.CENTER_SIZE" : "caffe.PriorBoxParameter.CORNER");
    if (!irr_legacy_bool(lowering, "normalized", true))
        irr_legacy_copy(lowering, value, "input_height=1 input_width=1");
    return irr_legacy_fit(lowering, value, 4);
}

/* The image's description has a scale for the width only if it has exactly four numbers. */
static irr_value *lower_proposal(irr_lowering *lowering) {
    int64_t count = irr_legacy_input(lowering, 2)->rank == 2
                        ? irr_legacy_input(lowering, 2)->dims[1]
                        : irr_tensor_count(irr_legacy_input(lowering, 2));
    irr_value *numbers = irr_emit_reshape(lowering->emitter, lowering->in[2], IRR_INTS(-1));
    lowering->in[2] = irr_emit_slice(lowering->emitter, numbers, 0, 0, count == 4 ? 4 : 3);
    bool scored = lowering->output_count == 2;
    irr_value *boxes = irr_emit_outputs(lowering->emitter, lowering->output_count,
                                        scored ? "Proposal-4" : "Proposal-1", 3, lowering->in, NULL);
    lowering->out[1] = scored ? irr_sibling(boxes, 1) : NULL;
    return irr_legacy_copy(lowering, boxes, lowering->rule->attributes);
}

/* An early Proposal with fixed anchors, which takes scores and offsets in either order, cuts the image's
 * description to integers, and drops what scores 0. Spare rows get the image -1. */
static irr_value *lower_simpler_nms(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    const bool swapped = lowering->from->dims[1] > irr_legacy_input(lowering, 1)->dims[1];
    irr_value *numbers =
        irr_emit_slice(emitter, irr_emit_reshape(emitter, lowering->in[2], IRR_INTS(-1)), 0, 0, 3);
    irr_value *inputs[] = {lowering->in[swapped], lowering->in[!swapped],
                           irr_emit(emitter, "Floor", IRR_VALUES(numbers), NULL)};
    irr_value *boxes =
        irr_emit_outputs(emitter, 2, "Proposal-4", 3, inputs,
                         "base_size=16 ratio=0.5,1,2 clip_before_nms=1 clip_after_nms=0 normalize=0 "
                         "box_size_scale=1 box_coordinate_scale=1 framework=");
    irr_legacy_copy(lowering, boxes, lowering->rule->attributes);
    irr_value *scores = irr_emit_reshape(emitter, irr_sibling(boxes, 1), IRR_INTS(-1, 1));
    irr_value *kept = irr_emit_retype(
        irr_emit_binary(emitter, "Greater", scores, irr_emit_scalar(emitter, IRR_F32, 0)), IRR_BOOL);
    irr_value *spare = irr_emit_floats(emitter, 5, (float[]){-1, 0, 0, 0, 0});
    return irr_emit_retype(
        irr_emit(emitter, "Select", IRR_VALUES(kept, boxes, spare), "auto_broadcast=numpy"), IRR_F32);
}

/* The classes have the type of their port. A fourth output is the image of each detection, which is 0. */
static irr_value *lower_detectron_output(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_value *boxes = irr_emit_outputs(emitter, 3, lowering->rule->modern, 4, lowering->in, NULL);
    irr_value *classes = irr_emit_retype(irr_sibling(boxes, 1), IRR_I32);
    for (int i = 1; i < lowering->output_count; i++)
        lowering->out[i] =
            i < 3 ? irr_sibling(boxes, i)
                  : irr_emit_binary(emitter, "Multiply", classes, irr_emit_scalar(emitter, IRR_I32, 0));
    return irr_legacy_copy(lowering, boxes, lowering->rule->attributes);
}

static irr_value *lower_roi_pooling(irr_lowering *lowering) {
    if (irr_legacy_input(lowering, 1)->rank != 2)
        lowering->in[1] = irr_emit_reshape(lowering->emitter, lowering->in[1], IRR_INTS(-1, 5));
    const char *mode = irr_xml_text(lowering->data, "mode");
    if (!mode || !irr_same_word(mode, "bilinear_deformable"))
        return irr_legacy_direct(lowering);
    int count = irr_legacy_bool(lowering, "no_trans", false) ? 2 : lowering->input_count;
    irr_value *value = irr_emit(lowering->emitter, "DeformablePSROIPooling", count, lowering->in,
                                "mode=bilinear_deformable");
    return irr_legacy_copy(
        lowering, value,
        "output_dim! spatial_scale! group_size=1 spatial_bins_x=1 spatial_bins_y=1 trans_std=1 part_size=1");
}

static irr_value *lower_region_yolo(irr_lowering *lowering) {
    irr_value *value = irr_legacy_direct(lowering);
    irr_emit_attribute(lowering->emitter, value, "axis", "1");
    irr_emit_attribute(lowering->emitter, value, "end_axis", "3");
    return irr_legacy_fit(lowering, value, irr_legacy_bool(lowering, "do_softmax", true) ? 2 : 4);
}

/* The marker of step 0 is ignored, so it becomes 1. */
static irr_value *lower_ctc(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_value *markers = lowering->in[1];
    if (irr_legacy_input(lowering, 1)->rank != 2)
        markers = irr_emit_reshape(emitter, markers, IRR_INTS(0, -1));
    irr_value *inputs[4] = {irr_emit_slice(emitter, markers, 0, 1, IRR_LEGACY_MAX)};
    inputs[1] = irr_emit_ints(emitter, IRR_INTS(1, 0));
    inputs[2] = irr_emit_ints(emitter, IRR_INTS(0, 0));
    inputs[3] = irr_emit_scalar(emitter, IRR_F32, 1);
    markers = irr_emit(emitter, "Pad-1", 4, inputs, "pad_mode=constant");
    irr_value *value = irr_emit(emitter, "CTCGreedyDecoder", IRR_VALUES(lowering->in[0], markers),
                                "ctc_merge_repeated=true");
    return irr_legacy_fit(lowering, value, 4);
}

/* The output has a fixed number of rows, and the spare ones are -1. */
static irr_value *lower_non_max_suppression(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    IRR_LEGACY_REQUIRE(lowering, lowering->to->rank == 2, "its output must have 2 axes");
    int64_t rows = lowering->to->dims[0];
    irr_value *inputs[5] = {lowering->in[0], lowering->in[1]};
    for (int i = 2; i < lowering->input_count; i++)
        inputs[i] = irr_legacy_scalar(lowering, i, i == 2 ? IRR_I64 : IRR_F32);
    if (lowering->input_count < 3)
        inputs[2] = irr_emit_scalar(emitter, IRR_I64, (double)rows);
    for (int i = (int)irr_max(lowering->input_count, 3); i < 5; i++)
        inputs[i] = irr_emit_scalar(emitter, IRR_F32, i == 3);
    bool centred = irr_legacy_bool(lowering, "center_point_box", false);
    irr_value *kept = irr_emit_outputs(emitter, 3, "NonMaxSuppression-5", 5, inputs,
                                       "box_encoding=%s output_type=i32", centred ? "center" : "corner");
    irr_legacy_copy(lowering, irr_emit_retype(kept, IRR_I32), "sort_result_descending=true");
    irr_emit_retype(irr_sibling(kept, 2), IRR_I32);
    irr_value *spare[] = {irr_emit_scalar(emitter, IRR_I32, -1), irr_emit_ints(emitter, IRR_INTS(rows, 3))};
    irr_value *filler = irr_emit(emitter, "Broadcast-3", 2, spare, "mode=numpy");
    irr_legacy_integer_output(lowering, 0);
    return irr_emit_slice(emitter, irr_emit(emitter, "Concat", IRR_VALUES(kept, filler), "axis=0"), 0, 0,
                          rows);
}

const irr_legacy_rule irr_legacy_detection_rules[] = {
    {.type = "PriorBox",
     lower_prior_box,
     2,
     2,
     0,
     "PriorBox",
     "min_size max_size aspect_ratio flip=0 clip=0 step=0 offset=0 variance=0.1 scale_all_sizes=1 fixed_size "
     "fixed_ratio density"},
    {.type = "PriorBoxClustered",
     lower_prior_box_clustered,
     2,
     2,
     0,
     "PriorBoxClustered",
     "width! height! clip=0 step=0 step_w=0 step_h=0 offset! variance=0.1"},
    {.type = "DetectionOutput",
     lower_detection_output,
     3,
     5,
     IRR_LEGACY_FLOAT,
     "DetectionOutput",
     "num_classes! keep_top_k=-1 nms_threshold! background_label_id=0 top_k=-1 variance_encoded_in_target=0 "
     "share_location=1 confidence_threshold=-3.4e38 clip_before_nms|clip=0 clip_after_nms=0 "
     "decrease_label_id=0 "
     "normalized=1 objectness_score=0"},
    {.type = "Proposal",
     lower_proposal,
     3,
     3,
     IRR_LEGACY_FLOAT,
     NULL,
     "base_size! pre_nms_topn! post_nms_topn! nms_thresh! feat_stride! min_size! ratio! scale! "
     "clip_before_nms=1 "
     "clip_after_nms=0 normalize=0 box_size_scale=1 box_coordinate_scale=1 framework=",
     2},
    {.type = "SimplerNMS",
     lower_simpler_nms,
     3,
     3,
     IRR_LEGACY_FLOAT,
     NULL,
     "pre_nms_topn! post_nms_topn! nms_thresh|iou_threshold! feat_stride! min_size|min_bbox_size! scale!"},
    {.type = "ExperimentalDetectronDetectionOutput",
     lower_detectron_output,
     4,
     4,
     IRR_LEGACY_FLOAT,
     "ExperimentalDetectronDetectionOutput-6",
     "score_threshold! nms_threshold! max_delta_log_wh! num_classes! post_nms_count! "
     "max_detections_per_image! "
     "class_agnostic_box_regression=0 deltas_weights!",
     4},
    {.type = "ROIPooling",
     lower_roi_pooling,
     2,
     2,
     IRR_LEGACY_FLOAT,
     "ROIPooling-2",
     "pooled_h! pooled_w! spatial_scale! method=max"},
    {.type = "PSROIPooling",
     lower_roi_pooling,
     2,
     3,
     IRR_LEGACY_FLOAT,
     "PSROIPooling-2",
     "output_dim! spatial_scale! group_size=1 spatial_bins_x=1 spatial_bins_y=1 mode=average"},
    {.type = "RegionYolo",
     lower_region_yolo,
     1,
     1,
     IRR_LEGACY_FLOAT,
     "RegionYolo",
     "coords! classes! num! do_softmax=1 mask anchors"},
    {.type = "ReorgYolo", irr_legacy_direct, 1, 1, 0, "ReorgYolo-2", "stride!"},
    {.type = "CTCGreedyDecoder", lower_ctc, 2, 2, IRR_LEGACY_FLOAT},
    {.type = "NonMaxSuppression", lower_non_max_suppression, 2, 5, IRR_LEGACY_FLOAT},
    {0},
};
