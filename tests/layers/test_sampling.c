/* Layers that read a map at positions given by another input. */
#include "tests/support/harness.h"

#define MAP "([1,1,4,4]~iota, "

static const test_case region_cases[] = {
    {"ROIPooling" MAP "[3,5]{0,0,0,4,6, -1,0,0,6,6, 0,0,0,6,6}) pooled_h=1 pooled_w=2 spatial_scale=0.5",
     .expect = "[3,1,1,2]{13,14,0,0,0,0}"},
    {"ROIPooling([2,1,1,1]{5,6}, [5,5]{0,0,0,0,0, -1,0,0,0,0, 0,0,0,0,0, 1,0,0,0,0, -1,0,0,0,0}) pooled_h=1 "
     "pooled_w=1 spatial_scale=1",
     .expect = "[5,1,1,1]{5,0,0,6,0}"},
    {"ROIPooling" MAP "[1,5]{0,9,9,12,12}) pooled_h=1 pooled_w=1 spatial_scale=1", .expect = "[1,1,1,1]{0}"},
    {"ROIPooling" MAP "[1,5]{0,0,0,1,1}) pooled_h=1 pooled_w=3 spatial_scale=1 method=bilinear",
     .expect = "[1,1,1,3]{6,7.5,9}"},
    {"ROIPooling" MAP "[1,5]{1,0,0,1,1}) pooled_h=1 pooled_w=1 spatial_scale=1", .error = "batch lacks"},
    {"ROIPooling" MAP "[1,4]) pooled_h=1 pooled_w=1 spatial_scale=1", .error = "5 numbers"},
    {"ROIPooling" MAP "[1,5]) pooled_h=1 spatial_scale=1", .error = "pooled_w"},

    {"PSROIPooling([1,4,2,2]~iota, [1,5]{0,0,0,1,1}) output_dim=1 group_size=2 spatial_scale=1",
     .expect = "[1,1,2,2]{0,5,10,15}"},
    {"PSROIPooling([1,6,1,3]~iota, [1,5]{0,0,0,2,0}) output_dim=6 group_size=1 spatial_scale=1",
     .expect = "[1,6,1,1]{1,4,7,10,13,16}"},
    {"PSROIPooling([1,2,1,5]~iota, [1,5]{0,0,0,1,1}) output_dim=1 spatial_scale=1 mode=bilinear "
     "spatial_bins_x=2",
     .expect = "[1,1,1,1]{4.5}"},
    {"PSROIPooling([1,1,200,200]{0.1}, [1,5]{0,0,0,199,199}) output_dim=1 spatial_scale=1",
     .expect = "[1,1,1,1]{0.1}", .tolerance = 1e-5},
    {"PSROIPooling([1,3,2,2], [1,5]) output_dim=1 group_size=2 spatial_scale=1", .error = "4 channels"},
    {"DeformablePSROIPooling" MAP
     "[1,5]{0,1,1,2,2}, [1,2,1,1]{1,0}) output_dim=1 spatial_scale=1 spatial_bins_x=2 trans_std=0.5",
     .expect = "[1,1,1,1]{4}"},
    {"DeformablePSROIPooling" MAP "[1,5], [1,4,1,1]) output_dim=1 spatial_scale=1", .error = "the offsets"},

    {"ROIAlign" MAP "[1,4]{0,0,2,2}, i32[1]{0}) pooled_h=1 pooled_w=2 spatial_scale=1",
     .expect = "[1,1,1,2]{4.5,5.5}"},
    {"ROIAlign" MAP "[1,4]{0,0,2,2}, i32[1]{0}) pooled_h=1 pooled_w=1 spatial_scale=1 mode=max",
     .expect = "[1,1,1,1]{7.5}"},
    {"ROIAlign" MAP
     "[1,4]{0,0,2,2}, i32[1]{0}) pooled_h=1 pooled_w=1 spatial_scale=1 aligned_mode=half_pixel_for_nn",
     .expect = "[1,1,1,1]{2.5}"},
    {"ROIAlign" MAP "[1,4]{-1e9,-1e9,1e9,1e9}, i32[1]{0}) pooled_h=1 pooled_w=1 spatial_scale=1",
     .expect = "[1,1,1,1]{0}"},
    {"ROIAlign([1,2,200,200]{0.1}, [1,4]{0,0,200,200}, i32[1]{0}) pooled_h=1 pooled_w=1 spatial_scale=1",
     .expect = "[1,2,1,1]{0.1}", .tolerance = 1e-5},
    {"ROIAlign([1,1,2,1201]~iota, [1,4]{0,0,1200,1}, i32[1]{0}) pooled_h=1 pooled_w=2 spatial_scale=1",
     .expect = "[1,1,1,2]{900.5,1500.5}"},
    {"ROIAlign([1,131,5,5], [1,4]{0,0,4,4}, i32[1]{0}) pooled_h=1 pooled_w=2 spatial_scale=1 "
     "sampling_ratio=23"},
    {"ROIAlign" MAP
     "[1,4]{1,1,1,1}, i32[1]{0}) pooled_h=1 pooled_w=1 spatial_scale=1 aligned_mode=half_pixel",
     .expect = "[1,1,1,1]{0}"},
    {"ROIAlign" MAP "[0,4], i32[0]) pooled_h=2 pooled_w=2 spatial_scale=1", .expect = "[0,1,2,2]"},
    {"ROIAlign" MAP "[1,4], i32[1]{-1}) pooled_h=1 pooled_w=1 spatial_scale=1", .error = "batch lacks"},
    {"ROIAlign" MAP "[1,4], i32[2]) pooled_h=1 pooled_w=1 spatial_scale=1", .error = "batch indices"},
};

