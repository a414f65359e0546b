/* TensorIterator, Loop, If, ReadValue and Assign. */
#include "tests/support/harness.h"

/* clang-format off */
#define DIM(size) "<dim>" #size "</dim>"
#define PORT(id, dims) "<port id='" #id "'>" dims "</port>"
#define OUT(id, precision, dims) "<port id='" #id "' precision='" precision "'>" dims "</port>"
#define LAYER(id, type, opset, inside)                                                                       \
    "<layer id='" #id "' name='n" #id "' type='" type "' version='opset" #opset "'>" inside "</layer>"
#define PARAMETER(id, type, precision, shape, dims)                                                          \
    LAYER(id, "Parameter", 1, "<data element_type='" type "' shape='" shape "'/><output>"                    \
        OUT(0, precision, dims) "</output>")
#define FLOATS(id) PARAMETER(id, "f32", "FP32", "?", DIM(-1))
#define BOOLEAN(id) PARAMETER(id, "boolean", "BOOL", "", "")
#define INTEGER(id) PARAMETER(id, "i64", "I64", "", "")
#define RESULT(id) LAYER(id, "Result", 1, "<input>" PORT(0, DIM(-1)) "</input>")
#define IN(id) PORT(id, DIM(-1))
#define BINARY(id, type, data, precision)                                                                    \
    LAYER(id, type, 1, data "<input>" IN(0) IN(1) "</input><output>" OUT(2, precision, DIM(-1)) "</output>")
#define EDGE(from, from_port, to, to_port)                                                                   \
    "<edge from-layer='" #from "' from-port='" #from_port "' to-layer='" #to "' to-port='" #to_port "'/>"
#define GRAPH(layers, edges) "<layers>" layers "</layers><edges>" edges "</edges>"
#define NET(layers, edges) "<net name='test' version='11'>" GRAPH(layers, edges) "</net>"
#define MAP(side, outer, inner, more)                                                                        \
    "<" side " external_port_id='" #outer "' internal_layer_id='" #inner "' " more "/>"
#define BACK(from, to) "<edge from-layer='" #from "' to-layer='" #to "'/>"
#define ADD(id) BINARY(id, "Add", "", "FP32")
#define CONCAT(id) BINARY(id, "Concat", "<data axis='0'/>", "FP32")

/* From a sequence and an initial sum: every running sum, and the last. */
#define RUNNING_SUM(slicing, joining)                                                                        \
    NET(FLOATS(0) FLOATS(1) LAYER(2, "TensorIterator", 1,                                                    \
            "<input>" IN(0) IN(1) "</input><output>" OUT(2, "FP32", DIM(-1)) OUT(3, "FP32", DIM(-1))         \
                "</output>"                                                                                  \
            "<port_map>" MAP("input", 0, 0, slicing) MAP("input", 1, 1, "") MAP("output", 2, 3, joining)     \
                MAP("output", 3, 3, "") "</port_map>"                                                        \
            "<back_edges>" BACK(3, 1) "</back_edges>"                                                        \
            "<body>" GRAPH(FLOATS(0) FLOATS(1) ADD(2) RESULT(3), EDGE(0, 0, 2, 0) EDGE(1, 0, 2, 1)           \
                EDGE(2, 2, 3, 0)) "</body>")                                                                 \
        RESULT(3) RESULT(4), EDGE(0, 0, 2, 0) EDGE(1, 0, 2, 1) EDGE(2, 2, 3, 0) EDGE(2, 3, 4, 0))

/* From a trip count, a condition, x and a bound: x = step(x, x) while the trip's number is below the bound.
 * Gives the last x, and every x. */
