/* Values on their way into a network and out of it are kept, or refused. */
#include "tests/support/fixture.h"

static const struct {
    const char *tensor, *type;
    const char *refused; /* the value that is shown, or NULL if all fit */
} rows[] = {
    {"i64[2]{-2147483648,2147483647}", "i32"},
    {"i64[2]{1,2147483648}", "i32", "2147483648"},
    {"i64[2]{1,-2147483649}", "i32", "-2147483649"},
    {"i16[2]{0,255}", "u8"},
    {"u16[2]{0,256}", "u8", "256"},
    {"i8[2]{0,-1}", "u64", "-1"},
    {"u8[2]{127,128}", "i8", "128"},
    {"u64[2]{0,9223372036854775807}", "i64"},
    {"u64[2]{0,-1}", "i64", "18446744073709551615"},
    {"[2]{-0,255}", "u8"},
    {"[2]{1,0.5}", "u8", "0.5"},
    {"f16[2]{1,-0.25}", "i32", "-0.25"},
    {"[2]{1,nan}", "i32", "nan"},
    {"[2]{1,-inf}", "i64", "-inf"},
    {"f64[2]{-9223372036854775808,4611686018427387904}", "i64"},
    {"f64[2]{0,9223372036854775808}", "i64", "9.2233"},
    {"i32[2]{0,1}", "boolean"},
    {"i32[2]{0,2}", "boolean", "2"},
    {"f64[2]{0.1,-inf}", "f32"},
    {"f64[2]{0.1,1e300}", "f32", "1e+300"},
    {"i64[2]{0,1099511627777}", "f32"},
    {"i32[1,3,2]{0,1,2,3,4,300}@blocked4", "u8", "300"},
};

static const char *error_of(int row) {
    return rows[row].refused ? test_format("%s cannot hold the value %s", rows[row].type, rows[row].refused)
                             : NULL;
}

static const char *like(const char *type, const irr_tensor *tensor) {
    return test_format("%s%s", type, tensor->rank == 1 ? "[2]" : "[1,3,2]");
}

static void assert_outcome(irr_status status, int row) {
    test_assert_status(status, error_of(row), rows[row].tensor, row);
}

static void copies_inputs_and_outputs_follow_one_rule(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        irr_tensor given = test_tensor(rows[i].tensor, 0), copy = test_tensor(like(rows[i].type, &given), 0),
                   bound = test_tensor(like(rows[i].type, &given), 1);
        assert_outcome(irr_tensor_copy(&given, &copy), i);

        test_fixture in =
            test_fixture_open(test_format("x = %s; output(x)", like(rows[i].type, &given)), NULL);
        assert_ok(irr_request_set_input(in.request, 0, &given));
        assert_outcome(irr_request_run(in.request), i);
        assert_true(rows[i].refused || test_same_bits(irr_request_output(in.request, 0), &copy));
        test_fixture_close(&in);

        if (given.type != IRR_F64) { /* which such a network would offer as f32 */
            test_fixture out = test_fixture_open(test_format("x = %s; output(x)", rows[i].tensor), NULL);
            assert_ok(irr_request_set_output(out.request, 0, &bound));
            assert_outcome(irr_request_run(out.request), i);
            assert_true(rows[i].refused || test_same_bits(&bound, &copy));
            test_fixture_close(&out);
        }
        test_tensors_free(&(test_tensors){3, {given, copy, bound}});
    }
}

static void half_precision_rounds_but_does_not_overflow(void **state) {
    (void)state;
    uint16_t half;
    const irr_tensor target = {IRR_F16, .data = &half};
    assert_ok(irr_tensor_copy(&(irr_tensor){.data = &(float){65519}}, &target));
    assert_int_equal(half, 0x7bff);
    assert_fails(irr_tensor_copy(&(irr_tensor){.data = &(float){65520}}, &target), "f16 cannot hold");
    assert_fails(irr_tensor_copy(&(irr_tensor){IRR_I32, .data = &(int32_t){-70000}}, &target), "-70000");
}

static void each_run_checks_the_memory_and_a_refusal_keeps_the_state(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open(
        "x = i32[1]; r = ReadValue(const i32[1]{0}) variable_id=v; y = Add(r, x); output(y); Assign(y) "
        "variable_id=v",
        NULL);
    int64_t x = 100;
    int8_t y = 0;
    assert_ok(irr_request_set_input(fixture.request, 0, &(irr_tensor){IRR_I64, .rank = 1, {1}, &x}));
    assert_ok(irr_request_set_output(fixture.request, 0, &(irr_tensor){IRR_I8, .rank = 1, {1}, &y}));
    assert_ok(irr_request_run(fixture.request));
    assert_fails(irr_request_run(fixture.request), "output 'y': i8 cannot hold the value 200");
    x = INT64_C(1) << 32;
    assert_fails(irr_request_run(fixture.request), "input 'x': i32 cannot hold the value 4294967296");
    x = 5;
    assert_ok(irr_request_run(fixture.request));
    assert_int_equal(y, 105);
    test_fixture_close(&fixture);
}

static void an_output_of_f64_keeps_the_digits_of_an_integer(void **state) {
    (void)state;
    static const char xml[] =
        "<net version='11'><layers><layer id='0' name='x' type='Parameter'><data shape='' "
        "element_type='i64'/>"
        "<output><port id='0' precision='I64'/></output></layer><layer id='1' name='y' type='Convert'>"
        "<data destination_type='f64'/><input><port id='0'/></input><output><port id='1' precision='FP64'/>"
        "</output></layer><layer id='2' name='r' type='Result'><input><port id='0' precision='FP64'/></input>"
        "</layer></layers><edges><edge from-layer='0' from-port='0' to-layer='1' to-port='0'/>"
        "<edge from-layer='1' from-port='1' to-layer='2' to-port='0'/></edges></net>";
    test_check(
        &(test_case){xml, "f64[]{1234567891}", .inputs = "i64[]{1234567891}", .tolerance = TEST_EXACT});
}

static const test_case f64_inputs[] = {
    {"Convert(f64[2]{1234567891,0.99999999999}) destination_type=i64", "i64[2]{1234567891,0}"},
    {"Negative(f64[3]{0.1,16777216,4294967296})", "[3]{-0.1,-16777216,-4294967296}"},
    {"Subtract(f64[1]{1234567891.5}, const [1]{1234567936})",
     .error = "f32 cannot hold the value 1234567891.5", .status = IRR_ERROR_ARGUMENT},
};

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_inputs_and_outputs_follow_one_rule),
        cmocka_unit_test(half_precision_rounds_but_does_not_overflow),
        cmocka_unit_test(each_run_checks_the_memory_and_a_refusal_keeps_the_state),
        cmocka_unit_test(an_output_of_f64_keeps_the_digits_of_an_integer),
    };
    return TEST_RUN_CASES(f64_inputs) + cmocka_run_group_tests(tests, NULL, NULL);
}
