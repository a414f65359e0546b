/* Arithmetic, comparison, logic, activations, conversion and quantisation. */
#include "tests/support/harness.h"

#include <math.h>
#include <stdio.h>

static const test_case arithmetic[] = {
    {"Add([2,1]{1,2}, [3]{10,20,30})", .expect = "[2,3]{11,21,31,12,22,32}"},
    {"Add([2,3]{0}, [2]{1,2}) auto_broadcast=pdpd auto_broadcast.auto_broadcast_axis=0",
     .expect = "[2,3]{1,1,1,2,2,2}"},
    {"Add([2,0], [1])", .expect = "[2,0]"},
    {"Add(u8[2]{250,1}, u8[]{10})", .expect = "u8[2]{4,11}"},
    {"Subtract([]{1}, [2]{3,-3})", .expect = "[2]{-2,4}"},
    {"Multiply(i64[1]{3000000000}, i64[1]{-2})", .expect = "i64[1]{-6000000000}"},
    {"Divide(i32[4]{7,-7,7,1}, i32[4]{2,2,-2,0}) m_pythondiv=true", .expect = "i32[4]{3,-3,-3,0}"},
    {"q = Divide(i32[4]{7,-7,7,-8}, i32[4]{2,2,-2,2}); output(q); Floor(q)",
     .expect = "i32[4]{3,-3,-3,-4}; i32[4]{3,-4,-4,-4}"},
    {"q = Divide(i32[2]{7,-7}, i32[]{2}) m_pythondiv=false; Floor(q)", .expect = "i32[2]{3,-3}"},
    {"q = Divide(i64[2,2]{-7}, i64[2]{2,3}) auto_broadcast=pdpd auto_broadcast.auto_broadcast_axis=0; "
     "Floor(q)",
     .expect = "i64[2,2]{-4,-4,-3,-3}"},
    /* Folded, and as the bound of a slice that is planned before the run or during it. */
    {"q = Divide(const i64[1]{-5}, const i64[1]{2}); f = Floor(q); x = [5]~iota; e = const i64[1]{5};"
     "s = const i64[1]{1}; a = Slice(x, q, e, s); b = Slice(x, f, e, s); c = Slice(x, f, i64[1]{4}, s)",
     .expect = "[2]{3,4}; [3]{2,3,4}; [2]{2,3}"},
    {"q = Divide(i64[1]{-5}, const i64[1]{2}); f = Floor(q); Slice([5]~iota, f, const i64[1]{5}, const "
     "i64[1]{1})",
     .expect = "[3]{2,3,4}"},
    {"Mod(i32[2]{7,-7}, i32[]{3})", .expect = "i32[2]{1,-1}"},
    {"FloorMod([2]{7,-7}, []{3})", .expect = "[2]{1,2}"},
    {"Maximum(i8[2]{-1,5}, i8[]{2})", .expect = "i8[2]{2,5}"},
    {"Minimum([2]{-1,5}, []{2})", .expect = "[2]{-1,2}"},
    {"SquaredDifference([2]{-1,5}, []{2})", .expect = "[2]{9,9}"},
    {"Power([2]{4,16}, const []{-0.5})", .expect = "[2]{0.5,0.25}", .plan = "Power.kernel=elementwise"},
    {"Power(i32[3]{3,2,-1}, i32[3]{4,-1,-3})", .expect = "i32[3]{81,0,-1}"},
    {"PReLU([1,2,2]{-1,1,-1,-2}, [2]{0.5,3})", .expect = "[1,2,2]{-0.5,1,-3,-6}"},
    {"a = Less([3]{1,2,3}, []{2}); b = LessEqual(i32[3]{1,2,3}, i32[]{2}); c = Equal([3]{1,2,3}, []{2})",
     .expect = "boolean[3]{1,0,0}; boolean[3]{1,1,0}; boolean[3]{0,1,0}"},
    {"a = Greater([3]{1,2,3}, []{2}); b = GreaterEqual([3]{1,2,3}, []{2}); c = NotEqual(u8[3]{1,2,3}, "
     "u8[]{2})",
     .expect = "boolean[3]{0,0,1}; boolean[3]{0,1,1}; boolean[3]{1,0,1}"},
    {"x = boolean[2,1]{0,1}; y = boolean[2]{0,1}; a = LogicalAnd(x, y); b = LogicalOr(x, y); c = "
     "LogicalXor(x, y)",
     .expect = "boolean[2,2]{0,0,0,1}; boolean[2,2]{0,1,1,1}; boolean[2,2]{0,1,1,0}"},
    {"x = u8[]{12}; y = u8[]{10}; a = BitwiseAnd(x, y); b = BitwiseOr(x, y); c = BitwiseXor(x, y); d = "
     "BitwiseNot(x)",
     .expect = "u8[]{8}; u8[]{14}; u8[]{6}; u8[]{243}"},
    {"x = i32[2]{-8,8}; y = i32[2]{1,99}; a = BitwiseLeftShift(x, y); b = BitwiseRightShift(x, y)",
     .expect = "i32[2]{-16,0}; i32[2]{-4,0}"},
    {"Select(boolean[2,1]{1,0}, i64[2]{1,2}, i64[]{9})", .expect = "i64[2,2]{1,2,9,9}"},
    {"Select(boolean[2,1,3,5], [2,9,3,5], [1,9,1,1])"},

    {"Add([2,3], [4])", .error = "cannot be broadcast"},
    {"Add([2,3], [3]) auto_broadcast=none", .error = "broadcasting is off"},
    {"Add([2], i32[2])", .error = "input 1 is i32"},
    {"Add(boolean[2], boolean[2])", .error = "cannot be boolean"},
    {"BitwiseAnd([2], [2])", .error = "cannot be floats"},
    {"PReLU([1,3,4], [2])", .error = "cannot be broadcast"},
    {"Select([2], [2], [2])", .error = "must be boolean"},
};

