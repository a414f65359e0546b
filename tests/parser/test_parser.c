/* Reading IR from memory: structure, types, names, bodies, and what is refused. */
#include "tests/support/ir_text.h"
#include "tests/support/legacy.h"
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X IR_PARAMETER(0, "x", "f32", "2")
#define RELU(id, name) IR_LAYER(id, name, "ReLU", IR_ONE_INPUT IR_OUTPUT(IR_DIM(2)))
#define HALF_RELU(version)                                                                                   \
    IR_NET(version,                                                                                          \
           IR_PARAMETER(0, "x", "f16", "2")                                                                  \
               IR_LAYER(1, "y", "Relu", IR_ONE_INPUT IR_OUTPUT_WITH("precision='FP16'", IR_DIM(2)))          \
                   IR_RESULT(2),                                                                             \
           IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0))
#define PICTURE IR_DIM(1) IR_DIM(2) IR_DIM(1) IR_DIM(2)
#define WITH_MEANS(channels)                                                                                 \
    "<Net version='2'>" IR_GRAPH(                                                                            \
        IR_LEGACY_INPUT(0, "x", PICTURE) IR_LAYER(1, "y", "Copy", IR_ONE_INPUT IR_OUTPUT(PICTURE)),          \
        IR_EDGE(0, 1, 0)) "<pre-process mean-precision='FP16'>" channels "</pre-process></Net>"
#define MEAN(id, attributes) "<channel id='" #id "'><mean " attributes "/><scale value='9'/></channel>"
#define OLD_LAYER(type, data, dims)                                                                          \
    IR_NET(2,                                                                                                \
           IR_LEGACY_INPUT(0, "x", IR_DIM(2) IR_DIM(2))                                                      \
               IR_LAYER(1, "y", type, data IR_ONE_INPUT IR_OUTPUT(dims)),                                    \
           IR_EDGE(0, 1, 0))

/* Running sums of x from its end, and their total. */
#define SUMS_PORTS                                                                                           \
    IR_TWO_INPUTS "<output><port id='2'>" IR_DIM(3) "</port><port id='3'>" IR_DIM(1) "</port></output>"
#define BACKWARDS "axis='0' start='-1' end='0' stride='-1'"
#define SIZED_INPUTS "<input><port id='0'>" IR_DIM(1) "</port><port id='1'>" IR_DIM(1) "</port></input>"
#define LEGACY_SUMS(port)                                                                                    \
    IR_NET(6,                                                                                                \
           IR_LEGACY_INPUT(0, "x", IR_DIM(3)) IR_LEGACY_INPUT(1, "s", IR_DIM(1)) IR_LAYER(                   \
               2, "t", "TensorIterator",                                                                     \
               SUMS_PORTS                                                                                    \
               "<port_map><input external_port_id='0' internal_layer_id='5' internal_port_id='0' " BACKWARDS \
               "/>"                                                                                          \
               "<input external_port_id='1' internal_layer_id='5' internal_port_id='" #port "'/>"            \
               "<output external_port_id='2' internal_layer_id='5' internal_port_id='9' " BACKWARDS "/>"     \
               "<output external_port_id='3' internal_layer_id='5' internal_port_id='9'/></port_map>"        \
               "<back_edges>" IR_EDGE(5, 5, 1) "</back_edges><body>" IR_GRAPH(                               \
                   IR_LAYER(5, "sum", "Eltwise", SIZED_INPUTS IR_OUTPUT(IR_DIM(1))), "") "</body>"),         \
           IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1))

