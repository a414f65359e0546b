/* libFuzzer target: IR to a plan, a bounded run and an upgrade. An input is XML, a zero byte and the weights;
 * without a zero byte it is read with random weights. */
#include "parser/export.h"
#include "parser/serialize.h"
#include <stdlib.h>
#include <string.h>

enum { MAX_PORTS = 16, MAX_BYTES = 1 << 18, DYNAMIC_SIZE = 3 };

static irr_options *tight_options(bool random_weights, size_t variant) {
    const int64_t settings[][2] = {
        {IRR_OPTION_THREADS, 1},
        {IRR_OPTION_MAX_LAYERS, 200},
        {IRR_OPTION_MAX_NESTING, 2},
        {IRR_OPTION_MAX_DIMENSION, 1024},
        {IRR_OPTION_MAX_LOOP_TRIPS, 8},
        {IRR_OPTION_MAX_MEMORY, MAX_BYTES},
        {IRR_OPTION_RANDOM_WEIGHTS, random_weights},
        {IRR_OPTION_REFERENCE, variant % 4 == 0},
        {IRR_OPTION_MAX_ISA, variant % 4 == 1 ? IRR_ISA_PORTABLE : IRR_ISA_AVX512},
    };
    irr_options *options;
    if (irr_options_create(&options) != IRR_OK)
        abort();
    for (int i = 0; i < IRR_LENGTH(settings); i++)
        if (irr_options_set(options, (irr_option)settings[i][0], settings[i][1]) != IRR_OK)
            abort();
    return options;
}

/* Small numbers suit indices and sizes; one variant in eight brings extremes. The caller frees the data. */
static irr_tensor make_input(irr_tensor tensor, size_t variant) {
    static const double extremes[] = {1e30, -1e30, __builtin_nan(""), __builtin_inf(), -1, 0, 65536};
    if (tensor.rank == IRR_DYNAMIC)
        tensor = (irr_tensor){.type = tensor.type, .rank = 1, .dims = {DYNAMIC_SIZE}};
    for (int i = 0; i < tensor.rank; i++)
        tensor.dims[i] = tensor.dims[i] == IRR_DYNAMIC ? DYNAMIC_SIZE : tensor.dims[i];
    const int64_t bytes = irr_tensor_bytes(&tensor);
    tensor.data = bytes >= 0 && bytes <= MAX_BYTES ? malloc((size_t)bytes) : NULL;
    for (int64_t i = 0; tensor.data && i < irr_tensor_count(&tensor); i++) {
        const size_t turn = (size_t)i + variant / 32;
        irr_store_real(tensor.type, tensor.data, i,
                       variant / 4 % 8 ? (double)(turn % 3) : extremes[turn % IRR_LENGTH(extremes)]);
    }
    return tensor;
}

static void run(const irr_plan *plan, size_t variant) {
    irr_request *request;
    void *data[MAX_PORTS] = {0};
    const int count = irr_plan_input_count(plan);
    if (count > MAX_PORTS || irr_request_create(plan, &request) != IRR_OK)
        return;
    bool bound = true;
    for (int i = 0; i < count && bound; i++) {
        const irr_tensor tensor = make_input(irr_plan_input(plan, i)->tensor, variant);
        data[i] = tensor.data;
        bound = tensor.data && irr_request_set_input(request, i, &tensor) == IRR_OK;
    }
    if (bound && irr_request_run(request) == IRR_OK)
        irr_request_run(request); /* with the state of the first */
    irr_request_free(request);
    for (int i = 0; i < count; i++)
        free(data[i]);
}

static void upgrade(const irr_network *network) {
    irr_region region = {0};
    irr_graph *graph;
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (irr_export(network, &region, &graph) == IRR_OK)
        irr_serialize(graph, stream, stream);
    fclose(stream);
    free(text);
    irr_region_free(&region);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *zero = memchr(data, 0, size);
    const size_t xml_size = zero ? (size_t)(zero - data) : size, weights_size = size - xml_size - !!zero;
    const size_t variant = irr_hash(0, data, size) >> 8;
    irr_options *options = tight_options(!zero, variant);
    irr_network *network;
    irr_plan *plan = NULL;
    if (irr_network_read_memory(data, xml_size, zero ? zero + 1 : NULL, weights_size, options, &network) ==
        IRR_OK) {
        if (irr_plan_create(network, options, &plan) == IRR_OK)
            run(plan, variant);
        if (variant % 5 == 0)
            upgrade(network);
    }
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    return 0;
}
