/* Changes one field of an ONNX file, and mends the lengths of the messages around it. */
#include "parser/onnx/rules/rules.h"

#include <pb_encode.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { ROOM = 1 << 15, MOST_PLACES = 4096, DEEPEST = 14, LONGEST_TEXT = 24 };

/* A field, and how it is reached. */
typedef struct place {
    irr_field field;
    irr_file whole; /* with its tag */
    int parent;     /* or -1 */
    uint64_t path;  /* a hash of the numbers that lead to it */
    bool is_message;
} place;

typedef struct outline {
    int count;
    place places[MOST_PLACES];
} outline;

static uint64_t state;

static uint64_t draw(uint64_t limit) {
    state = irr_hash(state, NULL, 0);
    return limit ? state % limit : 0;
}

static bool is_text(irr_file bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] < ' ')
            return false;
    return true;
}

/* False, with nothing added, if the bytes are no message. Recurses up to DEEPEST. */
static bool add_fields(outline *all, irr_file message, int parent, int depth) {
    irr_wire wire = {.start = message.data};
    const int before = all->count;
    const char *start = message.data;
    IRR_EACH_FIELD(field, &wire, message) {
        if (all->count == MOST_PLACES)
            break;
        const int index = all->count++;
        place *here = &all->places[index];
        *here =
            (place){field,
                    {start, (size_t)(field.rest.data - start)},
                    parent,
                    irr_hash(parent < 0 ? 0 : all->places[parent].path, &field.number, sizeof field.number),
                    false};
        here->is_message =
            depth < DEEPEST && !is_text(field.bytes) && add_fields(all, field.bytes, index, depth + 1);
        start = field.rest.data;
    }
    if (wire.status)
        all->count = before;
    return !wire.status;
}

static const place *any_place(const outline *all) {
    return &all->places[draw((uint64_t)all->count)];
}

/* One that is reached in the same way, else any. */
static const place *similar_place(const outline *all, const place *like) {
    const place *found = any_place(all);
    for (int i = 0; i < 200 && found->path != like->path; i++)
        found = any_place(all);
    return found;
}

static void put(pb_ostream_t *out, irr_file bytes) {
    pb_write(out, (const pb_byte_t *)bytes.data, bytes.size);
}

static void put_bytes(pb_ostream_t *out, uint32_t number, irr_file bytes) {
    if (pb_encode_tag(out, PB_WT_STRING, number))
        pb_encode_string(out, (const pb_byte_t *)bytes.data, bytes.size);
}

static int64_t any_number(int64_t old) {
    static const int64_t edges[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1 << 28, 65536, 1000};
    return !draw(8)  ? edges[draw(IRR_LENGTH(edges))]
           : draw(2) ? (int64_t)((uint64_t)old + draw(5) - 2)
                     : (int64_t)draw(draw(2) ? 8 : 32) - 2;
}

static const char *any_operator(void) {
    int families = 0, rules = 0;
    while (irr_onnx_rules[families])
        families++;
    const irr_onnx_rule *family = irr_onnx_rules[draw((uint64_t)families)];
    while (family[rules].type)
        rules++;
    const char *type = family[draw((uint64_t)rules)].type, *dot = type ? strrchr(type, '.') : ".";
    return dot ? dot + 1 : type;
}

/* Raw data is often a list of i64. */
static irr_file changed_bytes(const outline *all, const place *target, char *room) {
    irr_file bytes = target->field.bytes;
    if (target->field.number == 4 && is_text(bytes) && draw(2))
        return (irr_file){room, (size_t)(stpcpy(room, any_operator()) - room)};
    if (is_text(bytes) && draw(4))
        return draw(8) ? similar_place(all, draw(2) ? target : any_place(all))->field.bytes
                       : (irr_file){"", 0};
    memcpy(room, bytes.data, bytes.size);
    if (!bytes.size || bytes.size % 8 || target->is_message || !draw(3))
        return (irr_file){room, LLVMFuzzerMutate((uint8_t *)room, bytes.size,
                                                 bytes.size + (draw(2) || !bytes.size ? LONGEST_TEXT : 0))};
    const int64_t number = any_number(0);
    memcpy(room + 8 * draw(bytes.size / 8), &number, sizeof number);
    return (irr_file){room, bytes.size};
}

/* What takes the place of a field. `donor` may be the same file. */
static void put_changed(pb_ostream_t *out, const outline *all, const outline *donor, const place *target) {
    static char room[ROOM + LONGEST_TEXT];
    const irr_field *field = &target->field;
    const uint64_t kind = donor != all ? 1 + draw(2) : draw(target->is_message ? 4 : 14);
    if (kind == 1)
        put(out, target->whole);
    if (kind == 1 || kind == 2)
        put(out, similar_place(donor, target)->whole);
    if (kind < 3)
        return;
    if (field->kind == IRR_WIRE_BYTES) {
        put_bytes(out, field->number, changed_bytes(all, target, room));
    } else if (field->kind == IRR_WIRE_VARINT) {
        if (pb_encode_tag(out, PB_WT_VARINT, field->number))
            pb_encode_varint(out, (uint64_t)any_number(field->integer));
    } else if (pb_encode_tag(out, PB_WT_32BIT, field->number)) {
        const float number = draw(4)   ? (float)any_number(0) / (float)(1 + draw(4))
                             : draw(2) ? __builtin_inff()
                                       : __builtin_nanf("");
        pb_encode_fixed32(out, &number);
    }
}

/* Returns the new size, or 0 if the file has no fields or would grow too large. */
static size_t change(irr_file file, irr_file other, uint8_t *result, size_t max_size) {
    static outline all, donor;
    static char rooms[2][ROOM];
    all.count = donor.count = 0;
    if (file.size > ROOM || !add_fields(&all, file, -1, 0) || !all.count)
        return 0;
    const bool crossed = other.size && add_fields(&donor, other, -1, 0);
    const place *at = any_place(&all);
    pb_ostream_t field = pb_ostream_from_buffer((pb_byte_t *)rooms[0], ROOM);
    put_changed(&field, &all, crossed ? &donor : &all, at);
    for (;; at = &all.places[at->parent]) {
        const irr_file around = at->parent < 0 ? file : all.places[at->parent].field.bytes;
        pb_ostream_t message = pb_ostream_from_buffer((pb_byte_t *)rooms[1], ROOM);
        put(&message, (irr_file){around.data, (size_t)(at->whole.data - around.data)});
        put(&message, (irr_file){rooms[0], field.bytes_written});
        put(&message, at->field.rest);
        if (at->parent < 0 && message.bytes_written <= max_size)
            memcpy(result, rooms[1], message.bytes_written);
        if (at->parent < 0)
            return message.bytes_written <= max_size ? message.bytes_written : 0;
        field = pb_ostream_from_buffer((pb_byte_t *)rooms[0], ROOM);
        put_bytes(&field, all.places[at->parent].field.number, (irr_file){rooms[1], message.bytes_written});
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    state = seed;
    const size_t changed =
        draw(20) ? change((irr_file){(char *)data, size}, (irr_file){0}, data, max_size) : 0;
    return changed ? changed : LLVMFuzzerMutate(data, size, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t max_size, unsigned seed) {
    state = seed;
    return change((irr_file){(const char *)first, first_size}, (irr_file){(const char *)second, second_size},
                  out, max_size);
}
