#include "cli/formats/json.h"

#include <float.h>
#include <math.h>

/* Without escapes, the C1 controls would reach a terminal. */
enum { STYLE = JSON_REAL_PRECISION(FLT_DECIMAL_DIG) | JSON_ENSURE_ASCII };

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

void write_json_part(FILE *stream, json_t *value) {
    json_dumpf(checked(value), stream, STYLE | JSON_ENCODE_ANY | JSON_EMBED);
    json_decref(value);
}

void write_json_number(FILE *stream, irr_type type, long double value) {
    if (isfinite(value) && !is_float_type(type)) {
        fprintf(stream, "%.0Lf", value); /* jansson's integers end at 2^63 */
        return;
    }
    json_t *number = checked(to_json_number((double)value));
    json_dumpf(number, stream,
               JSON_ENCODE_ANY | JSON_REAL_PRECISION(type == IRR_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG));
    json_decref(number);
}

bool write_json(FILE *stream, const void *value) {
    return json_dumpf(value, stream, STYLE) == 0 && fputc('\n', stream) != EOF;
}

void print_json(json_t *value) {
    write_json(stdout, checked(value)); /* main() reports a stream error */
    json_decref(value);
}
