/* Worked values of the legacy layers that move, pick, resize and detect. */
#include "tests/support/legacy.h"

static const legacy_case shapes[] = {
    {"Reshape dim='1, -1, 2'", "[1,4]~iota", "[1,2,2]~iota", .other_inputs = "[3,6]",
     .other_outputs = "[3,3,2]"},
    {"Reshape special_zero='False'", "[2,3,2]~iota; const f16[2]{0,-1}", "[2,6]~iota"},
    {"Reshape dim=''", "[2,2]~iota", "[4]~iota"},
    {"Reshape dim='4,1'", "[1,4]~iota", "[1,2,2]~iota"},
    {"Reshape dim='2,2'", "[1,4]", "[2,2]"},
    {"Reshape dim='5'", "[4]", "[5]", .error = "cannot turn [4] into [5]"},
    {"Flatten", "[2,3,2]~iota", "[2,6]~iota", .other_inputs = "[1,4,4]", .other_outputs = "[1,16]"},
    {"Flatten axis='1' end_axis='2'", "[1,2,3,2]~iota", "[1,6,2]~iota", .other_inputs = "[2,2,2,5]",
     .other_outputs = "[2,4,5]"},
    {"Squeeze", "[1,2,1]{1,2}; const i32[1]{2}", "[1,2]{1,2}"},
    {"Squeeze", "[1]{3}; const i32[1]{0}", "[1]{3}"},
    {"Unsqueeze", "[2]{1,2}; const [2]{0,2}", "[1,2,1]{1,2}"},
    {"Permute order='0,2,1'", "[1,2,3]~iota", "[1,3,2]{0,3,1,4,2,5}"},
    {"Permute order='0,7'", "[1,2]", "[1,2]", .error = "cannot turn"},
    {"Concat", "[1,1]{1}; const f16[1,2]{2,3}", "[1,3]{1,2,3}"},
    {"Split", "[1,4]~iota", "[1,2]{0,1}; [1,2]{2,3}", .other_inputs = "[1,6]",
     .other_outputs = "[1,3]; [1,3]"},
    {"Slice axis='0'", "[3]~iota", "[1]{0}; [2]{1,2}"},
    {"Split", "[1,4]", "[1,2]; [1,1]", .error = "add up to 3"},
    {"Tile axis='1' tiles='2'", "[1,2]{1,2}", "[1,4]{1,2,1,2}"},
    {"Crop axis='0,1' offset='1,1' dim='1,2'", "[3,3]~iota", "[1,2]{4,5}"},
    {"Crop axis='1' offset='1'", "[1,4]~iota; [1,2]", "[1,2]{1,2}", .other_inputs = "[1,5]~iota; [1,3]",
     .other_outputs = "[1,3]{1,2,3}"},
    {"Crop axis='1' crop_begin='1' crop_end='2'", "[1,4]~iota", "[1,1]{1}", .other_inputs = "[1,5]~iota",
     .other_outputs = "[1,2]{1,2}"},
    {"Crop axis='1' offset='3'", "[1,4]", "[1,2]", .error = "cannot turn"},
    {"Pad pads_begin='1' pads_end='2' pad_value='9'", "[2]{1,2}", "[5]{9,1,2,9,9}"},
    {"Pad pads_begin='2' pads_end='0' pad_mode='reflect'", "[3]{1,2,3}", "[5]{3,2,1,2,3}"},
    {"StridedSlice begin_mask='0,1' end_mask='0,0'",
     "[2,3]~iota; const i32[2]{1,1}; const i32[2]{1,1}; const i32[2]{1,1}", "[2,2]{1,2,4,5}"},
    {"StridedSlice shrink_axis_mask='1'", "[3]~iota; const i32[1]{2}; const i32[1]{3}; const i32[1]{1}",
     "[1]{2}"},
    {"Shape", "[2,3]", "i32[2]{2,3}"},
    {"Fill", "const i32[2]{1,2}; [1]{7}", "[1,2]{7,7}"},
    {"Broadcast", "[1]{7}; const i32[2]{1,2}", "[1,2]{7,7}"},
    {"Expand", "[2,1]{7,8}; const i32[2]{2,2}", "[2,2]{7,7,8,8}"},
    {"ReverseSequence", "[2,3]~iota; [2]{2,3}", "[2,3]{1,0,2,5,4,3}"},
    {"ShuffleChannels group='2'", "[1,6,1,1]~iota", "[1,6,1,1]{0,3,1,4,2,5}"},
    {"DepthToSpace block_size='2'", "[1,8,1,1]~iota", "[1,2,2,2]{0,2,4,6,1,3,5,7}"},
    {"SpaceToDepth block_size='2'", "[1,2,2,2]~iota", "[1,8,1,1]{0,4,1,5,2,6,3,7}"},
    {"SpaceToBatch", "[1,1,1,4]~iota; const i32[4]{1,1,1,2}; const i32[4]{0}; const i32[4]{0}",
     "[2,1,1,2]{0,2,1,3}"},
    {"BatchToSpace", "[2,1,1,2]~iota; const i32[4]{1,1,1,2}; const i32[4]{0}; const i32[4]{0}",
     "[1,1,1,4]{0,2,1,3}"},
};

