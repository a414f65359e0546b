/* Fourier transforms. */
#include "tests/support/harness.h"

static const test_case cases[] = {
    {"DFT([4,2]{0,0,1,0,0,0,0,0}, const i64[1]{0})", .expect = "[4,2]{1,0,0,-1,-1,0,0,1}"},
    {"IDFT([3,2]{3,0,0,0,0,0}, const i64[1]{-1})", .expect = "[3,2]{1,0,1,0,1,0}"},
    {"RDFT([2]{1,2}, const i64[1]{0}, const i64[1]{3})", .expect = "[2,2]{3,0,0,-1.732051}"},
    {"k = const i64[2]{0,1}; s = RDFT([3,6]~iota, k); IRDFT(s, k)", .expect = "[3,6]~iota"},
    {"k = const i64[2]{1,0}; n = const i64[2]{-1,5}; s = RDFT([5,3]~iota, k, n); IRDFT(s, k, n)",
     .expect = "[5,3]~iota"},
    {"STFT([4]{1,2,4,8}, [2]{1}, const i64[]{2}, const i64[]{2})", .expect = "[2,2,2]{3,0,-1,0,12,0,-4,0}"},
    {"w = [5]~1:2; n = const i64[]{5}; h = const i64[]{2}; s = STFT([2,11]~iota, w, n, h) "
     "transpose_frames=true;"
     "ISTFT(s, w, n, h)",
     .expect = "[2,11]~iota"},

    {"DFT([4,3], const i64[1]{0})", .error = "not the shape of a signal"},
    {"DFT([4,4,2], const i64[2]{0,-2})", .error = "twice"},
    {"IRDFT([1,2], const i64[1]{0})", .error = "not positive"},
    {"STFT([4], [2], const i64[]{5}, const i64[]{1})", .error = "shorter than a frame"},
    {"STFT([4], [2], const i64[]{2}, const i64[]{0})", .error = "must be positive"},
    {"ISTFT([4,3,2], [4], const i64[]{4}, const i64[]{1})", .error = "not the shape of spectra"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
