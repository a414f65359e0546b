#include "cli/output/results.h"

#include "cli/formats/npy.h"
#include "cli/output/summary.h"

#include <inttypes.h>

enum { EXTENSION_LENGTH = sizeof ".npy" - 1 };

static void find_destination(results *self, const char *output) {
    bool is_file = output && (ends_with(output, ".npy") || ends_with(output, ".png")) && !is_folder(output);
    if (is_file) {
        self->file_name = base_name(output);
        self->folder = format_text("%.*s", (int)(self->file_name - output), output);
        name_set_add(&self->files, output);
    } else {
        self->folder =
            format_text("%s%s", output ? output : "", !output || ends_with(output, "/") ? "" : "/");
    }
}

static bool refuse_one_file(const results *self) {
    char names[1024] = "";
    for (int i = 0; i < self->kept_count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s'%s'", i ? ", " : "",
                 irr_network_output(self->network, i)->name);
    return fail("%s has %d outputs (%s), but %s takes one: use -o DIR/, or --select NAME",
                self->args->network, self->kept_count, names, self->args->output);
}

bool results_prepare(const arguments *args, irr_network *network, results *self) {
    int output_count = irr_network_output_count(network);
    *self = (results){args, network, .kept = allocate(output_count + args->dumps.count, sizeof(kept_output))};
    find_destination(self, args->output);
    if (args->select && !succeeded(irr_network_find_output(network, args->select, &self->kept[0].index)))
        return false;
    self->kept_count = args->select ? 1 : output_count;
    for (int i = 1; i < self->kept_count; i++)
        self->kept[i].index = i;
    if (self->file_name && self->kept_count != 1)
        return refuse_one_file(self);
    for (int i = 0; i < args->dumps.count; i++) {
        kept_output *dump = &self->kept[self->kept_count++];
        dump->dump = args->dumps.items[i];
        if (!succeeded(irr_network_expose(network, dump->dump, &dump->index)))
            return false;
    }
    self->class_names.first = args->first_label.value;
    return !args->labels || labels_read(args->labels, &self->class_names.names);
}

/* With many input files, the stem of each goes in front of the names of its outputs. */
static const char *claim_path(results *self, const char *source, const char *name, size_t name_length,
                              const char *extension) {
    const char *stem = source ? base_name(source) : "";
    char *whole =
        format_text("%.*s%s%.*s", stem_length(stem), stem, source ? "." : "", (int)name_length, name);
    make_utf8(whole); /* so that JSON can name the file */
    const char *path = name_set_claim(&self->files, self->folder, whole, extension);
    free(whole);
    return path;
}

/* NULL if the output is not to be saved. */
static const char *choose_path(results *self, const kept_output *kept, const char *name, const char *source) {
    if (!kept->dump && !self->args->output)
        return NULL;
    if (kept->dump || !self->file_name)
        return claim_path(self, source, name, strlen(name), ".npy");
    size_t length = strlen(self->file_name) - EXTENSION_LENGTH;
    return source ? claim_path(self, source, self->file_name, length, self->file_name + length)
                  : self->args->output;
}

static bool draw(results *self, const meaning *output, const feed *inputs, const char *path) {
    short_text description;
    if (!draw_output(self->args, self->network, output, inputs, &self->seen, path, &description))
        return false;
    note("wrote %s: %s", path, description.text);
    return true;
}

static bool save(results *self, const kept_output *kept, const irr_tensor *tensor, const feed *inputs,
                 int job, const char *path, bool announce) {
    if (ends_with(path, ".png")) {
        if (!draw(self, &kept->content, inputs, path))
            return false;
        self->frames = make_room(self->frames, self->frame_count, sizeof *self->frames);
        self->frames[self->frame_count++] = (frame){job, self->seen.changes, path};
        return true;
    }
    bool saved = npy_write(path, tensor);
    if (saved && announce)
        note("wrote %s: %s %s", path, irr_type_name(tensor->type), shape_text(tensor).text);
    return saved;
}

static bool interpret(results *self, const irr_request *request, kept_output *kept) {
    const arguments *args = self->args;
    bool wanted =
        args->labels || args->threshold > 0 || (!kept->dump && (!args->output || draws_output(args)));
    return !wanted || find_meaning(args, irr_network_output(self->network, kept->index),
                                   irr_request_output(request, kept->index), &kept->content);
}

/* Of all rows, whatever their scores; -1 if there are none. */
static int64_t highest_class(meaning output) {
    int64_t highest = -1, position = 0;
    output.threshold = 0;
    for (const detection *row; (row = next_detection(&output, &position));)
        highest = class_from(row->class_id) > highest ? class_from(row->class_id) : highest;
    return highest;
}

