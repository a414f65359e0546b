/* What the library allocates, and what happens when it cannot. The linker sends the library's calls for
 * memory and threads through this file. Under ASan every small object is an allocation of its own, so that
 * build reaches many more of the checks. */
#include "runtime/base/memory.h"
#include "tests/support/fixture.h"
#include "tests/support/ir_text.h"
#include <errno.h>
#include <libxml/parser.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_long calls, failing_call = -1, live_bytes, live_threads;
static atomic_bool watching; /* the test itself frees nothing meanwhile */

__typeof__(posix_memalign) __real_posix_memalign;
__typeof__(free) __real_free;
__typeof__(pthread_create) __real_pthread_create;
__typeof__(pthread_join) __real_pthread_join;

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    const int error = calls++ == failing_call ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    if (!error && watching)
        live_bytes += (long)malloc_usable_size(*memory);
    return error;
}

void __wrap_free(void *memory) {
    if (watching)
        live_bytes -= (long)malloc_usable_size(memory);
    __real_free(memory);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                          void *argument) {
    const int error =
        calls++ == failing_call ? EAGAIN : __real_pthread_create(thread, attributes, main, argument);
    live_threads += !error;
    return error;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    live_threads--;
    return __real_pthread_join(thread, result);
}

/* libxml2 is linked dynamically, so it is given these instead. What it keeps for the whole process is
 * allocated before the watch starts. */
static void *xml_realloc(void *memory, size_t size) {
    if (calls++ == failing_call)
        return NULL;
    const long before = (long)malloc_usable_size(memory);
    memory = realloc(memory, size);
    if (watching)
        live_bytes += (long)malloc_usable_size(memory) - before;
    return memory;
}

static void *xml_malloc(size_t size) {
    return xml_realloc(NULL, size);
}

static char *xml_strdup(const char *text) {
    char *copy = xml_malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static int start_watching(void **state) {
    (void)state;
    live_bytes = live_threads = 0;
    watching = true;
    return 0;
}

static int stop_watching(void **state) {
    (void)state;
    watching = false;
    failing_call = -1;
    return 0;
}

/* ---- Failing each call in turn ---- */

typedef struct life {
    const char *xml;
    const char *copy; /* where to write the network instead of running it, or NULL */
    const test_tensors *inputs;
    irr_options *options;
    irr_network *network;
    irr_plan *plan;
    irr_request *request;
    irr_report *report;
} life;

static void ignore(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    (void)layer, (void)id, (void)tensor, (void)user;
}

static irr_status live(life *self) {
    IRR_TRY(irr_options_create(&self->options));
    IRR_TRY(irr_options_set(self->options, IRR_OPTION_THREADS, 3));
    IRR_TRY(irr_network_read(self->xml, NULL, self->options, &self->network));
    if (self->copy)
        return irr_network_write(self->network, self->copy, NULL);
    IRR_TRY(irr_plan_create(self->network, self->options, &self->plan));
    IRR_TRY(irr_request_create(self->plan, &self->request));
    for (int i = 0; i < self->inputs->count; i++)
        IRR_TRY(irr_request_set_input(self->request, i, &self->inputs->at[i]));
    irr_request_profile(self->request, 1);
    irr_request_observe(self->request, ignore, NULL);
    IRR_TRY(irr_request_start(self->request, NULL, NULL));
    IRR_TRY(irr_request_wait(self->request, -1));
    return irr_request_report(self->request, &self->report);
}

static void fail_each_call(const life *start, const irr_tensor *expected) {
    failing_call = -1;
    for (bool reached = true; reached;) {
        life self = *start;
        failing_call++;
        calls = 0;
        const irr_status status = live(&self);
        reached = calls > failing_call;
        if (status != (reached ? IRR_ERROR_MEMORY : IRR_OK))
            fail_msg("call %ld failed, and the status is %d: %s", (long)failing_call, status,
                     irr_last_error());
        if (status != IRR_OK && self.request) { /* it must have stayed usable */
            irr_request_reset_state(self.request);
            assert_ok(irr_request_run(self.request));
            assert_true(test_same_bits(irr_request_output(self.request, 0), expected));
        }
        irr_report_free(self.report);
        irr_request_free(self.request);
        irr_plan_free(self.plan);
        irr_network_free(self.network);
        irr_options_free(self.options);
        xmlResetLastError(); /* libxml2 keeps each thread's latest */
        if (live_bytes || live_threads)
            fail_msg("call %ld failed, and %ld bytes and %ld threads are left", (long)failing_call,
                     (long)live_bytes, (long)live_threads);
    }
    assert_true(failing_call > 2);
}

static void write_file(const char *path, const char *text) {
    FILE *stream = fopen(path, "w");
    assert_true(stream && fputs(text, stream) >= 0 && fclose(stream) == 0);
}

#define MAP(side, outer, inner, more)                                                                        \
    "<" side " external_port_id='" #outer "' internal_layer_id='" #inner "' " more "/>"
#define ITERATOR                                                                                             \
    IR_LAYER(1, "t", "TensorIterator",                                                                       \
             IR_ONE_INPUT IR_OUTPUT(IR_DIM(3)) "<port_map>" MAP("input", 0, 0, "axis='0'")                   \
                 MAP("output", 9, 2, "axis='0'") "</port_map><body>" IR_GRAPH(                               \
                     IR_PARAMETER(0, "p", "f32", "1")                                                        \
                         IR_LAYER(1, "r", "ReLU", IR_ONE_INPUT IR_OUTPUT(IR_DIM(1))) IR_RESULT(2),           \
                     IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)) "</body>")
