/* Detectron's layers, GenerateProposals, and rotated boxes. */
#include "tests/support/harness.h"

/* The second anchor overlaps the first by 9/11, the third leaves a picture of 32 pixels, and the last is
 * tiny. */
#define ANCHORS "{0,0,10,10, 1,0,11,10, 20,20,40,30, 15,15,16,16}"
#define LIMITS " min_size=3 nms_threshold=0.5 pre_nms_count=9 post_nms_count=4"
#define SINGLE "r, s = ExperimentalDetectronGenerateProposalsSingleImage"
#define GRID "ExperimentalDetectronPriorGridGenerator"
#define DETECTIONS(rows)                                                                                     \
    "b, c, s = ExperimentalDetectronDetectionOutput([4,4]{0,0,9,9, 0,0,9,8, 20,0,29,9, 0,0,0,0}, "           \
    "[4,12]{0}, "                                                                                            \
    "[4,3]{1,0.5,0, 1,0.4,0.7, 1,0.6,0, 1,1,1}, [1,3]) score_threshold=0.1 nms_threshold=0.5 "               \
    "max_delta_log_wh=4 "                                                                                    \
    "post_nms_count=9 deltas_weights=10,10,5,5 max_detections_per_image=" #rows
#define PYRAMID "f, r = ExperimentalDetectronROIFeatureExtractor"
#define SUPPRESSED(boxes, threshold)                                                                         \
    "NMSRotated([1,2,5]{" boxes "}, [1,1,2]{0.9,0.8}, const i64[]{9}, []{" #threshold "}, []{0})"

