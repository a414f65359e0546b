/* The element-wise kernels on the values at which they could go wrong, on each instruction set. */
#include "layers/kernels/elementwise/convert.h"
#include "layers/kernels/elementwise/map.h"
#include "runtime/base/features.h"
#include "runtime/base/tensor.h"
#include "tests/support/harness.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { COUNT = 4096 };

static const irr_isa isas[] = {IRR_ISA_PORTABLE, IRR_ISA_NEON, IRR_ISA_AVX2, IRR_ISA_AVX512};

static irr_features features_within(irr_isa cap) {
    irr_features features;
    assert_ok(irr_cpu_features(cap, &features));
    return features;
}

static const double edges[] = {0,      0.49999997, 0.5,    1,      1.5,   2,       2.5,      3,     10,
                               87.5,   89.2,       127.5,  128,    255,   255.5,   256,      32768, 65519,
                               65520,  65536,      3e-8,   6.1e-5, 1e-30, M_PI,    M_PI_2,   1e6,   4194304.5,
                               0x1p24, 0x1p31,     0x1p32, 0x1p63, 1e30,  FLT_MAX, INFINITY, NAN};
enum { EDGES = 2 * TEST_LENGTH(edges) };

static float edge(int i) {
    return (float)(i % 2 ? -edges[i / 2] : edges[i / 2]);
}

/* Of either sign, with a size from 2^-octaves to 2^octaves. */
static float spread(uint64_t *seed, int octaves) {
    return ldexpf((float)test_random(seed, -(1 << 24), 1 << 24),
                  (int)test_random(seed, -octaves, octaves) - 24);
}

static void fill_elements(irr_type type, void *data) {
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++)
        if (i < EDGES || i > COUNT / 2)
            irr_store_real(type, data, i, i < EDGES ? edge(i) : spread(&seed, 20));
        else
            irr_store_integer(type, data, i,
                              (int64_t)((uint64_t)test_random(&seed, -99999, 99999) << i % 64));
    if (type == IRR_BOOL)
        ((uint8_t *)data)[0] = 128;
}

static void test_conversions_match_the_plain_loop(void **state) {
    (void)state;
    static int64_t src[COUNT], expected[COUNT], actual[COUNT];
    int pairs = 0;
    for (irr_type from = IRR_F32; from <= IRR_BOOL; from++)
        for (irr_type to = IRR_F32; to <= IRR_BOOL; to++) {
            fill_elements(from, src);
            memset(expected, 7, sizeof expected);
            irr_convert(from, src, to, expected, COUNT - 5);
            for (int isa = 0; isa < TEST_LENGTH(isas); isa++) {
                memset(actual, 7, sizeof actual);
                if (!IRR_KERNELS_FOR(irr_convert_kernels, features_within(isas[isa]))
                         ->convert(from, src, to, actual, COUNT - 5))
                    continue;
                pairs += isa == 0;
                if (memcmp(actual, expected, sizeof actual) != 0)
                    fail_msg("%s to %s differs", irr_type_name(from), irr_type_name(to));
            }
        }
    assert_int_equal(pairs, 142);
}

/* `ulps` are units in the last place; with none, the signs of zeros must agree too. */
static void check_floats(irr_operation operation, const float *a, const float *b, const double *expected,
                         double ulps) {
    static float actual[COUNT];
    for (int isa = 0; isa < TEST_LENGTH(isas); isa++) {
        IRR_KERNELS_FOR(irr_float_map_kernels, features_within(isas[isa]))
            ->f32(operation, &(irr_span){{a, b}, actual, COUNT});
        for (int i = 0; i < COUNT; i++) {
            const float want = (float)expected[i];
            const double unit =
                fmax(ldexp(FLT_EPSILON, want != 0 && isfinite(want) ? ilogbf(want) : -126), 2 * FLT_MIN);
            const bool same = actual[i] == want && (ulps > 0 || !signbit(actual[i]) == !signbit(want));
            if (isnan(want) ? !isnan(actual[i]) : !same && !(fabs(actual[i] - expected[i]) < ulps * unit))
                fail_msg("operation %d of %.9g, %.9g is %.9g, not %.9g", operation, a[i], b[i], actual[i],
                         want);
        }
    }
}

static double soft_plus(double x) {
    return isnan(x) ? x : fmax(x, 0) + log1p(exp(-fabs(x)));
}

static void test_functions_are_accurate(void **state) {
    (void)state;
    static const struct {
        irr_operation operation;
        double (*function)(double);
        double ulps;
    } rows[] = {
        {IRR_MAP_FLOOR, floor, 0},      {IRR_MAP_CEILING, ceil, 0}, {IRR_MAP_ROUND_TO_EVEN, nearbyint, 0},
        {IRR_MAP_ROUND_AWAY, round, 0}, {IRR_MAP_LOG, log, 0.51},   {IRR_MAP_SOFT_PLUS, soft_plus, 5},
        {IRR_MAP_SIN, sin, 2},          {IRR_MAP_COS, cos, 2},      {IRR_MAP_TAN, tan, 4},
        {IRR_MAP_ASIN, asin, 4},        {IRR_MAP_ACOS, acos, 4},    {IRR_MAP_ATAN, atan, 4},
        {IRR_MAP_SINH, sinh, 4},        {IRR_MAP_COSH, cosh, 4},    {IRR_MAP_ASINH, asinh, 4},
        {IRR_MAP_ACOSH, acosh, 4},      {IRR_MAP_ATANH, atanh, 4}};
    static float x[COUNT];
    static double expected[COUNT];
    uint64_t seed = 2;
    for (int i = 0; i < COUNT; i++)
        x[i] = i < EDGES ? edge(i) : spread(&seed, i % 2 ? 3 : 24);
    for (int row = 0; row < TEST_LENGTH(rows); row++) {
        for (int i = 0; i < COUNT; i++)
            expected[i] = rows[row].function(x[i]);
        check_floats(rows[row].operation, x, x, expected, rows[row].ulps);
    }
}

static void test_powers_and_remainders(void **state) {
    (void)state;
    static float a[COUNT], b[COUNT];
    static double powers[COUNT], remainders[COUNT], floored[COUNT];
    uint64_t seed = 3;
    for (int first = 0; first < 3 * COUNT; first += COUNT) {
        for (int i = 0, at = first; i < COUNT; i++, at++) {
            a[i] = at < EDGES * EDGES ? edge(at / EDGES) : spread(&seed, 12);
            b[i] = at < EDGES * EDGES ? edge(at % EDGES) : i % 4 ? spread(&seed, 4) : a[i] / (float)(i + 1);
            powers[i] = pow((double)a[i], (double)b[i]);
            remainders[i] = fmod((double)a[i], (double)b[i]);
            floored[i] = remainders[i] != 0 && (remainders[i] < 0) != (b[i] < 0) ? (float)remainders[i] + b[i]
                                                                                 : remainders[i];
        }
        check_floats(IRR_MAP_POWER, a, b, powers, 0.52);
        check_floats(IRR_MAP_MOD, a, b, remainders, 0);
        check_floats(IRR_MAP_FLOOR_MOD, a, b, floored, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_conversions_match_the_plain_loop),
                                       cmocka_unit_test(test_functions_are_accurate),
                                       cmocka_unit_test(test_powers_and_remainders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