/* Doubles some rows of x, and joins them in the order of the trips. */
#define LEGACY_ROWS(slicing, trips)                                                                          \
    IR_NET(7,                                                                                                \
           IR_LEGACY_INPUT(0, "x", IR_DIM(5))                                                                \
               IR_LAYER(1, "t", "TensorIterator",                                                            \
                        IR_ONE_INPUT IR_OUTPUT(                                                              \
                            IR_DIM(trips)) "<port_map><input external_port_id='0' internal_layer_id='5' "    \
                                           "internal_port_id='0' axis='0' " slicing "/>"                     \
                                           "<output external_port_id='9' internal_layer_id='5' "             \
                                           "internal_port_id='9' axis='0'/></port_map><body>" IR_GRAPH(      \
                                               IR_LAYER(5, "twice", "Power",                                 \
                                                        "<data scale='2'/><input><port id='0'>" IR_DIM(      \
                                                            1) "</port></input>" IR_OUTPUT(IR_DIM(1))),      \
                                               "") "</body>"),                                               \
           IR_EDGE(0, 1, 0))
#define ROWS "[5]{1,2,3,4,5}"

#define SWAPPED_INPUTS "<input><port id='1'/><port id='0'/></input>"

/* Adds the iteration's number to x, three times. */
#define LOOP_BODY                                                                                            \
    IR_GRAPH(IR_PARAMETER(0, "s", "i64", "1") IR_PARAMETER(1, "i", "i64", "")                                \
                 IR_LAYER(2, "sum", "Add", IR_TWO_INPUTS IR_OUTPUT_WITH("precision='I64'", IR_DIM(1)))       \
                     IR_CONST(3, "boolean", "", 8, 1) IR_RESULT(4) IR_RESULT(5),                             \
             IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1) IR_EDGE(3, 4, 0) IR_EDGE(2, 5, 0))
#define LOOP                                                                                                 \
    IR_NET(11,                                                                                               \
           IR_PARAMETER(0, "x", "i64", "1") IR_CONST(1, "i64", "", 0, 8)                                     \
               IR_CONST(2, "boolean", "", 8, 1) "<layer id='3' name='loop' type='Loop' "                     \
                                                "version='opset5'><input><port id='0'/><port id='1'/><port " \
                                                "id='2'/></input>" IR_OUTPUT_WITH(                           \
                                                    "precision='I64'",                                       \
                                                    IR_DIM(1)) "<port_map><input external_port_id='2' "      \
                                                               "internal_layer_id='0'/>"                     \
                                                               "<input external_port_id='-1' "               \
                                                               "internal_layer_id='1' "                      \
                                                               "purpose='current_iteration'/>"               \
                                                               "<output external_port_id='9' "               \
                                                               "internal_layer_id='5'/>"                     \
                                                               "<output external_port_id='-1' "              \
                                                               "internal_layer_id='4' "                      \
                                                               "purpose='execution_condition'/></port_map>"  \
                                                               "<back_edges><edge from-layer='5' "           \
                                                               "to-layer='0'/></back_edges><body>" LOOP_BODY \
                                                               "</body></layer>" IR_RESULT(4),               \
           IR_EDGE(1, 3, 0) IR_EDGE(2, 3, 1) IR_EDGE(0, 3, 2) IR_EDGE(3, 4, 0))

#define BRANCH(name, type, output)                                                                           \
    "<" name                                                                                                 \
    "_port_map><input external_port_id='1' internal_layer_id='0'/><output external_port_id='" #output        \
    "' internal_layer_id='2'/></" name "_port_map><" name                                                    \
    "_body>" IR_GRAPH(X IR_LAYER(1, "f", type, IR_ONE_INPUT IR_OUTPUT(IR_DIM(2))) IR_RESULT(2),              \
                      IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)) "</" name "_body>"
#define IF                                                                                                   \
    IR_NET(11,                                                                                               \
           X IR_PARAMETER(                                                                                   \
               1, "c", "boolean",                                                                            \
               "") "<layer id='2' name='if' type='If' version='opset8'>" IR_TWO_INPUTS IR_OUTPUT(IR_DIM(2))  \
               BRANCH("then", "Negative", 0) BRANCH("else", "Abs", 9) "</layer>" IR_RESULT(3),               \
           IR_EDGE(1, 2, 0) IR_EDGE(0, 2, 1) IR_EDGE(2, 3, 0))

