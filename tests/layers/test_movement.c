/* Layers that move elements or change shapes, and the rewrites that simplify them. */
#include "tests/support/harness.h"

static const test_case shapes[] = {
    {"Reshape([2,3,4], const i64[2]{0,-1}) special_zero=true", .expect = "[2,12]",
     .plan = "Reshape.kernel=view"},
    {"Reshape([0,3,4], const i64[2]{0,-1}) special_zero=true", .expect = "[0,12]"},
    {"Reshape([2,3,4,5]@channels-last, i64[3]{2,3,20})", .expect = "[2,3,20]"},
    {"a = Squeeze([1,3,1]); b = Squeeze([1,3,1], const i64[1]{-1}); c = Unsqueeze([3], const i64[2]{2,0})",
     .expect = "[3]; [1,3]; [1,3,1]"},
    {"ShapeOf([?2,5]) output_type=i32", .expect = "i32[2]{2,5}"},
    {"Identity([2]{1,2})", .expect = "[2]{1,2}"},
    {"Transpose([2,3]~iota, const i64[0])", .expect = "[3,2]{0,3,1,4,2,5}"},
    {"Transpose([2,5,3,4]@channels-last, const i64[4]{0,2,3,1})", .plan = "Transpose.kernel=view Reorder=0"},
    {"Unsqueeze([3], const i64[3]{-1,0,-1})", .expect = "[1,3,1]"},
    {"Range(const f64[]{0}, const f64[]{0.3}, const f64[]{0.1}) output_type=f32", .expect = "[3]{0,0.1,0.2}"},
    {"Range(i32[]{5}, i32[]{-2}, i32[]{-3})", .expect = "i32[3]{5,2,-1}"},
    {"Range([]{0}, []{1}, []{0.4}) output_type=f32", .expect = "[3]{0,0.4,0.8}"},
    {"Eye(const i64[]{2}, const i64[]{3}, i64[]{1}) output_type=i32", .expect = "i32[2,3]{0,1,0,0,0,1}"},
    {"OneHot(i32[3]{1,-1,0}, const i64[]{2}, []{5}, []{1}) axis=0", .expect = "[2,3]{1,1,5,5,1,1}"},

    {"Reshape([2,3], const i64[1]{5})", .error = "cannot reshape"},
    {"Reshape([2,3], const i64[2]{-1,-1})", .error = "one -1"},
    {"Reshape([6], const i64[2]{6,0}) special_zero=true", .error = "no such axis"},
    {"Squeeze([1,3], const i64[1]{2})", .error = "out of range"},
    {"Unsqueeze([3], const i64[2]{0,-3})", .error = "both ends"},
    {"ShapeOf([3]) output_type=f32", .error = "i32 or i64"},
    {"Transpose([2,3], const i64[2]{1,1})", .error = "twice"},
    {"Range(i32[]{0}, i32[]{5}, i32[]{0})", .error = "step is 0"},
    {"Range([]{0}, []{1e30}, []{1e-30})", .error = "dimension", .status = IRR_ERROR_LIMIT},
    {"Eye(const i64[]{-2}, const i64[]{3}, i64[]{1})", .error = "negative"},
    {"OneHot(i32[3], const i64[]{-2}, [], [])", .error = "negative"},
};

