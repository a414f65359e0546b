/* The fields of a protocol buffer, decoded by nanopb. Only the bytes that are looked at are read from the
 * file, so a tensor that is stepped over costs nothing. */
#ifndef IRR_PARSER_ONNX_WIRE_H
#define IRR_PARSER_ONNX_WIRE_H

#include "parser/common/file.h"
#include "runtime/base/snapshot.h"

typedef struct irr_wire {
    irr_snapshot *snapshot; /* NULL if all is in memory */
    const char *start;      /* of the file, for messages */
    irr_status status;      /* sticky: after a failure there are no more fields */
} irr_wire;

typedef enum irr_wire_kind {
    IRR_WIRE_VARINT = 0,
    IRR_WIRE_64_BITS = 1,
    IRR_WIRE_BYTES = 2,
    IRR_WIRE_32_BITS = 5
} irr_wire_kind;

typedef struct irr_field {
    uint32_t number;
    irr_wire_kind kind;
    int64_t integer; /* of a varint, or the bits of a fixed number; else 0 */
    irr_file bytes;  /* of a string or a message, which may not be loaded; else empty */
    irr_file rest;   /* of the message around it */
} irr_field;

/* Steps to the first field of field->rest. False at the end, or after a failure. */
bool irr_wire_next(irr_wire *wire, irr_field *field);

#define IRR_EACH_FIELD(field, wire, message)                                                                 \
    for (irr_field field = {.rest = (message)}; irr_wire_next(wire, &(field));)

/* Records a status unless an earlier one failed; true while all is well. */
bool irr_wire_check(irr_wire *wire, irr_status status);

bool irr_wire_load(irr_wire *wire, irr_file bytes);

/* The length of a repeated field of numbers, packed or not. The first `capacity` go to `values`, each cut to
 * `width` bytes. */
int64_t irr_wire_numbers(irr_wire *wire, irr_file message, uint32_t number, irr_wire_kind kind, int width,
                         int64_t capacity, void *values);

#endif