static const test_case cases[] = {
    {"r, s, n = GenerateProposals([2,3]{32,32,1, 32,32,0}, [1,1,4,4]" ANCHORS ", [2,16,1,1]{0}, "
     "[2,4,1,1]{4,3,2,5, 1,2,3,4})" LIMITS,
     .expect =
         "[5,4]{0,0,10,10, 20,20,32,30, 15,15,16,16, 20,20,32,30, 1,0,11,10}; [5]{4,2,4,3,2}; i64[2]{2,3}"},
    {"r, s, n = GenerateProposals([1,3]{32,32,1}, [1,1,1,4]{0,0,10,10}, [1,4,1,1]{0.5,1,0.6931472,0}, "
     "[1,1,1,1]{1})" LIMITS,
     .expect = "[1,4]{0,10,20,20}"},
    {"r, s, n = GenerateProposals([1,3], [0,1,1,4], [1,4,0,1], [1,1,0,1])" LIMITS,
     .expect = "[0,4]; [0]; i64[1]{0}"},
    {"r, s, n = GenerateProposals([1,3], [1,1,2,4], [1,4,1,1], [1,1,1,1])" LIMITS, .error = "the anchors"},
    {SINGLE "([3]{32,32,1}, [4,4]" ANCHORS ", [16,1,1]{0}, [4,1,1]{4,3,2,5})" LIMITS,
     .expect = "[4,4]{0,0,10,10, 20,20,31,30, 15,15,16,16, 0,0,0,0}; [4]{4,2,0,0}"},
    {SINGLE "([3]{32,32,1}, [4,4]" ANCHORS ", [16,1,1]{0}, [4,1,1]{-1,-2,-3,-4})" LIMITS,
     .expect = "[4,4]{15,15,16,16, 0,0,10,10, 20,20,31,30, 0,0,0,0}; [4]{0,-1,-3,0}"},

    {"m = ReLU([1,1,1,2]); " GRID "(const [1,4]{-2,-1,2,1}, m, [1,3,8,16])",
     .expect = "[2,4]{2,3,6,5, 10,3,14,5}", .plan = "ReLU=0 " GRID "=0"},
    {GRID "([1,4]{0}, [1,1,1,2], [1,3,8,16]) flatten=false w=1 stride_y=2",
     .expect = "[1,2,1,4]{8,1,8,1, 0,0,0,0}"},
    {GRID "([1,4], [1,1,1,2], [1,3,8,16]) w=3", .error = "w"},
    {"ExperimentalDetectronTopKROIs([2,4]~iota, [2]{1,2}) max_rois=3",
     .expect = "[3,4]{4,5,6,7, 0,1,2,3, 0,0,0,0}"},

    {DETECTIONS(4),
     .expect = "[4,4]{20,0,29,9, 0,0,9,9, 0,0,9,8, 0,0,0,0}; i32[4]{1,1,2,0}; [4]{0.6,0.5,0.7,0}"},
    {DETECTIONS(3), .expect = "[3,4]; i32[3]{1,1,2}"},
    {DETECTIONS(2), .expect = "[2,4]{0,0,9,8, 20,0,29,9}; i32[2]{2,1}; [2]{0.7,0.6}"},

    {PYRAMID
     "([4,4]{0,0,111,111, 0,0,112,113, 0,0,900,900, 5,5,5,9}, [1,1,9,9]{1}, [1,1,9,9]{2}) output_size=1 "
     "sampling_ratio=2 pyramid_scales=16,128",
     .expect = "[4,1,1,1]{1,2,2,0}; [4,4]"},
    {PYRAMID "([9,4]~0:300, [1,19,20,20], [1,19,10,10]) output_size=3 pyramid_scales=16,32 aligned=true",
     .plan = "f.offered=channels-last,plain"},
    {PYRAMID "([1,4], [1,1,9,9], [1,1,9,9]) output_size=1 pyramid_scales=16", .error = "pyramid_scales"},

    /* A quarter turn of the map. */
    {"ROIAlignRotated([1,1,2,2]{1,2,3,4}, [1,5]{1,1,2,2,1.5707964}, i32[1]{0}) pooled_h=2 pooled_w=2 "
     "spatial_scale=1",
     .expect = "[1,1,2,2]{3,1,4,2}"},
    {"ROIAlignRotated([1,1,2,2]{1,2,3,4}, [1,5]{1,1,2,2,1.5707964}, i32[1]{0}) pooled_h=2 pooled_w=2 "
     "spatial_scale=1 "
     "clockwise_mode=true",
     .expect = "[1,1,2,2]{2,4,1,3}"},
    /* Of a million samples, 5 by 5 are on the map or within a pixel of it. */
    {"ROIAlignRotated([1,1,4,4]{1e6}, [3,5]{2.25,2.25,1e3,1e3,0, 0,0,1e30,1e30,1, nan,0,2,2,0}, i32[3]{0}) "
     "pooled_h=1 pooled_w=1 "
     "spatial_scale=1",
     .expect = "[3,1,1,1]{25,0,0}"},
    {"ROIAlignRotated([2,19,9,9], [7,5]~0:9, i32[7]~0:1) pooled_h=2 pooled_w=3 spatial_scale=1 "
     "sampling_ratio=3"},
    {"ROIAlignRotated([1,1,2,2], [1,5], i32[1]{1}) pooled_h=1 pooled_w=1 spatial_scale=1",
     .error = "image 1"},

    /* A square and its turn by 45 degrees overlap by 0.7071. */
    {SUPPRESSED("0,0,2,2,0, 0,0,2,2,0.7853982", 0.70), .expect = "i64[1,3]{0}"},
    {SUPPRESSED("0,0,2,2,0, 0,0,2,2,0.7853982", 0.71), .expect = "i64[2,3]{0,0,0, 0,0,1}"},
    {SUPPRESSED("5,7,2,3,1, 5,7,2,3,1", 0.99), .expect = "i64[1,3]{0}"},
    {SUPPRESSED("0,0,9,1,0.7853982, 2,2,1,1,0", 0.01), .expect = "i64[1,3]"},
    {SUPPRESSED("0,0,9,1,0.7853982, 2,2,1,1,0", 0.01) " clockwise=false", .expect = "i64[2,3]"},
    {"NMSRotated([1,2,4], [1,1,2], const i64[]{9}, []{0}, []{0})", .error = "[1,2,5]"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
