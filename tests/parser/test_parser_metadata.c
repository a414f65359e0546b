/* Names, layouts, bounds and rt_info: what reading keeps of them, and that an upgrade loses none. */
#include "runtime/graph/metadata.h"
#include "runtime/graph/network.h"
#include "tests/support/ir_text.h"
#include "tests/support/legacy.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAYOUT(text) "<rt_info><attribute name='layout' version='0' layout='" text "'/></rt_info>"
#define MARK(text) "<rt_info><attribute name='mark' version='0' value='" text "'/></rt_info>"
#define INPUT(id, type, shape, port)                                                                         \
    IR_LAYER(id, "x" #id, "Parameter", "<data element_type='" type "' shape='" shape "'/>" IR_OUTPUT(port))
#define RESULT(id, names, port)                                                                              \
    "<layer id='" #id "' name='r" #id "' type='Result' output_names='" names "'><input><port id='0'>" port   \
    "</port></input></layer>"
#define ONE_INPUT(shape, port) IR_NET(11, INPUT(0, "f32", shape, port) IR_RESULT(1), IR_EDGE(0, 1, 0))
#define WITH_SECTIONS(sections)                                                                              \
    "<net version='11' name='mine'>" IR_GRAPH(INPUT(0, "f32", "1", "") IR_RESULT(1), IR_EDGE(0, 1, 0))       \
        sections "</net>"
#define SPLIT_PORTS "<output><port id='8'><dim>1</dim></port><port id='9'><dim>1</dim></port></output>"
#define SPLIT                                                                                                \
    INPUT(0, "f32", "2", "")                                                                                 \
    IR_CONST(1, "i64", "", 0, 8)                                                                             \
    IR_LAYER(2, "split", "Split", "<data num_splits='2'/>" IR_TWO_INPUTS SPLIT_PORTS)
#define HALVES(version, results, edges)                                                                      \
    IR_NET(version, results SPLIT, edges IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1))
#define FIRST_HALF "<edge from-layer='2' from-port='8' to-layer='4' to-port='0'/>"

static irr_network *load(const char *xml) {
    static const int64_t zero = 0;
    irr_network *network;
    assert_ok(irr_network_read_memory(xml, strlen(xml), &zero, strstr(xml, "Const") ? sizeof zero : 0, NULL,
                                      &network));
    return network;
}

/* Checks the network as it is read, and again after each of two upgrades. */
static void check_lasting(const char *xml, void (*check)(const irr_network *)) {
    test_graph graph = {.network = load(xml)};
    check(graph.network);
    for (int pass = 0; pass < 2; pass++) {
        assert_ok(test_graph_upgrade(&graph));
        check(graph.network);
    }
    test_graph_free(&graph);
}

static int output_called(const irr_network *network, const char *name) {
    int index;
    assert_ok(irr_network_find_output(network, name, &index));
    return index;
}

static void has_result_names(const irr_network *network) {
    assert_string_equal(irr_network_output(network, 0)->name, "scores");
    assert_string_equal(irr_network_output(network, 1)->name, "co,py");
    assert_int_equal(irr_network_output(network, 1)->name_count, 2);
    assert_int_equal(output_called(network, "twin"), 1);
    assert_int_equal(output_called(network, "logits"), 0);
    assert_int_equal(output_called(network, "inner"), 0);
    assert_string_equal(network->graph->outputs[1]->annotations->layer_name, "r3");
}

#define NAMED_RESULTS(type, precision)                                                                       \
    IR_NET(11,                                                                                               \
           INPUT(0, type, "2", "")                                                                           \
               IR_LAYER(1, "y", "ReLU",                                                                      \
                        IR_ONE_INPUT IR_OUTPUT_WITH("precision='" precision "' names='scores,inner'", ""))   \
                   RESULT(2, "logits,scores", "") RESULT(3, "co\\,py,twin", ""),                             \
           IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0) IR_EDGE(1, 3, 0))

static void results_have_their_own_names(void **state) {
    (void)state;
    check_lasting(NAMED_RESULTS("f32", "FP32"), has_result_names);
    check_lasting(NAMED_RESULTS("f16", "FP16"), has_result_names);
}

static void has_numbered_names(const irr_network *network) {
    assert_string_equal(irr_network_output(network, 0)->name, "split.1");
    assert_int_equal(output_called(network, "split"), 0);
    if (irr_network_output_count(network) == 2)
        assert_string_equal(irr_network_output(network, 1)->name, "split.0");
}

static void has_the_layers_name(const irr_network *network) {
    assert_string_equal(irr_network_output(network, 0)->name, "split");
    assert_int_equal(output_called(network, "split.1"), 0);
}

