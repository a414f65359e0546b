/* The entry points for reading: from files or memory to a network. */
#include "layers/dialect.h"
#include "parser/ir/modern.h"
#include "parser/ir/random_weights.h"
#include "parser/legacy/format.h"
#include "parser/onnx/reader.h"

#include <inttypes.h>
#include <string.h>

static bool has_extension(const char *path, const char *extension) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && irr_same_word(dot, extension);
}

/* An ONNX file starts with its version, or else its producer: fields 1 and 2 of a protocol buffer. */
static bool is_onnx(irr_file file, const char *path) {
    if (has_extension(path, ".onnx"))
        return !irr_file_is_xml(file);
    return file.size && (*file.data == 0x08 || *file.data == 0x12) && !has_extension(path, ".bin");
}

/* Replaces the XML parser's complaint if the file is plainly something else. */
static irr_status explain_non_xml(irr_file xml, const char *path) {
    const char *kind = irr_file_foreign_kind(xml);
    IRR_REQUIRE(!kind, "not an IR network: it is %s", kind);
    size_t head = xml.size < 8 ? xml.size : 8;
    if (memchr(xml.data, '<', head) && !has_extension(path, ".bin"))
        return IRR_ERROR_INVALID;
    IRR_REQUIRE(!has_extension(path, ".bin"),
                "not an IR network: it seems to be the weights; are the .xml and the .bin swapped?");
    return irr_fail(IRR_ERROR_INVALID, "not an IR network: it is not XML");
}

static irr_status check_size(const irr_reader *reader, irr_file xml) {
    return irr_check_limit(reader->network->options, IRR_OPTION_MAX_XML_BYTES, (int64_t)xml.size,
                           "the XML's size");
}

static irr_status read_root(irr_reader *reader, irr_file xml) {
    irr_network *network = reader->network;
    IRR_TRY(check_size(reader, xml));
    irr_status status = irr_xml_parse(xml.data, xml.size, network->options, &reader->scratch, &reader->root);
    IRR_TRY(status == IRR_ERROR_INVALID ? explain_non_xml(xml, network->xml_path) : status);
    IRR_REQUIRE(irr_same_word(reader->root->name, "net"), "not an IR network: its root is <%s>, not <net>",
                reader->root->name);
    int64_t version;
    IRR_TRY(irr_xml_int(reader->root, "version", &version));
    if (version < 2 || version > 11 || version == 8 || version == 9)
        return irr_fail(IRR_ERROR_UNSUPPORTED, "IR version %" PRId64 " is none of 2 to 7, 10 and 11",
                        version);
    network->ir_version = (int)version;
    reader->format = version >= IRR_FIRST_MODERN_VERSION ? &irr_modern_format : &irr_legacy_format;
    return IRR_OK;
}

/* Hand-written files can state a batch that no input has. */
static irr_status read_batch(const irr_reader *reader) {
    int64_t batch = 0;
    IRR_TRY(irr_xml_optional_int(reader->root, "batch", &batch));
    const irr_graph *graph = reader->network->graph;
    for (int i = 0; i < graph->input_count; i++) {
        const irr_value *input = graph->inputs[i]->out[0];
        if (batch > 0 && input->rank > 0 && input->dims[0] == batch)
            reader->network->batch = batch;
    }
    return IRR_OK;
}

static irr_status read_tree(irr_reader *reader) {
    irr_network *network = reader->network;
    irr_topology topology;
    IRR_TRY(irr_topology_read(reader->root, IRR_F32, irr_reads_legacy(reader), network->options,
                              &reader->scratch, &topology));
    IRR_TRY(irr_read_graph(reader, &topology, network->graph));
    IRR_REQUIRE(network->graph->output_count, "the network has no output");
    IRR_TRY(reader->weights.absent ? irr_invent_weights(&reader->weights, network->graph)
                                   : irr_weights_check(&reader->weights, reader->root));
    IRR_TRY(read_batch(reader));
    return irr_network_refresh(network);
}

static irr_status begin(irr_reader *reader, const irr_options *options) {
    IRR_TRY(irr_network_new(&irr_builtin_dialect, options, &reader->network));
    reader->weights.network = reader->network;
    reader->weights.absent = irr_options_get(options, IRR_OPTION_RANDOM_WEIGHTS);
    return IRR_OK;
}

static irr_status end(irr_reader *reader, irr_status status, irr_network **network) {
    irr_region_free(&reader->scratch);
    if (status == IRR_OK) {
        *network = reader->network;
        return IRR_OK;
    }
    irr_network_blame(reader->network, status);
    irr_network_free(reader->network);
    return status;
}

static irr_status read_xml_file(irr_reader *reader, irr_snapshot *file, irr_file xml) {
    irr_network *network = reader->network;
    if (!network->weights_path)
        IRR_ALLOCATED(network->weights_path = irr_weights_path_beside(&network->region, network->xml_path));
    IRR_TRY(check_size(reader, xml));
    IRR_TRY(irr_snapshot_load(file, xml.data, (int64_t)xml.size));
    return read_root(reader, xml);
}

static void free_region(void *region) {
    irr_region_free(region);
}

/* An ONNX file holds weights, so the network keeps it. */
static irr_status read_files(irr_reader *reader, const char *path, const char *weights_path) {
    irr_network *network = reader->network;
    irr_region *region = IRR_NEW(&network->region, irr_region, 1);
    IRR_ALLOCATED(region && (network->xml_path = irr_region_text(&network->region, path)));
    if (weights_path)
        IRR_ALLOCATED(network->weights_path = irr_region_text(&network->region, weights_path));
    IRR_TRY(irr_region_adopt(&network->region, free_region, region));
    irr_snapshot *snapshot;
    IRR_TRY(irr_snapshot_open(path, region, &snapshot));
    const irr_file file = {irr_snapshot_data(snapshot), (size_t)irr_snapshot_size(snapshot)};
    IRR_TRY(irr_snapshot_load(snapshot, file.data, irr_min((int64_t)file.size, IRR_SIGNATURE_BYTES)));
    if (is_onnx(file, path)) {
        network->snapshot = snapshot;
        return irr_onnx_read(network, file, (irr_file){"", 0});
    }
    IRR_TRY(read_xml_file(reader, snapshot, file));
    irr_region_free(region);
    return read_tree(reader);
}

irr_status irr_network_read(const char *xml_path, const char *weights_path, const irr_options *options,
                            irr_network **network) {
    if (network)
        *network = NULL;
    if (!xml_path || !network)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_read() needs a path and a place for the network");
    irr_reader reader = {0};
    IRR_TRY(begin(&reader, options));
    return end(&reader, read_files(&reader, xml_path, weights_path), network);
}

irr_status irr_network_read_memory(const void *xml, size_t xml_size, const void *weights, size_t weights_size,
                                   const irr_options *options, irr_network **network) {
    if (network)
        *network = NULL;
    if (!xml || !network || (!weights && weights_size))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_read_memory() was given a NULL pointer");
    irr_reader reader = {.weights.file = {weights ? weights : "", weights_size}};
    IRR_TRY(begin(&reader, options));
    const irr_file file = {xml, xml_size};
    if (is_onnx(file, NULL))
        return end(&reader, irr_onnx_read(reader.network, file, reader.weights.file), network);
    irr_status status = read_root(&reader, file);
    return end(&reader, status == IRR_OK ? read_tree(&reader) : status, network);
}
