/* Prior boxes, and the layers that decode and suppress boxes. */
#include "tests/support/harness.h"

#define ONE_CELL "(const i64[2]{1,1}, const i64[2]{10,10}) "

static const test_case prior_cases[] = {
    {"PriorBox" ONE_CELL "min_size=2 max_size=8 aspect_ratio=1,4,4 flip=1 variance=1,2,3,4",
     .expect =
         "[2,16]{.4,.4,.6,.6, .3,.3,.7,.7, .3,.45,.7,.55, .45,.3,.55,.7, 1,2,3,4,1,2,3,4,1,2,3,4,1,2,3,4}"},
    {"PriorBox" ONE_CELL "min_size=2 max_size=8 aspect_ratio=4 variance=1 min_max_aspect_ratios_order=0",
     .expect = "[2,12]{.4,.4,.6,.6, .3,.45,.7,.55, .3,.3,.7,.7, 1,1,1,1,1,1,1,1,1,1,1,1}"},
    {"PriorBox" ONE_CELL "min_size=4 step=4 offset=0.25 clip=1", .expect = "[2,4]{0,0,.3,.3, .1,.1,.1,.1}"},
    {"PriorBox" ONE_CELL "min_size=.2,.4 aspect_ratio=4 scale_all_sizes=0 step=-1 offset=0.5 variance=1",
     .expect = "[2,12]{.4,.4,.6,.6, .3,.3,.7,.7, .3,.45,.7,.55, 1,1,1,1,1,1,1,1,1,1,1,1}"},
    {"PriorBox" ONE_CELL "fixed_size=4 density=2 variance=1",
     .expect = "[2,16]{.2,.2,.6,.6, .4,.2,.8,.6, .2,.4,.6,.8, .4,.4,.8,.8, 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1}"},
    {"PriorBoxClustered(const i64[2]{1,2}, const i64[2]{10,20}) width=4 height=20 offset=0.5 clip=0 "
     "variance=1",
     .expect = "[2,8]{.15,-.5,.35,1.5, .65,-.5,.85,1.5, 1,1,1,1,1,1,1,1}"},
    {"PriorBox" ONE_CELL "min_size=2 variance=1,2", .error = "variance"},
    {"PriorBox" ONE_CELL "fixed_size=4", .error = "density"},
    {"PriorBox" ONE_CELL "fixed_size=4 density=1000", .error = "boxes per cell"},
    {"PriorBox(const i64[1]{1}, const i64[2]{9,9}) min_size=2", .error = "feature map"},
    {"PriorBoxClustered" ONE_CELL "width=1,2 height=1", .error = "2 widths and 1 heights"},
};

/* Three priors, of which the first two overlap, and two classes besides the background. */
#define SSD                                                                                                  \
    "DetectionOutput([1,12]{0}, [1,9]{0,.8,.1, 0,.9,0, 0,.3,.6}, [1,1,12]{0,0,.5,.5, 0,0,.5,.4, "            \
    ".5,.5,1,1.5}) "                                                                                         \
    "normalized=1 variance_encoded_in_target=1 nms_threshold=0.5 confidence_threshold=0.1 "