#define DOUBLING(step, joining)                                                                              \
    NET(INTEGER(0) BOOLEAN(1) FLOATS(2) INTEGER(3) LAYER(4, "Loop", 5,                                       \
            "<input>" PORT(0, "") PORT(1, "") IN(2) PORT(3, "") "</input><output>" OUT(4, "FP32", DIM(-1))   \
                OUT(5, "FP32", DIM(-1)) "</output>"                                                          \
            "<port_map>" MAP("input", 2, 0, "") MAP("input", 3, 1, "")                                       \
                MAP("input", -1, 2, "purpose='current_iteration'")                                           \
            MAP("output", 4, 5, "") MAP("output", 5, 5, joining)                                             \
                MAP("output", -1, 6, "purpose='execution_condition'") "</port_map>"                          \
            "<back_edges>" BACK(5, 0) "</back_edges>"                                                        \
            "<body>" GRAPH(FLOATS(0) INTEGER(1) INTEGER(2) step(3) BINARY(4, "Less", "", "BOOL") RESULT(5)   \
                RESULT(6),                                                                                   \
                           EDGE(0, 0, 3, 0) EDGE(0, 0, 3, 1) EDGE(2, 0, 4, 0) EDGE(1, 0, 4, 1)               \
                               EDGE(3, 2, 5, 0) EDGE(4, 2, 6, 0)) "</body>")                                 \
        RESULT(5) RESULT(6), EDGE(0, 0, 4, 0) EDGE(1, 0, 4, 1) EDGE(2, 0, 4, 2) EDGE(3, 0, 4, 3)             \
            EDGE(4, 4, 5, 0) EDGE(4, 5, 6, 0))

#define BRANCH(name, layer)                                                                                  \
    "<" name "_port_map>" MAP("input", 1, 0, "") MAP("input", 2, 1, "") MAP("output", 0, 3, "")              \
        "</" name "_port_map>"                                                                               \
    "<" name "_body>" GRAPH(FLOATS(0) FLOATS(1) layer RESULT(3), EDGE(0, 0, 2, 0) EDGE(1, 0, 2, 1)           \
        EDGE(2, 2, 3, 0)) "</" name "_body>"

/* From a condition, a and b: their sum, or else what `other` makes of them. */
#define SUM_OR(other)                                                                                        \
    NET(BOOLEAN(0) FLOATS(1) FLOATS(2) LAYER(3, "If", 8, "<input>" PORT(0, "") IN(1) IN(2)                   \
        "</input><output>" OUT(3, "FP32", DIM(-1)) "</output>"                                               \
            BRANCH("then", ADD(2)) BRANCH("else", other)) RESULT(4), EDGE(0, 0, 3, 0) EDGE(1, 0, 3, 1)       \
                EDGE(2, 0, 3, 2) EDGE(3, 3, 4, 0))

/* Gives the input of the run before. Its Assign has no output. */
#define DELAY                                                                                                \
    NET(FLOATS(0) BINARY(1, "Subtract", "", "FP32")                                                          \
        LAYER(2, "ReadValue", 3, "<data variable_id='v'/><input>" IN(0) "</input><output>"                   \
            OUT(1, "FP32", DIM(-1)) "</output>")                                                             \
        LAYER(3, "Assign", 3, "<data variable_id='v'/><input>" IN(0) "</input>") RESULT(4),                  \
        EDGE(0, 0, 1, 0) EDGE(0, 0, 1, 1) EDGE(1, 2, 2, 0) EDGE(0, 0, 3, 0) EDGE(2, 1, 4, 0))
/* clang-format on */

static void few_trips(irr_options *options) {
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_LOOP_TRIPS, 3));
}

static void one_megabyte(irr_options *options) {
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_MEMORY, 1 << 20));
}
#define PAST_A_MEGABYTE .configure = one_megabyte, .error = "MAX_MEMORY", .status = IRR_ERROR_LIMIT

#define FOUR "[4]{1,2,3,4}; [1]{10}"
#define BACKWARDS "axis='0' start='-1' end='0' stride='-1'"

