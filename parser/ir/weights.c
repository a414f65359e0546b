#include "parser/ir/weights.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Constants up to this size are loaded at once: the parser reads some, and each new input shape most. */
enum { SMALL_BYTES = 16 << 10 };

static irr_status open_weights(irr_weights *weights) {
    irr_network *network = weights->network;
    if (weights->file.data || !network->weights_path)
        return IRR_OK;
    IRR_TRY(irr_snapshot_open(network->weights_path, &network->region, &network->snapshot));
    const int64_t size = irr_snapshot_size(network->snapshot);
    weights->file = (irr_file){irr_snapshot_data(network->snapshot), (size_t)size};
    return IRR_OK;
}

/* Large constants are left for the planner to read. One boolean in a file can misalign all that follow it. */
static irr_status locate(irr_weights *weights, int64_t offset, int64_t size, irr_tensor *tensor) {
    irr_snapshot *snapshot = weights->network->snapshot;
    const void *data = weights->file.data + offset;
    const int alignment = (int)irr_max(irr_type_size(tensor->type), 1);
    if (size > SMALL_BYTES && !irr_snapshot_has_loaded(snapshot, data, size))
        IRR_TRY(irr_snapshot_align(snapshot, &weights->network->region, data, alignment, &data));
    tensor->data = (void *)data;
    if ((uintptr_t)data % (uintptr_t)alignment == 0)
        return size <= SMALL_BYTES ? irr_snapshot_load(snapshot, data, size) : IRR_OK;
    IRR_TRY(irr_weights_allocate(weights, size, &tensor->data));
    return irr_snapshot_copy(snapshot, NULL, data, size, tensor->data);
}

irr_status irr_weights_allocate(irr_weights *weights, int64_t bytes, void **data) {
    weights->copied_bytes = irr_size_add(weights->copied_bytes, bytes);
    IRR_TRY(irr_check_limit(weights->network->options, IRR_OPTION_MAX_MEMORY, weights->copied_bytes,
                            "the size of the weights"));
    IRR_ALLOCATED(*data = irr_region_alloc(&weights->network->region, bytes, 1));
    return IRR_OK;
}

static void tally(irr_weights *weights, irr_type type, int64_t offset, int64_t size) {
    weights->end = irr_max(weights->end, irr_size_add(offset, size));
    if (type == IRR_F16)
        weights->half_bytes = irr_size_add(weights->half_bytes, size);
    else if (type == IRR_F32)
        weights->single_bytes = irr_size_add(weights->single_bytes, size);
    else if (type == IRR_I8 || type == IRR_U8)
        weights->quantized_bytes = irr_size_add(weights->quantized_bytes, size);
}

irr_status irr_weights_read(irr_weights *weights, const irr_xml *blob, const char *layer,
                            irr_tensor *tensor) {
    int64_t offset, size, bits = irr_type_bits(tensor->type);
    IRR_TRY(irr_xml_int(blob, "offset", &offset));
    IRR_TRY(irr_xml_int(blob, "size", &size));
    IRR_REQUIRE(offset >= 0 && size >= 0, "<%s> has a negative offset or size", blob->name);
    int64_t total_bits = irr_size_mul(irr_dims_product(tensor->dims, 0, tensor->rank), bits);
    int64_t bytes = irr_ceil_div(total_bits, 8);
    /* Packed types may be padded, and the converter of 2019 overstated the size of shared f16 constants.
     * OpenVINO gives an empty constant one byte. */
    bool may_exceed = bits < 8 || bytes == 0 || (tensor->type == IRR_F16 && !strcmp(blob->name, "custom"));
    IRR_REQUIRE(total_bits < IRR_TOO_LARGE && (size == bytes || (may_exceed && size > bytes)),
                "<%s> has size %" PRId64 ", but %s %s takes %" PRId64 " bytes", blob->name, size,
                irr_type_name(tensor->type), irr_dims_text(tensor->rank, tensor->dims).text, bytes);
    size = bytes;
    static const int64_t nothing = 0;
    tensor->data = size ? NULL : (void *)&nothing;
    if (weights->absent || !size)
        return IRR_OK;
    IRR_TRY(irr_network_blame_weights(weights->network, open_weights(weights)));
    tally(weights, tensor->type, offset, size);
    if (irr_size_add(offset, size) > (int64_t)weights->file.size) {
        if (!weights->first_layer_outside)
            weights->first_layer_outside = layer;
        return IRR_OK;
    }
    return irr_network_blame_weights(weights->network, locate(weights, offset, size, tensor));
}

