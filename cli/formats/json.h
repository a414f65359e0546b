/* What the commands' JSON has in common. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include "cli/base/support.h"

#include <jansson.h>

/* A path need not be UTF-8. If it is not, its bytes outside ASCII become '?'. */
void make_utf8(char *text);

/* Null for NULL; otherwise as make_utf8() leaves it. */
json_t *to_json_text(const char *text);

/* Null unless finite. */
json_t *to_json_number(double value);

/* A dynamic dimension is -1, and a dynamic rank null. */
json_t *to_json_shape(const irr_tensor *tensor);

/* With name, type and shape. */
json_t *to_json_port(const char *name, const irr_tensor *tensor);

/* For a document that is written as it grows: the value, without the brackets of an array or object. Takes
 * ownership of it. */
void write_json_part(FILE *stream, json_t *value);

/* With all the digits that its type has; null unless finite. */
void write_json_number(FILE *stream, irr_type type, long double value);

/* A file_writer. */
bool write_json(FILE *stream, const void *value);

/* Takes ownership of the value. */
void print_json(json_t *value);

#endif