static const test_case valid[] = {
    {IR_SUM, "[2]{11,22}", .inputs = "[2]{1,2}", .weights = "[2]{10,20}"},
    {IR_SUM_WITH(IR_CONST(1, "f16", "2", 1, 4)), "[2]{11,22}", .inputs = "[2]{1,2}",
     .weights = "u8[1]; f16[2]{10,20}"},
    /* The first files of v10 describe a constant only by its port. */
    {IR_SUM_WITH(IR_LAYER(1, "c", "Const",
                          "<data offset='0' size='2'/>" IR_OUTPUT_WITH("precision='FP16'", IR_DIM(1)))),
     "[2]{6,7}", .inputs = "[2]{1,2}", .weights = "f16[1]{5}"},
    {HALF_RELU(10), "[2]{0,2}", .inputs = "[2]{-1,2}"},
    {HALF_RELU(11), "f16[2]{0,2}", .inputs = "f16[2]{-1,2}"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "?, 1..8, -1") IR_RESULT(1), IR_EDGE(0, 1, 0)), "[1,2,3]~iota",
     .inputs = "[1,2,3]~iota"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "...") IR_RESULT(1), IR_EDGE(0, 1, 0)), "[3]~iota",
     .inputs = "[3]~iota"},
    /* Inputs and outputs follow the document, not the ids. */
    {IR_NET(11, IR_RESULT(9) IR_PARAMETER(7, "b", "f32", "1") IR_RESULT(3) X,
            IR_EDGE(0, 9, 0) IR_EDGE(7, 3, 0)),
     "[2]{2,3}; [1]{1}", .inputs = "[1]{1}; [2]{2,3}"},
    {OLD_LAYER("Power", "<power_data scale='2'/>", IR_DIM(2) IR_DIM(2)), "[2,2]{0,2,4,6}",
     .inputs = "[2,2]~iota"},
    {OLD_LAYER(
         "Crop",
         "<crop-data><crop axis='0' offset='1' dim='1'/><crop axis='1' offset='1' dim='1'/></crop-data>",
         IR_DIM(1) IR_DIM(1)),
     "[1,1]{3}", .inputs = "[2,2]~iota"},
    {OLD_LAYER("ScaleShift", "<weights offset='0' size='8'/>", IR_DIM(2) IR_DIM(2)), "[2,2]{0,3,4,9}",
     .inputs = "[2,2]~iota", .weights = "[2]{2,3}"},
    {WITH_MEANS(MEAN(1, "value='20'") MEAN(0, "value='10'")), "[1,2,1,2]{-10,-9,-18,-17}",
     .inputs = "[1,2,1,2]~iota"},
    {WITH_MEANS(MEAN(0, "offset='0' size='4'") MEAN(1, "offset='4' size='4'")), "[1,2,1,2]{-1,-1,-2,-5}",
     .inputs = "[1,2,1,2]~iota", .weights = "f16[4]{1,2,4,8}"},
    {IR_NET(5,
            IR_LAYER(0, "c", "Const", "<custom offset='0' size='8' precision='FP16'/>" IR_OUTPUT(IR_DIM(2))),
            ""),
     "[2]{1,-1}", .weights = "f16[2]{1,-1}"},
    {LEGACY_SUMS(1), "[3]{16,15,13}; [1]{16}", .inputs = "[3]{1,2,3}; [1]{10}"},
    {LEGACY_ROWS("start='1' end='3'", 2), "[2]{4,6}", .inputs = ROWS},
    {LEGACY_ROWS("start='3' end='0' stride='-1'", 3), "[3]{6,4,2}", .inputs = ROWS},
    {LEGACY_ROWS("start='-4' end='-2'", 2), "[2]{6,8}", .inputs = ROWS},
    {LEGACY_ROWS("start='-2' end='-4' stride='-1'", 2), "[2]{8,6}", .inputs = ROWS},
    {LEGACY_ROWS("start='0' end='5'", 5), "[5]{2,4,6,8,10}", .inputs = ROWS},
    /* Legacy operands and outputs are in the order of their ports' ids. */
    {IR_NET(5,
            IR_LEGACY_INPUT(0, "a", IR_DIM(1)) IR_LEGACY_INPUT(1, "b", IR_DIM(1))
                IR_LAYER(2, "y", "Eltwise", "<data operation='sub'/>" SWAPPED_INPUTS IR_OUTPUT(IR_DIM(1))),
            IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1)),
     "[1]{9}", .inputs = "[1]{10}; [1]{1}"},
    {IR_NET(5,
            IR_LEGACY_INPUT(0, "x", IR_DIM(3))
                IR_LAYER(1, "y", "Split",
                         "<data axis='0'/>" IR_ONE_INPUT "<output><port id='7'>" IR_DIM(
                             2) "</port><port id='3'>" IR_DIM(1) "</port></output>"),
            IR_EDGE(0, 1, 0)),
     "[1]{1}; [2]{2,3}", .inputs = "[3]{1,2,3}"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "[]") IR_RESULT(1), IR_EDGE(0, 1, 0)), "[]{2}",
     .inputs = "[]{2}"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "[...]") IR_RESULT(1), IR_EDGE(0, 1, 0)), "[3]~iota",
     .inputs = "[3]~iota"},
    {IR_SUM_WITH(IR_CONST(1, "f32", "[2]", 0, 8)), "[2]{11,22}", .inputs = "[2]{1,2}",
     .weights = "[2]{10,20}"},
    {LOOP, "i64[1]{13}", .inputs = "i64[1]{10}", .weights = "i64[1]{3}; boolean[1]{1}"},
    {IF, "[2]{1,-2}", .inputs = "[2]{-1,2}; boolean[]{1}"},
    {IF, "[2]{1,2}", .inputs = "[2]{-1,2}; boolean[]{0}"},
};