/* Whether the file's size differs from the need by `change`. The two versions of a network share and omit
 * different constants, so a large change need only be met roughly. */
static bool differs_by(const irr_weights *weights, int64_t change) {
    int64_t miss = llabs((int64_t)weights->file.size - weights->end - change);
    return change != 0 && miss <= (llabs(change) >= weights->end / 3 ? weights->end / 25 : 0);
}

/* The precision of the sibling network that has weights of the file's size, or NULL. */
static const char *other_precision(const irr_weights *weights) {
    if (weights->end > INT64_MAX / 16)
        return NULL;
    int64_t half = irr_min(weights->half_bytes, weights->end);
    int64_t quantized = irr_min(weights->quantized_bytes, weights->end);
    if (differs_by(weights, -irr_min(weights->single_bytes, weights->end) / 2) ||
        differs_by(weights, quantized))
        return "FP16";
    return differs_by(weights, half) || differs_by(weights, half + 3 * quantized) ? "FP32" : NULL;
}

/* The end of the last blob that the XML names, read or not, with the size that it states. Recurses on the
 * depth of the XML, which is limited. */
static int64_t stated_end(const irr_xml *element) {
    const char *offset_text = irr_xml_text(element, "offset"), *size_text = irr_xml_text(element, "size");
    int64_t offset = -1, size = -1, end = 0;
    if (offset_text && size_text && irr_parse_int(offset_text, &offset) && irr_parse_int(size_text, &size) &&
        offset >= 0 && size >= 0)
        end = irr_size_add(offset, size);
    for (const irr_xml *child = element->first; child; child = child->next)
        if (!irr_xml_is_metadata(child->name))
            end = irr_max(end, stated_end(child));
    return end;
}

static irr_status check_file(const irr_weights *weights, const irr_xml *root) {
    const int64_t size = (int64_t)weights->file.size;
    if (size == weights->end || (size > weights->end && size <= stated_end(root)))
        return IRR_OK; /* then a signature is only a constant's contents */
    IRR_TRY(irr_snapshot_load(weights->network->snapshot, weights->file.data,
                              irr_min(size, IRR_SIGNATURE_BYTES)));
    IRR_REQUIRE(!irr_file_is_xml(weights->file), "is XML, not weights; are the two files swapped?");
    const char *kind = irr_file_foreign_kind(weights->file), *precision = other_precision(weights);
    IRR_REQUIRE(!kind, "is %s, but the network needs %" PRId64 " bytes of weights", kind, weights->end);
    if (size > weights->end && irr_options_get(weights->network->options, IRR_OPTION_SPARE_WEIGHTS))
        return IRR_OK;
    IRR_REQUIRE(!precision || weights->first_layer_outside,
                "has %zu bytes where the network needs %" PRId64
                ": it seems to be of another precision, the network's %s version",
                weights->file.size, weights->end, precision);
    IRR_REQUIRE(!precision,
                "is too short for layer '%s': it has %zu bytes where the network needs %" PRId64
                ", so it seems to be of another precision, the network's %s version",
                weights->first_layer_outside, weights->file.size, weights->end, precision);
    IRR_REQUIRE(!weights->first_layer_outside,
                "is too short for layer '%s': it has %zu bytes where the network needs %" PRId64,
                weights->first_layer_outside, weights->file.size, weights->end);
    return irr_fail(IRR_ERROR_INVALID,
                    "has %zu bytes where the network needs %" PRId64 ", so it seems to be another network's; "
                    "if this one was cut short on purpose, accept spare weights (IRR_OPTION_SPARE_WEIGHTS)",
                    weights->file.size, weights->end);
}

irr_status irr_weights_check(const irr_weights *weights, const irr_xml *root) {
    return weights->end ? irr_network_blame_weights(weights->network, check_file(weights, root)) : IRR_OK;
}