static const legacy_case indexing[] = {
    {"Gather axis='1'", "[2,3]~iota; [2]{2,0}", "[2,2]{2,0,5,3}"},
    {"Gather", "[2,3]~iota; const i32[1]{1}", "[3]{3,4,5}"},
    {"ScatterUpdate axis='1'", "[2,2]{0}; i32[2,1]{1,0}; [2,1]{7,8}", "[2,2]{0,7,8,0}"},
    {"ScatterUpdate", "[2,2]{0}; i32[1]{1}; [1,2]{7,8}; const i32[1]{0}", "[2,2]{0,0,7,8}"},
    {"Gather", "[3,2]{1,2,3,4,5,6}; i32[3]{1,-1,3}", "[3,2]{3,4,0,0,0,0}"},
    {"Gather", "[3]{1,2,3}; const [2]{-3,2}", "[2]{0,3}"},
    {"OneHot depth='3' on_value='False' off_value='True'", "[2]{2,0}", "[2,3]{1,1,0,0,1,1}"},
    {"OneHot depth='3' on_value='5'", "[2]{2,0}", "[2,3]{0,0,5,5,0,0}"},
    {"Range", "const [1]{1}; const [1]{2}; const [1]{0.5}", "[2]{1,1.5}"},
    {"GatherTree", "i32[2,1,2]{1,2,3,4}; i32[2,1,2]{0,0,1,0}; i32[1]{2}; i32[1]{9}", "i32[2,1,2]{2,1,3,4}"},
    {"TopK axis='1' sort='value'", "[1,3]{5,1,7}; const i32[1]{2}", "[1,2]{7,5}; i32[1,2]{2,0}"},
    {"TopK mode='min'", "[1,3]{5,7,1}; const i32[1]{2}", "i32[1,2]{0,2}"},
    {"ArgMax top_k='2' axis='1'", "[1,3]{5,7,7}", "[1,2]{1,2}"},
    {"ArgMax top_k='1' axis='-1' out_max_val='1'", "[1,3]{5,7,6}", "[1,1]{7}"},
    {"ArgMax top_k='2' out_max_val='1'", "[1,1,2,2]{5,8,6,7}", "[1,2,2,1]{1,3,8,7}"},
    {"MeshIndexing axes='0'", "[3]{5,6,7}; const i32[2]{-1,0}", "[2]{7,5}",
     .upgrade_error = "layer 'y' (MeshIndexing)"},
    /* The blobs of a layer without a rule follow its inputs. */
    {"MeshIndexing axes='0'", "[3]{5,6,7}", "[1]{6}", "custom i32[1]{1}", .upgrade_error = "no equivalent"},
};

#define NEAREST "Resample type='caffe.ResampleParameter.NEAREST' "
#define LINEAR "Resample type='caffe.ResampleParameter.LINEAR' "

