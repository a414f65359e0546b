/* Networks from statements or from IR text. */
#include "tests/support/internal.h"

#define MAX_SYMBOLS 256
#define MAX_ATTRIBUTES 32

typedef struct symbol {
    test_word name;
    irr_id id;
    bool computed, read, output;
} symbol;

typedef struct builder {
    test_graph *graph;
    const char *text;
    int symbol_count;
    symbol symbols[MAX_SYMBOLS];
} builder;

static symbol *add_symbol(builder *b, const char *name, irr_id id) {
    assert_true(b->symbol_count < MAX_SYMBOLS);
    symbol *added = &b->symbols[b->symbol_count++];
    *added = (symbol){.name = test_read_until(&name, ""), .id = id};
    return added;
}

static symbol *read_symbol(builder *b) {
    const test_word name = test_read_until(&b->text, ",)");
    for (int i = b->symbol_count - 1; i >= 0; i--)
        if (strcmp(b->symbols[i].name.text, name.text) == 0)
            return &b->symbols[i];
    TEST_FAIL("the test's graph does not define '%s'", name.text);
}

static irr_status read_source(builder *b, const char *name, irr_id *id) {
    test_operand operand = test_read_tensor(&b->text, b->symbol_count + 1);
    irr_status status;
    if (operand.constant) {
        status = irr_network_add_constant(b->graph->network, name, &operand.tensor, id);
    } else {
        test_tensors_add(&b->graph->inputs, operand.tensor);
        status = irr_network_add_input(b->graph->network, name, &operand.declared, id);
    }
    if (status == IRR_OK) {
        add_symbol(b, name, *id);
        test_seed_source(operand.constant ? &operand.tensor : &operand.declared, operand.constant, *id);
    }
    if (operand.constant)
        test_tensor_free(&operand.tensor);
    return status;
}

static irr_status read_operands(builder *b, irr_id *ids, int *count) {
    test_expect(&b->text, "(");
    for (; !test_accept(&b->text, ")"); ++*count) {
        assert_true(*count < TEST_MAX_PORTS);
        if (test_at_tensor(b->text)) {
            TEST_TRY(read_source(b, test_format("operand%d", b->symbol_count), &ids[*count]));
        } else {
            symbol *operand = read_symbol(b);
            operand->read = true;
            ids[*count] = operand->id;
        }
        test_accept(&b->text, ",");
    }
    return IRR_OK;
}

/* Cuts `text` in place into key, value, ..., and leaves the NULL that follows. */
static void split_attributes(char *text, const char **attributes) {
    for (int count = 0; *(text += strspn(text, " \n")); count += 2) {
        assert_true(count < 2 * MAX_ATTRIBUTES);
        attributes[count] = strsep(&text, "=");
        if (!text)
            TEST_FAIL("the test's attribute '%s' has no value", attributes[count]);
        const bool quoted = *text == '\'';
        text += quoted;
        attributes[count + 1] = strsep(&text, quoted ? "'" : " \n");
        if (!text)
            return;
    }
}

static irr_status read_layer(builder *b, const test_word *names, int name_count) {
    const test_word type = test_read_until(&b->text, "(");
    irr_id inputs[TEST_MAX_PORTS], outputs[TEST_MAX_PORTS];
    int input_count = 0;
    TEST_TRY(read_operands(b, inputs, &input_count));

    const size_t length = strcspn(b->text, ";");
    const char *attributes[2 * MAX_ATTRIBUTES + 1] = {0};
    char *attribute_text = strndupa(b->text, length);
    split_attributes(attribute_text, attributes);
    b->text += length;

    const test_word *results = name_count ? names : &type;
    const int result_count = name_count ? name_count : 1;
    TEST_TRY(irr_network_add_layer(b->graph->network, type.text, results[0].text, attributes, input_count,
                                   inputs, result_count, outputs));
    test_seed_layer(type.text, attributes, input_count, inputs, result_count, outputs);
    for (int i = 0; i < result_count; i++)
        add_symbol(b, results[i].text, outputs[i])->computed = true;
    return IRR_OK;
}