#define LIMITED(name, option, value)                                                                         \
    static void name(irr_options *options) {                                                                 \
        assert_ok(irr_options_set(options, option, value));                                                  \
    }
LIMITED(few_bytes, IRR_OPTION_MAX_XML_BYTES, 100)
LIMITED(few_layers, IRR_OPTION_MAX_LAYERS, 3)
LIMITED(no_bodies, IRR_OPTION_MAX_NESTING, 0)
#define FIVE(text) text text text text text

static const test_case invalid[] = {
    {"<net version='11'><layers>", .error = "broken XML at line 1"},
    {"<?xml version='1.0' encoding='UTF-8'?><net name='\xff'/>", .error = "broken XML"},
    {"<!DOCTYPE net [<!ENTITY e 'text'>]><net name='&e;'/>", .error = "DOCTYPE"},
    {"<svg/>", .error = "its root is <svg>"},
    {"<net/>", .error = "lacks the attribute 'version'"},
    {"<net version='12'/>", .error = "IR version 12", .status = IRR_ERROR_UNSUPPORTED},
    {"<net version='11'/>", .error = "has no layers"},
    {IR_NET(11, X, ""), .error = "no output"},
    {IR_NET(11, "<layer id='0' name='x'/>", ""), .error = "layer 'x' has no type"},
    {IR_NET(11, X RELU(0, "y"), ""), .error = "the same id 0"},
    {IR_NET(11, X RELU(1, "y"), ""), .error = "layer 'y' (ReLU): no edge leads to its input port 0"},
    {IR_NET(11, X RELU(1, "y"), IR_EDGE(5, 1, 0)), .error = "layer 'y' (ReLU): dangling edge"},
    {IR_NET(11, X RELU(1, "y"), IR_EDGE(0, 1, 4)), .error = "layer 'y' has no such input port"},
    {IR_NET(11, X RELU(1, "y"), IR_EDGE(0, 1, 0) IR_EDGE(1, 1, 0)), .error = "two edges"},
    {IR_NET(11, X RELU(1, "y") RELU(2, "z"), IR_EDGE(1, 2, 0) IR_EDGE(2, 1, 0)), .error = "closes a cycle"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "1,x"), ""),
     .error = "layer 'x' (Parameter): 'x' is not a dimension"},
    {IR_NET(11, IR_PARAMETER(0, "x", "u5", "1"), ""), .error = "'u5' is not supported"},
    {IR_NET(11, IR_PARAMETER(0, "x", "string", "1"), ""), .error = "'tokenizers' package"},
    {IR_NET(11, X IR_LAYER(1, "y", "StringTensorPack", IR_ONE_INPUT IR_OUTPUT(IR_DIM(2))), IR_EDGE(0, 1, 0)),
     .error = "layer 'y' (StringTensorPack): irrun computes on numbers"},
    {IR_NET(7, IR_LEGACY_INPUT(0, "x", IR_DIM(1.5)), ""), .error = "'1.5' is not a dimension"},
    {IR_NET(7,
            IR_LEGACY_INPUT(0, "x", IR_DIM(3)) IR_LAYER(1, "y", "Eltwise", SIZED_INPUTS IR_OUTPUT(IR_DIM(1))),
            IR_EDGE(0, 1, 0) IR_EDGE(0, 1, 1)),
     .error = "but layer 'x' gives [3]"},
    {IR_SUM_WITH(IR_CONST(1, "f32", "2", 0, 4)), .error = "has size 4, but f32 [2] takes 8",
     .weights = "[2]"},
    {IR_SUM_WITH(IR_CONST(1, "f32", "2", -8, 8)), .error = "negative", .weights = "[2]"},
    {IR_SUM_WITH(IR_CONST(1, "f32", "2", 9223372036854775807, 8)), .error = "too short", .weights = "[2]"},
    {IR_SUM_WITH(IR_CONST(1, "f32", "?", 0, 8)), .error = "dynamic", .weights = "[2]"},
    {IR_SUM_WITH(IR_CONST(1, "f6", "2", 0, 1)), .error = "Const of f6", .weights = "u8[1]"},
    {IR_SUM, .error = "is empty"},
    {IR_SUM, .error = "too short for layer 'c1': it has 7 bytes where the network needs 8",
     .weights = "u8[7]"},
    {IR_SUM, .error = "the network's FP16 version", .weights = "f16[2]"},
    {IR_SUM_WITH(IR_CONST(1, "f16", "2", 0, 4)), .error = "the network's FP32 version", .weights = "[2]"},
    {WITH_MEANS(MEAN(0, "value='1'")), .error = "1 means for the 2 channels"},
    {WITH_MEANS(MEAN(0, "value='1'") MEAN(0, "value='1'")), .error = "repeated"},
    {LEGACY_ROWS("start='2' end='2'", 1), .error = "runs from 2 to 2"},
    {LEGACY_ROWS("end='6'", 5), .error = "an axis of size 5"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "[1,2"), ""), .error = "'[1' is not a dimension"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "8..2"), ""), .error = "'8..2' is not a dimension"},
    {"<net name='&#0;'/>", .error = "broken XML"},
    {LEGACY_SUMS(0), .error = "already fed"},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "1,1,1,1,1,1,1,1,1"), ""), .error = "MAX_RANK",
     .status = IRR_ERROR_LIMIT},
    {IR_NET(11, IR_PARAMETER(0, "x", "f32", "9999999999"), ""), .error = "MAX_DIMENSION",
     .status = IRR_ERROR_LIMIT},
    {FIVE(FIVE(FIVE("<a><a><a>"))), .error = "nesting limit", .status = IRR_ERROR_LIMIT},
    {IR_SUM, .error = "MAX_XML_BYTES", .configure = few_bytes},
    {IR_SUM, .error = "MAX_LAYERS", .configure = few_layers},
    {IF, .error = "MAX_NESTING", .configure = no_bodies},
};