static const test_case functions[] = {
    {"ReLU(i32[2]{-3,3})", .expect = "i32[2]{0,3}"},
    {"x = BitwiseNot(u64[1]{5}); a = ReLU(x); b = BitwiseNot(a); c = Clamp(x) min=1 max=9",
     .expect = "u64[1]{5}; u64[1]{9}"},
    {"Clamp(i32[3]{-5,1,5}) min=-1.5 max=2.5", .expect = "i32[3]{-1,1,2}"},
    {"Clamp([3]{-5,1,5}) min=-1.5 max=2.5", .expect = "[3]{-1.5,1,2.5}"},
    {"x = [2]{-1,2}; a = Sigmoid(x); b = Tanh(x); c = Elu(x) alpha=2; d = Swish(x); e = Mish(x)",
     .expect = "[2]{0.268941,0.880797}; [2]{-0.761594,0.964028}; [2]{-1.264241,2}; [2]{-0.268941,1.761594};"
               "[2]{-0.303401,1.943959}"},
    {"x = [3]{-4,1,4}; a = HSigmoid(x); b = HSwish(x); c = HardSigmoid(x, []{0.25}, const []{0.5})",
     .expect = "[3]{0,0.666667,1}; [3]{0,0.666667,4}; [3]{0,0.75,1}"},
    {"x = []{1}; a = Gelu(x); b = Gelu(x) approximation_mode=TANH", .expect = "[]{0.841345}; []{0.841192}",
     .tolerance = 1e-5},
    {"e = Elu([2]{-1e-6,-3e-6}) alpha=2; Multiply(e, [1]{1e6})", .expect = "[2]{-2,-6}"},
    {"Elu([4]{-1e30,-30,0,1e30}) alpha=2", .expect = "[4]{-2,-2,0,1e30}", .tolerance = TEST_EXACT},
    {"Selu([2]{-1,1}, [1]{2}, [1]{3})", .expect = "[2]{-3.792723,3}"},
    {"x = [4]{-2.5,-0.5,1.5,3e9}; a = Floor(x); b = Ceiling(x); c = Round(x); d = Round(x) "
     "mode=half_away_from_zero",
     .expect = "[4]{-3,-1,1,3e9}; [4]{-2,0,2,3e9}; [4]{-2,0,2,3e9}; [4]{-3,-1,2,3e9}",
     .tolerance = TEST_EXACT},
    {"x = i32[3]{-2,0,3}; a = Abs(x); b = Negative(x); c = Sign(x)",
     .expect = "i32[3]{2,0,3}; i32[3]{2,0,-3}; i32[3]{-1,0,1}"},
    {"x = [2]{-1,100}; a = SoftPlus(x); b = SoftSign(x)", .expect = "[2]{0.313262,100}; [2]{-0.5,0.990099}"},
    {"x = Divide([4]{0,1,-1,1}, [4]{0,0,0,1}); a = IsNaN(x); b = IsFinite(x); c = IsInf(x) "
     "detect_negative=false",
     .expect = "boolean[4]{1,0,0,0}; boolean[4]{0,0,0,1}; boolean[4]{0,1,0,0}"},
    {"LogicalNot(boolean[2]{0,1})", .expect = "boolean[2]{1,0}"},

    {"Sigmoid(i32[2])", .error = "float type"},
    {"Clamp([2]) min=1 max=0", .error = "min is above max"},
    {"Swish([2], [2])", .error = "one element"},
    {"Round([2]) mode=up", .error = "mode"},
    {"BitwiseNot([2])", .error = "float type"},
    {"Abs(boolean[2])", .error = "boolean"},
};

