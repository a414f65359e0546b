/* From what a network's files say about it to the settings. */
#include "vision/export_notes.h"
#include "vision/settings.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"

/* NULL for what exporters write in place of no value. */
static const char *find_value(const irr_network *network, const char *section, const char *key) {
    char path[64];
    snprintf(path, sizeof path, "%s/%s", section, key);
    const char *value = irr_network_metadata(network, path);
    return value && value[strspn(value, BLANKS "[]")] && strcmp(value, "None") != 0 ? value : NULL;
}

static irr_status blame(irr_status status, const char *source) {
    if (status)
        irr_error_prepend("%s", source);
    return status == IRR_ERROR_ARGUMENT ? IRR_ERROR_INVALID : status;
}

/* Spaces separate labels, and stand as '_' within one. DL Streamer has commas instead. */
static const char *label_separators(const char *text) {
    int commas = 0, spaces = 0;
    for (const char *c = text; *c; c++) {
        commas += c[0] == ',' && c[1] != '_';
        spaces += c[0] == ' ' && c > text && c[-1] != ',';
    }
    return commas > 0 && commas >= spaces ? "," : BLANKS;
}

static irr_status split_labels(irr_vision *self, const char *text, irr_region *scratch) {
    const char *separators = label_separators(text), **labels = NULL;
    char *rest = irr_region_text(scratch, text);
    IRR_ALLOCATED(rest);
    int count = 0;
    while (rest && *(rest += strspn(rest, BLANKS))) {
        IRR_ALLOCATED(labels = irr_region_grow(scratch, labels, count, sizeof *labels));
        labels[count++] = strsep(&rest, separators);
    }
    return irr_vision_set_labels(self, count, labels);
}

static bool is_embedded(const char *key) {
    return !strcmp(key, "reverse_input_channels") || !strcmp(key, "mean_values") ||
           !strcmp(key, "scale_values");
}

static irr_status read_model_info(irr_vision *self, irr_region *scratch) {
    const char *key, *value;
    for (int i = 0; (key = irr_vision_key(i)); i++) {
        value = find_value(self->network, "model_info", key);
        if (value && !(self->settings.embedded && is_embedded(key)))
            IRR_TRY(irr_vision_set(self, key, value));
    }
    const char *height = find_value(self->network, "model_info", "orig_height");
    const char *width = find_value(self->network, "model_info", "orig_width");
    if (height && width) {
        IRR_ALLOCATED(value = irr_region_format(scratch, "%s %s", height, width));
        IRR_TRY(irr_vision_set(self, "imgsz", value));
    }
    value = find_value(self->network, "model_info", "labels");
    return value ? split_labels(self, value, scratch) : IRR_OK;
}

/* Whether the notes have the labels that the network itself has, if it has any. */
static bool names_agree(const irr_vision *self, const irr_export_notes *notes) {
    if (self->info.label_count && self->info.label_count != notes->name_count)
        return false;
    for (int i = 0; i < self->info.label_count; i++) {
        const char *own = self->info.labels[i], *name = notes->names[i] ? notes->names[i] : "";
        while (*own && (*own == *name || (*own == '_' && *name == ' ')))
            own++, name++;
        if (*own || *name)
            return false;
    }
    return true;
}

static bool mentions(const char *text, const char *word) {
    return text && strcasestr(text, word);
}