static const test_case parts[] = {
    {"Concat([2,1]{1,2}, [2,0], [2,2]{3,4,5,6}) axis=-1", .expect = "[2,3]{1,3,4,2,5,6}"},
    {"a = ReLU([2,16,3,5]); b = Abs([2,5,3,5]); c = Concat(a, b) axis=1; d = Exp([2,16,3,5]); Concat(d, c, "
     "a) axis=1"},
    {"a = ReLU([1,3,2,5]); b = Abs([1,3,4,5]); c = Concat(a, b) axis=2; d = Exp([1,2,6,5]); Concat(d, c) "
     "axis=1"},
    {"a, b = Split([2,2]~iota, const i64[]{1}) num_splits=2", .expect = "[2,1]{0,2}; [2,1]{1,3}"},
    {"a, b = VariadicSplit([3]~iota, const i64[]{0}, const i64[2]{-1,1})", .expect = "[2]{0,1}; [1]{2}"},
    {"x = Abs([2,21,3,5]); a, b = VariadicSplit(x, const i64[]{1}, const i64[2]{16,5}); c = Exp(a); d = "
     "Tanh(b)"},
    {"b = const i64[1]{-9}; e = const i64[1]{-99}; s = const i64[1]{-1}; x = [3]{4,5,6}; p = Slice(x, b, e, "
     "s);"
     "q = StridedSlice(x, b, e, s); r = Slice([0], b, e, s); t = Slice(x, b, const i64[1]{0}, s)",
     .expect = "[1]{4}; [1]{4}; [0]; [0]"},
    {"Slice([6]~iota, const i64[1]{-2}, const i64[1]{-99}, const i64[1]{-2})", .expect = "[3]{4,2,0}"},
    {"x = Abs([1,9,6,5]); s = Slice(x, const i64[2]{2,1}, const i64[2]{7,4}, const i64[2]{1}, const "
     "i64[2]{1,2}); Exp(s)"},
    {"StridedSlice([2,3]~iota, const i64[3]{0,0,-1}, const i64[3]{0}) new_axis_mask=1 ellipsis_mask=0,1 "
     "shrink_axis_mask=0,0,1",
     .expect = "[1,2]{2,5}"},
    {"SliceScatter([4]{0}, [2]{1,2}, const i64[1]{3}, const i64[1]{0}, const i64[1]{-2})",
     .expect = "[4]{0,2,0,1}"},
    {"Reverse([2,2]~iota, const boolean[2]{1,0}) mode=mask", .expect = "[2,2]{2,3,0,1}"},
    {"ReverseSequence([2,3]~iota, i32[2]{2,3})", .expect = "[2,3]{1,0,2,5,4,3}"},
    {"Roll([2,3]~iota, const i64[]{1}, const i64[2]{0,1})", .expect = "[2,3]{5,3,4,2,0,1}"},
    {"x = [3]{1,2,3}; p = const i64[1]{2}; q = const i64[1]{-1}; a = Pad(x, p, q, []{9}); b = Pad(x, q, p) "
     "pad_mode=edge;"
     "c = Pad(x, p, p) pad_mode=reflect; d = Pad(x, p, q) pad_mode=symmetric",
     .expect = "[4]{9,9,1,2}; [4]{2,3,3,3}; [7]{3,2,1,2,3,2,1}; [4]{2,1,1,2}"},
    {"Pad([2,5,4,6], const i64[4]{0,1,2,3}, const i64[4]{1,2,0,1}) pad_mode=reflect"},
    {"Pad([0], const i64[1]{1}, const i64[1]{1})", .expect = "[2]{0}"},
    {"Tile([2]{1,2}, const i64[2]{2,2})", .expect = "[2,4]{1,2,1,2,1,2,1,2}"},
    {"Tile([3,1,2], const i64[4]{2,3,4,1})"},
    {"Broadcast([2]{1,2}, const i64[2]{2,3}, const i64[1]{0}) mode=explicit", .expect = "[2,3]{1,1,1,2,2,2}"},
    {"Broadcast([1,9,1,1], const i64[4]{2,1,3,5}) mode=bidirectional", .expect = "[2,9,3,5]"},

    {"Concat([2,3], [3,3]) axis=1", .error = "cannot join"},
    {"Concat([2], i32[2]) axis=0", .error = "input 1 is i32"},
    {"a, b = Split([3], const i64[]{0})", .error = "add up to"},
    {"a, b = VariadicSplit([3], const i64[]{0}, const i64[2]{4,-1})", .error = "add up to"},
    {"Slice([6], const i64[1]{0}, const i64[1]{3}, const i64[1]{0})", .error = "step"},
    {"StridedSlice([3], const i64[1]{3}, const i64[1]{4}) shrink_axis_mask=1", .error = "outside"},
    {"StridedSlice([3], const i64[2]{0}, const i64[2]{1})", .error = "more axes"},
    {"SliceScatter([4], [3], const i64[1]{0}, const i64[1]{2}, const i64[1]{1})",
     .error = "must have shape [2]"},
    {"ReverseSequence([1,3], i32[1]{4})", .error = "length 4"},
    {"Roll([3], const i64[2]{1}, const i64[1]{0})", .error = "2 shifts"},
    {"Pad([3], const i64[1]{3}, const i64[1]{0}) pad_mode=reflect", .error = "too short"},
    {"Pad([3], const i64[2]{1}, const i64[1]{0})", .error = "must have 1 elements"},
    {"Tile([2], const i64[1]{4000000000000000000})", .error = "dimension"},
    {"Broadcast([2], const i64[1]{3})", .error = "cannot broadcast"},
    {"Broadcast([2,2], const i64[1]{2})", .error = "cannot be mapped"},
};

