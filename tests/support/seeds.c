/* With IRRUN_KEEP_SEEDS set to a folder, the tests leave their graphs there as IR, to seed the fuzzer.
 * irr_network_write() would not do, since it refuses irrun's own layers and all that is invalid. */
#include "tests/support/internal.h"
#include <errno.h>

enum { MAX_IDS = 1024 };

/* The graph that is being built. An output port's id is its tensor's, after the inputs' ids. */
static struct {
    FILE *xml, *weights;
    int layer_count, edge_count;
    int producers[MAX_IDS];
    int edges[MAX_IDS][4];
} seed;

static bool open_files(void) {
    static int number;
    const char *folder = getenv("IRRUN_KEEP_SEEDS");
    if (!folder)
        return false;
    number++;
    seed.xml = fopen(test_format("%s/%s-%d.xml", folder, program_invocation_short_name, number), "wb");
    seed.weights = fopen(test_format("%s/%s-%d.bin", folder, program_invocation_short_name, number), "wb");
    assert_true(seed.xml && seed.weights);
    return true;
}

static void close_files(void) {
    assert_true(fclose(seed.xml) == 0 && fclose(seed.weights) == 0);
    seed.xml = NULL;
}

void test_seed_keep(const char *text, const void *weights, size_t weights_size) {
    if (!open_files())
        return;
    fputs(text, seed.xml);
    fwrite(weights, 1, weights_size, seed.weights);
    close_files();
}

void test_seed_begin(void) {
    seed.layer_count = seed.edge_count = 0;
    if (open_files())
        fputs("<net version='11'><layers>", seed.xml);
}

void test_seed_layer(const char *type, const char *const *attributes, int input_count, const irr_id *inputs,
                     int output_count, const irr_id *outputs) {
    if (!seed.xml)
        return;
    const int layer = seed.layer_count++, type_length = (int)strcspn(type, "-");
    fprintf(seed.xml, "<layer id='%d' name='n%d' type='%.*s' version='opset%s'><data", layer, layer,
            type_length, type, type[type_length] ? type + type_length + 1 : "16");
    for (; attributes && *attributes; attributes += 2)
        fprintf(seed.xml, " %s='%s'", attributes[0], attributes[1]);
    fputs("/><input>", seed.xml);
    for (int i = 0; i < input_count; i++) {
        assert_true(seed.edge_count < MAX_IDS);
        memcpy(seed.edges[seed.edge_count++],
               (int[]){seed.producers[inputs[i]], TEST_MAX_PORTS + inputs[i], layer, i},
               sizeof seed.edges[0]);
        fprintf(seed.xml, "<port id='%d'/>", i);
    }
    fputs("</input><output>", seed.xml);
    for (int i = 0; i < output_count; i++) {
        assert_true(outputs[i] < MAX_IDS);
        seed.producers[outputs[i]] = layer;
        fprintf(seed.xml, "<port id='%d'/>", TEST_MAX_PORTS + outputs[i]);
    }
    fputs("</output></layer>", seed.xml);
}

void test_seed_source(const irr_tensor *tensor, bool constant, irr_id id) {
    if (!seed.xml)
        return;
    const char *shape = "";
    for (int i = 0; i < tensor->rank; i++)
        shape = test_format("%s%s%lld", shape, i ? "," : "", (long long)tensor->dims[i]);
    const long long bytes = irr_tensor_bytes(tensor);
    const char *attributes[] = {"shape",
                                shape,
                                "element_type",
                                irr_type_name(tensor->type),
                                constant ? "offset" : NULL,
                                test_format("%ld", ftell(seed.weights)),
                                "size",
                                test_format("%lld", bytes),
                                NULL};
    test_seed_layer(constant ? "Const" : "Parameter", attributes, 0, NULL, 1, &id);
    if (constant)
        fwrite(tensor->data, 1, (size_t)bytes, seed.weights);
}

void test_seed_end(void) {
    if (!seed.xml)
        return;
    fputs("</layers><edges>", seed.xml);
    for (int i = 0; i < seed.edge_count; i++)
        fprintf(seed.xml, "<edge from-layer='%d' from-port='%d' to-layer='%d' to-port='%d'/>",
                seed.edges[i][0], seed.edges[i][1], seed.edges[i][2], seed.edges[i][3]);
    fputs("</edges></net>", seed.xml);
    close_files();
}
