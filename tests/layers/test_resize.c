/* Resample and Interpolate. */
#include "tests/support/harness.h"

#define NEAREST " type=caffe.ResampleParameter.NEAREST "
#define LINEAR " type=caffe.ResampleParameter.LINEAR "
#define FIRST_ROW "; Slice(y, const i64[1]{0}, const i64[1]{1}, const i64[1]{1}, const i64[1]{2})"
#define RAMP "y = Resample([1,1,10,20]~iota) sizes=2,5"

static const test_case resample_cases[] = {
    {"Resample([1,1,1,2]{0,8}) sizes=1,8" LINEAR, .expect = "[1,1,1,8]{0,0,1,3,5,7,8,8}"},
    {"Resample([1,1,1,4]~iota) sizes=1,2 antialias=1" LINEAR, .expect = "[1,1,1,2]{0.7142857,2.2857143}"},
    {"Resample([1,1,1,3]~iota) sizes=1,5" NEAREST, .expect = "[1,1,1,5]{0,0,1,2,2}"},
    {RAMP NEAREST FIRST_ROW, .expect = "[1,1,1,5]{42,46,50,54,58}"},
    {RAMP LINEAR "crossed=1" FIRST_ROW, .expect = "[1,1,1,5]{32,36,40,44,48}"},
    {RAMP LINEAR FIRST_ROW, .expect = "[1,1,1,5]{41.5,45.5,49.5,53.5,57.5}"},
    {RAMP LINEAR "antialias=1 crossed=1" FIRST_ROW,
     .expect = "[1,1,1,5]{45.6146,49.4146,53.4146,57.4146,60.8762}", .tolerance = 2e-6},
    {RAMP LINEAR "antialias=1" FIRST_ROW, .expect = "[1,1,1,5]{50.9838,54.5909,58.5909,62.5909,66.1981}",
     .tolerance = 2e-6},
    {"Resample([1,1,4,2]{1}) sizes=2,8 antialias=1" LINEAR,
     .expect = "[1,1,2,8]{0,1,1,0,0,1,1,0, 0,1,1,0,0,1,1,0}"},
    /* Output 20 lies exactly between the inputs. */
    {"y = Resample([1,1,1,2]{0,1}) sizes=1,41" NEAREST "; Gather(y, const i64[2]{19,20}, const i64[]{3})",
     .expect = "[1,1,1,2]{0,1}"},
    {"Resample(u8[1,1,1,2]{0,2}) sizes=1,4" LINEAR, .expect = "u8[1,1,1,4]{0,1,2,2}"},
    {"Resample([1,2,3,5]) factor=1.5" NEAREST, .expect = "[1,2,5,8]"},
    {"Resample([1,2,4,6,9]) ratio=1,2,3,2,2,3" LINEAR, .expect = "[1,2,2,9,6]"},
    {"Resample([0,2,3,5]) factor=2" LINEAR, .expect = "[0,2,6,10]"},

    {"a = Convolution([1,16,8,8], const [16,16,3,3]); b = ReLU(a); y = Resample(b) factor=2" LINEAR
     "; Convolution(y, const [16,16,3,3])",
     .plan = "y.offered=plain,channels-last,blocked"},
    {"Resample([2,3,5]) factor=2" NEAREST, .error = "rank 4 or 5"},
    {"Resample([1,1,2,2]) sizes=0,2" NEAREST, .error = "sizes"},
    {"Resample([1,1,0,2]) sizes=2,2" NEAREST, .error = "below 1"},
    {"Resample([1,1,2,2])" NEAREST, .error = "factor"},
    {"Resample([1,1,2,2]) factor=2 antialias=2" LINEAR, .error = "antialias"},
    {"Resample([1,1,2,2]) factor=2 type=box", .error = "type"},
    {"Resample([1,1,2,2]) factor=1e30" NEAREST, .error = "cannot resize"},
    {"Resample([1,1,2,2]) factor=2 type=caffe.ResampleParameter.CUBIC", .error = "CUBIC",
     .status = IRR_ERROR_UNSUPPORTED},
};