static const legacy_case resizing[] = {
    {NEAREST, "[1,1,1,3]~iota", "[1,1,1,5]{0,0,1,2,2}", .other_inputs = "[1,1,2,6]",
     .other_outputs = "[1,1,2,10]"},
    {NEAREST "factor='1.5'", "[1,1,3,3]", "[1,1,5,5]", .other_inputs = "[1,1,2,5]",
     .other_outputs = "[1,1,3,8]"},
    {NEAREST "factor='0.25'", "[1,1,1,1]{3}", "[1,1,4,4]{3}", .other_inputs = "[1,1,2,3]",
     .other_outputs = "[1,1,8,12]"},
    {NEAREST "factor='1' height='2' width='3'", "[1,1,1,1]", "[1,1,2,3]", .other_inputs = "[1,1,4,4]",
     .other_outputs = "[1,1,2,3]"},
    {NEAREST "factor='2'", "[1,1,1,1,1]{3}; const [5]{1,1,2,2,2}", "[1,1,2,2,2]{3}"},
    {LINEAR, "[1,1,1,2]{0,8}", "[1,1,1,8]{0,0,1,3,5,7,8,8}"},
    {LINEAR "antialias='1'", "[1,1,1,4]~iota", "[1,1,1,2]{0.7142857,2.2857143}"},
    {LINEAR, "[1,1,10,20]~iota", "[1,1,2,5]{41.5,45.5,49.5,53.5,57.5,141.5,145.5,149.5,153.5,157.5}",
     .version = 6},
    {LINEAR, "[1,1,10,20]~iota", "[1,1,2,5]{32,36,40,44,48,132,136,140,144,148}", .version = 5,
     .upgrade_error = "unequal ratios"},
    {LINEAR, "[1,1,2,2]~iota", "[1,1,1,1]{1.5}", .version = 5},
    {LINEAR "antialias='1'", "[1,1,4,2]", "[1,1,2,8]", .upgrade_error = "cannot antialias"},
    {LINEAR "antialias='maybe'", "[1,1,2,2]", "[1,1,1,1]", .error = "antialias"},
    {LINEAR, "[1,1,2,2]", "[1,2,1,1]", .error = "cannot resize"},
    {"Resample type='caffe.ResampleParameter.CUBIC'", "[1,1,2,2]", "[1,1,4,4]", .error = "Resample (CUBIC)"},
    {"Interp", "[1,1,1,2]{0,8}", "[1,1,1,5]{0,2,4,6,8}"},
    {"Interp align_corners='0' factor='2.0'", "[1,1,1,2]{0,8}", "[1,1,1,4]{0,4,8,8}",
     .other_inputs = "[1,1,3,3]", .other_outputs = "[1,1,3,6]"},
    {"Interp zoom_factor='2'", "[1,1,2,3]", "[1,1,3,5]", .other_inputs = "[1,1,4,5]",
     .other_outputs = "[1,1,7,9]"},
    {"Interp height='2' width='3'", "[1,1,1,1]", "[1,1,2,3]", .other_inputs = "[1,1,4,5]",
     .other_outputs = "[1,1,2,3]"},
    {"Interp", "[1,1,1,1]; [1,2,2,3]", "[1,1,2,3]", .other_inputs = "[1,1,1,1]; [1,2,4,4]",
     .other_outputs = "[1,1,4,4]"},
    {"Interp pad_beg='-1'", "[1,1,2,3]~iota", "[1,1,1,3]{4,4.5,5}"},
    {"Interp pad_end='1'", "[1,1,2,3]", "[1,1,2,3]", .error = "pad_end"},
    /* A shift by half a pixel to the right, then by one row down. */
    {"SpatialTransformer", "[1,1,2,4]~iota; [1,6]{1,0,0,0,1,0.25}",
     "[1,1,2,4]{0.5,1.5,2.5,1.5,4.5,5.5,6.5,3.5}"},
    {"SpatialTransformer", "[1,1,2,4]~iota; [1,6]{1,0,1,0,1,0}", "[1,1,2,4]{4,5,6,7,0,0,0,0}"},
    {"PowerFile", "[1,6]{1}", "[1,6]{2,1,1,1,2,1}"},
};

#define VARIANCES ",0.1,0.1,0.1,0.1"

