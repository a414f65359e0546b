#include "parser/onnx/file/tensors.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DATA_FILES = 8192 };

typedef struct irr_onnx_data_file {
    const char *location;
    int64_t end;      /* of the last tensor in it */
    const char *data; /* NULL if the weights are to be invented */
} data_file;

irr_status irr_onnx_type(int64_t element_type, irr_type *type) {
    static const char *const names[] = {
        "undefined",  "f32",    "u8",         "i8",  "u16", "i16",       "i32",        "i64",  "string",
        "boolean",    "f16",    "f64",        "u32", "u64", "complex64", "complex128", "bf16", "f8e4m3",
        "f8e4m3fnuz", "f8e5m2", "f8e5m2fnuz", "u4",  "i4",  "f4e2m1",    "f8e8m0",     "u2",   "i2"};
    if (element_type < 0 || element_type >= IRR_LENGTH(names))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "element type %" PRId64, element_type);
    return irr_type_parse(names[element_type], type)
               ? IRR_OK
               : irr_fail(IRR_ERROR_UNSUPPORTED, "%s", names[element_type]);
}

irr_status irr_onnx_allocate(irr_onnx_store *store, int64_t bytes, void **data) {
    store->copied_bytes = irr_size_add(store->copied_bytes, bytes);
    IRR_TRY(irr_check_limit(store->network->options, IRR_OPTION_MAX_MEMORY, store->copied_bytes,
                            "the size of the weights"));
    IRR_ALLOCATED(*data = irr_region_alloc(&store->network->region, bytes, 1));
    return IRR_OK;
}

static irr_status measure(irr_onnx_tensor *source, int64_t *bytes) {
    irr_tensor *tensor = &source->tensor;
    IRR_TRY(irr_onnx_type(source->element_type, &tensor->type));
    int64_t bits = irr_type_bits(tensor->type); /* so that the strides of an empty tensor fit too */
    for (int axis = 0; axis < tensor->rank; axis++) {
        IRR_REQUIRE(tensor->dims[axis] >= 0, "it has a negative dimension");
        bits = irr_size_mul(bits, irr_max(tensor->dims[axis], 1));
    }
    IRR_REQUIRE(bits < IRR_TOO_LARGE, "its shape %s is too large",
                irr_dims_text(tensor->rank, tensor->dims).text);
    *bytes = irr_tensor_bytes(tensor);
    return IRR_OK;
}

static irr_status check_size(const irr_tensor *tensor, int64_t found, int64_t bytes) {
    IRR_REQUIRE(found == bytes, "it has %" PRId64 " bytes, but %s %s takes %" PRId64, found,
                irr_type_name(tensor->type), irr_dims_text(tensor->rank, tensor->dims).text, bytes);
    return IRR_OK;
}

/* ---- External data ---- */