static const test_case shuffles[] = {
    {"x = [1,4,2]~iota; a = DepthToSpace(x) block_size=2; b = DepthToSpace(x) block_size=2 mode=depth_first",
     .expect = "[1,2,4]{0,4,1,5,2,6,3,7}; [1,2,4]{0,2,1,3,4,6,5,7}"},
    {"SpaceToDepth([1,2,4]~iota) block_size=2", .expect = "[1,4,2]{0,2,4,6,1,3,5,7}"},
    {"DepthToSpace([2,36,3,17]) block_size=2 mode=depth_first"},
    {"DepthToSpace([1,9,3,17]) block_size=3"},
    {"ShuffleChannels([1,6,1]~iota) group=2", .expect = "[1,6,1]{0,3,1,4,2,5}"},
    {"ShuffleChannels([2,58,3,3]) group=2"},
    {"SpaceToBatch([1,3,1]{1,2,3}, const i64[3]{1,2,1}, const i64[3]{0,1,0}, const i64[3]{0})",
     .expect = "[2,2,1]{0,2,1,3}"},
    {"BatchToSpace([2,2,1]{0,2,1,3}, const i64[3]{1,2,1}, const i64[3]{0,1,0}, const i64[3]{0})",
     .expect = "[1,3,1]{1,2,3}"},
    {"ExtractImagePatches([1,1,1,3]{1,2,3}) sizes=1,2 auto_pad=same_upper",
     .expect = "[1,2,1,3]{1,2,3,2,3,0}"},
    {"Col2Im([2,2]{1,2,10,20}, const i64[2]{1,3}, const i64[2]{1,2})", .expect = "[1,1,3]{1,12,20}"},

    {"DepthToSpace([1,6,2,2]) block_size=2", .error = "does not divide"},
    {"SpaceToDepth([1,6,2,2]) block_size=0", .error = "positive"},
    {"ShuffleChannels([1,5,2]) group=2", .error = "must divide"},
    {"SpaceToBatch([1,3], const i64[2]{1,2}, const i64[2]{0}, const i64[2]{0})", .error = "multiple"},
    {"BatchToSpace([3,3], const i64[2]{1,2}, const i64[2]{0}, const i64[2]{0})", .error = "multiple"},
    {"ExtractImagePatches([1,1,3,3]) sizes=0,2", .error = "sizes"},
    {"Col2Im([2,3], const i64[2]{1,3}, const i64[2]{1,2})", .error = "do not suit"},
};

