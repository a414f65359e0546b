/* A weights file that changes under a loaded network. The files are too large to be read at once. */
#include "tests/support/fixture.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TABLE "Gather(const [1100,256], i32[2]{3,-2}, const i32[]{0})"
#define HALF_TABLE                                                                                           \
    "t = Convert(const f16[2200,256]) destination_type=f32; Gather(t, i32[2]{3,-2}, const i32[]{0})"
#define BAGS "EmbeddingBagOffsetsSum(const [1100,256], i32[2]{3,500}, i32[2]{0,0}, i32[]{900})"
#define PACKED "Convolution([1,540,?2,2], const [540,540,1,1])"
#define WIDENED "w = Convert(const i8[1100,1000]) destination_type=f32; MatMul([?2,1100], w)"
#define IN_PLACE "Add([?1,1], const [1,280000])"
#define CHANGED "net.bin: has changed since it was opened"

static char folder[] = P_tmpdir "/irrun-test-XXXXXX", xml[64], bin[64], other[64];

static int make_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || snprintf(xml, sizeof xml, "%s/net.xml", folder) < 0 ||
           snprintf(bin, sizeof bin, "%s/net.bin", folder) < 0 ||
           snprintf(other, sizeof other, "%s/other", folder) < 0;
}

static int remove_folder(void **state) {
    (void)state;
    unlink(xml), unlink(bin), unlink(other);
    return rmdir(folder);
}

/* ---- What can happen to a file ---- */

static void fill_with_zeros(const char *path, off_t size) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(descriptor >= 0 && ftruncate(descriptor, size) == 0 && close(descriptor) == 0);
}

static struct stat about_weights(void) {
    struct stat about;
    assert_int_equal(stat(bin, &about), 0);
    return about;
}

static void overwrite(void) {
    fill_with_zeros(bin, about_weights().st_size);
}

static void overwrite_keeping_times(void) {
    const struct stat before = about_weights();
    overwrite();
    assert_int_equal(utimensat(AT_FDCWD, bin, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
}

static void cut_short(void) {
    assert_int_equal(truncate(bin, 100), 0);
}

static void replace(void) {
    fill_with_zeros(other, about_weights().st_size);
    assert_int_equal(rename(other, bin), 0);
}

static void move_away(void) {
    assert_int_equal(rename(bin, other), 0);
}

static void delete_it(void) {
    assert_int_equal(unlink(bin), 0);
}

static void change_mode(void) {
    assert_int_equal(chmod(bin, 0400), 0);
}

static const struct {
    void (*happen)(void);
    bool destroys;
} changes[] = {{overwrite, true}, {overwrite_keeping_times, true},
               {cut_short, true}, {replace},
               {move_away},       {delete_it},
               {change_mode}};

/* ---- Tests ---- */

/* The graph as it is read back from files, with no plan yet. `expected` gets its result from memory. */
static test_fixture from_files(const char *graph, irr_tensor *expected) {
    test_fixture fixture = {0};
    test_tensors outputs;
    assert_ok(test_graph_build(&(test_case){graph}, &fixture.graph));
    assert_ok(test_graph_run(&fixture.graph, NULL, &outputs, NULL));
    *expected = outputs.at[0];
    assert_ok(irr_network_write(fixture.graph.network, xml, bin));
    irr_network_free(fixture.graph.network);
    assert_ok(irr_network_read(xml, NULL, NULL, &fixture.graph.network));
    return fixture;
}

static void assert_runs_to(const test_fixture *fixture, const irr_tensor *expected) {
    assert_ok(irr_request_run(fixture->request));
    assert_true(test_same_bits(irr_request_output(fixture->request, 0), expected));
}

static const char *const graphs[] = {TABLE, HALF_TABLE, BAGS, PACKED, WIDENED, IN_PLACE};

static void a_network_keeps_what_it_has_read(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(graphs); i++) {
        irr_tensor expected;
        test_fixture fixture = from_files(graphs[i], &expected);
        test_fixture_replan(&fixture);
        assert_runs_to(&fixture, &expected);
        overwrite();
        assert_runs_to(&fixture, &expected);
        cut_short();
        assert_runs_to(&fixture, &expected);
        test_tensor_free(&expected);
        test_fixture_close(&fixture);
    }
}

static void only_bytes_that_are_gone_are_missed(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(graphs) * TEST_LENGTH(changes); i++) {
        irr_tensor expected;
        test_fixture fixture = from_files(graphs[i / TEST_LENGTH(changes)], &expected);
        changes[i % TEST_LENGTH(changes)].happen();
        if (changes[i % TEST_LENGTH(changes)].destroys) {
            test_tensors outputs;
            assert_fails(test_graph_run(&fixture.graph, NULL, &outputs, NULL), CHANGED);
            assert_fails(irr_network_write(fixture.graph.network, test_format("%s.xml", other), other),
                         CHANGED);
        } else {
            test_fixture_replan(&fixture);
            assert_runs_to(&fixture, &expected);
        }
        test_tensor_free(&expected);
        test_fixture_close(&fixture);
    }
}