/* Labels of another length would name the wrong classes. Of several outputs, they belong to those that they
 * fit. */
static bool assign_labels(results *self) {
    const arguments *args = self->args;
    int count = self->class_names.names.count;
    const meaning *misfit = NULL;
    bool any_fits = false;
    for (int i = 0; i < self->kept_count; i++) {
        kept_output *kept = &self->kept[i];
        const meaning *output = &kept->content;
        bool has_classes = args->labels && output->kind != NUMBERS;
        kept->labelled =
            has_classes &&
            (args->first_label.given ||
             (output->kind == CLASSES ? class_count(output) == count : highest_class(*output) < count));
        any_fits |= kept->labelled && !kept->dump;
        misfit = !misfit && has_classes && !kept->labelled && !kept->dump ? output : misfit;
        self->used_labels |= kept->labelled;
    }
    if (any_fits || !misfit)
        return true;
    self->stopped = true;
    return fail("%s has %d labels, but output '%s' has %s%" PRId64
                " classes; if the first label is that of class N, give "
                "--first-label N (1 if the file lacks a line for the background, -1 if it has one too many)",
                args->labels, count, misfit->port->name, misfit->kind == CLASSES ? "" : "at least ",
                misfit->kind == CLASSES ? class_count(misfit) : highest_class(*misfit) + 1);
}

static const labels *labels_for(const results *self, const kept_output *kept) {
    static const labels none;
    return kept->labelled ? &self->class_names : &none;
}

static void write_entry(results *self, const kept_output *kept, const char *name, const char *path,
                        const char *source, const irr_tensor *tensor, FILE *list) {
    json_t *entry = to_json_port(name, tensor);
    json_object_set_new(entry, "file", to_json_text(path));
    if (source)
        json_object_set_new(entry, "input", to_json_text(source));
    fputs(self->entry_count++ ? ", {" : "{", list);
    write_json_part(list, entry);
    if (kept->content.values.data)
        write_summary_fields(list, &kept->content, labels_for(self, kept));
    fputc('}', list);
}

static bool deliver_one(results *self, const kept_output *kept, const irr_tensor *tensor, const feed *inputs,
                        int job, const char *source, FILE *list) {
    const arguments *args = self->args;
    const meaning *output = &kept->content;
    const char *name = kept->dump ? kept->dump : irr_network_output(self->network, kept->index)->name;
    const char *path = choose_path(self, kept, name, source);
    if (path && !save(self, kept, tensor, inputs, job, path, !source && !args->json))
        return false;
    self->used_threshold |= output->values.data && output->kind == DETECTIONS;
    if (args->json)
        write_entry(self, kept, name, path, source, tensor, list);
    else if (!kept->dump && output->values.data && (!path || output->kind != NUMBERS))
        print_summary(output, labels_for(self, kept));
    return true;
}

static void forget_contents(results *self) {
    for (int i = 0; i < self->kept_count; i++) {
        free(self->kept[i].content.values.data);
        self->kept[i].content = (meaning){0};
    }
}

bool results_deliver(results *self, const irr_request *request, const feed *inputs, int job,
                     const char *source, FILE *list) {
    const arguments *args = self->args;
    bool delivered = true;
    for (int i = 0; delivered && i < self->kept_count; i++)
        delivered = interpret(self, request, &self->kept[i]);
    delivered = delivered && assign_labels(self);
    if (delivered && source && !args->json && self->kept_count > 0 && self->kept[0].content.values.data)
        printf("%s\n", printable(source).text);
    for (int i = 0; delivered && i < self->kept_count; i++)
        delivered = deliver_one(self, &self->kept[i], irr_request_output(request, self->kept[i].index),
                                inputs, job, source, list);
    forget_contents(self);
    return delivered;
}

bool results_redraw(results *self, const irr_request *request, const feed *inputs, const frame *drawn) {
    file_release(drawn->path);
    bool done = interpret(self, request, self->kept) && draw(self, &self->kept->content, inputs, drawn->path);
    forget_contents(self);
    return done;
}

void results_note_idle_options(const results *self) {
    if (self->args->labels && !self->used_labels)
        note("--labels had no effect: no output holds class scores or detections");
    if (self->args->threshold > 0 && !self->used_threshold)
        note("--threshold had no effect: no output holds detections");
}

void results_free(results *self) {
    free(self->kept);
    free(self->folder);
    free(self->frames);
    text_list_free(&self->class_names.names);
    name_set_free(&self->files);
}