static const test_case conversions[] = {
    {"Convert([4]{-1.7,1.7,300,-300}) destination_type=i8", .expect = "i8[4]{-1,1,127,-128}"},
    {"Convert([2]{0,0.5}) destination_type=boolean", .expect = "boolean[2]{0,1}"},
    {"w = Convert(const i4[3]{248,7}) destination_type=f32; Add([3]{0}, w)", .expect = "[3]{-8,-1,7}"},
    {"w = Convert(const u1[3]{160}) destination_type=f32; Add([3]{0}, w)", .expect = "[3]{1,0,1}"},
    {"w = Convert(const f16[19]{0.25}) destination_type=f32; Add([19]{1}, w)", .expect = "[19]{1.25}"},
    {"Convert(u8[2,3,5,7]@channels-last) destination_type=f32"},
    {"Convert(i8[19]{-128}) destination_type=f32", .expect = "[19]{-128}"},
    {"Convert(u8[19]{255}) destination_type=f32", .expect = "[19]{255}"},
    {"x = [1,3,1]{257,259,1e5}; b = Convert(x) destination_type=bf16; p = Abs(b); h = Convert(x) "
     "destination_type=f16;"
     "q = Abs(h)",
     .expect = "[1,3,1]{256,260,99840}; [1,3,1]{257,259,1e5}", .tolerance = TEST_EXACT},
    {"ConvertLike(u8[2]{1,255}, i64[1])", .expect = "i64[2]{1,255}"},
    {"FakeQuantize([6]{-1,0.5,1.5,2.4,3,9}, []{0}, []{3}, []{10}, []{40}) levels=4",
     .expect = "[6]{10,10,30,30,40,40}"},
    {"FakeQuantize([3]{0,1,2}, []{1}, []{1}, []{-1}, []{1}) levels=2", .expect = "[3]{-1,-1,1}"},
    {"FakeQuantize([2,19,3,7], const [1,19,1,1]~-2:-1, const [19,1,1]~0:1, [1,19,1,1], [7]) levels=7"},

    {"NV12toBGR(u8[1,3,2,1]{16,16,235,235,128,228})",
     .expect = "u8[1,2,2,3]{0,0,160,0,0,160,255,174,255,255,174,255}"},
    {"I420toRGB([1,2,2,1]{116}, [1,1,1,1]{138}, [1,1,1,1]{128})",
     .expect = "[1,2,2,3]{116.4,112.49,136.58,116.4,112.49,136.58,116.4,112.49,136.58,116.4,112.49,136.58}"},

    {"NV12toRGB([1,4,2,1])", .error = "even size"},
    {"I420toRGB([1,2,2,1], [1,1,1,1])", .error = "each plane"},
    {"Convert([2])", .error = "destination_type"},
    {"FakeQuantize([2], [], [], [], []) levels=1", .error = "levels"},
    {"FakeQuantize([2], [3], [], [], []) levels=2", .error = "cannot be broadcast"},
};

