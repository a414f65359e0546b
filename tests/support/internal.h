/* What the files of the harness share. */
#ifndef IRR_TESTS_INTERNAL_H
#define IRR_TESTS_INTERNAL_H

#include "tests/support/harness.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cmocka's fail() does not return either, but does not tell the compiler so. */
#define TEST_FAIL(...)                                                                                       \
    do {                                                                                                     \
        fail_msg(__VA_ARGS__);                                                                               \
        abort();                                                                                             \
    } while (0)

#define TEST_TRY(call)                                                                                       \
    do {                                                                                                     \
        irr_status try_status = (call);                                                                      \
        if (try_status != IRR_OK)                                                                            \
            return try_status;                                                                               \
    } while (0)

typedef struct test_word {
    char text[256];
} test_word;

/* These skip blanks, and move *text past what they read. */
bool test_accept(const char **text, const char *token);
void test_expect(const char **text, const char *token);
test_word test_read_until(const char **text, const char *stops); /* blanks always stop it */
bool test_at_end(const char **text);

typedef struct test_operand {
    irr_tensor tensor;
    irr_tensor declared; /* with IRR_DYNAMIC for the axes marked '?' */
    bool constant;
    bool seeded; /* no DATA was given */
} test_operand;

bool test_at_tensor(const char *text);
test_operand test_read_tensor(const char **text, uint64_t seed);
void test_fill_seeded(const irr_tensor *tensor, uint64_t seed);

irr_layout test_layout_named(const char *name);
void test_assert_zero_tail(const irr_tensor *tensor, const char *what);

/* `claims` as for test_case.force. */
void test_force(irr_options *options, const char *claims);

/* The defaults, as the row's `configure` changes them. */
irr_options *test_options(const test_case *row);

/* If the fuzzer has asked for seeds, these keep IR text and its weights, or a graph as it is built. */
void test_seed_keep(const char *text, const void *weights, size_t weights_size);
void test_seed_begin(void);
void test_seed_source(const irr_tensor *tensor, bool constant, irr_id id);
void test_seed_layer(const char *type, const char *const *attributes, int input_count, const irr_id *inputs,
                     int output_count, const irr_id *outputs);
void test_seed_end(void);

#endif