static void valid_files_survive_an_upgrade(void **state) {
    (void)state;
    for (int i = 0; i < TEST_LENGTH(valid); i++) {
        test_graph graph;
        assert_ok(test_graph_build(&valid[i], &graph));
        assert_ok(test_graph_upgrade(&graph));
        test_assert_outputs(&graph, valid[i].expect);
        test_graph_free(&graph);
    }
}

static void check_port_names(const char *xml, const char *input, const char *last_output) {
    test_graph graph;
    assert_ok(test_graph_build(&(test_case){xml}, &graph));
    for (int pass = 0; pass < 2; pass++) {
        const int last = irr_network_output_count(graph.network) - 1;
        assert_string_equal(irr_network_input(graph.network, 0)->name, input);
        assert_string_equal(irr_network_output(graph.network, last)->name, last_output);
        assert_ok(test_graph_upgrade(&graph));
    }
    test_graph_free(&graph);
}

static void names_are_kept_as_text(void **state) {
    (void)state;
    check_port_names(LEGACY_SUMS(1), "x", "t.1");
    check_port_names(IR_NET(7,
                            IR_LEGACY_INPUT(0, "a,b&#10;&quot;&lt;&amp;../\xc3\xa9", IR_DIM(2))
                                RELU(1, "same") RELU(2, "same"),
                            IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)),
                     "a,b\n\"<&../\xc3\xa9", "same");
    check_port_names(
        IR_NET(11,
               X IR_LAYER(1, "y", "ReLU", IR_ONE_INPUT IR_OUTPUT_WITH("names='z\\,1,a'", IR_DIM(2)))
                   IR_RESULT(2),
               IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)),
        "x", "z,1");
    check_port_names(HALF_RELU(11), "x", "y");
}

