#include "vision/export_notes.h"

#include "runtime/graph/attribute.h"

#include <string.h>
#include <yaml.h>

enum { DEEPEST = 64, MOST_NAMES = 1000000, LONGEST_LIST = 8 };

const char *const irr_note_keys[] = {"task",    "imgsz", "stride",     "kpt_shape",
                                     "end2end", "head",  "description"};

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    int depth;          /* after it */
    int capacity;       /* of the names */
    irr_region *region;
    irr_export_notes *notes;
} reader;

static bool is_at(const reader *self, yaml_event_type_t type) {
    return self->event.type == type;
}

static bool opens(const reader *self) {
    return is_at(self, YAML_MAPPING_START_EVENT) || is_at(self, YAML_SEQUENCE_START_EVENT);
}

static const char *scalar(const reader *self) {
    return is_at(self, YAML_SCALAR_EVENT) ? (const char *)self->event.data.scalar.value : NULL;
}

static irr_status advance(reader *self) {
    yaml_event_delete(&self->event);
    if (!yaml_parser_parse(&self->parser, &self->event)) {
        IRR_ALLOCATED(self->parser.error != YAML_MEMORY_ERROR);
        if (self->parser.error == YAML_READER_ERROR)
            return irr_fail(IRR_ERROR_INVALID, "byte %zu: %s", self->parser.problem_offset,
                            self->parser.problem);
        return irr_fail(IRR_ERROR_INVALID, "line %zu: %s", self->parser.problem_mark.line + 1,
                        self->parser.problem);
    }
    self->depth +=
        opens(self) - (is_at(self, YAML_MAPPING_END_EVENT) || is_at(self, YAML_SEQUENCE_END_EVENT));
    IRR_REQUIRE(self->depth <= DEEPEST, "it passes the limit of %d levels", DEEPEST);
    return IRR_OK;
}

/* Like the readers below, it goes from the first event of a value to its last. */
static irr_status skip(reader *self) {
    for (const int outside = self->depth - opens(self); self->depth > outside;)
        IRR_TRY(advance(self));
    return IRR_OK;
}

static irr_status read_value(reader *self, const char **value) {
    if (scalar(self))
        IRR_ALLOCATED(*value = irr_region_text(self->region, scalar(self)));
    if (!is_at(self, YAML_SEQUENCE_START_EVENT))
        return skip(self);
    *value = NULL;
    for (int inside = self->depth, count = 0; self->depth >= inside;) {
        IRR_TRY(advance(self));
        if (scalar(self) && count++ < LONGEST_LIST)
            IRR_ALLOCATED(*value = irr_region_format(self->region, "%s%s%s", *value ? *value : "",
                                                     *value ? " " : "", scalar(self)));
    }
    return IRR_OK;
}

static irr_status add_name(reader *self, int64_t class_id) {
    irr_export_notes *notes = self->notes;
    IRR_REQUIRE(scalar(self) && class_id >= 0 && class_id < MOST_NAMES,
                "line %zu: the names must be a list, or have classes from 0 to %d as keys",
                self->event.start_mark.line + 1, MOST_NAMES - 1);
    if (class_id >= self->capacity) {
        const char **names = IRR_NEW(self->region, const char *, self->capacity = 2 * (int)class_id + 1);
        IRR_ALLOCATED(names);
        for (int i = 0; i < notes->name_count; i++)
            names[i] = notes->names[i];
        notes->names = names;
    }
    notes->name_count = (int)irr_max(notes->name_count, class_id + 1);
    IRR_ALLOCATED(notes->names[class_id] = irr_region_text(self->region, scalar(self)));
    return IRR_OK;
}

static irr_status read_names(reader *self) {
    const bool has_keys = is_at(self, YAML_MAPPING_START_EVENT);
    if (!opens(self))
        return IRR_OK;
    for (int64_t inside = self->depth, class_id = 0;; class_id++) {
        IRR_TRY(advance(self));
        if (self->depth < inside)
            return IRR_OK;
        if (has_keys) {
            const char *end = scalar(self) ? irr_parse_int(scalar(self), &class_id) : NULL;
            class_id = end && !*end ? class_id : -1;
            IRR_TRY(advance(self));
        }
        IRR_TRY(add_name(self, class_id));
    }
}

static irr_status read_entry(reader *self) {
    const char *key = scalar(self) ? scalar(self) : "", **value = NULL;
    const bool has_names = !strcmp(key, "names");
    for (int i = 0; i < IRR_NOTE_COUNT; i++)
        value = strcmp(key, irr_note_keys[i]) ? value : &self->notes->values[i];
    IRR_TRY(skip(self));
    IRR_TRY(advance(self));
    return has_names ? read_names(self) : value ? read_value(self, value) : skip(self);
}

static irr_status read_entries(reader *self) {
    if (!is_at(self, YAML_MAPPING_START_EVENT))
        return IRR_OK;
    for (;;) {
        IRR_TRY(advance(self));
        if (self->depth == 0)
            return IRR_OK;
        IRR_TRY(read_entry(self));
    }
}

/* Reads the first document, and frees the parser. */
static irr_status read_document(reader *self, irr_status (*read_root)(reader *)) {
    irr_status status = advance(self);
    while (!status && (is_at(self, YAML_STREAM_START_EVENT) || is_at(self, YAML_DOCUMENT_START_EVENT)))
        status = advance(self);
    status = status ? status : read_root(self);
    yaml_event_delete(&self->event);
    yaml_parser_delete(&self->parser);
    return status;
}

irr_status irr_read_notes_file(FILE *stream, irr_region *region, irr_export_notes *notes) {
    reader self = {.region = region, .notes = notes};
    IRR_ALLOCATED(yaml_parser_initialize(&self.parser));
    yaml_parser_set_input_file(&self.parser, stream);
    return read_document(&self, read_entries);
}

irr_status irr_read_names(const char *text, irr_region *region, irr_export_notes *notes) {
    reader self = {.region = region, .notes = notes};
    IRR_ALLOCATED(yaml_parser_initialize(&self.parser));
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)text, strlen(text));
    return read_document(&self, read_names);
}
