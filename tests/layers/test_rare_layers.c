/* Segments, histograms, video frames, grouped products and sparse attention. */
#include "tests/support/harness.h"

static const test_case cases[] = {
    {"SegmentMax([3,2]{1,-2,3,-4,5,6}, i32[3]{0,0,2}) fill_mode=zero", .expect = "[3,2]{3,-2,0,0,5,6}"},
    {"SegmentMax(i8[3]{1,2,3}, i64[3]{1,1,5}, const i32[]{3}) fill_mode=lowest",
     .expect = "i8[3]{-128,2,-128}"},
    {"SegmentMax([4,37], i32[4]{0,0,0,3}, i32[]{5})", .expect = "[5,37]"},
    {"SegmentMax([0,2], i32[0])", .expect = "[0,2]"},
    {"SegmentMax([2], i32[2]{1,0})", .error = "row 1 has 0"},
    {"SegmentMax([1], i64[1]{9223372036854775807})", .error = "limit"},

    {"p, v, e = SparseFillEmptyRows([3]{1,2,3}, i32[2]{4,3}, i32[3,2]{2,1, 0,2, 2,0}, []{9})",
     .expect = "i32[5,2]{0,2, 1,0, 2,0, 2,1, 3,0}; [5]{2,9,3,1,9}; bool[4]{0,1,0,1}"},
    {"p, v, e = SparseFillEmptyRows([0], i32[2]{1,3}, i32[0,2], []{9})",
     .expect = "i32[1,2]{0}; [1]{9}; bool[1]{1}"},
    {"p, v, e = SparseFillEmptyRows([1], i32[2]{4,3}, i32[1,2]{4,0}, [])", .error = "in row 4"},

    {"Histc([5]{0,1,2,2,4}) bins=4", .expect = "[4]{1,1,2,1}"},
    {"Histc([5]{-1,0,nan,2,3}) bins=2 min=0 max=2 preserve_input_type=false", .expect = "i32[2]{1,1}"},
    {"Histc(i32[2]{2}) bins=4", .expect = "i32[4]{0,0,2,0}"},
    {"Histc([2]{-3e38,3e38}) bins=2", .expect = "[2]{1,1}"},
    {"Histc([2]{0,nan})", .error = "min and max must be given"},
    {"Histc([2]) min=1 max=0", .error = "no bins"},

    {"ErfInv([6]{0,0.5,-0.999,1,-1,2})", .expect = "[6]{0,0.4769363,-2.326756,inf,-inf,nan}"},
    {"ErfInv([2,19,3,5])", .tolerance = 2e-6},

    {"RGBtoNV12(u8[1,2,2,3]{0,0,0, 255,255,255, 255,0,0, 255,0,0})",
     .expect = "u8[1,3,2,1]{16,235,82,82,109,184}"},
    {"y, uv = BGRtoNV12([1,2,2,3]{0,0,100, 0,0,100, 0,0,100, 0,0,100}) single_plane=false",
     .expect = "[1,2,2,1]{41.7}; [1,1,1,2]{113.2,171.9}"},
    {"RGBtoNV12(u8[1,3,2,3])", .error = "even size"},

    {"GroupedMatMul([4,2]{1,2, 3,4, 5,6, 7,8}, const [3,1,2]{1,10, 0,0, 100,1000}, i32[3]{1,1,3})",
     .expect = "[4,1]{21,4300,6500,0}"},
    {"GroupedMatMul([2,1,2]{1,2, 3,4}, [2,1,2]{1,10, 100,1000})", .expect = "[2,1,1]{21,4300}"},
    {"GroupedMatMul([45,530], const f16[3,35,530], i32[3]{1,6,45})", .plan = "GroupedMatMul.kernel=packed"},
    {"GroupedMatMul([4,2], [2,1,2], i32[2]{3,2})", .error = "group 1 ends at row 2"},

    /* Equal scores, so each query takes the mean: of its open block, and of the blocks that it lists. */
    {"SparseAttention([1,1,3,1]{0}, [1,1,5,1], [1,1,5,1]{1,2,4,8,16}, i32[1,1,3,2]{0,0, 0,0, 1,9}, "
     "i32[1,1,3]{2,0,2}) key_block_size=2",
     .expect = "[1,1,3,1]{2.333333,0,9.333333}"},
    {"SparseAttention([1,1,1,1]{0}, [1,1,4,1], [1,1,4,1]{1,2,4,8}, i32[1,1,1,1]{1}, i32[1,1,1]{1}, "
     "i32[1]{3}, []{1}, [1]{0}) "
     "key_block_size=2 causal=false",
     .expect = "[1,1,1,1]{4}"},
    {"SparseAttention([1,1,1,1], [1,1,4,1], [1,1,4,1], i32[1,1,1,1], i32[1,1,1], i32[1]{5}) key_block_size=2",
     .error = "key length 5"},
    {"SparseAttention([2,10,9,19], [2,2,41,19], [2,2,41,70], i32[2,1,5,6]~-1:12, i32[2,1,5]~0:7, "
     "i32[2]{41,23}) "
     "key_block_size=4 query_block_size=2",
     .plan = "SparseAttention.kernel=listed-attention"},
    {"b, n = SparseAttentionIndexer([1,1,4,1]{1,1,1,-1}, [1,3,1]{1,3,2}, i32[1]{6}) key_block_size=2 "
     "token_budget=4",
     .expect = "i32[1,1,4,2]{0,-1, 1,0, 1,0, 0,1}; i32[1,1,4]{1,2,2,2}"},
    /* The open block's (1, 0) and the new (3, 0) have the mean (2, 0), which takes the quarter turn of the
       first. */
    {"b, k, a = QSAPrepare([1,2,2]{3,0, 5,6}, [1,1,2]{7,8}, i32[1]{5}, [1,2,2]{9,9,1,2}, [1,2,2]{9,9,3,4}, "
     "[0], [1,1,2]{1,0}, "
     "[1,4]{0,0,1,1}) key_block_size=2",
     .expect = "[1,2,2]{7,8, 0,2}; [1,1,2]{5,6}; [1,4]{1,2,3,4}"},
    {"b, k, a = QSAPrepare([1,2,1]{1,5}, [1,0,1], i32[1]{2}, [0], [0], [1]{4}, [1,1,1], [0]) "
     "key_block_size=2",
     .expect = "[1,1,1]{4}"},
    {"b, k, a = QSAPrepare([1,2,1], [1,0,1], i32[1]{4}, [0], [0], [0], [1,1,1], [0]) key_block_size=2",
     .error = "key length 4"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
