#include "parser/onnx/file/wire.h"

#include <pb_decode.h>
#include <string.h>

enum { LONGEST_HEADER = 20 }; /* two varints */

bool irr_wire_check(irr_wire *wire, irr_status status) {
    if (wire->status == IRR_OK)
        wire->status = status;
    return wire->status == IRR_OK;
}

bool irr_wire_load(irr_wire *wire, irr_file bytes) {
    return !wire->status &&
           irr_wire_check(wire, irr_snapshot_load(wire->snapshot, bytes.data, (int64_t)bytes.size));
}

static bool damaged(irr_wire *wire, const char *place, const char *cause) {
    return irr_wire_check(wire, irr_fail(IRR_ERROR_INVALID,
                                         "the ONNX model is damaged or cut short at byte %td: %s",
                                         place - wire->start, cause));
}

static pb_istream_t stream_of(irr_file bytes) {
    return pb_istream_from_buffer((const pb_byte_t *)bytes.data, bytes.size);
}

static bool read_number(pb_istream_t *stream, irr_wire_kind kind, uint64_t *bits) {
    uint32_t low = 0;
    if (kind != IRR_WIRE_32_BITS)
        return kind == IRR_WIRE_64_BITS ? pb_decode_fixed64(stream, bits) : pb_decode_varint(stream, bits);
    const bool read = pb_decode_fixed32(stream, &low);
    *bits = low;
    return read;
}

bool irr_wire_next(irr_wire *wire, irr_field *field) {
    const irr_file rest = field->rest;
    if (!rest.size ||
        !irr_wire_load(wire, (irr_file){rest.data, rest.size < LONGEST_HEADER ? rest.size : LONGEST_HEADER}))
        return false;
    pb_istream_t stream = stream_of(rest);
    pb_wire_type_t type;
    uint64_t bits = 0;
    bool ended;
    if (!pb_decode_tag(&stream, &type, &field->number, &ended) || !field->number ||
        (type > PB_WT_STRING && type != PB_WT_32BIT))
        return damaged(wire, rest.data, "no field starts there");
    field->kind = (irr_wire_kind)type;
    if (!read_number(&stream, field->kind, &bits))
        return damaged(wire, rest.data, PB_GET_ERROR(&stream));
    const uint64_t length = field->kind == IRR_WIRE_BYTES ? bits : 0;
    if (length > stream.bytes_left)
        return damaged(wire, rest.data, "a field is longer than what holds it");
    field->integer = (int64_t)(bits - length);
    field->bytes = (irr_file){rest.data + (rest.size - stream.bytes_left), length};
    field->rest = (irr_file){field->bytes.data + length, stream.bytes_left - length};
    return true;
}

int64_t irr_wire_numbers(irr_wire *wire, irr_file message, uint32_t number, irr_wire_kind kind, int width,
                         int64_t capacity, void *values) {
    int64_t count = 0;
    IRR_EACH_FIELD(field, wire, message) {
        if (field.number != number)
            continue;
        if (field.kind == kind && count++ < capacity)
            memcpy((char *)values + (count - 1) * width, &field.integer, (size_t)width);
        pb_istream_t packed = stream_of(field.bytes);
        for (bool good = irr_wire_load(wire, field.bytes); good && packed.bytes_left;) {
            uint64_t bits = 0;
            good =
                read_number(&packed, kind, &bits) || damaged(wire, field.bytes.data, PB_GET_ERROR(&packed));
            if (count++ < capacity)
                memcpy((char *)values + (count - 1) * width, &bits, (size_t)width);
        }
    }
    return count;
}
