/* The pool, requests on many threads, asynchronous runs, cancellation and fork. */
#include "tests/support/fixture.h"
#include <irrun/layer.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NETWORK TEST_SMALL_NETWORK("[1,5,20,20]")

static test_fixture open_on(int threads) {
    return test_fixture_open(NETWORK, test_options_with(IRR_OPTION_THREADS, threads));
}

static bool runs_to(irr_request *request, const irr_tensor *expected) {
    return irr_request_run(request) == IRR_OK && test_same_bits(irr_request_output(request, 0), expected);
}

static void any_number_of_threads_gives_the_same_bits(void **state) {
    (void)state;
    test_fixture serial = open_on(1);
    irr_tensor expected = test_run(serial.request);
    for (int threads = 0; threads <= 40; threads = 3 * threads + 4) {
        test_fixture fixture = open_on(threads);
        assert_int_equal(irr_plan_threads(fixture.plan), threads ? threads : irr_default_threads());
        for (int run = 0; run < 3; run++)
            assert_true(runs_to(fixture.request, &expected));
        test_fixture_close(&fixture);
    }
    irr_pool *pool;
    assert_fails(irr_pool_create(-1, &pool), "threads");
    test_tensor_free(&expected);
    test_fixture_close(&serial);
}

static void the_default_respects_affinity(void **state) {
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(irr_default_threads(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    for (int cpu = 0; !CPU_COUNT(&one); cpu++)
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    const int threads = irr_default_threads();
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(threads, 1);
}

enum { CLIENTS = 6, SHAPES = 4 };

typedef struct client {
    pthread_t thread;
    const irr_plan *plan;
    const irr_tensor *inputs, *expected;
    int first, right;
} client;

static void *serve(void *argument) {
    client *self = argument;
    irr_request *request;
    if (irr_request_create(self->plan, &request) != IRR_OK)
        return NULL;
    for (int turn = 0; turn < 4 * SHAPES; turn++) {
        const int shape = (self->first + turn / 2) % SHAPES;
        self->right += irr_request_set_input(request, 0, &self->inputs[shape]) == IRR_OK &&
                       runs_to(request, &self->expected[shape]);
    }
    irr_request_free(request);
    return NULL;
}

/* Two plans share a pool, and their caches are too small, so that forms in use are evicted. */
static void check_clients(const char *graph, int threads) {
    irr_pool *pool;
    assert_ok(irr_pool_create(threads, &pool));
    test_fixture fixtures[2];
    for (int i = 0; i < 2; i++) {
        irr_options *options = test_options_with(IRR_OPTION_CACHED_SHAPES, 2);
        irr_options_set_pool(options, pool);
        fixtures[i] = test_fixture_open(graph, options);
        assert_int_equal(irr_plan_threads(fixtures[i].plan), threads);
    }
    irr_pool_free(pool);
    test_tensors inputs = {0}, expected = {0};
    for (int i = 0; i < SHAPES; i++) {
        test_tensors_add(&inputs, test_tensor(test_format("[1,5,%d,12]", 8 + 2 * i), i));
        assert_ok(irr_request_set_input(fixtures[0].request, 0, &inputs.at[i]));
        test_tensors_add(&expected, test_run(fixtures[0].request));
    }
    client clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (client){.plan = fixtures[i % 2].plan, inputs.at, expected.at, i};
        assert_int_equal(pthread_create(&clients[i].thread, NULL, serve, &clients[i]), 0);
    }
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(pthread_join(clients[i].thread, NULL), 0);
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(clients[i].right, 4 * SHAPES);
    test_tensors_free(&inputs);
    test_tensors_free(&expected);
    test_fixture_close(&fixtures[0]);
    test_fixture_close(&fixtures[1]);
}

static void concurrent_requests_give_the_serial_results(void **state) {
    (void)state;
    check_clients(TEST_SMALL_NETWORK("[1,5,?8,12]"), 2);
    check_clients(TEST_SMALL_NETWORK("[1,5,?8,12]"), 9);
    check_clients(TEST_DATA_DEPENDENT("[1,5,?8,12]"), 3);
}

typedef struct relay {
    const irr_tensor *expected;
    int left, right;
    irr_status own_wait;
} relay;

static void start_again(irr_request *request, irr_status status, void *user) {
    relay *self = user;
    self->right += status == IRR_OK && test_same_bits(irr_request_output(request, 0), self->expected);
    self->own_wait = irr_request_wait(request, -1);
    if (--self->left)
        (void)irr_request_start(request, start_again, self);
}

static void a_callback_starts_the_next_run(void **state) {
    (void)state;
    for (int threads = 1; threads <= 3; threads += 2) {
        test_fixture fixture = open_on(threads);
        irr_tensor expected = test_run(fixture.request);
        relay runs = {&expected, .left = 5};
        assert_ok(irr_request_start(fixture.request, start_again, &runs));
        assert_ok(irr_request_wait(fixture.request, -1));
        assert_int_equal(runs.right, 5);
        assert_int_equal(runs.own_wait, IRR_ERROR_ARGUMENT);

        /* Freeing ends a relay that would go on for ever. */
        runs.left = -1;
        assert_ok(irr_request_start(fixture.request, start_again, &runs));
        test_fixture_close(&fixture);
        assert_true(runs.left < -1);
        test_tensor_free(&expected);
    }
}

static void a_failure_reaches_the_waiting_thread(void **state) {
    (void)state;
    test_fixture fixture = test_fixture_open("bad = GatherND([4], i32[1,1]{9})", NULL);
    assert_ok(irr_request_start(fixture.request, NULL, NULL));
    assert_fails(irr_request_wait(fixture.request, INT64_MAX), "layer 'bad'");
    assert_null(irr_request_output(fixture.request, 0));
    test_fixture_close(&fixture);
}

/* Holds a run after its first layer. */
typedef struct gate {
    sem_t reached, opened;
    int layers;
} gate;

static void wait_at_gate(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    (void)layer, (void)id, (void)tensor;
    gate *self = user;
    if (self->layers++ == 0) {
        sem_post(&self->reached);
        sem_wait(&self->opened);
    }
}

static void a_running_request_is_busy_and_can_be_cancelled(void **state) {
    (void)state;
    test_fixture fixture = open_on(2);
    irr_request *request = fixture.request;
    irr_tensor expected = test_run(request);
    gate held = {0};
    sem_init(&held.reached, 0, 0);
    sem_init(&held.opened, 0, 0);
    irr_request_observe(request, wait_at_gate, &held);
    assert_ok(irr_request_start(request, NULL, NULL));
    sem_wait(&held.reached);
    assert_int_equal(irr_request_wait(request, 1), IRR_ERROR_BUSY);
    assert_int_equal(irr_request_run(request), IRR_ERROR_BUSY);
    assert_int_equal(irr_request_start(request, NULL, NULL), IRR_ERROR_BUSY);
    assert_int_equal(irr_request_set_input(request, 0, &expected), IRR_ERROR_BUSY);
    assert_int_equal(irr_request_set_output(request, 0, NULL), IRR_ERROR_BUSY);
    irr_request_cancel(request);
    sem_post(&held.opened);
    assert_int_equal(irr_request_wait(request, -1), IRR_ERROR_CANCELLED);
    assert_int_equal(held.layers, 1);
    assert_null(irr_request_output(request, 0));
    assert_true(runs_to(request, &expected));
    test_tensor_free(&expected);
    test_fixture_close(&fixture);
}

static void a_forked_child_can_run(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__aarch64__)
    skip(); /* neither TSan nor qemu lets the child of a threaded process start threads */
#endif
    test_fixture fixture = open_on(3);
    irr_tensor expected = test_run(fixture.request);
    assert_ok(irr_request_start(fixture.request, NULL, NULL));
    assert_ok(irr_request_wait(fixture.request, -1));
    for (int runs = 0; runs < 2; runs++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(300);
            const bool right = !runs || (runs_to(fixture.request, &expected) &&
                                         irr_request_start(fixture.request, NULL, NULL) == IRR_OK &&
                                         irr_request_wait(fixture.request, -1) == IRR_OK);
            irr_request_free(fixture.request);
            irr_plan_free(fixture.plan);
            _exit(!right);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    assert_true(runs_to(fixture.request, &expected));
    test_tensor_free(&expected);
    test_fixture_close(&fixture);
}

static gate planning;

static irr_status infer_at_gate(irr_layer *layer) {
    (void)layer;
    wait_at_gate(NULL, 0, NULL, &planning);
    return IRR_OK;
}

static irr_status pass_on(const irr_run_info *run) {
    return irr_tensor_copy(&run->inputs[0], &run->outputs[0]);
}

static void add_gate_layer(irr_options *options) {
    irr_registry *registry;
    const irr_layer_type type = {sizeof type, "Gate", .infer = infer_at_gate, .run = pass_on};
    assert_ok(irr_registry_create(&registry));
    assert_ok(irr_registry_add(registry, &type));
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
}

static void free_own_request(irr_request *request, irr_status status, void *user) {
    *(irr_status *)user = status;
    irr_request_free(request);
}

static void post(void *semaphore) {
    sem_post(semaphore);
}

/* The layer type is released with the last handle, which is the request. */
static void a_callback_can_free_its_request(void **state) {
    (void)state;
    static sem_t released;
    sem_init(&released, 0, 0);
    irr_registry *registry;
    irr_options *options = test_options_with(IRR_OPTION_THREADS, 2);
    const irr_layer_type type = {sizeof type, "Same", .run = pass_on, .user = &released, .release = post};
    assert_ok(irr_registry_create(&registry));
    assert_ok(irr_registry_add(registry, &type));
    irr_options_set_registry(options, registry);
    irr_network *network;
    irr_plan *plan;
    irr_request *request;
    irr_id id;
    const irr_tensor x = {.data = &(float){1}};
    assert_ok(irr_network_create(options, &network));
    assert_ok(irr_network_add_input(network, "x", &x, &id));
    assert_ok(irr_network_add_layer(network, "Same", "y", NULL, 1, &id, 1, &id));
    assert_ok(irr_network_add_output(network, id));
    assert_ok(irr_plan_create(network, options, &plan));
    assert_ok(irr_request_create(plan, &request));
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    irr_registry_free(registry);
    irr_status status = IRR_ERROR_BUSY;
    assert_ok(irr_request_set_input(request, 0, &x));
    assert_ok(irr_request_start(request, free_own_request, &status));
    assert_int_equal(sem_timedwait(&released, &(struct timespec){time(NULL) + 300}), 0);
    assert_int_equal(status, IRR_OK);
}

static void a_child_forked_during_planning_can_run(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__aarch64__)
    skip();
#endif
    sem_init(&planning.reached, 0, 0);
    sem_init(&planning.opened, 0, 0);
    test_fixture fixture = {0};
    const test_case row = {"g = Gate([?2]{1,2}); Negative(g)", .configure = add_gate_layer};
    assert_ok(test_graph_build(&row, &fixture.graph));
    test_fixture_replan(&fixture);
    irr_tensor expected = test_tensor("[2]{-1,-2}", 0);
    assert_ok(irr_request_start(fixture.request, NULL, NULL));
    sem_wait(&planning.reached);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        irr_request *own = NULL;
        const bool right = irr_request_run(fixture.request) == IRR_ERROR_BUSY &&
                           irr_request_create(fixture.plan, &own) == IRR_OK &&
                           irr_request_set_input(own, 0, &fixture.graph.inputs.at[0]) == IRR_OK &&
                           runs_to(own, &expected);
        irr_request_free(own);
        test_fixture_close(&fixture);
        _exit(!right);
    }
    sem_post(&planning.opened);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(irr_request_wait(fixture.request, -1));
    test_tensor_free(&expected);
    test_fixture_close(&fixture);
}

static double cpu_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* However slow the machine, a pause comes in which the workers do nothing. */
static void an_idle_plan_uses_no_cpu(void **state) {
    (void)state;
    test_fixture fixture = open_on(2);
    assert_ok(irr_request_start(fixture.request, NULL, NULL));
    assert_ok(irr_request_wait(fixture.request, -1));
    bool idle = false;
    for (int pause = 0; pause < 200 && !idle; pause++) {
        const double before = cpu_seconds();
        usleep(100000);
        idle = cpu_seconds() - before < 1e-3;
    }
    assert_true(idle);
    test_fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_threads_gives_the_same_bits),
        cmocka_unit_test(the_default_respects_affinity),
        cmocka_unit_test(concurrent_requests_give_the_serial_results),
        cmocka_unit_test(a_callback_starts_the_next_run),
        cmocka_unit_test(a_failure_reaches_the_waiting_thread),
        cmocka_unit_test(a_running_request_is_busy_and_can_be_cancelled),
        cmocka_unit_test(a_forked_child_can_run),
        cmocka_unit_test(a_child_forked_during_planning_can_run),
        cmocka_unit_test(a_callback_can_free_its_request),
        cmocka_unit_test(an_idle_plan_uses_no_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