static void test_library_functions(void **state) {
    (void)state;
    static const struct {
        const char *type;
        double (*function)(double);
        double x;
    } rows[] = {{"Acos", acos, 0.5}, {"Acosh", acosh, 2},   {"Asin", asin, 0.5}, {"Asinh", asinh, 2},
                {"Atan", atan, 2},   {"Atanh", atanh, 0.5}, {"Cos", cos, 2},     {"Cosh", cosh, 2},
                {"Erf", erf, 0.5},   {"Exp", exp, 2},       {"Log", log, 2},     {"Sin", sin, 2},
                {"Sinh", sinh, 2},   {"Sqrt", sqrt, 2},     {"Tan", tan, 2}};
    for (int i = 0; i < TEST_LENGTH(rows); i++)
        test_check(&(test_case){test_format("%s([1,3,7]{%g})", rows[i].type, rows[i].x),
                                .expect = test_format("[1,3,7]{%.9g}", rows[i].function(rows[i].x))});
}

static void test_broadcasts_around_the_vector(void **state) {
    (void)state;
    static const char *const types[] = {"Add",     "Subtract", "Multiply",         "Divide",
                                        "Maximum", "Minimum",  "SquaredDifference"};
    static const int sizes[] = {1, 3, 4, 8, 15, 16, 17};
    for (int i = 0; i < TEST_LENGTH(sizes); i++) {
        const int c = sizes[i];
        const char *type = types[i];
        test_check_graph("%s([2,%d,3,5], [2,%d,3,5]~1:2)", type, c, c);
        test_check_graph("%s([2,%d,1,1], [2,%d,3,5]~1:2)", type, c, c);
        test_check_graph("%s([2,%d,3,5], const [%d,1,1]~1:2)", type, c, c);
        test_check_graph("%s([2,%d,3,5], [2,1,3,5]~1:2)", type, c);
        test_check_graph("%s([2,5,%d], const [%d]~1:2)", type, c, c);
        test_check_graph(
            "a = Sigmoid([1,%d,3,5]); b = Exp([1,1,3,5]); c = Abs([1,2,3,5]); Concat(a, b, c) axis=1", c);
    }
    test_check_graph("Add([2,9,70,71], [1,9,1,71])");
}

/* Every pair of the values at the ends of a type, and some small ones. */
static void test_integers_at_their_limits(void **state) {
    (void)state;
    static const char *const operands[][2] = {{"i32", "-2147483648,2147483647,-1,0,1,-7,3,31,32"},
                                              {"i64", "-9223372036854775808,4294967296,-1,0,1,-7,3,63,64"},
                                              {"i64", "-1073741824,1073741823,-1,0,1,-7,3,31,32"},
                                              {"u32", "2147483648,4294967295,2,0,1,7,3,31,32"},
                                              {"i8", "-128,127,-1,0,1,-7,3,7,8"},
                                              {"u8", "128,255,2,0,1,7,3,8,32"}};
    static const char *const layers[] = {
        "Add(x, y); Subtract(x, y); Multiply(x, y); Maximum(x, y); Minimum(x, y); SquaredDifference(x, y)",
        "q = Divide(x, y); output(q); Floor(q); Mod(x, y); FloorMod(x, y); s = Add(x, y); PReLU(s, y)",
        "Equal(x, y); NotEqual(x, y); LessEqual(x, y); Greater(x, y); GreaterEqual(x, y); c = Less(x, y);"
        "Select(c, x, y); LogicalAnd(x, y); LogicalOr(x, y); LogicalXor(x, y)",
        "BitwiseAnd(x, y); BitwiseOr(x, y); BitwiseXor(x, y); BitwiseLeftShift(x, y); BitwiseRightShift(x, "
        "y)",
        "Abs(x); Negative(x); Sign(x); BitwiseNot(x); LogicalNot(x); Round(y); ReLU(y); Clamp(y) min=2 "
        "max=9"};
    for (int i = 0; i < TEST_LENGTH(operands); i++)
        for (int k = 0; k < TEST_LENGTH(layers); k++)
            test_check_graph("x = %s[9,1]{%s}; y = %s[9]{%s}; %s", operands[i][0], operands[i][1],
                             operands[i][0], operands[i][1], layers[k]);
}