static void legacy_memory_keeps_state(void **state) {
    (void)state;
    const test_case row = {
        IR_NET(7,
               IR_LEGACY_INPUT(0, "x", IR_DIM(1))
                   IR_LAYER(1, "read", "Memory", "<data id='m' index='1' size='2'/>" IR_OUTPUT(IR_DIM(1)))
                       IR_LAYER(2, "sum", "Eltwise", IR_TWO_INPUTS IR_OUTPUT(IR_DIM(1)))
                           IR_LAYER(3, "write", "Memory", "<data id='m' index='0' size='2'/>" IR_ONE_INPUT)
                               IR_LAYER(4, "y", "Copy", IR_ONE_INPUT IR_OUTPUT(IR_DIM(1))),
               IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1) IR_EDGE(2, 3, 0) IR_EDGE(2, 4, 0)),
        .inputs = "[1]{5}"};
    test_graph graph;
    irr_plan *plan;
    irr_request *request;
    assert_ok(test_graph_build(&row, &graph));
    assert_ok(test_graph_upgrade(&graph));
    assert_ok(irr_plan_create(graph.network, NULL, &plan));
    assert_ok(irr_request_create(plan, &request));
    assert_ok(irr_request_set_input(request, 0, &graph.inputs.at[0]));
    for (int run = 1; run <= 3; run++) {
        assert_ok(irr_request_run(request));
        assert_true(*(const float *)irr_request_output(request, 0)->data == 5 * (float)run);
    }
    irr_request_free(request);
    irr_plan_free(plan);
    test_graph_free(&graph);
}

