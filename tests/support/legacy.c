#include "tests/support/legacy.h"
#include "tests/support/internal.h"
#include <unistd.h>

enum { TEXT_SIZE = 8192 };

/* The parts of a file, and of the test_case that loads it. */
typedef struct document {
    char sources[TEXT_SIZE], layer[TEXT_SIZE], edges[TEXT_SIZE], inputs[TEXT_SIZE], weights[TEXT_SIZE];
    int64_t weights_size;
} document;

static void append(char *text, const char *more) {
    assert_true(strlen(text) + strlen(more) < TEXT_SIZE);
    strncat(text, more, TEXT_SIZE - strlen(text) - 1);
}

/* Reads the next TENSOR of a list, and returns its text without "const". */
static const char *next_tensor(const char **list, irr_tensor *shape, bool *constant) {
    *constant = test_accept(list, "const");
    const char *start = *list;
    test_operand operand = test_read_tensor(list, 1);
    *shape = operand.tensor;
    test_tensor_free(&operand.tensor);
    const char *text = test_format("%.*s;", (int)(*list - start), start);
    test_accept(list, ";");
    return text;
}

static const char *precision(const irr_tensor *tensor) {
    return tensor->type == IRR_F32 ? "" : test_format("precision='%s'", irr_type_name(tensor->type));
}

static void append_port(char *text, int id, const irr_tensor *tensor) {
    append(text, test_format("<port id='%d' %s>", id, precision(tensor)));
    for (int i = 0; i < tensor->rank; i++)
        append(text, test_format("<dim>%lld</dim>", (long long)tensor->dims[i]));
    append(text, "</port>");
}

static void append_blob(document *file, char *text, const char *name, const irr_tensor *tensor,
                        const char *values) {
    append(file->weights, values);
    append(text, test_format("<%s offset='%lld' size='%lld' %s/>", name, (long long)file->weights_size,
                             (long long)irr_tensor_bytes(tensor), precision(tensor)));
    file->weights_size += irr_tensor_bytes(tensor);
}

static void write_inputs(document *file, const char *list) {
    for (int i = 0; !test_at_end(&list); i++) {
        irr_tensor tensor;
        bool constant;
        const char *values = next_tensor(&list, &tensor, &constant);
        append(file->sources,
               test_format("<layer id='%d' name='x%d' type='%s'>", i + 1, i, constant ? "Const" : "Input"));
        if (constant)
            append_blob(file, file->sources, "custom", &tensor, values);
        else
            append(file->inputs, values);
        append(file->sources, "<output>");
        append_port(file->sources, 0, &tensor);
        append(file->sources, "</output></layer>");
        append_port(file->layer, i, &tensor);
        append(file->edges,
               test_format("<edge from-layer='%d' from-port='0' to-layer='0' to-port='%d'/>", i + 1, i));
    }
}

static void write_layer(document *file, const legacy_case *row) {
    const int type_length = (int)strcspn(row->layer, " ");
    irr_tensor tensor;
    bool constant;
    append(file->layer, test_format("<layer id='0' name='y' type='%.*s' precision='FP32'><data %s/><input>",
                                    type_length, row->layer, row->layer + type_length));
    write_inputs(file, row->inputs);
    append(file->layer, "</input><output>");
    int id = 10;
    for (const char *list = row->outputs; !test_at_end(&list);) {
        next_tensor(&list, &tensor, &constant);
        append_port(file->layer, id++, &tensor);
    }
    append(file->layer, "</output><blobs>");
    for (const char *list = row->blobs ? row->blobs : ""; !test_at_end(&list);) {
        const test_word name = test_read_until(&list, "");
        const char *values = next_tensor(&list, &tensor, &constant);
        append_blob(file, file->layer, name.text, &tensor, values);
    }
    append(file->layer, "</blobs></layer>");
}

void test_assert_outputs(const test_graph *graph, const char *expected) {
    test_tensors outputs = {0};
    assert_ok(test_graph_run(graph, NULL, &outputs, NULL));
    int count = 0;
    for (; !test_at_end(&expected); test_accept(&expected, ";")) {
        test_operand wanted = test_read_tensor(&expected, 1);
        irr_tensor compared = wanted.tensor;
        compared.data = wanted.seeded ? NULL : compared.data;
        assert_true(count < outputs.count);
        test_assert_close(&outputs.at[count++], &compared, 1e-4, "output");
        test_tensor_free(&wanted.tensor);
    }
    assert_int_equal(count, outputs.count);
    test_tensors_free(&outputs);
}

