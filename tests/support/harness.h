/* Layer-level graph tests on the public API. A case is one row of a table:
 *
 *     static const test_case cases[] = {
 *         {"Add([2]{1,2}, const []{10})", .expect = "[2]{11,12}"},
 *         {"Add([2,3], [4])", .error = "broadcast"},
 *         {"y = Convolution([1,8,9,9], const [16,8,3,3]) strides=2,2; ReLU(y)", .plan = "y.fused=ReLU"},
 *     };
 *     int main(void) { return TEST_RUN_CASES(cases); }
 *
 * A TENSOR is   [const] [TYPE] [DIMS] [DATA] [@LAYOUT]
 *     [2,3]                 f32, seeded: floats in [-1,1], signed integers in -9..9, unsigned ones in 0..255
 *     i32[2,3]~0:4          seeded, from 0 to 4
 *     [2,3]~iota            0, 1, 2, ...
 *     i64[3]{1,2,3}         literal, in plain order; one value fills the tensor; narrow types take bytes
 *     [?1,3,?8,8]           an input declared with dynamic axes, and run with these sizes
 *     [1,3,8,8]@blocked8   bound in this layout, as irr_layout_name() spells it
 *
 * A GRAPH is IR text that starts with '<', or statements separated by ';':
 *     x = TENSOR                               an input, or a constant
 *     a, b = Type(OPERAND, ...) key=value ...  a layer named "a"; an operand is a name or a TENSOR
 *     Type(OPERAND, ...) key='two words'       a layer named "Type", with one output
 *     output(a)                                makes `a` an output although a layer reads it
 * The outputs are the layers' results that nothing reads, in order. */
#ifndef IRR_TESTS_HARNESS_H
#define IRR_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <irrun/irrun.h>

/* Rows name only the fields they use. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* Emulation is slow and is there for its own kernels, so it leaves out what the native tests cover. */
#ifndef TEST_EMULATED
#define TEST_EMULATED 0
#endif

#define TEST_LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define TEST_MAX_PORTS 32
#define TEST_EXACT (-1.0)

/* Fails the test with irr_last_error() unless the call returns IRR_OK. */
#define assert_ok(call) test_assert_status((call), NULL, __FILE__, __LINE__)
/* Fails the test unless the call fails with a message that contains `text`. */
#define assert_fails(call, text) test_assert_status((call), (text), __FILE__, __LINE__)
void test_assert_status(irr_status status, const char *error, const char *file, int line);

/* ---- Cases ---- */

typedef struct test_case {
    const char *graph;
    const char *expect; /* the first outputs, as TENSORs separated by ';'; without DATA, type and dims only */
    const char *error;  /* building, planning or running must fail, with this in the message */
    irr_status status;  /* and with this status, if given */

    /* Claims on the plan for the CPU's best instruction set but AMX, separated by spaces:
     *     nodes=4  Reorder=0  i8=2       how many nodes there are: in all, of a type, or of an arithmetic
     *     y.kernel=direct                how the name of layer y's kernel starts
     *     y.layout=blocked               how the name of its output layout starts
     *     y.offered=plain,blocked        likewise for each of its offers
     *     y.offers=2  y.fused=Add+ReLU  y.type=Convolution  y.arithmetic=i8  y.gives=u8 */
    const char *plan;
    const char *force; /* such as "y.kernel=direct y.layout=channels-last"; other offers are not tried */

    /* For floats, relative to the greatest of the expected value, the tensor's mean magnitude and 0.01;
     * 1e-4 by default, or TEST_EXACT. Integers may differ by its whole part. */
    double tolerance;

    const char *inputs;                      /* for IR text: TENSORs separated by ';'; seeded by default */
    const char *weights;                     /* for IR text: TENSORs whose bytes, end to end, are the .bin */
    void (*configure)(irr_options *options); /* optional, for reading and for every plan */
} test_case;

/* Runs the reference plan and compares it with `expect`. Then compares with it the tuned plan on every
 * instruction set of this CPU, as planned and with each offer of each layer forced in turn, on 1, 2 and 5
 * threads, which must give the same bits, also after a run on NaN. Bound memory has guard zones, outputs
 * arrive filled with NaN, inputs must stay as they were, and blocked outputs must get a zero tail. */
void test_check(const test_case *row);

/* test_check() of a graph given as for printf, for sweeps over sizes. */
void test_check_graph(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs each row as a cmocka test, and returns how many failed. */
#define TEST_RUN_CASES(cases) test_run_cases(test_check, #cases, cases, TEST_LENGTH(cases))
int test_run_cases(void (*check)(const test_case *row), const char *group, const test_case *cases, int count);

/* ---- Pieces, for tests that need more than a row ---- */

/* The same text and seed give the same data. Release it with test_tensor_free(). */
irr_tensor test_tensor(const char *text, uint64_t seed);

/* Memory between guard zones, with all bits set: NaN. */
irr_tensor test_tensor_like(const irr_tensor *shape, irr_type type, irr_layout layout);
irr_tensor test_tensor_convert(const irr_tensor *tensor, irr_type type, irr_layout layout);

/* Fails the test if a guard zone was written. */
void test_tensor_free(irr_tensor *tensor);

/* Compares type, dims and, if `expected` has data, values. `what` heads the message of a failure. */
void test_assert_close(const irr_tensor *actual, const irr_tensor *expected, double tolerance,
                       const char *what);

/* For plain f32 tensors with values near 1: y is a linear map of x, and dx the adjoint map of dy. */
void test_assert_adjoint(const irr_tensor *x, const irr_tensor *y, const irr_tensor *dy,
                         const irr_tensor *dx);

typedef struct test_tensors {
    int count;
    irr_tensor at[TEST_MAX_PORTS];
} test_tensors;

void test_tensors_add(test_tensors *tensors, irr_tensor tensor);
void test_tensors_free(test_tensors *tensors);

typedef struct test_graph {
    irr_network *network;
    test_tensors inputs; /* a test may change their contents */
    void *weights;
} test_graph;

/* From the row's graph, inputs, weights and configure. Call test_graph_free() even after a failure. */
irr_status test_graph_build(const test_case *row, test_graph *graph);
void test_graph_free(test_graph *graph);

/* Plans and runs once, and copies the outputs. `options` and `report` may be NULL. */
irr_status test_graph_run(const test_graph *graph, const irr_options *options, test_tensors *outputs,
                          irr_report **report);

/* `claims` as for test_case.plan. */
void test_assert_plan(const irr_report *report, const char *claims);

/* As sprintf, into one of a few buffers that are used in turn. */
const char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The next number in [low, high] of a seeded sequence. */
int64_t test_random(uint64_t *state, int64_t low, int64_t high);

#endif
