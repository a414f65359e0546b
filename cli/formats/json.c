#include "cli/formats/json.h"

#include <math.h>

void make_utf8(char *text) {
    json_t *valid = json_string(text);
    for (; !valid && *text; text++)
        if (*text & 0x80)
            *text = '?';
    json_decref(valid);
}

json_t *to_json_text(const char *text) {
    if (!text)
        return json_null();
    char *copy = checked(strdup(text));
    make_utf8(copy);
    json_t *value = checked(json_string(copy));
    free(copy);
    return value;
}

json_t *to_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *to_json_shape(const irr_tensor *tensor) {
    if (tensor->rank == IRR_DYNAMIC)
        return json_null();
    json_t *dims = json_array();
    for (int axis = 0; axis < tensor->rank; axis++)
        json_array_append_new(dims, json_integer(tensor->dims[axis]));
    return dims;
}

json_t *to_json_port(const char *name, const irr_tensor *tensor) {
    return checked(json_pack("{so ss so}", "name", to_json_text(name), "type", irr_type_name(tensor->type),
                             "shape", to_json_shape(tensor)));
}

bool write_json(FILE *stream, const void *value) {
    return json_dumpf(value, stream, JSON_REAL_PRECISION(9)) == 0 && fputc('\n', stream) != EOF;
}

void print_json(json_t *value) {
    write_json(stdout, checked(value)); /* main() reports a stream error */
    json_decref(value);
}
