/* A no-data value reaches only the outputs whose windows hold it, whichever Winograd kernel runs. */
#include "tests/support/harness.h"
#include <math.h>

static void run(const test_graph *graph, const char *kernel, irr_isa isa, test_tensors *outputs) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_ISA, isa));
    assert_ok(irr_options_set(options, IRR_OPTION_REFERENCE, !kernel));
    if (kernel)
        assert_ok(irr_options_force_kernel(options, "y", kernel));
    assert_ok(test_graph_run(graph, options, outputs, NULL));
    irr_options_free(options);
}

static int64_t count_of(const irr_tensor *tensor) {
    return irr_tensor_bytes(tensor) / (int64_t)sizeof(float);
}

/* Outputs that the value changes are held to its size, and the others to that of the ordinary data. */
static void compare(const test_graph *graph, const test_tensors *clean, const char *kernel, float no_data,
                    float unit) {
    test_tensors expected, found;
    run(graph, NULL, IRR_ISA_PORTABLE, &expected);
    for (int portable = 0; portable < 2; portable++) {
        run(graph, kernel, portable ? IRR_ISA_PORTABLE : IRR_ISA_AVX512, &found);
        const float *before = clean->at[0].data, *want = expected.at[0].data, *got = found.at[0].data;
        for (int64_t i = 0; i < count_of(&found.at[0]); i++) {
            const float tolerance = 3e-4F * (want[i] == before[i] ? unit : fabsf(no_data));
            if (!(isnan(want[i])   ? isnan(got[i])
                  : isinf(want[i]) ? got[i] == want[i]
                                   : fabsf(got[i] - want[i]) <= tolerance))
                fail_msg("%s with %g: output %lld is %g, not %g", kernel, no_data, (long long)i, got[i],
                         want[i]);
        }
        test_tensors_free(&found);
    }
    test_tensors_free(&expected);
}

static void check(const char *layers, const char *kernel) {
    static const float values[][2] = {{NAN, 1}, {INFINITY, 1}, {1e20F, 1}, {-99999, 1}, {100, 1e-6F}};
    for (int i = 0; i < TEST_LENGTH(values); i++) {
        test_graph graph;
        assert_ok(test_graph_build(&(test_case){layers}, &graph));
        const irr_tensor *input = &graph.inputs.at[0];
        float *x = input->data;
        for (int k = 0; k < graph.inputs.count; k++)
            for (int64_t at = 0; at < count_of(&graph.inputs.at[k]); at++)
                ((float *)graph.inputs.at[k].data)[at] *= values[i][1];
        test_tensors clean;
        run(&graph, NULL, IRR_ISA_PORTABLE, &clean);
        uint64_t seed = (uint64_t)i;
        x[count_of(input) - 1] = x[test_random(&seed, 0, count_of(input) / 2)] = values[i][0];
        compare(&graph, &clean, kernel, values[i][0], values[i][1]);
        test_tensors_free(&clean);
        test_graph_free(&graph);
    }
}

static void square_tiles(void **state) {
    (void)state;
    static const char *const kernels[] = {"winograd-6x6", "winograd-4x4", "winograd-lean"};
    for (int i = 0; i < TEST_LENGTH(kernels); i++) {
        check("y = Convolution([1,13,18,19], const [20,13,3,3]) pads_begin=1,1 pads_end=1,1", kernels[i]);
        check("y = Convolution([2,70,9,9], const [9,70,3,3]) dilations=2,1; r = Abs([2,9,5,7]); Add(y, r)",
              kernels[i]);
        check("y = Convolution([1,5,22,21], const [17,5,3,3]) strides=2,2", kernels[i]);
        check("y = Convolution([1,5,20,20], const [8,5,5,5])", kernels[i]);
        check("y = Convolution([1,3,30,30], const [8,3,7,7]) strides=2,2 pads_begin=3,3 pads_end=3,3",
              kernels[i]);
    }
}

static void lines_phases_and_shared_steps(void **state) {
    (void)state;
    check("y = Convolution([1,9,6,30], const [10,9,1,3]) pads_begin=0,1 pads_end=0,1", "winograd-6x6");
    check("y = Convolution([1,9,30,6], const [10,9,7,1])", "winograd-6x6");
    check("y = ConvolutionBackpropData([1,9,11,12], const [9,10,4,4]) strides=2,2", "winograd-6x6");
    check("y = Convolution([1,130,7,7], const [140,130,3,3]) pads_begin=1,1 pads_end=1,1", "winograd-6x6");
}

/* At the edges, some parts of such kernels see nothing but padding. */
static void parts_in_the_padding(void **state) {
    (void)state;
    for (int size = 5; size <= 12; size++)
        for (int kernel = 5; kernel <= 9; kernel += 2)
            check(
                test_format("y = Convolution([1,2,%d,%d], const [8,2,%d,%d]) pads_begin=%d,%d pads_end=%d,%d",
                            size, 17 - size, kernel, kernel, kernel / 2, kernel - 1, kernel - 1, kernel / 2),
                size % 2 ? "winograd-6x6" : "winograd-lean");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(square_tiles), cmocka_unit_test(parts_in_the_padding),
                                       cmocka_unit_test(lines_phases_and_shared_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