static const test_case cases[] = {
    {RUNNING_SUM("axis='0'", "axis='0'"), .inputs = FOUR, .expect = "[4]{11,13,16,20}; [1]{20}"},
    {RUNNING_SUM(BACKWARDS, BACKWARDS), .inputs = FOUR, .expect = "[4]{20,19,17,14}; [1]{20}"},
    {RUNNING_SUM("axis='0' start='1' end='-2'", "axis='0'"), .inputs = FOUR, .expect = "[2]{12,15}; [1]{15}"},
    {RUNNING_SUM("axis='0' stride='2' part_size='2'", "axis='0' stride='2' part_size='2'"), .inputs = FOUR,
     .expect = "[4]{11,12,14,16}; [2]{14,16}"},
    {RUNNING_SUM("axis='0'", "axis='0'"), .inputs = "[0]; [1]{10}", .expect = "[0]; [1]{10}"},
    {RUNNING_SUM("axis='1'", "axis='0'"), .inputs = FOUR, .error = "axis"},
    {RUNNING_SUM("axis='0' stride='0'", "axis='0'"), .inputs = FOUR, .error = "stride"},
    {RUNNING_SUM("axis='0' stride='5' part_size='5'", "axis='0'"), .inputs = FOUR, .error = "part_size 5"},
    {RUNNING_SUM("axis='0'", "axis='0'"), .inputs = FOUR, .configure = few_trips, .error = "trips",
     .status = IRR_ERROR_LIMIT},

    {DOUBLING(ADD, "axis='0'"), .inputs = "i64[]{3}; boolean[]{1}; [1]{1}; i64[]{9}",
     .expect = "[1]{8}; [3]{2,4,8}"},
    {DOUBLING(ADD, "axis='0'"), .inputs = "i64[]{-1}; boolean[]{1}; [1]{1}; i64[]{1}",
     .expect = "[1]{4}; [2]{2,4}"},
    {DOUBLING(ADD, "axis='0'"), .inputs = "i64[]{3}; boolean[]{0}; [1]{5}; i64[]{9}",
     .expect = "[1]{5}; [0]"},
    {DOUBLING(ADD, "axis='0'"), .inputs = "i64[]{0}; boolean[]{1}; [1]{5}; i64[]{9}",
     .expect = "[1]{5}; [0]"},
    {DOUBLING(CONCAT, ""), .inputs = "i64[]{2}; boolean[]{1}; [2]{1,2}; i64[]{9}",
     .expect = "[8]{1,2,1,2,1,2,1,2}"},
    {DOUBLING(CONCAT, "axis='0'"), .inputs = "i64[]{2}; boolean[]{1}; [1]; i64[]{9}", .error = "cannot join"},
    {DOUBLING(ADD, ""), .inputs = "i64[]{-1}; boolean[]{1}; [1]; i64[]{9}", .configure = few_trips,
     .error = "trips", .status = IRR_ERROR_LIMIT},

    {DOUBLING(ADD, "axis='0'"), .inputs = "i64[]{150}; boolean[]{1}; [1000]; i64[]{999}", PAST_A_MEGABYTE},
    {DOUBLING(CONCAT, ""), .inputs = "i64[]{-1}; boolean[]{1}; [1]; i64[]{999}", PAST_A_MEGABYTE},

    {SUM_OR(BINARY(2, "Subtract", "", "FP32")), .inputs = "boolean[]{1}; [1]{5}; [1]{2}", .expect = "[1]{7}"},
    {SUM_OR(BINARY(2, "Subtract", "", "FP32")), .inputs = "boolean[]{0}; [1]{5}; [1]{2}", .expect = "[1]{3}"},
    {SUM_OR(CONCAT(2)), .inputs = "boolean[]{0}; [1]{5}; [1]{2}", .expect = "[2]{5,2}"},
    {SUM_OR(CONCAT(2)), .inputs = "boolean[]{0}; [2]{5}; [3]{2}", .expect = "[5]{5,5,2,2,2}"},
    {SUM_OR(CONCAT(2)), .inputs = "boolean[]{1}; [2]; [3]", .error = "broadcast"},
    {SUM_OR(BINARY(2, "Less", "", "BOOL")), .inputs = "boolean[]{1}; [1]; [1]", .error = "one branch"},
    /* The layer's result and each branch's take 400 kB. */
    {SUM_OR(ADD(2)), .inputs = "boolean[]{1}; [100000]; [1]", PAST_A_MEGABYTE},
    {"If(boolean[])", .error = "then_body"},
    {"Loop(i64[], boolean[])", .error = "body"},

    {"ReadValue() variable_id=v variable_type=i32 variable_shape=1,2", .expect = "i32[1,2]{0}"},
    {"ReadValue() variable_id=v variable_type=f16 variable_shape=?,2..5", .expect = "[0,2]"},
    {"ReadValue() variable_id=v variable_shape=1,x", .error = "not a shape"},
    {"ReadValue([2])", .error = "variable_id"},
};

