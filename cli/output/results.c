#include "cli/output/results.h"

#include "cli/formats/labels.h"
#include "cli/formats/npy.h"
#include "cli/input/settings.h"
#include "cli/output/summary.h"
#include "cli/output/table.h"

#include <inttypes.h>

static void find_destination(results *self, const char *output) {
    bool is_file = output && (ends_with(output, ".npy") || is_drawing_name(output)) && !is_folder(output);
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
    int count = 0;
    for (; count < self->kept_count && !self->kept[count].dump; count++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s'%s'", count ? ", " : "",
                 irr_network_output(self->network, count)->name);
    return fail("%s has %d outputs (%s), but %s takes one: use -o DIR/, or --select NAME",
                self->args->network, count, names, self->args->output);
}

static bool use_labels(const arguments *args) {
    text_list names = {0};
    bool used =
        labels_read(args->labels, &names) &&
        succeeded(irr_vision_set_labels(*args->vision, names.count, (const char *const *)names.items));
    text_list_free(&names);
    return used;
}

bool results_prepare(const arguments *args, irr_network *network, const sources *inputs, results *self) {
    int output_count = irr_network_output_count(network);
    *self = (results){args, network, inputs,
                      .kept = allocate(output_count + args->dumps.count, sizeof(kept_output))};
    find_destination(self, args->output);
    if (args->select && !succeeded(irr_network_find_output(network, args->select, &self->kept[0].index)))
        return false;
    self->kept_count = args->select ? 1 : output_count;
    for (int i = 1; i < self->kept_count; i++)
        self->kept[i].index = i;
    if (self->file_name && self->kept_count != 1 && !draws_output(args)) /* two may make one drawing */
        return refuse_one_file(self);
    for (int i = 0; i < args->dumps.count; i++) {
        kept_output *dump = &self->kept[self->kept_count++];
        dump->dump = args->dumps.items[i];
        if (!succeeded(irr_network_expose(network, dump->dump, &dump->index)))
            return false;
    }
    return !args->labels || use_labels(args);
}

static bool is_described(const arguments *args, const kept_output *kept) {
    return args->labels || gives_setting(args, "confidence_threshold") || gives_setting(args, "topk") ||
           (!kept->dump && (args->csv || !args->output || draws_output(args)));
}

bool results_interpret(const results *self, outcome *run) {
    const arguments *args = self->args;
    if (self->kept_count == 0 || !is_described(args, self->kept))
        return true;
    bool found = outcome_decode(run, args, self->network);
    for (int i = 0; found && i < self->kept_count && (!args->csv || draws_output(args)); i++) {
        meaning *output = &run->meanings[self->kept[i].index];
        if (is_described(args, &self->kept[i]) && !output->values.data)
            found = find_numbers(output->port, &run->outputs[self->kept[i].index], output);
    }
    return found;
}

/* NULL unless there are many. */
static const char *source_of(const results *self, int job) {
    return self->inputs->many ? sources_file(self->inputs, job, self->inputs->leading) : NULL;
}

/* With many input files, the sub-folder and the stem of each go in front of the names of its outputs. */
static const char *claim_path(results *self, int job, const char *name, int name_length,
                              const char *extension) {
    const char *source = source_of(self, job), *stem = source ? base_name(source) : "";
    char *whole = format_text("%.*s%s%.*s", stem_length(stem), stem, source ? "." : "", name_length, name);
    char *place = checked(strdup(sources_place(self->inputs, job)));
    make_utf8(whole); /* so that JSON can name the file */
    make_utf8(place);
    char *folder = format_text("%s%s", self->folder, place);
    const char *path = name_set_claim(&self->files, folder, whole, extension);
    free(folder);
    free(place);
    free(whole);
    return path;
}

static bool is_part(const meaning *output) {
    return output->held && output->held->content == IRR_CONTENT_PART;
}

/* NULL if the output is not to be saved. */
static const char *choose_path(results *self, const kept_output *kept, const meaning *output,
                               const char *name, int job) {
    const arguments *args = self->args;
    if (!kept->dump && (!args->output || (draws_output(args) && !args->select && is_part(output))))
        return NULL;
    if (kept->dump || !self->file_name)
        return claim_path(self, job, name, (int)strlen(name), ".npy");
    int length = stem_length(self->file_name);
    return self->inputs->many ? claim_path(self, job, self->file_name, length, self->file_name + length)
                              : args->output;
}

static bool draw(results *self, const outcome *run, int index, const char *path) {
    short_text description;
    if (!draw_output(self->args, self->network, &run->meanings[index], &run->inputs, &self->seen, path,
                     &description))
        return false;
    note("wrote %s: %s", path, description.text);
    return true;
}

