#include "tests/fuzz/trial.h"

#include "parser/export/export.h"
#include "parser/export/serialize.h"
#include "tests/fuzz/machine.h"
#include <stdlib.h>
#include <string.h>

enum { MAX_PORTS = 16 };

/* How one input is tried. It follows from the input's hash, so that a finding can be repeated. */
typedef struct trial {
    bool reference, portable, extreme_values, channels_last, other_batch, upgrade;
    bool vast;       /* under the greatest limits on shapes, and not run */
    unsigned period; /* of the input values */
    unsigned offer;  /* decides which to force; 0 for none */
} trial;

static unsigned draw(uint64_t *hash, unsigned limit) {
    *hash = irr_hash(*hash, NULL, 0);
    return *hash % limit;
}

static trial choose_trial(uint64_t *hash) {
    trial how;
    how.reference = !draw(hash, 5);
    how.portable = !draw(hash, 3);
    how.extreme_values = !draw(hash, 6);
    how.channels_last = !draw(hash, 6);
    how.other_batch = !draw(hash, 12);
    how.upgrade = !draw(hash, 5);
    how.vast = !draw(hash, 4);
    how.period = 1 + draw(hash, 7);
    how.offer = draw(hash, 3) ? 0 : draw(hash, 1000);
    return how;
}

static machine choose_machine(uint64_t *hash, size_t input_size) {
    machine chosen;
    chosen.allocations_left = draw(hash, 16) ? -1 : (long)draw(hash, input_size / 8 + 1);
    chosen.cache_bytes = INT64_C(512) << draw(hash, 12);
    chosen.threads = 1 + (int)draw(hash, 4);
    return chosen;
}

static irr_options *make_options(bool random_weights, int most_layers, trial how) {
    const int64_t settings[][2] = {
        {IRR_OPTION_THREADS, 1},
        {IRR_OPTION_MAX_LAYERS, most_layers},
        {IRR_OPTION_MAX_NESTING, 2},
        {IRR_OPTION_MAX_DIMENSION, how.vast ? INT32_MAX : 1024},
        {IRR_OPTION_MAX_LOOP_TRIPS, 8},
        {IRR_OPTION_MAX_MEMORY, how.vast ? INT64_C(1) << 46 : MAX_BYTES},
        {IRR_OPTION_RANDOM_WEIGHTS, random_weights},
        {IRR_OPTION_REFERENCE, how.reference},
        {IRR_OPTION_MAX_ISA, how.portable ? IRR_ISA_PORTABLE : IRR_ISA_AVX512},
    };
    irr_options *options;
    if (irr_options_create(&options) != IRR_OK)
        abort();
    for (int i = 0; i < IRR_LENGTH(settings); i++)
        if (irr_options_set(options, (irr_option)settings[i][0], settings[i][1]) != IRR_OK)
            abort();
    return options;
}

/* Small numbers suit indices and sizes. The caller frees the data. */
static irr_tensor make_input(irr_tensor tensor, trial how, int dynamic_size) {
    static const double extremes[] = {1e30, -1e30, __builtin_nan(""), __builtin_inf(), -1, 0, 65536};
    if (tensor.rank == IRR_DYNAMIC)
        tensor = (irr_tensor){.type = tensor.type, .rank = 1, .dims = {dynamic_size}};
    for (int i = 0; i < tensor.rank; i++)
        tensor.dims[i] = tensor.dims[i] == IRR_DYNAMIC ? dynamic_size : tensor.dims[i];
    if (how.channels_last && tensor.rank >= 3)
        tensor.layout = IRR_CHANNELS_LAST;
    const int64_t bytes = irr_tensor_bytes(&tensor);
    tensor.data = bytes >= 0 && bytes <= MAX_BYTES ? malloc((size_t)bytes) : NULL;
    for (int64_t i = 0, count = irr_tensor_count(&tensor); tensor.data && i < count; i++) {
        const int64_t turn = i % how.period;
        irr_store_real(tensor.type, tensor.data, i,
                       how.extreme_values ? extremes[(turn + dynamic_size) % IRR_LENGTH(extremes)]
                                          : (double)turn);
    }
    return tensor;
}