#define ROW "GridSample([1,1,1,3]{2,4,8}, [1,1,3,2]{0.5,0, 1.5,0, -3,0}) align_corners=1 "

static const test_case grid_cases[] = {
    {ROW, .expect = "[1,1,1,3]{6,4,0}"},
    {ROW "padding_mode=border", .expect = "[1,1,1,3]{6,8,2}"},
    {ROW "padding_mode=reflection", .expect = "[1,1,1,3]{6,6,8}"},
    {ROW "mode=nearest", .expect = "[1,1,1,3]{8,8,0}"},
    {ROW "mode=bicubic padding_mode=border", .expect = "[1,1,1,3]{6.1875,8.375,2}"},
    {"GridSample([1,1,1,2]{2,4}, [1,1,2,2]{-1,0, 1e30,0})", .expect = "[1,1,1,2]{1,0}"},
    {"GridSample([1,2,1,2]{nan,4, 1,nan}, [1,1,3,2]{-9,0, 0.5,0, 9,0})",
     .expect = "[1,2,1,3]{0,4,0, 0,nan,0}"},
    {"GridSample(u8[1,2,1,2]{0,9, 8,4}, [1,1,2,2]{0.5,0, 9,0}) align_corners=1",
     .expect = "u8[1,2,1,2]{7,0, 5,0}"},
    {"GridSample(i32[1,1,1,2]{3,16777217}, [1,1,1,2]{1,0}) mode=nearest align_corners=1",
     .expect = "i32[1,1,1,1]{16777217}"},
    {"GridSample([1,1,2,2], [2,1,1,2])", .error = "does not suit"},
    {"GridSample([1,1,0,2], [1,1,1,2])", .error = "no pixels"},
};

#define DEFORM "DeformableConvolution([1,1,1,3]{2,4,8}, "

static const test_case deformable_cases[] = {
    {DEFORM "[1,4,1,2], const [1,1,1,2])", .plan = "DeformableWindows=1 DeformableConvolution=0"},
    {DEFORM "[1,4,1,2]{0,0, .5,0, 0,0, 0,.5}, const [1,1,1,2]{1,10}) bilinear_interpolation_pad=1",
     .expect = "[1,1,1,2]{43,44}"},
    {DEFORM "[1,4,1,2]{0,0, .5,0, 0,0, 0,.5}, const [1,1,1,2]{1,10})", .expect = "[1,1,1,2]{43,84}"},
    {DEFORM "[1,4,1,2]{0}, [1,1,1,2]{1,10}, [1,2,1,2]{1,2,.5,0})", .expect = "[1,1,1,2]{22,8}"},
    {DEFORM "[1,4,1,3], const [1,1,1,2])", .error = "the offsets"},
    {DEFORM "[1,4,1,2], const [1,2,1,2])", .error = "the weights"},
    {DEFORM "[1,4,1,2], const [1,1,1,2], [1,1,1,2])", .error = "the mask"},
};

static void kernel_matches_the_reference(void **state) {
    (void)state;
    static const int channels[] = {1, 7, 16, 73};
    for (int i = 0; i < TEST_LENGTH(channels); i++) {
        const int c = channels[i];
        test_check_graph("GridSample([2,%d,4,5], [2,3,%d,2]~-2:2) padding_mode=border", c, c + 2);
        test_check_graph("GridSample([2,%d,4,5], [2,3,%d,2]~-2:2) align_corners=%d", c, c, i % 2);
        test_check_graph("GridSample([2,%d,4,5], [2,3,6,2]~-2:2) mode=bicubic padding_mode=reflection", c);
        test_check_graph("GridSample([1,2,%d,%d], [1,3,9,2]~-3:3) padding_mode=reflection", 1 + i % 3,
                         1 + i / 2);
        test_check_graph("ROIAlign([2,%d,6,7], [5,4]~0:8, i64[5]~0:1) pooled_h=2 pooled_w=3 spatial_scale=1",
                         c);
        test_check_graph(
            "ROIPooling([1,%d,6,7], [2,5]{0,1,1,5,4, 0,3,2,9,9}) pooled_h=2 pooled_w=3 spatial_scale=1", c);
        test_check_graph(
            "DeformableConvolution([2,%d,5,6], [2,36,3,3], const [6,%d,3,3], [2,18,3,3]) group=%d "
            "deformable_group=2 strides=2,2 pads_begin=1,1 pads_end=1,1",
            2 * c, 2 * c / (1 + i % 2), 1 + i % 2);
    }
    test_check_graph("ROIPooling([1,149,6,7], [1,5]{0,0.5,1.5,5,4}) pooled_h=2 pooled_w=3 spatial_scale=1");
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(kernel_matches_the_reference)};
    return TEST_RUN_CASES(region_cases) + TEST_RUN_CASES(grid_cases) + TEST_RUN_CASES(deformable_cases) +
           cmocka_run_group_tests(sweeps, NULL, NULL);
}