static const test_case detection_cases[] = {
    {SSD "keep_top_k=4",
     .expect = "[1,1,4,7]{0,1,.9,0,0,.5,.4, 0,1,.3,.5,.5,1,1.5, 0,2,.6,.5,.5,1,1.5, -1,0,0,0,0,0,0}"},
    {SSD "keep_top_k=2 clip_after_nms=1", .expect = "[1,1,2,7]{0,1,.9,0,0,.5,.4, 0,2,.6,.5,.5,1,1}"},
    {SSD "keep_top_k=-1 top_k=1",
     .expect = "[1,1,3,7]{0,1,.9,0,0,.5,.4, 0,2,.6,.5,.5,1,1.5, -1,0,0,0,0,0,0}"},
    {SSD "keep_top_k=3 decrease_label_id=1",
     .expect = "[1,1,3,7]{0,0,.9,0,0,.5,.4, 0,1,.6,.5,.5,1,1.5, -1,0,0,0,0,0,0}"},
    {"DetectionOutput([1,4]{1,-1,0,0.6931472}, [1,2]{0,1}, [1,2,4]{0,0,1,1, .1,.2,1,1}) normalized=1 "
     "nms_threshold=0.5 "
     "keep_top_k=1 code_type=caffe.PriorBoxParameter.CENTER_SIZE",
     .expect = "[1,1,1,7]{0,1,1,.1,-.7,1.1,1.3}"},
    {"DetectionOutput([1,8]{0}, [1,4]{0,.5,0,.9}, [1,1,10]{0,2,2,4,4, -1,0,0,1,1}) normalized=0 "
     "input_width=10 "
     "input_height=20 variance_encoded_in_target=1 nms_threshold=0.5 keep_top_k=1",
     .expect = "[1,1,1,7]{0,1,.5,.2,.1,.4,.2}"},
    {"DetectionOutput([2,800], [2,600]~0:1, [1,2,800]~0:1) normalized=1 nms_threshold=0.3 keep_top_k=150",
     .expect = "[1,1,300,7]"},
    {SSD "share_location=0", .error = "the offsets"},
    {"DetectionOutput([1,4], [1,2], [1,1,4]) normalized=1 nms_threshold=0.5", .error = "the priors"},
    {"DetectionOutput([1,4], [1,2], [1,2,4], [1,2]) normalized=1 nms_threshold=0.5", .error = "3 or 5"},
    {"DetectionOutput-1([1,4], [1,2], [1,2,4]) normalized=1 nms_threshold=0.5 num_classes=3",
     .error = "the scores"},
};

#define RPN " base_size=16 feat_stride=16 min_size=1 ratio=1 scale=1 pre_nms_topn=99 nms_thresh=0.5 "

static const test_case proposal_cases[] = {
    {"r, s = Proposal([1,2,1,2]{0,0,.3,.7}, [1,4,1,2]{0}, [3]{16,30,1})" RPN "post_nms_topn=3",
     .expect = "[3,5]{0,16,0,29,15, 0,0,0,16,15, -1,0,0,0,0}; [3]{.7,.3,0}"},
    {"Proposal([2,2,9,11]~0:1, [2,4,9,11], [3]{144,176,1})" RPN "post_nms_topn=70", .expect = "[140,5]"},
    {"Proposal([1,4,1,1], [1,8,1,1], [3])" RPN "post_nms_topn=3", .error = "1 ratios and 1 scales"},
    {"Proposal([1,2,1,1], [1,4,1,2], [3])" RPN "post_nms_topn=3", .error = "the offsets"},
    {"Proposal([1,2,1,1], [1,4,1,1], [2])" RPN "post_nms_topn=3", .error = "image info"},
};

/* The first two boxes overlap by a half; the third has its corners exchanged. */
#define BOXES "([1,3,4]{0,0,1,2, 0,0,1,1, 6,6,5,5}, [1,2,3]{.9,.8,.1, .2,.7,.3}"
#define LIMITS ", const i64[]{9}, []{0.4}, []{0.15}"