static void outputs_of_one_layer_are_told_apart(void **state) {
    (void)state;
    check_lasting(HALVES(10, IR_RESULT(3) IR_RESULT(4), IR_EDGE(2, 3, 0) FIRST_HALF), has_numbered_names);
    check_lasting(HALVES(11, IR_RESULT(3) IR_RESULT(4), IR_EDGE(2, 3, 0) FIRST_HALF), has_numbered_names);
    check_lasting(HALVES(10, IR_RESULT(3), IR_EDGE(2, 3, 0)), has_numbered_names);
    check_lasting(HALVES(11, IR_RESULT(3), IR_EDGE(2, 3, 0)), has_the_layers_name);
}

static void has_aliases(const irr_network *network) {
    const irr_port_info *input = irr_network_input(network, 0), *output = irr_network_output(network, 0);
    assert_true(input->name_count == 2 && output->name_count == 2);
    assert_string_equal(
        test_format("%s %s %s %s", input->name, input->names[1], output->name, output->names[1]), "a x b y");
}

static void layer_names_are_tensor_names_in_v10(void **state) {
    (void)state;
    check_lasting(IR_NET(10,
                         IR_LAYER(0, "x", "Parameter", IR_OUTPUT_WITH("names='a'", "")) IR_LAYER(
                             1, "y", "ReLU", IR_ONE_INPUT IR_OUTPUT_WITH("names='b'", "")) IR_RESULT(2),
                         IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0)),
                  has_aliases);
}

static const char *mark(const irr_metadata *rt_info) {
    const char *text = irr_metadata_text(irr_metadata_attribute(rt_info, "mark"), "value");
    return text ? text : "";
}

static void has_layouts_and_marks(const irr_network *network) {
    const irr_port_info *input = irr_network_input(network, 0);
    assert_string_equal(input->declared_layout, "[N,H,W,C]");
    assert_string_equal(input->axes, "NHWC");
    assert_memory_equal(input->min_dims, ((int64_t[]){1, 0, 16, 0}), 4 * sizeof(int64_t));
    assert_memory_equal(input->max_dims, ((int64_t[]){8, 32, 0, 0}), 4 * sizeof(int64_t));
    assert_string_equal(irr_network_output(network, 0)->declared_layout, "[N,...,C]");
    assert_string_equal(irr_network_output(network, 1)->declared_layout, "[T,...]");
    int found = 0;
    IRR_EACH_NODE (node, network->graph)
        if (node->input_count && node->output_count && !strcmp(node->name, "y")) {
            assert_string_equal(mark(node->annotations->layer), "layer");
            assert_string_equal(mark(node->annotations->inputs[0]), "port");
            found++;
        }
    assert_int_equal(found, 1);
}

#define ANNOTATED(type, precision)                                                                           \
    IR_NET(11,                                                                                               \
           INPUT(0, type, " [1..8, ..32, 16.., 3] ", LAYOUT("[N,H,W,C]"))                                    \
               IR_LAYER(1, "y", "ReLU",                                                                      \
                        MARK("layer") "<input><port id='0'>" MARK("port") "</port></input>" IR_OUTPUT_WITH(  \
                            "precision='" precision "'", LAYOUT("[N,...,C]"))) RESULT(2, "", "")             \
                   RESULT(3, "", LAYOUT("[T,...]")),                                                         \
           IR_EDGE(0, 1, 0) IR_EDGE(1, 2, 0) IR_EDGE(1, 3, 0))

static void ports_and_layers_keep_their_metadata(void **state) {
    (void)state;
    check_lasting(ANNOTATED("f32", "FP32"), has_layouts_and_marks);
    check_lasting(ANNOTATED("f16", "FP16"), has_layouts_and_marks);
}

static void has_sections(const irr_network *network) {
    assert_string_equal(network->name, "mine");
    assert_string_equal(irr_network_metadata(network, "model_info/labels"), "a\x1b\x01 <b>\n&#27;");
    assert_string_equal(irr_network_metadata(network, "odd/key/dim"), "3");
    assert_null(irr_network_metadata(network, "model_info"));
    assert_null(irr_network_metadata(network, "model_info/label"));
    assert_null(irr_network_metadata(network, "version"));
    assert_string_equal(irr_metadata_value(network->metadata, "version"), "2019");
    char text[32] = "";
    for (const irr_metadata *piece = network->metadata->next->next->first->first; piece; piece = piece->next)
        strncat(text, piece->text, sizeof text - strlen(text) - 1);
    assert_string_equal(text, "{a < b} ");
}

static void the_network_keeps_its_metadata(void **state) {
    (void)state;
    check_lasting(
        WITH_SECTIONS("<meta_data><version value='2019'/></meta_data><rt_info><model_info>"
                      "<labels value='a&#27;&#x1; &lt;b>&#10;&amp;#27;'/></model_info>"
                      "<info name='odd/key'> <dim value='3'/> <layer/> </info></rt_info>"
                      "<quantization_parameters><config> {a &lt; b} </config></quantization_parameters>"),
        has_sections);
}