static void test_chunks_of_broadcast_rows(void **state) {
    (void)state;
    static const int lengths[] = {2, 3, 7, 100, 600};
    for (int i = 0; i < TEST_LENGTH(lengths); i++) {
        const int length = lengths[i], rows = 5000 / length;
        test_check_graph(
            "x = [%d,%d]; row = [%d]; column = [%d,1]; Subtract(x, row); Multiply(column, x);"
            "c = Less(column, row); Select(c, x, []); Maximum(u8[%d,1], u8[%d]); Add(i64[%d,%d], i64[])",
            rows, length, length, rows, rows, length, rows, length);
    }
    test_check_graph("x = [3,333]~-1:2; m = Multiply(const []{255}, x); Convert(m) destination_type=u8;"
                     "a = Add(x, const [3,1]{0.5,100,254}); Convert(a) destination_type=u8");
    test_check_graph("a = Abs(i16[1,5,9,9]); b = Sign(i16[1,1,9,9]); Concat(a, b) axis=1");
    test_check_graph(
        "x = [1,19,5,7]; Power(x, const []{4}); Power(x, const []{-1}); Selu(x, [1], [1]); Sign(x);"
        "FloorMod(x, [19,1,1]); IsFinite(x); SoftSign(x)");
}

/* A divisor that is given for each element takes another loop. Multiples and halves are the hard cases. */
static void test_remainders_by_one_number(void **state) {
    (void)state;
    static const char *const divisors[] = {"3", "-0.1", "0.007", "1e-30"};
    char graph[256];
    for (int i = 0; i < TEST_LENGTH(divisors); i++) {
        snprintf(graph, sizeof graph,
                 "n = Subtract([3000]~iota, const []{1500}); s = Multiply(n, const []{%s}); h = Multiply(s, "
                 "const []{0.5});"
                 "x = Concat(h, [3000]~-9000:9000) axis=0; a = FloorMod(x, []{%s}); b = FloorMod(x, "
                 "[6000]{%s}); Equal(a, b)",
                 divisors[i], divisors[i], divisors[i]);
        test_check(&(test_case){graph, "boolean[6000]{1}"});
    }
}

static void test_video_frames(void **state) {
    (void)state;
    test_check_graph("NV12toRGB(u8[2,6,530,1]); I420toBGR(u8[2,6,530,1])");
    test_check_graph("NV12toBGR([1,2,22,1]~0:255, [1,1,11,2]~0:255); I420toRGB([1,3,22,1]~0:255)");
}

int main(void) {
    const struct CMUnitTest sweeps[] = {
        cmocka_unit_test(test_library_functions),        cmocka_unit_test(test_integers_at_their_limits),
        cmocka_unit_test(test_chunks_of_broadcast_rows), cmocka_unit_test(test_video_frames),
        cmocka_unit_test(test_remainders_by_one_number), cmocka_unit_test(test_broadcasts_around_the_vector)};
    return TEST_RUN_CASES(arithmetic) + TEST_RUN_CASES(functions) + TEST_RUN_CASES(conversions) +
           cmocka_run_group_tests(sweeps, NULL, NULL);
}
