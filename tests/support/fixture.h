/* A graph with a plan and a request, for tests that make the calls themselves. Graphs are as in harness.h. */
#ifndef IRR_TESTS_FIXTURE_H
#define IRR_TESTS_FIXTURE_H

#include "tests/support/harness.h"

/* Convolutions, a pool and a concatenation: enough work to be spread over threads. */
#define TEST_SMALL_NETWORK(input)                                                                            \
    "x = " input "; a = Convolution(x, const [19,5,3,3]) pads_begin=1,1 pads_end=1,1; b = ReLU(a);"          \
    "c = GroupConvolution(b, const [19,1,1,3,3]) pads_begin=1,1 pads_end=1,1;"                               \
    "d = Convolution(c, const [19,19,3,3]) pads_begin=1,1 pads_end=1,1; e = Add(d, b);"                      \
    "f = Concat(e, c) axis=1; g = AvgPool(f) kernel=2,2 strides=2,2 exclude-pad=true;"                       \
    "y = Convolution(g, const [7,38,1,1])"

/* The positions of x's nonzero elements, doubled: what follows `n` can only be planned during a run. */
#define TEST_DATA_DEPENDENT(input) "x = " input "; n = NonZero(x) output_type=i32; y = Add(n, n)"

typedef struct test_fixture {
    test_graph graph;
    irr_plan *plan;
    irr_request *request; /* with the graph's inputs bound */
} test_fixture;

/* `options` is freed. */
test_fixture test_fixture_open(const char *graph, irr_options *options);
void test_fixture_close(test_fixture *fixture);

/* The defaults, but for one option. */
irr_options *test_options_with(irr_option option, int64_t value);

/* After a change to the network: a new plan, with the default options, and a new request. */
void test_fixture_replan(test_fixture *fixture);

/* Runs the request, and returns a copy of its first output. */
irr_tensor test_run(irr_request *request);

/* Runs the request, and compares its first output with a TENSOR. */
void test_assert_run(irr_request *request, const char *expected);

/* Safe on any thread, unlike an assertion. */
bool test_same_bits(const irr_tensor *a, const irr_tensor *b);

#endif