#define PICTURE IR_DIM(1) IR_DIM(2) IR_DIM(3) IR_DIM(3)

static void each_failure_is_clean(void **state) {
    static const char *const graphs[] = {
        TEST_SMALL_NETWORK("[1,5,6,6]"),
        TEST_DATA_DEPENDENT("[?5]"),
        "x = [2,40]; s = ShapeOf(x); c = Broadcast(const []{2}, s); m = MatMul(x, const f16[40,40]);"
        "r = ReadValue(c) variable_id=v; a = Add(m, r); SoftMax(a) axis=1; Assign(m) variable_id=v",
        "x = [1,1,2,8]; w = Convert(const u8[8,8]) destination_type=f32; m = MatMul(x, w);"
        "k = ReadValue(m) variable_id=k variable_shape=?,1,?,8; p = Gather(k, const i32[1]{0}, const "
        "i64[]{0});"
        "v = ReadValue(x) variable_id=v variable_shape=?,1,?,8; a = Assign(p) variable_id=k;"
        "b = Assign(v) variable_id=v; ShapeOf(a); ShapeOf(b); ScaledDotProductAttention(x, p, v, [?2])",
        IR_NET(11, IR_PARAMETER(0, "x", "f32", "3") ITERATOR IR_RESULT(2), IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)),
        IR_NET(7,
               IR_LEGACY_INPUT(0, "x", PICTURE) IR_LAYER(
                   1, "y", "Power", "<data power='2' scale='3' shift='1'/>" IR_ONE_INPUT IR_OUTPUT(PICTURE)),
               IR_EDGE(0, 1, 0)),
    };
    char folder[] = "/tmp/irrun-XXXXXX", paths[4][40];
    assert_non_null(mkdtemp(folder));
    for (int i = 0; i < 4; i++)
        (void)snprintf(paths[i], sizeof paths[i], "%s/%d.%s", folder, i % 2, i < 2 ? "xml" : "bin");
    for (int i = 0; i < TEST_LENGTH(graphs); i++) {
        test_graph graph;
        test_tensors expected;
        assert_ok(test_graph_build(&(test_case){graphs[i]}, &graph));
        assert_ok(test_graph_run(&graph, NULL, &expected, NULL));
        assert_ok(irr_network_write(graph.network, paths[0], NULL));
        if (graphs[i][0] == '<')
            write_file(paths[0], graphs[i]);
        start_watching(state);
        fail_each_call(&(life){paths[0], paths[1]}, NULL);
        fail_each_call(&(life){paths[0], NULL, &graph.inputs}, &expected.at[0]);
        stop_watching(state);
        test_tensors_free(&expected);
        test_graph_free(&graph);
    }
    for (int i = 0; i < 4; i++)
        assert_int_equal(unlink(paths[i]), 0);
    assert_int_equal(rmdir(folder), 0); /* so no temporary file was left */
}