#define TO(size) ", const i64[1]{" #size "}, const i64[1]{0}) "
#define BY " coordinate_transformation_mode="

static const test_case interpolate_cases[] = {
    {"Interpolate([2]{0,8}" TO(5) "mode=linear_onnx" BY "align_corners", .expect = "[5]{0,2,4,6,8}"},
    {"Interpolate([2]{0,8}" TO(4) "mode=linear_onnx" BY "asymmetric", .expect = "[4]{0,4,8,8}"},
    {"Interpolate([2]{0,8}" TO(4) "mode=linear_onnx" BY "half_pixel", .expect = "[4]{0,2,6,8}"},
    {"Interpolate([2]{0,8}" TO(4) "mode=linear_onnx" BY "tf_half_pixel_for_nn", .expect = "[4]{2,6,8,8}"},
    {"Interpolate([2]{3,8}" TO(1) "mode=linear_onnx" BY "pytorch_half_pixel", .expect = "[1]{3}"},
    {"Interpolate([4]~iota" TO(2) "mode=linear antialias=true", .expect = "[2]{0.7142857,2.2857143}"},
    {"Interpolate([4]~iota" TO(2) "mode=bilinear_pillow", .expect = "[2]{0.7142857,2.2857143}"},
    {"Interpolate([4]{0,1,0,0}" TO(2) "mode=cubic cube_coeff=-0.5", .expect = "[2]{0.5625,-0.0625}"},
    {"Interpolate([4]~iota" TO(2) "mode=nearest nearest_mode=round_prefer_floor", .expect = "[2]{0,2}"},
    {"Interpolate([4]~iota" TO(2) "mode=nearest nearest_mode=round_prefer_ceil", .expect = "[2]{1,3}"},
    {"Interpolate([2]~iota" TO(4) "mode=nearest nearest_mode=ceil" BY "asymmetric", .expect = "[4]{0,1,1,1}"},
    {"Interpolate([5]~iota" TO(2) "mode=nearest nearest_mode=simple" BY "asymmetric", .expect = "[2]{0,3}"},
    {"Interpolate([1]{8}" TO(3) "mode=linear_onnx pads_begin=1" BY "align_corners", .expect = "[3]{0,4,8}"},
    {"Interpolate([4]{9,0,8,9}" TO(3) "mode=linear_onnx pads_begin=-1 pads_end=-1" BY "align_corners",
     .expect = "[3]{0,4,8}"},
    {"Interpolate(i32[2]{7,-9}, [1]{2}) mode=nearest shape_calculation_mode=scales",
     .expect = "i32[4]{7,7,-9,-9}"},
    {"Interpolate-4([1,3], const i64[2]{9,9}, const [2]{2,0.3333333}) mode=nearest "
     "shape_calculation_mode=scales",
     .expect = "[2,1]"},
    {"Interpolate-1([1,1,1,2]{0,8}, const i64[2]{1,5}) mode=linear axes=2,3",
     .expect = "[1,1,1,5]{0,2,4,6,8}"},
    {"Interpolate-1([1,1,1,2]{0,8}, const i64[2]{1,4}) mode=linear axes=2,3 align_corners=0",
     .expect = "[1,1,1,4]{0,4,8,8}"},
    {"Interpolate([2,5,6,3], const i64[2]{9,4}, const i64[2]{1,2}) mode=cubic", .expect = "[2,9,4,3]"},
    {"Interpolate([2,3,4,5], const i64[4]{3,2,5,4}) mode=linear", .expect = "[3,2,5,4]"},
    /* Pillow's filter follows the sizes, 5 and 2, whatever scale they came from. */
    {"Interpolate([5]~iota, const [1]{0.55}) mode=bilinear_pillow shape_calculation_mode=scales",
     .expect = "[2]{1,3}"},
    /* Pillow cuts off the overshoot of the rows before it resizes the columns. */
    {"Interpolate(u8[2,2]{0,255,101,101}, const i64[2]{1,4}) mode=bicubic_pillow cube_coeff=-0.5",
     .expect = "u8[1,4]{51,77,152,178}"},

    /* Summed one by one in f32, these are off by 1e-4 and more. */
    {"Interpolate([1,1,400000]{0.1}, const i64[3]{1,1,1}) mode=bilinear_pillow", .expect = "[1,1,1]{0.1}",
     .tolerance = 1e-5},
    {"Interpolate([1,1,600,600,1]{0.1}, const i64[5]{1,1,1,1,1}) mode=linear antialias=true",
     .expect = "[1,1,1,1,1]{0.1}", .tolerance = 1e-5},
    {"Interpolate([1,9,700,17], const i64[4]{1,9,2,5}) mode=bicubic_pillow"},
    {"Interpolate([1,3,2,700], const i64[4]{1,3,3,2}) mode=bilinear_pillow"},

    /* A NaN stays within the filter's reach. */
    {"Interpolate([1,1,2,3]{1,nan,3, nan,nan,nan}, const i64[4]{1,1,3,5}) mode=linear_onnx" BY
     "align_corners",
     .expect = "[1,1,3,5]{1,nan,nan,nan,3, nan,nan,nan,nan,nan, nan,nan,nan,nan,nan}"},
    {"Interpolate([1,1,4]{1,1,1,nan}, const i64[3]{1,1,8}) mode=cubic",
     .expect = "[1,1,8]{1,1,1,nan,nan,nan,nan,nan}"},

    {"Interpolate([2]" TO(4), .error = "mode"},
    {"Interpolate([2]" TO(-4) "mode=nearest", .error = "cannot resize"},
    {"Interpolate([0]" TO(4) "mode=nearest", .error = "nothing to sample"},
    {"Interpolate([2]" TO(4) "mode=nearest pads_end=-2", .error = "crop all"},
    {"Interpolate([2,2], const i64[1]{4}) mode=nearest", .error = "1 sizes for 2 axes"},
    {"Interpolate([2,2], const i64[2]{4,4}, const i64[2]{1,-1}) mode=nearest", .error = "repeated"},
    {"Interpolate([2], const [1]{0}) mode=nearest shape_calculation_mode=scales", .error = "positive"},
    {"Interpolate-4([2], const i64[1]{4}) mode=nearest", .error = "2 inputs"},
};

