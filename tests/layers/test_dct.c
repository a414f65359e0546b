/* DctChannelSelect: worked values, shapes and invalid cases. */
#include "tests/support/harness.h"

#define FIRST_16 "0,1,8,16,9,2,3,10,17,24,32,25,18,11,4,5"
#define FIXED_MASKS                                                                                          \
    "const i32[4]{0,16,24,32}, const i32[32]{" FIRST_16 ", 0,1,8,16,9,2,3,10, 0,1,8,16,9,2,3,10}"

static const test_case values[] = {
    {"x = u8[1,1,8,8]{186 120 112 220 69 80 201 127  246 254 175 50 240 251 76 37  34 166 250 195 231 139 "
     "128 233"
     " 75 80 3 2 19 140 193 203  115 107 250 209 14 243 199 60  234 107 174 156 81 87 13 116"
     " 96 140 197 253 113 223 229 159  249 252 89 84 45 16 41 72};"
     "y = DctChannelSelect(x, const i32[2]{0,6}, const i32[6]{0,1,8,4,2,3}) block_size=4",
     "[1,6,2,2]{542 591.75 678 427.75  34.9953 -11.7687 -16.6842 -38.5317  -143 -75.75 -0.5 -82.75"
     " 166.9582 -42.6610 0.2570 53.9385  -38 -12.25 20 -97.75  -16.1191 -9.4670 32.8882 -49.2538}",
     .plan = "y.kernel=dct", .tolerance = 1e-6},
    {"x = u8[1,1,8,8]{195 165 82 30 154 60 175 195  5 54 247 218 191 211 239 76  46 183 102 99 19 175 108 252"
     " 35 46 161 252 38 225 195 174  154 10 87 24 201 12 188 1  122 89 115 46 43 205 232 55"
     " 51 48 222 222 130 173 63 0  123 102 102 212 145 80 87 212};"
     "DctChannelSelect(x, const i32[2]{0,16}, const i32[16]{" FIRST_16 "}) format=NCHW4 scale=10",
     "i8[1,4,1,1,4]{100 -12 7 7  -7 -7 -3 8  5 -7 -1 7  0 -2 -7 11}"},
    {"DctChannelSelect(u8[1,1,8,8]{255}, const i32[2]{0,3}, const i32[3]{0,1,63})", "[1,3,1,1]{2040,0,0}"},
    {"DctChannelSelect(u8[1,1,8,8]{255}, const i32[2]{0,4}, const i32[4]{0,1,8,63}) format=NCHW4 scale=10",
     "i8[1,1,1,1,4]{127,0,0,0}"},
    /* Coefficients 0 and 2 are 10 and -10: halves round away from zero. */
    {"DctChannelSelect(u8[1,1,4,4]{0,5,5,0, 0,5,5,0, 0,5,5,0, 0,5,5,0}, const i32[2]{0,4}, const "
     "i32[4]{0,2,1,0})"
     " block_size=4 format=NCHW4 scale=4",
     "i8[1,1,1,1,4]{3,-3,0,3}"},
    {"DctChannelSelect(u8[1,1,2,2]{1,2,3,4}) block_size=2", "[1,4,1,1]{5,-1,-2,0}"},
    /* An empty range, a repeat, and masks that only the run gives. */
    {"DctChannelSelect(u8[1,2,8,8]{3}, i32[3]{0,0,2}, i32[2]{0,0})", "[1,2,1,1]{24,24}"},
    {"DctChannelSelect(u8[2,3,8,16], const i32[0], const i32[0])", "[2,192,1,2]"},
    {"DctChannelSelect(u8[0,3,8,16])", "[0,192,1,2]"},
    {"x = u8[1,3,16,8]; a = DctChannelSelect(x) preset=fix_32_mask;"
     "b = DctChannelSelect(x, " FIXED_MASKS ") preset=fix_32_mask; Subtract(a, b)",
     "[1,32,2,1]{0}"},
    {"DctChannelSelect(u8[3,3,1024,768]) preset=fix_32_mask", "[3,32,128,96]",
     .force = "DctChannelSelect.kernel=dct", .tolerance = 2e-6},
};

#define WITH_MASKS(offsets, values) "DctChannelSelect(u8[1,2,8,8], const i32" offsets ", const i32" values ")"