static const test_case indexing[] = {
    {"Gather([3,2]~iota, i32[3]{2,-3,3}, const i64[]{0})", .expect = "[3,2]{4,5,0,1,0,0}"},
    {"Gather([2,3]~iota, i64[2]{2,0}, const i64[]{1}) batch_dims=1", .expect = "[2]{2,3}"},
    {"Gather([2,9,3,5], i32[2,4]~0:8, const i64[]{1}) batch_dims=1"},
    {"GatherElements([2,2]~iota, i32[1,2]{1,-2}) axis=0", .expect = "[1,2]{2,1}"},
    {"GatherND([2,2,2]~iota, i64[2,2]{1,0,0,-1})", .expect = "[2,2]{4,5,2,3}"},
    {"GatherTree(i32[3,1,2]{1,2,3,9,5,6}, i32[3,1,2]{0,0,1,0,1,0}, i32[1]{3}, i32[]{9})",
     .expect = "i32[3,1,2]{1,2,9,3,9,6}"},
    {"ScatterUpdate([2,3]{0}, i32[2]{2,2}, [2,2]{1,2,3,4}, const i64[]{1})", .expect = "[2,3]{0,0,2,0,0,4}"},
    {"x = Abs([3]{-1}); ScatterNDUpdate(x, i32[3,1]{0,-1,0}, [3]{1,2,4}) reduction=sum",
     .expect = "[3]{6,1,3}"},
    {"ScatterElementsUpdate(i32[3]{7}, i32[3]{0,0,2}, i32[3]{-1,-2,4}, const i64[]{0}) reduction=mean "
     "use_init_val=false",
     .expect = "i32[3]{-2,7,4}"},
    {"EmbeddingBagPacked([3,1]{1,2,4}, i32[2,2]{0,1,2,2}) reduction=mean", .expect = "[2,1]{1.5,4}"},
    {"EmbeddingBagOffsetsSum([3]{1,2,4}, i32[3]{0,1,2}, i32[3]{0,2,2}, i32[]{1}, [3]{1,10,100})",
     .expect = "[3]{21,2,400}"},
    {"EmbeddingSegmentsSum([3]{1,2,4}, i32[3]{0,1,2}, i32[3]{0,2,2}, const i32[]{4})",
     .expect = "[4]{1,0,6,0}"},

    {"Gather-7([3], i32[1]{3}, const i64[]{0})", .error = "index 3 is outside"},
    {"Gather([2,3], i32[3], const i64[]{1}) batch_dims=1", .error = "batch axis"},
    {"GatherElements([2,2], i32[1,2]{0,2}) axis=0", .error = "index 2 is outside"},
    {"GatherElements([2,2], i32[1,3]{0}) axis=0", .error = "do not fit"},
    {"GatherND([2,3], i32[2]{0,-4})", .error = "index -4 is outside"},
    {"GatherND([2], i32[2]{0})", .error = "more axes"},
    {"GatherTree(i32[2,1,2], i32[2,1,2]{5}, i32[1]{2}, i32[])", .error = "not a beam"},
    {"ScatterUpdate([3], i32[1]{3}, [1], const i64[]{0})", .error = "outside"},
    {"ScatterNDUpdate([3,2], i32[1,1]{0}, [1,3])", .error = "must have shape [1,2]"},
    {"ScatterElementsUpdate([3], i32[1]{-4}, [1], const i64[]{0})", .error = "outside"},
    {"EmbeddingBagPackedSum([3,1], i32[1,1]{3})", .error = "outside"},
    {"EmbeddingBagPackedSum([1,2]{0.1}, i32[1,100000]{0})", .expect = "[1,2]{10000}", .tolerance = 1e-6},
    {"y = EmbeddingBagPacked(i64[2]{4611686018427387905,1}, i32[1,2]{0,1}) reduction=mean;"
     "Mod(y, const i64[]{10})",
     .expect = "i64[1]{3}"},
    {"y = ScatterElementsUpdate(i64[2]{-9007199254740993,-7}, i32[1]{0}, i64[1]{0}, const i64[]{0}) "
     "reduction=mean;"
     "Mod(y, const i64[]{10})",
     .expect = "i64[2]{-7,-7}"},
    {"EmbeddingBagOffsets([3], i32[2]{0}, i32[2]{0,3})", .error = "out of range"},
};

