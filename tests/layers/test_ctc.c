/* Greedy CTC decoding. */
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
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