static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static bool climbs(const char *location) {
    for (const char *dots = location; (dots = strstr(dots, "..")); dots++)
        if ((dots == location || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return true;
    return *location == '/';
}

/* Links are followed, and must end below the model's folder. If the model is itself a link, as in Hugging
 * Face's cache, they may also end beside the file that it leads to. */
static irr_status resolve(irr_region *scratch, const char *model, const char *location, char path[PATH_MAX]) {
    static const char outside[] = "it lies outside the model's folder";
    IRR_REQUIRE(!climbs(location), outside);
    const char *folder = irr_region_format(scratch, "%.*s.", (int)folder_length(model), model);
    const char *named = irr_region_format(scratch, "%.*s%s", (int)folder_length(model), model, location);
    IRR_ALLOCATED(folder && named);
    char home[PATH_MAX], target[PATH_MAX];
    if (!realpath(named, path) || !realpath(folder, home) || !realpath(model, target))
        return irr_file_error("open it");
    const size_t length = strcmp(home, "/") ? strlen(home) : 0;
    const bool beside =
        folder_length(path) == folder_length(target) && !strncmp(path, target, folder_length(path));
    IRR_REQUIRE(beside || (!strncmp(path, home, length) && path[length] == '/'), outside);
    return IRR_OK;
}

static irr_status open_file(irr_network *network, irr_region *scratch, const char *given, data_file *file) {
    char path[PATH_MAX];
    irr_snapshot *snapshot;
    if (!given)
        IRR_TRY(resolve(scratch, network->xml_path, file->location, path));
    IRR_TRY(irr_snapshot_open(given ? given : path, &network->region, &snapshot));
    const irr_file bytes = {irr_snapshot_data(snapshot), (size_t)irr_snapshot_size(snapshot)};
    if ((int64_t)bytes.size < file->end) {
        IRR_TRY(irr_snapshot_load(snapshot, bytes.data, irr_min((int64_t)bytes.size, IRR_SIGNATURE_BYTES)));
        IRR_REQUIRE(!irr_file_foreign_kind(bytes), "it is %s", irr_file_foreign_kind(bytes));
        return irr_fail(IRR_ERROR_INVALID, "it has %zu bytes where the model needs %" PRId64, bytes.size,
                        file->end);
    }
    irr_snapshot_join(network->snapshot, snapshot, file->end);
    file->data = bytes.data;
    return IRR_OK;
}

static irr_status take_memory(irr_file *memory, data_file *file) {
    IRR_REQUIRE((int64_t)memory->size >= file->end,
                "the model needs %" PRId64 " bytes of it, and was read from memory with %zu", file->end,
                memory->size);
    file->data = memory->data;
    *memory = (irr_file){memory->data + file->end, memory->size - (size_t)file->end};
    return IRR_OK;
}

static irr_status assign_file(irr_onnx_tensor *tensor, data_file *files, int *count) {
    int64_t bytes;
    const irr_status status = measure(tensor, &bytes);
    if (status) /* an unsupported type is listed where the tensor is used */
        return status == IRR_ERROR_UNSUPPORTED ? IRR_OK : status;
    if (tensor->length >= 0)
        IRR_TRY(check_size(&tensor->tensor, tensor->length, bytes));
    int index = *count - 1;
    while (index >= 0 && strcmp(files[index].location, tensor->location) != 0)
        index--;
    if (index < 0) {
        IRR_REQUIRE(*count < MOST_DATA_FILES, "the model names over %d files", MOST_DATA_FILES);
        files[index = (*count)++].location = tensor->location;
    }
    tensor->file = &files[index];
    tensor->file->end = irr_max(tensor->file->end, irr_size_add(tensor->offset, bytes));
    return IRR_OK;
}

static irr_status blame(irr_status status, const char *kind, const char *name) {
    if (status != IRR_OK && status != IRR_ERROR_UNSUPPORTED && *name)
        irr_error_prepend("%s '%.200s'", kind, name);
    return status;
}

irr_status irr_onnx_open_data(irr_onnx_store *store, const irr_onnx_model *model, irr_region *scratch,
                              irr_file memory) {
    irr_network *network = store->network;
    data_file *files = IRR_NEW(scratch, data_file, irr_min(model->external_count, MOST_DATA_FILES));
    IRR_ALLOCATED(files);
    int count = 0;
    for (int i = 0; i < model->external_count; i++)
        IRR_TRY(blame(assign_file(model->externals[i], files, &count), "tensor", model->externals[i]->name));
    if (network->weights_path && count != 1)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "a weights file stands for an ONNX model's one file of external data, but it has %d",
                        count);
    for (int i = 0; i < count && !irr_options_get(network->options, IRR_OPTION_RANDOM_WEIGHTS); i++)
        IRR_TRY(blame(network->xml_path ? open_file(network, scratch, network->weights_path, &files[i])
                                        : take_memory(&memory, &files[i]),
                      "external data", files[i].location));
    return IRR_OK;
}

/* ---- Data ---- */

/* Vectors are positive, since they may be variances or scales. Wide integers may be indices, and stay 0. */
static void invent(const irr_onnx_tensor *source, int64_t bytes) {
    const irr_tensor *tensor = &source->tensor;
    const int64_t count = irr_tensor_count(tensor);
    const bool narrow = irr_type_bits(tensor->type) <= 8;
    const double bound = sqrt(3.0 * (double)tensor->dims[0] / (double)irr_max(count, 1));
    uint64_t state = irr_hash(0, source->name, strlen(source->name));
    for (int64_t i = 0; i < (narrow ? bytes : count); i++) {
        state = irr_hash(state, NULL, 0);
        const double share = (double)(state >> 11) * 0x1p-53;
        if (narrow)
            ((uint8_t *)tensor->data)[i] = (uint8_t)(share * (tensor->type == IRR_BOOL ? 2 : 120));
        else if (irr_type_is_float(tensor->type))
            irr_store_real(tensor->type, tensor->data, i,
                           tensor->rank < 2 ? (1 + share) / 2 : (2 * share - 1) * bound);
    }
}

/* Types of under 32 bits are listed among the 32-bit integers, by their bits; the narrowest a byte at a time.
 */
static irr_status read_listed(irr_onnx_store *store, irr_onnx_tensor *source, int64_t bytes) {
    enum { FLOATS = 4, INT32S = 5, INT64S = 7, DOUBLES = 10, UINT64S = 11 };
    irr_tensor *tensor = &source->tensor;
    const irr_type type = tensor->type;
    const uint32_t field = type == IRR_F32                      ? FLOATS
                           : type == IRR_F64                    ? DOUBLES
                           : type == IRR_I64                    ? INT64S
                           : type == IRR_U64 || type == IRR_U32 ? UINT64S
                                                                : INT32S;
    const irr_wire_kind kind = field == FLOATS    ? IRR_WIRE_32_BITS
                               : field == DOUBLES ? IRR_WIRE_64_BITS
                                                  : IRR_WIRE_VARINT;
    const int width = (int)irr_max(irr_type_size(type), 1);
    const int64_t capacity = irr_min(bytes / width, (int64_t)source->message.size);
    IRR_TRY(irr_onnx_allocate(store, capacity * width, &tensor->data));
    const int64_t count =
        irr_wire_numbers(&store->wire, source->message, field, kind, width, capacity, tensor->data);
    IRR_TRY(store->wire.status);
    return check_size(tensor, count * width, bytes);
}

/* `lasting` data lives as long as the network. */
static irr_status locate(irr_onnx_store *store, const char *data, int64_t bytes, bool lasting,
                         irr_tensor *tensor) {
    irr_network *network = store->network;
    const void *aligned = NULL;
    if (lasting && bytes > IRR_ONNX_SMALL_BYTES)
        IRR_TRY(irr_snapshot_align(network->snapshot, &network->region, data,
                                   (int)irr_max(irr_type_size(tensor->type), 1), &aligned));
    tensor->data = (void *)aligned;
    if (aligned)
        return IRR_OK;
    IRR_TRY(irr_onnx_allocate(store, bytes, &tensor->data));
    return irr_snapshot_copy(network->snapshot, NULL, data, bytes, tensor->data);
}

static irr_status place(irr_onnx_store *store, irr_onnx_tensor *source) {
    irr_tensor *tensor = &source->tensor;
    int64_t bytes;
    IRR_TRY(measure(source, &bytes));
    if (source->file && source->file->data)
        return locate(store, source->file->data + source->offset, bytes, true, tensor);
    if (source->file) {
        IRR_TRY(irr_onnx_allocate(store, bytes, &tensor->data));
        invent(source, bytes);
        return IRR_OK;
    }
    if (!source->raw.size)
        return read_listed(store, source, bytes);
    IRR_TRY(check_size(tensor, (int64_t)source->raw.size, bytes));
    return locate(store, source->raw.data, bytes, store->network->snapshot != NULL, tensor);
}

irr_status irr_onnx_place(irr_onnx_store *store, irr_onnx_tensor *tensor) {
    return tensor->tensor.data ? IRR_OK : blame(place(store, tensor), "tensor", tensor->name);
}
