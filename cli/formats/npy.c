#include "cli/formats/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the byte order of '<' is taken to be native");

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, VERSION_SIZE = 2, HEADER_ALIGNMENT = 64 };

typedef struct npy_type {
    const char *code;
    irr_type type;
    int size;
} npy_type;

static const npy_type npy_types[] = {
    {"f2", IRR_F16, 2}, {"f4", IRR_F32, 4}, {"f8", IRR_F64, 8}, {"i1", IRR_I8, 1},
    {"i2", IRR_I16, 2}, {"i4", IRR_I32, 4}, {"i8", IRR_I64, 8}, {"u1", IRR_U8, 1},
    {"u2", IRR_U16, 2}, {"u4", IRR_U32, 4}, {"u8", IRR_U64, 8}, {"b1", IRR_BOOL, 1},
};

typedef struct npy_header {
    irr_tensor tensor;
    int element_size;
    bool big_endian, fortran_order;
    size_t size;
} npy_header;

bool is_npy(const file_bytes *file) {
    return file->size >= MAGIC_SIZE && memcmp(file->data, magic, MAGIC_SIZE) == 0;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

static bool is_quote(char c) {
    return c == '\'' || c == '"';
}

/* Where the value of a key starts in the text of a Python dict; "" if the key is absent. */
static const char *value_of(const char *dict, const char *key) {
    const char *found = strstr(dict, key);
    if (!found || !is_quote(found[strlen(key)]))
        return "";
    const char *colon = skip_spaces(found + strlen(key) + 1);
    return *colon == ':' ? skip_spaces(colon + 1) : "";
}

static bool parse_type(const char *text, npy_header *header) {
    if (!is_quote(*text++))
        return false;
    header->big_endian = *text == '>';
    text += *text && strchr("<>|=", *text);
    for (int i = 0; i < COUNT_OF(npy_types); i++)
        if (strncmp(text, npy_types[i].code, 2) == 0 && is_quote(text[2])) {
            header->tensor.type = npy_types[i].type;
            header->element_size = npy_types[i].size;
            return true;
        }
    return false;
}

static bool parse_shape(const char *text, irr_tensor *tensor) {
    if (*text != '(')
        return false;
    for (text = skip_spaces(text + 1); *text != ')';) {
        if (!isdigit((unsigned char)*text) || tensor->rank == IRR_MAX_RANK)
            return false;
        char *end;
        errno = 0;
        tensor->dims[tensor->rank++] = strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); /* Python 2 wrote that suffix */
        if (errno || (*text != ',' && *text != ')'))
            return false;
        text = skip_spaces(text + (*text == ','));
    }
    return true;
}

static bool parse_header(const char *path, const char *dict, npy_header *header) {
    const char *type = value_of(dict, "descr"), *order = value_of(dict, "fortran_order");
    header->fortran_order = strncmp(order, "True", 4) == 0;
    if (!*type || (!header->fortran_order && strncmp(order, "False", 5) != 0))
        return fail("%s: the .npy header is malformed", path);
    if (!parse_type(type, header))
        return fail("%s: the .npy type %.*s is not a real number or boolean of up to 64 bits", path,
                    (int)strcspn(type, ",}"), type);
    return parse_shape(value_of(dict, "shape"), &header->tensor) ||
           fail("%s: the .npy shape is malformed or has more than %d axes", path, IRR_MAX_RANK);
}

/* Reads column-major elements into row-major order. */
static void copy_transposed(const uint8_t *src, const irr_tensor *dst, int element_size) {
    int64_t count = irr_tensor_count(dst);
    for (int64_t i = 0; i < count; i++) {
        int64_t position = 0, rest = i;
        for (int axis = 0; axis < dst->rank; axis++) {
            position = position * dst->dims[axis] + rest % dst->dims[axis];
            rest /= dst->dims[axis];
        }
        memcpy((uint8_t *)dst->data + position * element_size, src + i * element_size, element_size);
    }
}