/* Runs a graph three times on one request, which is reset before the last. */
static void check_runs(const char *text, const char *first, const char *second) {
    test_graph graph;
    irr_plan *plan;
    irr_request *request;
    assert_ok(test_graph_build(&(test_case){text, .inputs = text[0] == '<' ? "[2]{1,2}" : NULL}, &graph));
    assert_ok(irr_plan_create(graph.network, NULL, &plan));
    assert_ok(irr_request_create(plan, &request));
    assert_ok(irr_request_set_input(request, 0, &graph.inputs.at[0]));
    for (int run = 0; run < 3; run++) {
        if (run == 2)
            irr_request_reset_state(request);
        irr_tensor expected = test_tensor(run == 1 ? second : first, 0);
        assert_ok(irr_request_run(request));
        test_assert_close(irr_request_output(request, 0), &expected, TEST_EXACT, text);
        test_tensor_free(&expected);
    }
    irr_request_free(request);
    irr_plan_free(plan);
    test_graph_free(&graph);
}

static void state_lasts_until_reset(void **state) {
    (void)state;
    check_runs(DELAY, "[2]{0}", "[2]{1,2}");
    check_runs("v = ReadValue-3(const [2]{10,20}) variable_id=sum; s = Add(v, [2]{1,2}); Assign-3(s) "
               "variable_id=sum",
               "[2]{11,22}", "[2]{12,24}");
    check_runs("v = ReadValue() variable_id=past variable_type=f32 variable_shape=?; s = Concat(v, [2]{1,2}) "
               "axis=0; Assign(s) variable_id=past",
               "[2]{1,2}", "[4]{1,2,1,2}");
}

static void an_endless_loop_can_be_cancelled(void **state) {
    (void)state;
    const test_case row = {DOUBLING(ADD, ""), .inputs = "i64[]{-1}; boolean[]{1}; [1]; i64[]{1000000000000}"};
    test_graph graph;
    irr_options *options;
    irr_plan *plan;
    irr_request *request;
    assert_ok(test_graph_build(&row, &graph));
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_LOOP_TRIPS, INT32_MAX));
    assert_ok(irr_plan_create(graph.network, options, &plan));
    assert_ok(irr_request_create(plan, &request));
    for (int i = 0; i < graph.inputs.count; i++)
        assert_ok(irr_request_set_input(request, i, &graph.inputs.at[i]));
    assert_ok(irr_request_start(request, NULL, NULL));
    assert_int_equal(irr_request_wait(request, 20), IRR_ERROR_BUSY);
    irr_request_cancel(request);
    assert_int_equal(irr_request_wait(request, -1), IRR_ERROR_CANCELLED);
    irr_request_free(request);
    irr_plan_free(plan);
    irr_options_free(options);
    test_graph_free(&graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(state_lasts_until_reset),
                                       cmocka_unit_test(an_endless_loop_can_be_cancelled)};
    return TEST_RUN_CASES(cases) + cmocka_run_group_tests(tests, NULL, NULL);
}
