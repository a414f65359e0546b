/* Greedy CTC decoding, and the CTC loss. */
#include "tests/support/harness.h"

/* The best classes are 0, 0, 2, 0, 1; the last step has a tie. */
#define SCORES "{1,0,0, 1,0,0, 0,0,1, 1,0,0, 0,1,1}"

static const test_case cases[] = {
    {"CTCGreedyDecoder([5,1,3]" SCORES ", [5,1]{1})", .expect = "[1,5,1,1]{0,0,1,-1,-1}"},
    {"CTCGreedyDecoder([5,1,3]" SCORES ", [5,1]{1}) ctc_merge_repeated=false",
     .expect = "[1,5,1,1]{0,0,0,1,-1}"},
    {"CTCGreedyDecoder([5,1,3]" SCORES ", [5,1]{1,1,1,0,1})", .expect = "[1,5,1,1]{0,-1,-1,-1,-1}"},
    {"CTCGreedyDecoder([2,2,3]{1,0,0, 0,1,0, 0,1,0, 1,0,0}, [2,2]{1,1,1,0})",
     .expect = "[2,2,1,1]{0,1,1,-1}"},
    {"CTCGreedyDecoder([5,1,3], [1,5])", .error = "the mask"},
    {"CTCGreedyDecoder([5,1,0], [5,1])", .error = "no classes"},

    {"c, n = CTCGreedyDecoderSeqLen([1,5,3]" SCORES ", i32[1]{4})",
     .expect = "i32[1,5]{0,0,-1,-1,-1}; i32[1]{2}"},
    {"c, n = CTCGreedyDecoderSeqLen([1,5,3]" SCORES ", i64[1]{5}, i64[]{0}) classes_index_type=i64",
     .expect = "i64[1,5]{2,1,-1,-1,-1}; i32[1]{2}"},
    {"c, n = CTCGreedyDecoderSeqLen([1,5,3], i32[1]{6})", .error = "outside 0 to 5"},
    {"c, n = CTCGreedyDecoderSeqLen([1,5,3], i32[2]{1})", .error = "the lengths"},

    /* Of the eight paths of three steps, six spell "0" and one "00"; without merging, three spell each. */
    {"CTCLoss([3,3,2]{0}, i32[3]{3}, i32[3,3]{0}, i32[3]{1,2,3})", .expect = "[3]{0.2876821,2.0794415,inf}"},
    {"CTCLoss([2,3,2]{0}, i32[2]{3}, i32[2,3]{0}, i32[2]{1,2}) ctc_merge_repeated=false",
     .expect = "[2]{0.9808293}"},
    {"CTCLoss([1,3,2]{0}, i64[1]{3}, i64[1,2]{1}, i64[1]{2}, i64[]{0}) preprocess_collapse_repeated=true",
     .expect = "[1]{0.2876821}"},
    {"CTCLoss([2,3,2]{0}, i32[2]{0,2}, i32[2,3]{0}, i32[2]{0})", .expect = "[2]{0,1.3862944}"},
    {"CTCLoss([5,40,37]~-9:9, i32[5]~30:40, i32[5,12]~0:35, i32[5]~0:12) unique=true"},
    {"CTCLoss([1,3,2], i32[1]{3}, i32[1,3]{2}, i32[1]{1})", .error = "the label 2 is outside 0 to 1"},
    {"CTCLoss([1,3,2], i32[1]{4}, i32[1,3]{0}, i32[1]{1})", .error = "steps 4 is outside"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