static irr_status read_statement(builder *b) {
    if (test_accept(&b->text, "output(")) {
        read_symbol(b)->output = true;
        test_expect(&b->text, ")");
        return IRR_OK;
    }
    test_word names[TEST_MAX_PORTS];
    int count = 0;
    if (b->text[strcspn(b->text, "=([")] == '=') {
        do {
            assert_true(count < TEST_MAX_PORTS);
            names[count++] = test_read_until(&b->text, ",=");
        } while (test_accept(&b->text, ","));
        test_expect(&b->text, "=");
    }
    irr_id id;
    if (count == 1 && test_at_tensor(b->text))
        return read_source(b, names[0].text, &id);
    return read_layer(b, names, count);
}

static irr_status build_from_statements(const char *text, const irr_options *options, test_graph *graph) {
    builder b = {.graph = graph, .text = text};
    TEST_TRY(irr_network_create(options, &graph->network));
    test_seed_begin();
    while (!test_at_end(&b.text)) {
        TEST_TRY(read_statement(&b));
        if (!test_at_end(&b.text))
            test_expect(&b.text, ";");
    }
    for (int i = 0; i < b.symbol_count; i++)
        if (b.symbols[i].output || (b.symbols[i].computed && !b.symbols[i].read)) {
            TEST_TRY(irr_network_add_output(graph->network, b.symbols[i].id));
            test_seed_layer("Result", NULL, 1, &b.symbols[i].id, 0, NULL);
        }
    return IRR_OK;
}

static void read_tensors(const char *text, uint64_t seed, test_tensors *tensors) {
    while (text && !test_at_end(&text)) {
        test_tensors_add(tensors, test_read_tensor(&text, seed + tensors->count).tensor);
        test_accept(&text, ";");
    }
}

static size_t read_weights(const char *text, void **weights) {
    test_tensors tensors = {0};
    read_tensors(text, 100, &tensors);
    size_t size = 0;
    FILE *stream = open_memstream((char **)weights, &size);
    if (!stream)
        TEST_FAIL("cannot open a stream for the weights");
    for (int i = 0; i < tensors.count; i++) {
        const size_t bytes = irr_tensor_bytes(&tensors.at[i]);
        assert_int_equal(fwrite(tensors.at[i].data, 1, bytes, stream), bytes);
    }
    assert_int_equal(fclose(stream), 0);
    test_tensors_free(&tensors);
    return size;
}

static irr_status build_from_xml(const test_case *row, const irr_options *options, test_graph *graph) {
    const size_t size = read_weights(row->weights, &graph->weights);
    test_seed_keep(row->graph, graph->weights, size);
    TEST_TRY(irr_network_read_memory(row->graph, strlen(row->graph), graph->weights, size, options,
                                     &graph->network));
    read_tensors(row->inputs, 1, &graph->inputs);
    for (int i = graph->inputs.count; i < irr_network_input_count(graph->network); i++) {
        const irr_tensor *port = &irr_network_input(graph->network, i)->tensor;
        test_tensors_add(&graph->inputs, test_tensor_like(port, port->type, IRR_PLAIN));
        test_fill_seeded(&graph->inputs.at[i], i + 1);
    }
    return IRR_OK;
}

irr_options *test_options(const test_case *row) {
    irr_options *options;
    assert_ok(irr_options_create(&options));
    if (row->configure)
        row->configure(options);
    return options;
}

irr_status test_graph_build(const test_case *row, test_graph *graph) {
    *graph = (test_graph){0};
    if (!getenv("IRRUN_CHECK_GRAPHS"))
        assert_int_equal(setenv("IRRUN_CHECK_GRAPHS", "1", 0), 0);
    irr_options *options = test_options(row);
    const irr_status status = row->graph[0] == '<' ? build_from_xml(row, options, graph)
                                                   : build_from_statements(row->graph, options, graph);
    test_seed_end();
    irr_options_free(options);
    return status;
}

void test_graph_free(test_graph *graph) {
    irr_network_free(graph->network);
    test_tensors_free(&graph->inputs);
    free(graph->weights);
}