static void run(const irr_plan *plan, irr_request *request, trial how, int dynamic_size) {
    void *data[MAX_PORTS] = {0};
    const int count = irr_plan_input_count(plan);
    bool bound = count <= MAX_PORTS;
    for (int i = 0; i < count && bound; i++) {
        const irr_tensor tensor = make_input(irr_plan_input(plan, i)->tensor, how, dynamic_size);
        data[i] = tensor.data;
        bound = tensor.data && irr_request_set_input(request, i, &tensor) == IRR_OK;
    }
    if (bound)
        irr_request_run(request);
    for (int i = 0; i < MAX_PORTS; i++)
        free(data[i]);
}

/* Whatever is written must be readable. */
static void upgrade(const irr_network *network) {
    irr_region region = {0};
    irr_graph *graph;
    char *xml = NULL, *weights = NULL;
    size_t xml_size, weights_size;
    FILE *xml_stream = open_memstream(&xml, &xml_size),
         *weights_stream = open_memstream(&weights, &weights_size);
    const bool written = irr_export(network, &region, &graph) == IRR_OK &&
                         irr_serialize(network, graph, xml_stream, weights_stream) == IRR_OK &&
                         !ferror(weights_stream);
    fclose(xml_stream);
    fclose(weights_stream);
    irr_network *copy = NULL;
    if (written &&
        irr_network_read_memory(xml, xml_size, weights, weights_size, NULL, &copy) == IRR_ERROR_INVALID) {
        fprintf(stderr, "the upgraded network is refused: %s\n", irr_last_error());
        abort();
    }
    irr_network_free(copy);
    free(xml);
    free(weights);
    irr_region_free(&region);
}

/* Small graphs would otherwise never meet the kernels that only pay for large ones. */
static void force_offer(const irr_network *network, irr_options *options, unsigned choice) {
    irr_plan *plan;
    irr_report *report = NULL;
    if (irr_plan_create(network, options, &plan) == IRR_OK && irr_plan_report(plan, &report) == IRR_OK) {
        const irr_node_info *node = irr_report_node(report, (int)choice % irr_report_node_count(report));
        for (int i = 0; node->offer_count < 2 && i < irr_report_node_count(report); i++)
            node = irr_report_node(report, i);
        if (node->offer_count) {
            const irr_offer_info *offer = node->offers[(int)choice / 7 % node->offer_count];
            irr_options_force_kernel(options, node->name, offer->kernel);
            irr_options_force_layout(options, node->name, offer->output_layout);
        }
    }
    irr_report_free(report);
    irr_plan_free(plan);
}

static void try_network(irr_network *network, irr_options *options, trial how) {
    irr_plan *plan;
    irr_request *request = NULL;
    if (how.other_batch)
        irr_network_set_batch(network, 2);
    if (how.offer)
        force_offer(network, options, how.offer);
    if (irr_plan_create(network, options, &plan) == IRR_OK && !how.vast &&
        irr_request_create(plan, &request) == IRR_OK) {
        run(plan, request, how, 3);
        run(plan, request, how, (int)how.period - 1); /* with the state and the memory of the first */
    }
    irr_request_free(request);
    irr_plan_free(plan);
    if (how.upgrade)
        upgrade(network);
}

void try_files(irr_file model, irr_file weights, int most_layers) {
    uint64_t hash = irr_hash(irr_hash(0, model.data, model.size), weights.data, weights.size);
    const trial how = choose_trial(&hash);
    imitated.allocations_left = -1;
    irr_options *options = make_options(!weights.data, most_layers, how);
    imitated = choose_machine(&hash, model.size + weights.size);
    irr_network *network;
    if (irr_network_read_memory(model.data, model.size, weights.data, weights.size, options, &network) ==
        IRR_OK)
        try_network(network, options, how);
    irr_network_free(network);
    irr_options_free(options);
}