static void kernels_match_the_reference(void **state) {
    (void)state;
    static const char *const modes[] = {"nearest", "linear_onnx", "cubic", "linear antialias=true"};
    static const char *const shapes[] = {
        "[2,3,4,9], const i64[4]{2,3,8,18}",   "[1,1,3,16], const i64[4]{1,1,12,64}",
        "[1,17,5,7], const i64[4]{1,17,3,17}", "[1,73,3,4], const i64[4]{1,73,4,5}",
        "[1,2,9,170], const i64[4]{1,2,2,17}", "[1,5,4,33], const i64[4]{1,5,4,31}",
        "[1,8,1,1], const i64[4]{1,8,5,5}",    "[1,4,3,6], const i64[4]{1,4,7,6}",
        "[2,9,21], const i64[3]{2,9,10}",      "[1,5,3,4,5], const i64[5]{1,5,5,2,11}",
    };
    for (int m = 0; m < TEST_LENGTH(modes); m++)
        for (int s = 0; s < TEST_LENGTH(shapes); s++)
            test_check_graph("Interpolate(%s) mode=%s", shapes[s], modes[m]);
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(kernels_match_the_reference)};
    return TEST_RUN_CASES(resample_cases) + TEST_RUN_CASES(interpolate_cases) +
           cmocka_run_group_tests(sweeps, NULL, NULL);
}