/* Which also shows that the rest of a table takes no memory. */
static void rows_are_read_when_they_are_first_looked_up(void **state) {
    (void)state;
    static const char *const tables[] = {TABLE, HALF_TABLE, BAGS};
    for (int i = 0; i < TEST_LENGTH(tables); i++) {
        irr_tensor expected;
        test_fixture fixture = from_files(tables[i], &expected);
        int32_t *first_row = fixture.graph.inputs.at[0].data;
        test_fixture_replan(&fixture);
        assert_runs_to(&fixture, &expected);
        overwrite();
        *first_row = 700;
        assert_fails(irr_request_run(fixture.request), CHANGED);
        *first_row = 3;
        assert_runs_to(&fixture, &expected);
        test_tensor_free(&expected);
        test_fixture_close(&fixture);
    }
}

static void a_small_file_is_not_needed_again(void **state) {
    (void)state;
    irr_tensor expected;
    test_fixture fixture = from_files("MatMul([?2,200], const [200,200])", &expected);
    overwrite();
    test_fixture_replan(&fixture);
    assert_runs_to(&fixture, &expected);
    test_tensor_free(&expected);
    test_fixture_close(&fixture);
}

static void *look_up_all_rows(void *argument) {
    irr_request *request;
    int32_t row;
    bool right = irr_request_create(argument, &request) == IRR_OK &&
                 irr_request_set_input(request, 0, &(irr_tensor){IRR_I32, .data = &row}) == IRR_OK;
    for (row = 0; right && row < 3000; row++)
        right = irr_request_run(request) == IRR_OK &&
                ((const float *)irr_request_output(request, 0)->data)[99] == (float)(100 * row + 99);
    irr_request_free(request);
    return right ? argument : NULL;
}

static void threads_load_one_table_together(void **state) {
    (void)state;
    irr_tensor expected;
    test_fixture fixture = from_files("Gather(const [3000,100]~iota, i32[]{0}, const i32[]{0})", &expected);
    test_fixture_replan(&fixture);
    pthread_t threads[3];
    for (int i = 0; i < TEST_LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, look_up_all_rows, fixture.plan), 0);
    for (int i = 0; i < TEST_LENGTH(threads); i++) {
        void *right = NULL;
        assert_int_equal(pthread_join(threads[i], &right), 0);
        assert_non_null(right);
    }
    test_tensor_free(&expected);
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_keeps_what_it_has_read),
        cmocka_unit_test(only_bytes_that_are_gone_are_missed),
        cmocka_unit_test(rows_are_read_when_they_are_first_looked_up),
        cmocka_unit_test(a_small_file_is_not_needed_again),
        cmocka_unit_test(threads_load_one_table_together),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