static void reverse_bytes(uint8_t *data, int64_t count, int element_size) {
    for (int64_t i = 0; i < count; i++, data += element_size)
        for (int low = 0, high = element_size - 1; low < high; low++, high--) {
            uint8_t byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
}

static bool decode_data(const char *path, const npy_header *header, const uint8_t *data, size_t size,
                        irr_tensor *tensor) {
    *tensor = header->tensor;
    int64_t bytes = irr_tensor_bytes(tensor);
    if (bytes < 0 || (size_t)bytes != size)
        return fail("%s: the file is too %s for its header, which says %s %s", path,
                    bytes >= 0 && (size_t)bytes < size ? "long" : "short", irr_type_name(tensor->type),
                    shape_text(tensor).text);
    if (!tensor_allocate(tensor))
        return false;
    uint8_t *result = tensor->data;
    if (header->fortran_order)
        copy_transposed(data, tensor, header->element_size);
    else
        memcpy(result, data, size);
    if (header->big_endian)
        reverse_bytes(result, irr_tensor_count(tensor), header->element_size);
    if (tensor->type == IRR_BOOL)
        for (size_t i = 0; i < size; i++)
            result[i] = result[i] != 0;
    return true;
}

static bool read_header(const char *path, const file_bytes *file, npy_header *header) {
    uint32_t dict_size = 0;
    if (file->size < MAGIC_SIZE + VERSION_SIZE + sizeof dict_size)
        return fail("%s: the .npy header is cut short", path);
    int version = file->data[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return fail("%s: .npy version %d is unknown", path, version);
    size_t length_size = version == 1 ? 2 : 4, dict_start = MAGIC_SIZE + VERSION_SIZE + length_size;
    memcpy(&dict_size, file->data + MAGIC_SIZE + VERSION_SIZE, length_size);
    if (dict_size > file->size - dict_start)
        return fail("%s: the .npy header is cut short", path);

    char *dict = checked(strndup((const char *)file->data + dict_start, dict_size));
    *header = (npy_header){.size = dict_start + dict_size};
    bool parsed = parse_header(path, dict, header);
    free(dict);
    return parsed;
}

bool npy_describe(const char *path, const file_bytes *start, irr_tensor *tensor, size_t *header_size) {
    npy_header header;
    if (!read_header(path, start, &header))
        return false;
    *tensor = header.tensor;
    *header_size = header.size;
    return true;
}

bool npy_decode(const char *path, const file_bytes *file, irr_tensor *tensor) {
    *tensor = (irr_tensor){0};
    npy_header header;
    return read_header(path, file, &header) &&
           decode_data(path, &header, file->data + header.size, file->size - header.size, tensor);
}

static const npy_type *find_type(irr_type type) {
    for (int i = 0; i < COUNT_OF(npy_types); i++)
        if (npy_types[i].type == type)
            return &npy_types[i];
    return NULL;
}

static bool write_tensor(FILE *stream, const void *content) {
    const irr_tensor *tensor = content;
    const npy_type *type = find_type(tensor->type);
    char dict[512];
    int length = sprintf(dict, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                         type->size == 1 ? '|' : '<', type->code);
    for (int axis = 0; axis < tensor->rank; axis++)
        length += sprintf(dict + length, "%" PRId64 ", ", tensor->dims[axis]);
    length += sprintf(dict + length, "), }");

    int prefix = MAGIC_SIZE + VERSION_SIZE + 2;
    int padded = (prefix + length + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT - prefix;
    fprintf(stream, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xff, padded >> 8, padded - 1, dict);
    size_t bytes = irr_tensor_bytes(tensor);
    return bytes == 0 || fwrite(tensor->data, 1, bytes, stream) == bytes;
}

bool npy_write(const char *path, const irr_tensor *tensor) {
    if (find_type(tensor->type))
        return file_write(path, write_tensor, tensor);
    irr_tensor widened; /* NumPy has no bf16 */
    bool written = tensor_convert(tensor, IRR_F32, &widened) && file_write(path, write_tensor, &widened);
    free(widened.data);
    return written;
}