static const test_case invalid[] = {
    {"DctChannelSelect([1,1,8,8])", .error = "must be u8"},
    {"DctChannelSelect(u8[1,8,8])", .error = "rank 4"},
    {"DctChannelSelect(u8[1,1,12,8])", .error = "multiples of the block size"},
    {"DctChannelSelect(u8[1,1,8,10]) block_size=4", .error = "multiples of the block size"},
    {"DctChannelSelect(u8[1,1,8,8]) block_size=0", .error = "block_size"},
    {"DctChannelSelect(u8[1,1,8,8]) format=NHWC", .error = "format"},
    {"DctChannelSelect(u8[1,1,8,8]) format=NCHW4", .error = "positive 'scale'"},
    {"DctChannelSelect(u8[1,1,8,8]) format=NCHW scale=10", .error = "takes no 'scale'"},
    {"DctChannelSelect(u8[1,1,8,8], const i32[2]{0,0})", .error = "come together"},
    {"DctChannelSelect(u8[1,1,8,8], const i64[2]{0,1}, const i64[1]{0})", .error = "i32 vector"},
    {WITH_MASKS("[2]{0,2}", "[2]{0}"), .error = "2 values for 2 channels"},
    {WITH_MASKS("[3]{1,1,2}", "[2]{0}"), .error = "must start at 0"},
    {WITH_MASKS("[3]{0,1,3}", "[2]{0}"), .error = "end at 2"},
    {WITH_MASKS("[3]{0,3,2}", "[2]{0}"), .error = "decreases"},
    {WITH_MASKS("[3]{0,1,2}", "[2]{0,64}"), .error = "mask_val 64"},
    {WITH_MASKS("[3]{0,1,2}", "[2]{-1,0}"), .error = "mask_val -1"},
    {WITH_MASKS("[3]{0,2,4}", "[4]{0}") " format=NCHW4 scale=1", .error = "multiple of 4"},
    {WITH_MASKS("[3]{0,4,6}", "[6]{0}") " format=NCHW4 scale=1", .error = "multiple of 4"},
    {"DctChannelSelect(u8[1,1,8,8]) preset=fix_32_mask", .error = "3 channels"},
    {"DctChannelSelect(u8[1,3,8,8], const i32[4]{0,16,24,32}, const i32[32]{0}) preset=fix_32_mask",
     .error = "not those of fix_32_mask"},
};

/* Up to 64 coefficients per channel, in multiples of `unit`. */
static const char *random_masks(uint64_t *seed, int channels, int block, int unit) {
    const char *offsets = "0";
    int64_t total = 0;
    for (int c = 0; c < channels; c++) {
        total += unit * test_random(seed, c == 0, 64 / unit);
        offsets = test_format("%s,%lld", offsets, (long long)total);
    }
    return test_format(", const i32[%d]{%s}, const i32[%lld]~0:%d", channels + 1, offsets, (long long)total,
                       block * block - 1);
}

static void check_shape(uint64_t *seed, int batch, int channels, int height, int width) {
    const int block = test_random(seed, 0, 2) ? 8 : 4;
    const bool masked = test_random(seed, 0, 2);
    for (int quantised = 0; quantised < 2; quantised++) {
        const char *graph =
            test_format("DctChannelSelect(u8[%d,%d,%d,%d]%s) block_size=%d %s", batch, channels, height,
                        width, masked ? random_masks(seed, channels, block, quantised ? 4 : 1) : "", block,
                        quantised ? "format=NCHW4 scale=10" : "");
        test_check(
            &(test_case){graph, .force = "DctChannelSelect.kernel=dct", .tolerance = quantised ? 1 : 1e-5});
    }
}

/* Every height and every width, but the long ones only beside short ones. */
static void shapes(void **state) {
    (void)state;
    static const int heights[] = {8, 16, 32, 512, 1024};
    static const int widths[] = {8, 16, 32, 56, 64, 72, 128, 136, 256, 512, 520, 1024};
    uint64_t seed = 1;
    for (int h = 0; h < TEST_LENGTH(heights); h++)
        for (int w = 0; w < TEST_LENGTH(widths) && heights[h] * widths[w] <= 16384; w++)
            check_shape(&seed, 1 + 2 * (int)test_random(&seed, 0, 1), 1 + 2 * (w % 2), heights[h], widths[w]);
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(shapes)};
    return TEST_RUN_CASES(values) + TEST_RUN_CASES(invalid) + cmocka_run_group_tests(sweeps, NULL, NULL);
}