static const legacy_case detection[] = {
    {"PriorBox min_size='4' step='0' offset='0.5'", "[1,1,1,1]; [1,3,10,20]",
     "[1,2,4]{0.4,0.3,0.6,0.7" VARIANCES "}", .other_inputs = "[1,1,2,3]; [1,3,10,20]",
     .other_outputs = "[1,2,24]"},
    {"PriorBox min_size='4' aspect_ratio='1' step='10' offset='0.5' scale_all_sizes='0'",
     "[1,1,1,1]; [1,3,10,20]", "[1,2,4]{0.15,0.3,0.35,0.7" VARIANCES "}"},
    {"PriorBoxClustered width='2' height='4' offset='0.5'", "[1,1,1,1]; [1,3,10,10]",
     "[1,2,4]{0.4,0.3,0.6,0.7" VARIANCES "}"},
    {"PriorBoxClustered width='40' height='4' offset='0.5' img_w='20' img_h='20'", "[1,1,1,1]; [1,3,10,10]",
     "[1,2,4]{-0.5,0.4,1.5,0.6" VARIANCES "}"},
    {"DetectionOutput num_classes='2' keep_top_k='2' nms_threshold='0.5' clip='1' input_height='-1'",
     "[1,4,1,1]{1,1,1,9}; [1,2]{0.3,0.7}; [1,2,4]{0.1,0.2,0.3,0.4" VARIANCES "}",
     "[1,1,2,7]{0,1,0.7,0.2,0.3,0.4,1,-1,0,0,0,0,0,0}"},
    {"Proposal base_size='4' feat_stride='4' min_size='1' ratio='1' scale='1' pre_nms_topn='9' "
     "post_nms_topn='1' nms_thresh='0.7'",
     "[1,2,1,1]{0,1}; [1,4,1,1]{0}; [1,6]{9,9,1,99,99,99}", "[1,5]{0,0,0,4,4}"},
    /* The smallest anchors are 23x12, 16x16 and 11x22, and the image counts as 18 pixels wide. */
    {"SimplerNMS feat_stride='16' min_bbox_size='1' scale='1,2,3' pre_nms_topn='9' post_nms_topn='3' "
     "iou_threshold='0.9'",
     "[1,18,1,1]{1,1,1,1,1,1,1,1,1, 0.5,0,0, 0.9,0,0, 0,0,0}; [1,36,1,1]{0}; [1,3]{99,18.9,1}",
     "[3,5]{0,0,0,16,16, 0,0,2,17,14, -1,0,0,0,0}"},
    {"SimplerNMS feat_stride='16' min_bbox_size='14' scale='1,2,3' pre_nms_topn='9' post_nms_topn='2' "
     "iou_threshold='0.9'",
     "[1,36,1,1]{0}; [1,18,1,1]{0,0,0,0,0,0,0,0,0, 0.9,0,0, 0.5,0,0, 0.7,0,0}; [1,3]{99,99,1.9}",
     "[2,5]{0,0,0,16,16, -1,0,0,0,0}"},
    {"ExperimentalDetectronDetectionOutput score_threshold='0.1' nms_threshold='0.5' max_delta_log_wh='4' "
     "num_classes='2' "
     "post_nms_count='9' max_detections_per_image='2' deltas_weights='10,10,5,5'",
     "[1,4]{0,0,9,9}; [1,8]{0,0,0,0, 1,2,0,0}; [1,2]{0.3,0.7}; [1,3]{99,99,1}",
     "[2,4]{1,2,10,11, 0,0,0,0}; [2]{1,0}; [2]{0.7,0}; [2]{0}"},
    {"ExperimentalDetectronROIFeatureExtractor output_size='1' pyramid_scales='4' sampling_ratio='2' "
     "image_id='0' "
     "distribute_rois_between_levels='1' preserve_rois_order='1'",
     "[1,4]{0,0,4,4}; [1,1,2,2]~iota", "[1,1,1,1]{1.5}"},
    {"ROIPooling pooled_h='1' pooled_w='2' spatial_scale='1'", "[1,1,2,4]~iota; [2,5]{0,0,0,3,1,-1,0,0,3,1}",
     "[2,1,1,2]{5,7,0,0}"},
    {"PSROIPooling output_dim='1' group_size='1' spatial_scale='1'", "[1,1,2,2]~iota; [1,5]{0,0,0,1,1}",
     "[1,1,1,1]{1.5}"},
    {"PSROIPooling mode='bilinear_deformable' output_dim='1' spatial_scale='1' spatial_bins_x='2' "
     "trans_std='0.5'",
     "[1,1,4,4]~iota; [1,5]{0,1,1,2,2}; [1,2,1,1]{1,0}", "[1,1,1,1]{4}"},
    {"RegionYolo coords='4' classes='2' num='1' axis='1' end_axis='3'", "[1,7,1,1]{0,0,3,4,0,1,1}",
     "[1,7]{0.5,0.5,3,4,0.5,0.5,0.5}"},
    {"RegionYolo coords='4' classes='1' num='9' mask='0' do_softmax='0'", "[1,6,1,1]{0,0,3,4,0,0}",
     "[1,6,1,1]{0.5,0.5,3,4,0.5,0.5}"},
    {"ReorgYolo stride='2'", "[1,4,2,2]~iota", "[1,16,1,1]{0,2,8,10,1,3,9,11,4,6,12,14,5,7,13,15}"},
    /* The marker of step 0 is ignored, and the last one ends the sequence. */
    {"CTCGreedyDecoder", "[4,1,3]{9,0,0, 9,0,0, 0,9,0, 9,0,0}; [4,1]{0,1,1,0}", "[1,4,1,1]{0,1,-1,-1}"},
    {"NonMaxSuppression", "[1,2,4]{0,0,1,1,0,0,1,0.9}; [1,1,2]{0.5,0.9}; const i32[1]{2}; const [1]{0.5}",
     "i32[2,3]{0,0,1,-1,-1,-1}"},
};

int main(void) {
    return TEST_RUN_LEGACY_CASES(shapes) + TEST_RUN_LEGACY_CASES(indexing) + TEST_RUN_LEGACY_CASES(resizing) +
           TEST_RUN_LEGACY_CASES(detection);
}
