/* Quantised graphs, in the words of harness.h. With scales that are powers of two no float is ever rounded,
 * so the reference plan is exact, halves and all. A test that uses this must link the static library. */
#ifndef IRR_TESTS_INTEGERS_H
#define IRR_TESTS_INTEGERS_H

#include "tests/support/harness.h"

/* Each of these is a statement or several, which define the tensor `y`. */
#define RANGES(y, x, low, high, first, last, levels)                                                         \
    y " = FakeQuantize(" x ", const " low ", const " high ", const " first ", const " last                   \
      ") levels=" #levels "; "
#define GRID(y, x, low, high) RANGES(y, x, low, high, low, high, 256)
#define UNSIGNED(y, x) GRID(y, x, "[]{0}", "[]{255}")
#define SIGNED(y, x) GRID(y, x, "[]{-128}", "[]{127}")
#define SKEWED(y, x) GRID(y, x, "[]{-18.5}", "[]{109}") /* in halves, with the zero point 37 */

/* A grid for each channel, with scales from 1 to 4 and any zero points. `dims` is such as "[1,8,1,1]". */
#define PER_CHANNEL(y, x, dims)                                                                              \
    "bits = Convert(const u8" dims "~0:2) destination_type=f32; step = Power(const []{2}, bits); "           \
    "zeros = Convert(const u8" dims ") destination_type=f32; first = Negative(zeros); "                      \
    "last = Add(first, const []{255}); low = Multiply(first, step); high = Multiply(last, step); " y         \
    " = FakeQuantize(" x ", low, high, low, high) levels=256; "

#define WIDENED(y, constant) y " = Convert(const " constant ") destination_type=f32; "

/* Of the full range, and so small that a sum of a hundred products fits the grids above. */
#define WEIGHTS(y, dims)                                                                                     \
    WIDENED(y "_codes", "i8" dims "~-128:127") y " = Multiply(" y "_codes, const []{0x1p-9}); "

#define FILTER(y, type, x, dims, attributes)                                                                 \
    WEIGHTS(y "_w", dims) y " = " type "(" x ", " y "_w) " attributes "; "
#define CONVOLUTION(y, x, dims, attributes) FILTER(y, "Convolution", x, dims, attributes)
#define GROUPS(y, x, dims, attributes) FILTER(y, "GroupConvolution", x, dims, attributes)

#define SAME " pads_begin=1,1 pads_end=1,1"

/* An input that reaches past both ends of those grids. */
#define DATA(dims) dims "~-150:270"

/* Runs the graph on every class of CPU that this one can imitate, with and without dot products, on 1 and 3
 * threads. Each plan must bear out the row's claims, and give the bits of `expected`; or if that is NULL,
 * those of the first. */
void test_assert_same_everywhere(const test_case *row, const test_graph *graph, const test_tensors *expected);

/* test_check() and the above. The tolerance is TEST_EXACT by default; any other leaves out the above. */
void test_check_integers(const test_case *row);

#define TEST_RUN_INTEGER_CASES(cases) test_run_cases(test_check_integers, #cases, cases, TEST_LENGTH(cases))

#endif
