/* Tests of one layer in a legacy IR file, which is written from the row. TENSORs are as in harness.h. */
#ifndef IRR_TESTS_LEGACY_H
#define IRR_TESTS_LEGACY_H

#include "tests/support/harness.h"

typedef struct legacy_case {
    const char *layer;   /* its type, then its attributes in XML's spelling */
    const char *inputs;  /* TENSORs separated by ';'; a const one comes from a Const layer */
    const char *outputs; /* the output ports, and their expected values */
    const char *blobs;   /* such as "weights [2]{1,2}; biases f16[2]{3,4}" */
    const char *error;   /* reading or planning must fail, with this in the message */
    int version;         /* 7 by default */

    /* Optional: inputs of another shape, and what they must give. */
    const char *other_inputs, *other_outputs;

    const char *upgrade_error; /* otherwise the upgraded file must give the same outputs */
} legacy_case;

#define TEST_RUN_LEGACY_CASES(cases) test_run_legacy_cases(#cases, cases, TEST_LENGTH(cases))
int test_run_legacy_cases(const char *group, const legacy_case *cases, int count);

/* Writes the network as IR v11 and puts what is read back in its place. */
irr_status test_graph_upgrade(test_graph *graph);

/* Runs the graph and compares its outputs with TENSORs separated by ';'. */
void test_assert_outputs(const test_graph *graph, const char *expected);

#endif