/* They add to what model_info says. Their names keep the spaces that it has lost. */
static irr_status apply_notes(irr_vision *self, const irr_export_notes *notes) {
    const char *const *values = notes->values, *type = irr_vision_get(self, "model_type");
    if (!notes->name_count)
        return IRR_OK;
    if (names_agree(self, notes))
        IRR_TRY(irr_vision_set_labels(self, notes->name_count, notes->names));
    if (type ? !mentions(type, "YOLO") : !values[IRR_NOTE_STRIDE] && !values[IRR_NOTE_TASK])
        return IRR_OK;
    if (mentions(values[IRR_NOTE_HEAD], "RTDETR") || mentions(values[IRR_NOTE_DESCRIPTION], "rt-detr") ||
        mentions(values[IRR_NOTE_DESCRIPTION], "rtdetr")) {
        IRR_TRY(irr_vision_set(self, "model_type", "RTDETR"));
        IRR_TRY(irr_vision_set(self, "resize_type", "standard")); /* its model_info is YOLO's */
    } else if (!type) {
        IRR_TRY(irr_vision_set(self, "model_type", "YOLO"));
    }
    for (int i = 0; i < IRR_NOTE_HEAD; i++) {
        const irr_status status = values[i] ? irr_vision_set(self, irr_note_keys[i], values[i]) : IRR_OK;
        /* A task without findings, such as depth. */
        IRR_TRY(status && i == IRR_NOTE_TASK ? irr_vision_set(self, "task", "none") : status);
    }
    return IRR_OK;
}

/* Where converters leave the properties of an ONNX model. */
static irr_status read_framework(irr_vision *self, irr_region *scratch) {
    irr_export_notes notes = {0};
    for (int i = 0; i < IRR_NOTE_COUNT; i++)
        notes.values[i] = find_value(self->network, "framework", irr_note_keys[i]);
    const char *names = find_value(self->network, "framework", "names");
    if (names)
        IRR_TRY(irr_read_names(names, scratch, &notes));
    return apply_notes(self, &notes);
}

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* `shared` says that the file may be about another network of the folder. */
static irr_status read_yaml(irr_vision *self, const char *path, bool shared, irr_region *scratch) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return irr_fail(IRR_ERROR_FILE, "cannot open: %m");
    irr_export_notes notes = {0};
    const irr_status status = irr_read_notes_file(stream, scratch, &notes);
    fclose(stream);
    IRR_TRY(status);
    return shared && !(self->info.label_count && names_agree(self, &notes)) ? IRR_OK
                                                                            : apply_notes(self, &notes);
}

static irr_status read_file_beside(irr_vision *self, const char *network_path, irr_region *scratch) {
    const char *slash = strrchr(network_path, '/'), *name = slash ? slash + 1 : network_path;
    const char *dot = strrchr(name, '.'), *end = dot ? dot : name + strlen(name);
    const char *folder = irr_region_format(scratch, "%.*s.", (int)(name - network_path), network_path);
    const char *own = irr_region_format(scratch, "%.*s.yaml", (int)(end - network_path), network_path);
    const char *common =
        irr_region_format(scratch, "%.*smetadata.yaml", (int)(name - network_path), network_path);
    IRR_ALLOCATED(folder && own && common);
    if (is_file(own))
        IRR_TRY(blame(read_yaml(self, own, false, scratch), own));
    if (!is_file(common))
        return IRR_OK;
    char only[PATH_MAX];
    const bool shared =
        irr_find_network(folder, only, sizeof only) || strcmp(strrchr(only, '/') + 1, name) != 0;
    return blame(read_yaml(self, common, shared, scratch), common);
}

static irr_status read_metadata(irr_vision *self, irr_region *scratch) {
    const irr_network *network = self->network;
    IRR_TRY(irr_network_blame(network, blame(read_model_info(self, scratch), "model_info")));
    IRR_TRY(irr_network_blame(network, blame(read_framework(self, scratch), "rt_info/framework")));
    return network->xml_path ? read_file_beside(self, network->xml_path, scratch) : IRR_OK;
}

irr_status irr_vision_create(const irr_network *network, irr_metadata_use use, irr_vision **vision) {
    if (vision)
        *vision = NULL;
    if (!network || !vision)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_vision_create() needs a network and a place for the vision");
    IRR_TRY(irr_vision_new(network, vision));
    irr_region scratch = {0};
    const irr_status status = use == IRR_USE_METADATA ? read_metadata(*vision, &scratch) : IRR_OK;
    irr_region_free(&scratch);
    if (status) {
        irr_vision_free(*vision);
        *vision = NULL;
    }
    return status;
}