/* Longer than libxml2 allows by default, and with references that straddle the pieces in which it reads. */
static void a_huge_value_is_read(void **state) {
    (void)state;
    enum { COUNT = 1100000 };
    static const char label[] = "k=v label\x1b";
    char *xml;
    size_t size;
    FILE *stream = open_memstream(&xml, &size);
    fputs("<net version='11'><!--", stream);
    for (int i = 0; i < 10000; i++)
        fputs("<layer id='0'/>", stream);
    fputs("--><rt_info><labels value='", stream);
    for (int i = 0; i < COUNT; i++)
        fputs(i < 10000 ? "k=v label&#27;" : "k=v label ", stream);
    fputs("'/></rt_info>" IR_GRAPH(INPUT(0, "f32", "1", "") IR_RESULT(1), IR_EDGE(0, 1, 0)) "</net>", stream);
    assert_int_equal(fclose(stream), 0);
    irr_network *network = load(xml);
    const char *labels = irr_network_metadata(network, "labels");
    assert_int_equal(strlen(labels), COUNT * strlen(label));
    for (size_t i = 0; i < 10000; i++)
        assert_memory_equal(labels + i * strlen(label), label, strlen(label));
    irr_network_free(network);
    free(xml);
}

static void layouts_name_the_axes(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"NCHW", "NCHW"},          {"nhwc", "NHWC"},      {"[N,?,?,C]", "N??C"},
        {"N...C", "N??C"},         {"[...,H,W]", "??HW"}, {"[Batch, NODES, ...]", "N*??"},
        {"[N,C,H,W,...]", "NCHW"}, {"[N,C]", "????"},     {"NCDHW", "????"},
        {"...N...", "????"},       {"", "????"},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        irr_network *network = load(test_format(ONE_INPUT("1,2,3,4", LAYOUT("%s")), rows[i][0]));
        assert_string_equal(irr_network_input(network, 0)->axes, rows[i][1]);
        irr_network_free(network);
    }
}

static const char *shape_of(const irr_network *network, int input) {
    const irr_tensor *tensor = &irr_network_input(network, input)->tensor;
    return test_format("%s", irr_dims_text(tensor->rank, tensor->dims).text);
}

static void the_batch_follows_the_layouts(void **state) {
    (void)state;
    irr_network *network =
        load(IR_NET(11,
                    INPUT(0, "f32", "5,1,..3", LAYOUT("[T,N,C]")) INPUT(1, "f32", "1,7", "")
                        INPUT(2, "f32", "5,7", "") INPUT(3, "f32", "1,7", LAYOUT("[H,W]")) IR_RESULT(4),
                    IR_EDGE(0, 4, 0)));
    for (int batch = 4; batch >= 2; batch -= 2) {
        assert_ok(irr_network_set_batch(network, batch));
        assert_string_equal(shape_of(network, 0), test_format("[5,%d,?]", batch));
        assert_string_equal(shape_of(network, 1), test_format("[%d,7]", batch));
        assert_string_equal(shape_of(network, 2), "[5,7]");
        assert_string_equal(shape_of(network, 3), "[1,7]");
    }
    assert_int_equal(irr_network_input(network, 0)->max_dims[2], 3);
    assert_ok(irr_network_set_shape(network, 0, 3, (int64_t[]){5, 2, IRR_DYNAMIC}));
    assert_int_equal(irr_network_input(network, 0)->max_dims[2], 0);
    irr_network_free(network);

    network = load(ONE_INPUT("3,4,4", LAYOUT("[C,H,W]")));
    assert_fails(irr_network_set_batch(network, 2), "the layout of 'x0' is [C,H,W]");
    irr_network_free(network);
}

static void an_input_that_takes_pictures_declares_them(void **state) {
    (void)state;
    test_graph graph = {.network = load(ONE_INPUT("..2,3,..40,..50", LAYOUT("[N,C,H,W]")))};
    assert_ok(irr_network_take_pictures(graph.network, 0, 0, NULL, NULL));
    for (int pass = 0; pass < 2; pass++) {
        const irr_port_info *input = irr_network_input(graph.network, 0);
        assert_string_equal(input->axes, "NHWC");
        assert_memory_equal(input->max_dims, ((int64_t[]){2, 40, 50, 0}), 4 * sizeof(int64_t));
        assert_string_equal(irr_network_output(graph.network, 0)->axes, "NCHW");
        assert_ok(test_graph_upgrade(&graph));
    }
    test_graph_free(&graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_their_own_names),
        cmocka_unit_test(outputs_of_one_layer_are_told_apart),
        cmocka_unit_test(layer_names_are_tensor_names_in_v10),
        cmocka_unit_test(ports_and_layers_keep_their_metadata),
        cmocka_unit_test(the_network_keeps_its_metadata),
        cmocka_unit_test(a_huge_value_is_read),
        cmocka_unit_test(layouts_name_the_axes),
        cmocka_unit_test(the_batch_follows_the_layouts),
        cmocka_unit_test(an_input_that_takes_pictures_declares_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
