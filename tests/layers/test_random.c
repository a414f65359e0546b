/* RandomUniform and Multinomial. The numbers for a seed are OpenVINO's. */
#include "tests/support/fixture.h"

#include <string.h>

#define SEEDS " global_seed=7 op_seed=11"
#define UNIT "RandomUniform(const i64[1]{4}, const []{0}, const []{1}) output_type=f32"

static const test_case cases[] = {
    {UNIT SEEDS, .expect = "[4]{0.0231863,0.0994875,0.5691265,0.5842282}", .tolerance = 1e-5},
    {"RandomUniform(const i64[2]{300,1001}, []{-2}, []{3}) output_type=f32" SEEDS, .expect = "[300,1001]",
     .tolerance = TEST_EXACT},
    /* The well-known first words of the twister. */
    {"RandomUniform(i32[1]{2}, i64[]{0}, i64[]{4294967295}) output_type=i64 alignment=pytorch "
     "global_seed=5489",
     .expect = "i64[2]{3499211612,581869302}"},
    /* Its 10000th word from this seed is 4123659995, as the C++ standard says. */
    {"r = RandomUniform(const i64[1]{10000}, i64[]{0}, i64[]{4294967295}) output_type=i64 alignment=pytorch "
     "global_seed=5489; Gather(r, const i64[]{9999}, const i64[]{0})",
     .expect = "i64[]{4123659995}"},
    {"RandomUniform(const i64[1]{3}, i32[]{-5}, i32[]{-4}) output_type=i32", .expect = "i32[3]{-5}"},
    {"RandomUniform(const i64[1]{3}, []{2}, []{2}) output_type=f32 global_seed=18446744073709551615",
     .expect = "[3]{2}"},
    {"RandomUniform(const i64[1]{3}, i32[]{4}, i32[]{4}) output_type=i32",
     .error = "no numbers from 4 up to 4"},
    {"RandomUniform(const i64[1]{-3}, []{0}, []{1})", .error = "negative"},
    {UNIT " op_seed=1.5", .error = "op_seed"},

    {"Multinomial([2,3]{0,5,0, 0,0,1e-30}, const i64[]{3}) with_replacement=true",
     .expect = "i64[2,3]{1,1,1,2,2,2}"},
    {"Multinomial([1,3]{980,1000,-inf}, const i64[]{3}) log_probs=true convert_type=i32" SEEDS,
     .expect = "i32[1,3]{1,0,2}"},
    {"Multinomial([1,3]{1}, const i64[]{4})", .error = "cannot draw 4 samples from 3 classes"},
    {"Multinomial([1,3]{1,-1,1}, const i64[]{1})", .error = "class 1 has the probability -1"},
    {"Multinomial([1,3]{0}, const i64[]{1})", .error = "all classes have the probability 0"},
};

static void draw(const test_fixture *fixture, int64_t count, float numbers[4]) {
    assert_ok(irr_request_set_input(fixture->request, 0, &(irr_tensor){IRR_I64, IRR_PLAIN, 1, {1}, &count}));
    assert_ok(irr_request_run(fixture->request));
    memcpy(numbers, irr_request_output(fixture->request, 0)->data, 4 * sizeof(float));
}

static void seeded_numbers_go_on_across_shapes_until_a_reset(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open("RandomUniform(i64[1]{4}, const []{0}, const []{1})" SEEDS, NULL);
    float first[4], other_shape[4], same_shape[4], again[4];
    draw(&fixture, 4, first);
    draw(&fixture, 5, other_shape);
    irr_request_reset_state(fixture.request);
    draw(&fixture, 4, again);
    draw(&fixture, 4, same_shape);
    assert_memory_not_equal(first, other_shape, sizeof first);
    assert_memory_equal(first, again, sizeof first);
    assert_memory_equal(other_shape, same_shape, sizeof first);
    assert_false(irr_plan_is_stateful(fixture.plan));
    test_fixture_close(&fixture);
}

static void numbers_without_a_seed_never_repeat(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open("RandomUniform(i64[1]{4}, const []{0}, const []{1}) alignment=pytorch", NULL);
    float first[4], second[4];
    draw(&fixture, 4, first);
    irr_request_reset_state(fixture.request);
    draw(&fixture, 4, second);
    assert_memory_not_equal(first, second, sizeof first);
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeded_numbers_go_on_across_shapes_until_a_reset),
                                       cmocka_unit_test(numbers_without_a_seed_never_repeat)};
    return TEST_RUN_CASES(cases) + cmocka_run_group_tests(tests, NULL, NULL);
}