static irr_status build(irr_network **network) {
    static const float mean[3] = {1, 2, 3};
    irr_id ids[3];
    IRR_TRY(irr_network_create(NULL, network));
    IRR_TRY(irr_network_add_input(*network, "x", &(irr_tensor){.rank = 4, {1, 3, 2, 2}}, &ids[0]));
    IRR_TRY(irr_network_add_constant(*network, "c", &(irr_tensor){.data = (void *)mean}, &ids[1]));
    IRR_TRY(irr_network_add_layer(*network, "Add", "y", (const char *[]){"auto_broadcast", "numpy", NULL}, 2,
                                  ids, 1, &ids[2]));
    IRR_TRY(irr_network_add_output(*network, ids[2]));
    IRR_TRY(irr_network_expose(*network, "c", NULL));
    return irr_network_take_pictures(*network, 0, IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS, mean,
                                     mean);
}

static void each_failure_to_build_is_clean(void **state) {
    (void)state;
    for (bool reached = true; reached;) {
        irr_network *network;
        failing_call++;
        calls = 0;
        const irr_status status = build(&network);
        reached = calls > failing_call;
        assert_int_equal(status, reached ? IRR_ERROR_MEMORY : IRR_OK);
        irr_network_free(network);
        assert_int_equal(live_bytes, 0);
    }
}

/* ---- How much is allocated ---- */

static void a_run_allocates_nothing(void **state) {
    (void)state;
    static const struct {
        const char *graph;
        int first_runs; /* that may allocate */
    } rows[] = {{TEST_SMALL_NETWORK("[1,5,20,20]"), 0},
                {TEST_SMALL_NETWORK("[1,5,?20,20]"), 1},
                {TEST_DATA_DEPENDENT("[50]"), 1},
                /* A variable has two buffers, which runs write in turn. */
                {"x = [2,40]; r = ReadValue(x) variable_id=v; y = Add(r, x); Assign(y) variable_id=v", 2}};
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        test_fixture fixture = test_fixture_open(rows[i].graph, test_options_with(IRR_OPTION_THREADS, 2));
        for (int run = 0; run < 6; run++) {
            calls = 0;
            assert_ok(irr_request_run(fixture.request));
            assert_int_equal(calls > 0, run < rows[i].first_runs);
        }
        test_fixture_close(&fixture);
    }
}

static void one_thread_means_that_none_is_started(void **state) {
    (void)state;
    test_fixture fixture =
        test_fixture_open(TEST_SMALL_NETWORK("[1,5,20,20]"), test_options_with(IRR_OPTION_THREADS, 1));
    assert_ok(irr_request_run(fixture.request));
    assert_int_equal(live_threads, 0);
    test_fixture_close(&fixture);
}

static void run_with_dimension(const test_fixture *fixture, int axis, int64_t size) {
    irr_tensor input = fixture->graph.inputs.at[0];
    input.dims[axis] = size;
    assert_ok(irr_request_set_input(fixture->request, 0, &input));
    assert_ok(irr_request_run(fixture->request));
}

static void shapes_share_their_packed_weights(void **state) {
    enum { WEIGHT_BYTES = 1100 * 1100 * 4 };
    test_fixture fixture = test_fixture_open("Convolution([1,1100,?9,4], const [1100,1100,1,1])",
                                             test_options_with(IRR_OPTION_THREADS, 1));
    start_watching(state);
    run_with_dimension(&fixture, 2, 9);
    const long first = live_bytes;
    for (int height = 5; height < 9; height++)
        run_with_dimension(&fixture, 2, height);
    assert_true(first >= WEIGHT_BYTES && live_bytes - first < WEIGHT_BYTES);
    test_fixture_close(&fixture);
}