static const test_case rewrites[] = {
    {"a = Reshape([2,12,3,5], const i64[6]{2,3,2,2,3,5}); b = Transpose(a, const i64[6]{0,1,4,2,5,3});"
     "Reshape(b, const i64[4]{2,3,6,10})",
     .plan = "DepthToSpace=1 Transpose=0"},
    {"a = Reshape([2,12,3,5], const i64[6]{2,2,2,3,3,5}); b = Transpose(a, const i64[6]{0,3,4,1,5,2});"
     "Reshape(b, const i64[4]{2,3,6,10})",
     .plan = "DepthToSpace=1"},
    {"a = Reshape([2,12,3,5], const i64[6]{2,3,2,2,3,5}); b = Transpose(a, const i64[6]{0,1,4,2,5,3});"
     "Reshape(b, const i64[4]{2,3,10,6})",
     .plan = "DepthToSpace=0"},
    {"a = Reshape([1,3,4,6], const i64[6]{1,3,2,2,3,2}); b = Transpose(a, const i64[6]{0,1,3,5,2,4});"
     "Reshape(b, const i64[4]{1,12,2,3})",
     .plan = "SpaceToDepth=1"},
    {"a = Reshape([1,3,4,6], const i64[6]{1,3,2,2,3,2}); b = Transpose(a, const i64[6]{0,3,5,1,2,4});"
     "Reshape(b, const i64[4]{1,12,2,3})",
     .plan = "SpaceToDepth=1"},
    {"a = Reshape([1,6,2,5], const i64[5]{1,2,3,2,5}); b = Transpose(a, const i64[5]{0,2,1,3,4});"
     "Reshape(b, const i64[4]{1,6,2,5})",
     .plan = "ShuffleChannels=1"},
    {"y = Convolution([1,3,4,5], const [32,3,3,3]); a = Add(y, const [1,32,1,1]);"
     "b = DepthToSpace(a) block_size=2 mode=depth_first; ReLU(b)",
     .plan = "y.fused=Add+ReLU"},
    {"y = Convolution([1,3,4,5], const [72,3,1,1]); a = Tanh(y); DepthToSpace(a) block_size=3 "
     "mode=depth_first"},
    {"a = Transpose([2,3,4], const i64[3]{1,2,0}); Transpose(a, const i64[3]{0,2,1})", .plan = "Transpose=1"},
    {"a = Transpose([2,3,4], const i64[3]{1,2,0}); b = Transpose(a, const i64[3]{2,0,1}); Abs(b)",
     .plan = "Transpose=0"},
    {"a = Unsqueeze([2,3], const i64[]{0}); b = Squeeze(a); c = Multiply(b, const []{1}); Abs(c)",
     .plan = "nodes=3"},
};

static void test_transposes_around_the_tile(void **state) {
    (void)state;
    static const int sizes[] = {1, 2, 3, 4, 5, 8, 15, 16, 17, 70};
    static const char *const layouts[] = {"plain", "channels-last", "blocked4", "blocked8", "blocked16"};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        test_check_graph("Transpose([2,%d,37], const i64[3]{0,2,1})", sizes[i]);
        test_check_graph("Transpose([%d,%d], const i64[2]{1,0})", sizes[(i + 3) % TEST_LENGTH(sizes)],
                         sizes[i]);
        /* Each layout that Negative offers is forced in turn, and so reached by a Reorder. */
        test_check_graph("Negative([2,%d,3,7]@%s)", sizes[i], layouts[i % TEST_LENGTH(layouts)]);
        test_check_graph("Negative(%s[2,29,3]@%s)", i % 2 ? "i64" : "i8", layouts[i / 2]);
    }
    test_check_graph("Transpose([3,130,150], const i64[3]{2,0,1})");
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(test_transposes_around_the_tile)};
    return TEST_RUN_CASES(shapes) + TEST_RUN_CASES(parts) + TEST_RUN_CASES(shuffles) +
           TEST_RUN_CASES(indexing) + TEST_RUN_CASES(rewrites) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