static bool save(results *self, const outcome *run, int index, int job, const char *path) {
    if (is_drawing_name(path)) {
        if (!draw(self, run, index, path))
            return false;
        self->frames = make_room(self->frames, self->frame_count, sizeof *self->frames);
        self->frames[self->frame_count++] = (frame){job, index, self->seen.changes, path};
        return true;
    }
    const irr_tensor *tensor = &run->outputs[index];
    bool saved = npy_write(path, tensor);
    if (saved && !self->inputs->many && !self->args->json)
        note("wrote %s: %s %s", path, irr_type_name(tensor->type), shape_text(tensor).text);
    return saved;
}

/* Labels of another length would name the wrong classes. Of several outputs, they belong to those that they
 * fit. */
static bool labels_fit(results *self, const outcome *run) {
    const meaning *misfit = NULL;
    bool any_fits = false;
    for (int i = 0; self->args->labels && i < self->kept_count; i++) {
        const meaning *output = &run->meanings[self->kept[i].index];
        bool counts = !self->kept[i].dump && (has_findings(output) || output->held->class_count);
        any_fits |= counts && output->held->labelled;
        misfit = !misfit && counts && !output->held->labelled ? output : misfit;
        self->used_labels |= output->held->labelled != 0;
    }
    return any_fits || !misfit ||
           fail("%s has %d labels, but output '%s' has %s%" PRId64
                " classes; if the first label is that of class N, give "
                "--first-label N (1 if the file lacks a line for the background, -1 if it has one too many)",
                self->args->labels, settings_of(self->args)->label_count, misfit->port->name,
                misfit->held->content == IRR_CONTENT_DETECTIONS ? "at least " : "",
                misfit->held->class_count);
}

/* What only a run shows, and every later run would show too. */
static bool suits_the_options(results *self, const outcome *run) {
    const arguments *args = self->args;
    int wholes = 0, listed = 0;
    for (int i = 0; run->findings && i < self->kept_count && !self->kept[i].dump; i++) {
        wholes += !is_part(&run->meanings[self->kept[i].index]);
        listed += has_findings(&run->meanings[self->kept[i].index]);
    }
    if (draws_output(args) && wholes > 1)
        return refuse_one_file(self);
    return labels_fit(self, run) &&
           (!args->csv || listed ||
            fail(
                "%s: no output is known to hold classes or detections, so --csv has no rows; --top or --task "
                "says that one does",
                args->network));
}

static void write_entry(results *self, const meaning *output, const char *name, const char *path,
                        const char *source, const irr_tensor *tensor, FILE *list) {
    json_t *entry = to_json_port(name, tensor);
    json_object_set_new(entry, "file", to_json_text(path));
    if (source)
        json_object_set_new(entry, "input", to_json_text(source));
    fputs(self->entry_count++ ? ", {" : "{", list);
    write_json_part(list, entry);
    if (output->values.data)
        write_summary_fields(list, output);
    fputc('}', list);
}

static bool deliver_one(results *self, const kept_output *kept, const outcome *run, int job, FILE *list) {
    const arguments *args = self->args;
    const meaning *output = &run->meanings[kept->index];
    const char *name = kept->dump ? kept->dump : irr_network_output(self->network, kept->index)->name;
    const char *path = choose_path(self, kept, output, name, job);
    if (path && !save(self, run, kept->index, job, path))
        return false;
    self->used_threshold |= output->held && (output->held->content == IRR_CONTENT_DETECTIONS ||
                                             irr_vision_get(*args->vision, "multilabel"));
    if (args->json)
        write_entry(self, output, name, path, source_of(self, job), &run->outputs[kept->index], list);
    else if (!kept->dump && args->csv)
        print_table_rows(sources_file(self->inputs, job, self->inputs->leading), output);
    else if (!kept->dump && output->values.data && (!args->output || has_findings(output)))
        print_summary(output);
    return true;
}

bool results_deliver(results *self, const outcome *run, int job, FILE *list) {
    const arguments *args = self->args;
    if (!suits_the_options(self, run)) {
        self->stopped = true;
        return false;
    }
    if (args->csv && !self->entry_count++)
        print_table_header();
    if (self->inputs->many && !args->json && !args->csv && run->findings)
        printf("%s\n", printable(source_of(self, job)).text);
    bool delivered = true;
    for (int i = 0; delivered && i < self->kept_count; i++)
        delivered = deliver_one(self, &self->kept[i], run, job, list);
    return delivered;
}

bool results_redraw(results *self, const outcome *run, const frame *drawn) {
    file_release(drawn->path);
    return draw(self, run, drawn->output, drawn->path);
}

void results_note_idle_options(const results *self) {
    if (self->args->labels && !self->used_labels)
        note("--labels had no effect: no output holds class scores or detections");
    if (gives_setting(self->args, "confidence_threshold") && !self->used_threshold)
        note("--threshold had no effect: no output holds detections");
}

void results_free(results *self) {
    free(self->kept);
    free(self->folder);
    free(self->frames);
    name_set_free(&self->files);
}