static const test_case suppression_cases[] = {
    {"i, s, n = NonMaxSuppression" BOXES LIMITS ")",
     .expect = "i64[3,3]{0,0,0, 0,1,1, 0,1,2}; [3,3]{0,0,.9, 0,1,.7, 0,1,.3}; i64[1]{3}"},
    {"NonMaxSuppression" BOXES ", i64[]{9}, []{0.6}) sort_result_descending=0 output_type=i32",
     .expect = "i32[6,3]{0,0,0, 0,0,1, 0,0,2, 0,1,1, 0,1,2, 0,1,0}"},
    {"i, s = NonMaxSuppression" BOXES ", const i64[]{2}, []{0.4}, []{0.45}, []{0.5})",
     .expect = "i64[3,3]{0,0,0, 0,1,1, 0,0,1}; [3,3]{0,0,.9, 0,1,.7, 0,0,.62304063}"},
    {"i, s = NonMaxSuppression([1,2,4]{1,1,1,1, 2,2,2,2}, [1,1,2]{.5,.25}, const i64[]{2}, []{0}, []{0}, "
     "[]{1})",
     .expect = "i64[2,3]{0,0,0, 0,0,1}; [2,3]{0,0,.5, 0,0,.25}"}, /* empty boxes overlap nothing */
    {"NonMaxSuppression-4" BOXES ", const i64[]{2}, []{0.4}, []{0.5})", .expect = "i64[2,3]{0,0,0, 0,1,1}"},
    {"NonMaxSuppression-1" BOXES ", const i64[]{1})", .expect = "i64[2,3]{0,0,0, 0,1,1}"},
    /* An overlap that equals the threshold does not suppress, so one of 0 keeps boxes that lie apart. */
    {"NonMaxSuppression" BOXES ", const i64[]{9}, []{0.5}, []{0.5})",
     .expect = "i64[3,3]{0,0,0, 0,0,1, 0,1,1}"},
    {"NonMaxSuppression" BOXES ", const i64[]{9}, []{0}, []{0.25})",
     .expect = "i64[3,3]{0,0,0, 0,1,1, 0,1,2}"},
    {"d, i, n = MulticlassNms" BOXES ") iou_threshold=0.5 score_threshold=0.75",
     .expect = "[2,6]{0,.9,0,0,1,2, 0,.8,0,0,1,1}"},
    {"NonMaxSuppression" BOXES ")", .expect = "i64[0,3]"},
    {"NonMaxSuppression([1,0,4], [1,2,0]" LIMITS ")", .expect = "i64[0,3]"},
    {"NonMaxSuppression([2,150,4], [2,3,150], const i64[]{99}, []{0.3})"},
    {"NonMaxSuppression([1,3,4], [1,2,4])", .error = "do not suit"},
    {"NonMaxSuppression" BOXES ", const i64[]{2}, [2])", .error = "one number"},

    {"d, i, n = MulticlassNms" BOXES ") iou_threshold=0.4 keep_top_k=2 sort_result_type=score",
     .expect = "[2,6]{0,.9,0,0,1,2, 1,.7,0,0,1,1}; i64[2,1]{0,1}; i64[1]{2}"},
    {"d, i, n = MulticlassNms([1,2,4]{0,0,1,1, 0,0,1,1}, [1,2]{.5,.6}, i32[2]{1,1}) iou_threshold=0.4",
     .expect = "[2,6]{0,.5,0,0,1,1, 0,.6,0,0,1,1}; i64[2,1]{0,1}; i64[2]{1,1}"},
    {"d, i, n = MulticlassNms([1,2,4], [1,2], i32[2]{1,2})", .error = "box count"},
    {"d, i, n = MatrixNms" BOXES ") background_class=1 post_threshold=0.2",
     .expect = "[2,6]{0,.9,0,0,1,2, 0,.4,0,0,1,1}; i64[2,1]{0,1}; i64[1]{2}"},
    {"d, i, n = MatrixNms" BOXES ") output_type=u8", .error = "output_type"},
};

static const test_case yolo_cases[] = {
    {"RegionYolo([1,7,1,1]{0,0,3,4,0,1,1}) coords=4 classes=2 num=1 axis=1 end_axis=3",
     .expect = "[1,7]{.5,.5,3,4,.5,.5,.5}"},
    {"RegionYolo([1,6,1,1]{0,0,3,4,0,1.0986123}) coords=4 classes=1 num=9 mask=4 do_softmax=0",
     .expect = "[1,6,1,1]{.5,.5,3,4,.5,.75}"},
    {"RegionYolo([2,16,5,7]) coords=4 classes=3 num=2 axis=1 end_axis=-1", .expect = "[2,560]"},
    {"RegionYolo([2,16,5,7]) coords=4 classes=3 mask=0,1 do_softmax=0", .expect = "[2,16,5,7]"},
    {"RegionYolo([1,8,1,1]) coords=4 classes=2 num=1", .error = "channels"},
    {"ReorgYolo([1,4,2,2]~iota) stride=2", .expect = "[1,16,1,1]{0,2,8,10, 1,3,9,11, 4,6,12,14, 5,7,13,15}"},
    {"ReorgYolo([1,4,3,2]) stride=2", .error = "stride"},
};

int main(void) {
    return TEST_RUN_CASES(prior_cases) + TEST_RUN_CASES(detection_cases) + TEST_RUN_CASES(proposal_cases) +
           TEST_RUN_CASES(suppression_cases) + TEST_RUN_CASES(yolo_cases);
}
