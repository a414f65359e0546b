#include "cli/output/results.h"

#include "cli/formats/labels.h"
#include "cli/formats/npy.h"
#include "cli/output/draw.h"
#include "cli/output/summary.h"

enum { EXTENSION_LENGTH = sizeof ".npy" - 1 };

static void find_destination(results *self, const char *output) {
    bool is_file = output && (ends_with(output, ".npy") || ends_with(output, ".png")) && !is_folder(output);
    if (is_file) {
        self->file_name = base_name(output);
        self->folder = format_text("%.*s", (int)(self->file_name - output), output);
        name_set_reserve(&self->files, output);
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
    return !args->labels || labels_read(args->labels, &self->labels);
}

/* With many input files, the stem of each goes in front of the names of its outputs. */
static const char *claim_path(results *self, const char *source, const char *name, size_t name_length,
                              const char *extension) {
    const char *stem = source ? base_name(source) : "", *dot = strrchr(stem, '.');
    char *whole = format_text("%.*s%s%.*s", (int)(dot ? (size_t)(dot - stem) : strlen(stem)), stem,
                              source ? "." : "", (int)name_length, name);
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
    size_t stem_length = strlen(self->file_name) - EXTENSION_LENGTH;
    return source ? claim_path(self, source, self->file_name, stem_length, self->file_name + stem_length)
                  : self->args->output;
}

static bool save(const results *self, const char *path, const irr_tensor *tensor, const meaning *output,
                 const feed *inputs, bool announce) {
    short_text description = {""};
    bool saved = ends_with(path, ".png") ? draw_output(self->args, output, inputs, path, &description)
                                         : npy_write(path, tensor);
    if (saved && *description.text)
        note("wrote %s: %s", path, description.text);
    else if (saved && announce)
        note("wrote %s: %s %s", path, irr_type_name(tensor->type), shape_text(tensor).text);
    return saved;
}

static void add_to_json(const results *self, const char *name, const char *path, const char *source,
                        const irr_tensor *tensor, const meaning *output, json_t *list) {
    json_t *entry = to_json_port(name, tensor);
    json_object_set_new(entry, "file", to_json_text(path));
    if (source)
        json_object_set_new(entry, "input", to_json_text(source));
    if (output->values.data)
        add_summary_to_json(output, &self->labels, entry);
    json_array_append_new(list, entry);
}

static bool deliver_one(results *self, const kept_output *kept, const irr_tensor *tensor, const feed *inputs,
                        const char *source, json_t *list) {
    const arguments *args = self->args;
    const irr_port_info *port = irr_network_output(self->network, kept->index);
    const char *name = kept->dump ? kept->dump : port->name, *path = choose_path(self, kept, name, source);
    meaning output = {0};
    bool interpreted = !path || ends_with(path, ".png") || args->labels;
    bool delivered = (!interpreted || find_meaning(args, port, tensor, &output)) &&
                     (!path || save(self, path, tensor, &output, inputs, !source && !args->json));
    if (delivered && args->json)
        add_to_json(self, name, path, source, tensor, &output, list);
    else if (delivered && !kept->dump && interpreted && (!path || output.kind != NUMBERS))
        print_summary(&output, &self->labels);
    free(output.values.data);
    return delivered;
}

bool results_deliver(results *self, const irr_request *request, const feed *inputs, const char *source,
                     json_t *list) {
    const arguments *args = self->args;
    if (source && !args->json && (!args->output || args->labels || ends_with(args->output, ".png")))
        printf("%s\n", printable(source).text);
    for (int i = 0; i < self->kept_count; i++)
        if (!deliver_one(self, &self->kept[i], irr_request_output(request, self->kept[i].index), inputs,
                         source, list))
            return false;
    return true;
}

void results_free(results *self) {
    free(self->kept);
    free(self->folder);
    text_list_free(&self->labels);
    name_set_free(&self->files);
}