static void memory_levels_off_over_thousands_of_shapes(void **state) {
    enum { SHAPES = 2000 };
    irr_options *options = test_options_with(IRR_OPTION_THREADS, 1);
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_MEMORY,
                              1 << 20)); /* the library's own count must level off too */
    test_fixture fixture =
        test_fixture_open("a = Convolution([1,1,?2000], const [4,1,1]); SoftMax(a) axis=1", options);
    start_watching(state);
    long early = 0;
    for (int width = SHAPES; width > 0; width--) {
        run_with_dimension(&fixture, 2, width);
        early = width == SHAPES - 20 ? live_bytes : early;
        assert_true(!early || live_bytes < early * 3 / 2);
    }
    test_fixture_close(&fixture);
}

/* The huge input's memory is in the arena, in a constant that was folded for it, and in a tensor that is
 * sized at run time. */
static void the_memory_of_one_huge_input_is_given_back(void **state) {
    enum { MANY = 9 << 20 };
    static const char *const graphs[] = {
        "Negative([?9437184]{1})",
        "x = [?9437184]{1}; s = ShapeOf(x); c = Broadcast(const []{2}, s); Minimum(x, c)",
        "x = [?9437184]{1}; r = ReadValue(x) variable_id=v; Assign(x) variable_id=w"};
    for (int i = 0; i < TEST_LENGTH(graphs); i++) {
        test_fixture fixture = test_fixture_open(graphs[i], test_options_with(IRR_OPTION_THREADS, 1));
        start_watching(state);
        run_with_dimension(&fixture, 0, MANY);
        assert_true(live_bytes >= 4L * MANY);
        run_with_dimension(&fixture, 0, 10);
        run_with_dimension(&fixture, 0, 10);
        assert_in_range(live_bytes, 1, 1 << 20);
        stop_watching(state);
        test_fixture_close(&fixture);
    }
}

/* Each of the ten layers takes its shape from an input, and each run brings another combination. */
static void memory_levels_off_over_nested_continuations(void **state) {
    enum { LEVELS = 10, RUNS = 600 };
    const char *text = "x = [2]";
    for (int level = 0; level < LEVELS; level++)
        text = test_format("%s; n = NonZero(x); s = ReduceMax(n, const i64[]{1}); t = Add(s, i64[1]{1}); x = "
                           "Broadcast(const []{1}, t)",
                           text);
    test_fixture fixture = test_fixture_open(text, test_options_with(IRR_OPTION_CACHED_SHAPES, 2));
    start_watching(state);
    long most[2] = {0};
    uint64_t random = 1;
    for (int run = 0; run < RUNS; run++) {
        for (int level = 0; level < LEVELS; level++)
            *(int64_t *)fixture.graph.inputs.at[1 + level].data = test_random(&random, 1, 2);
        assert_ok(irr_request_run(fixture.request));
        most[run >= RUNS / 8] = irr_max(most[run >= RUNS / 8], live_bytes);
    }
    assert_true(most[1] < most[0] * 3 / 2);
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_failure_is_clean, stop_watching),
        cmocka_unit_test_setup_teardown(each_failure_to_build_is_clean, start_watching, stop_watching),
        cmocka_unit_test(a_run_allocates_nothing),
        cmocka_unit_test_setup_teardown(one_thread_means_that_none_is_started, start_watching, stop_watching),
        cmocka_unit_test_teardown(shapes_share_their_packed_weights, stop_watching),
        cmocka_unit_test_teardown(memory_levels_off_over_thousands_of_shapes, stop_watching),
        cmocka_unit_test_teardown(the_memory_of_one_huge_input_is_given_back, stop_watching),
        cmocka_unit_test_teardown(memory_levels_off_over_nested_continuations, stop_watching),
    };
    xmlMemSetup(__wrap_free, xml_malloc, xml_realloc, xml_strdup);
    xmlInitParser();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