static void keep_tensors(const char *prefix, const test_tensors *tensors) {
    for (int i = 0; i < tensors->count; i++) {
        FILE *file = fopen(test_format("%s%d", prefix, i), "wb");
        assert_non_null(file);
        fwrite(tensors->at[i].data, 1, (size_t)irr_tensor_bytes(&tensors->at[i]), file);
        assert_int_equal(fclose(file), 0);
    }
}

/* Leaves N.xml, N.bin and the raw tensors N.in0, N.out0... for tests/peers/test_upgrade.py. */
static void keep_for_peers(const test_graph *graph, const char *folder) {
    static int number;
    test_tensors outputs = {0};
    assert_ok(test_graph_run(graph, NULL, &outputs, NULL));
    assert_ok(irr_network_write(graph->network, test_format("%s/%d.xml", folder, ++number), NULL));
    keep_tensors(test_format("%s/%d.in", folder, number), &graph->inputs);
    keep_tensors(test_format("%s/%d.out", folder, number), &outputs);
    test_tensors_free(&outputs);
}

irr_status test_graph_upgrade(test_graph *graph) {
    char folder[] = P_tmpdir "/irrun-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char xml[sizeof folder + 10];
    snprintf(xml, sizeof xml, "%s/net.xml", folder);
    const irr_status status = irr_network_write(graph->network, xml, NULL);
    if (status == IRR_OK) {
        const char *kept = getenv("IRRUN_KEEP_UPGRADES");
        if (kept)
            keep_for_peers(graph, kept);
        irr_network_free(graph->network);
        assert_ok(irr_network_read(xml, NULL, NULL, &graph->network));
        assert_int_equal(irr_network_ir_version(graph->network), 11);
        assert_int_equal(unlink(xml) | unlink(test_format("%s/net.bin", folder)), 0);
    }
    assert_int_equal(rmdir(folder), 0); /* so nothing else was left there */
    return status;
}

static void check_other_shape(test_graph *graph, const legacy_case *row) {
    test_tensors_free(&graph->inputs);
    graph->inputs = (test_tensors){0};
    for (const char *list = row->other_inputs; !test_at_end(&list); test_accept(&list, ";")) {
        const irr_tensor tensor = test_read_tensor(&list, 1).tensor;
        assert_ok(irr_network_set_shape(graph->network, graph->inputs.count, tensor.rank, tensor.dims));
        test_tensors_add(&graph->inputs, tensor);
    }
    test_assert_outputs(graph, row->other_outputs);
}

static void check_row(void **state) {
    const legacy_case *row = *state;
    static document file;
    static char xml[3 * TEXT_SIZE + 100];
    file = (document){0};
    write_layer(&file, row);
    snprintf(xml, sizeof xml, "<net version='%d'><layers>%s%s</layers><edges>%s</edges></net>",
             row->version ? row->version : 7, file.sources, file.layer, file.edges);
    const test_case loaded = {xml, row->error ? NULL : row->outputs, row->error, .inputs = file.inputs,
                              .weights = file.weights};
    test_check(&loaded);
    for (int upgraded = 0; upgraded <= !row->upgrade_error && !row->error; upgraded++) {
        test_graph graph;
        assert_ok(test_graph_build(&loaded, &graph));
        if (upgraded || row->upgrade_error)
            test_assert_status(test_graph_upgrade(&graph), row->upgrade_error, __FILE__, __LINE__);
        test_assert_outputs(&graph, row->outputs);
        if (row->other_inputs)
            check_other_shape(&graph, row);
        test_graph_free(&graph);
    }
}

int test_run_legacy_cases(const char *group, const legacy_case *cases, int count) {
    struct CMUnitTest *tests = calloc((size_t)count, sizeof *tests);
    if (!tests)
        return count;
    for (int i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){
            .name = cases[i].layer, .test_func = check_row, .initial_state = (void *)&cases[i]};
    const int failed = _cmocka_run_group_tests(group, tests, (size_t)count, NULL, NULL);
    free(tests);
    return failed;
}