/* Listed from its end, which would overflow the stack of a recursive sort. */
static void a_long_chain_loads(void **state) {
    (void)state;
    enum { LENGTH = 100000 };
    char *xml;
    size_t size;
    FILE *stream = open_memstream(&xml, &size);
    fputs("<net version='7'><layers>", stream);
    for (int i = LENGTH; i > 0; i--)
        fprintf(stream, "<layer id='%d' name='n%d' type='ReLU'>" IR_ONE_INPUT IR_OUTPUT(IR_DIM(2)) "</layer>",
                i, i);
    fputs(IR_LEGACY_INPUT(0, "x", IR_DIM(2)) "</layers><edges>", stream);
    for (int i = 0; i < LENGTH; i++)
        fprintf(stream, "<edge from-layer='%d' from-port='9' to-layer='%d' to-port='0'/>", i, i + 1);
    fputs("</edges></net>", stream);
    assert_int_equal(fclose(stream), 0);
    irr_network *network;
    assert_ok(irr_network_read_memory(xml, size, NULL, 0, NULL, &network));
    assert_string_equal(irr_network_output(network, 0)->name, "n100000");
    irr_network_free(network);
    free(xml);
}

/* `piece` is repeated with a running number. */
static void assert_flood_refused(const char *head, const char *piece, const char *tail, int64_t layers,
                                 const char *message) {
    char *xml;
    size_t size;
    FILE *stream = open_memstream(&xml, &size);
    fputs(head, stream);
    for (int i = 0; i < 30000; i++)
        fprintf(stream, "%s%d%s", piece, i, tail);
    assert_int_equal(fclose(stream), 0);
    irr_options *options;
    irr_network *network;
    assert_ok(irr_options_create(&options));
    assert_ok(irr_options_set(options, IRR_OPTION_MAX_LAYERS, layers));
    assert_fails(irr_network_read_memory(xml, size, NULL, 0, options, &network), message);
    irr_options_free(options);
    free(xml);
}

static void floods_of_markup_meet_limits(void **state) {
    (void)state;
    assert_flood_refused("<net", " a", "=''", 10000, "200 attributes");
    assert_flood_refused("<net>", "<a", "/>", 10000, "distinct names");
    assert_flood_refused("<net>", "<a b='", "'/>", 100, "MAX_LAYERS");
}

static void a_decimal_comma_locale_changes_nothing(void **state) {
    (void)state;
    if (!setlocale(LC_NUMERIC, "de_DE"))
        skip();
    test_graph graph;
    assert_ok(
        test_graph_build(&(test_case){OLD_LAYER("Norm", "<norm_data local-size='1' alpha='0.5' beta='1.0'/>",
                                                IR_DIM(2) IR_DIM(2)),
                                      .inputs = "[2,2]{2}"},
                         &graph));
    assert_ok(test_graph_upgrade(&graph));
    test_tensors outputs = {0};
    assert_ok(test_graph_run(&graph, NULL, &outputs, NULL));
    setlocale(LC_NUMERIC, "C");
    assert_float_equal(*(const float *)outputs.at[0].data, 2 / 3.0, 1e-5);
    test_tensors_free(&outputs);
    test_graph_free(&graph);
}

static void a_scale_that_has_no_effect_is_reported(void **state) {
    (void)state;
    static const char *const files[] = {WITH_MEANS("<channel><scale value='1.0'/></channel>"),
                                        WITH_MEANS(MEAN(0, "value='1'") MEAN(1, "value='2'"))};
    for (int scaled = 0; scaled < 2; scaled++) {
        irr_network *network;
        assert_ok(irr_network_read_memory(files[scaled], strlen(files[scaled]), NULL, 0, NULL, &network));
        const char *warning = irr_network_warning(network, 0);
        assert_true(scaled ? warning && strstr(warning, "<scale>") : !warning);
        assert_null(irr_network_warning(network, 1));
        irr_network_free(network);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scale_that_has_no_effect_is_reported),
        cmocka_unit_test(valid_files_survive_an_upgrade),
        cmocka_unit_test(names_are_kept_as_text),
        cmocka_unit_test(legacy_memory_keeps_state),
        cmocka_unit_test(a_long_chain_loads),
        cmocka_unit_test(floods_of_markup_meet_limits),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
    };
    return TEST_RUN_CASES(valid) + TEST_RUN_CASES(invalid) + cmocka_run_group_tests(tests, NULL, NULL);
}
