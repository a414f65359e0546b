#include "cli/input/sources.h"

#include "cli/base/files.h"
#include "cli/input/folder.h"

#include <unistd.h>

enum { UNNAMED = -1 };

static bool add_path(const arguments *args, sources *self, int input, const char *path) {
    text_list *files = &self->files[input];
    int known = files->count;
    if (is_folder(path)) {
        self->many = self->has_folder[input] = true;
        if (!folder_list(args, path, files, &self->left_out))
            return false;
    } else {
        text_list_add(files, path);
    }
    for (int i = known; i < files->count; i++) {
        file_protect(files->items[i], "an input");
        const char *inner = files->items[i] + strlen(path);
        inner += *inner == '/';
        char *place = checked(strndup(inner, base_name(inner) - inner));
        text_list_add(&self->places[input], place);
        free(place);
    }
    return true;
}

/* Splits NAME=PATH, or benchmark_app's NAME:PATH. Either half may hold those characters too, so every split
 * is tried. */
static bool split_name(const irr_network *network, const char *text, int *input, const char **path) {
    *input = UNNAMED;
    *path = text;
    if (access(text, F_OK) == 0)
        return true;
    const char *last_equals = strrchr(text, '=');
    for (const char *mark = text + strlen(text); mark-- > text;) {
        if (*mark != '=' && (*mark != ':' || last_equals))
            continue;
        char *name = checked(strndup(text, mark - text));
        irr_status status = irr_network_find_input(network, name, input);
        free(name);
        if (status == IRR_OK) {
            *path = mark + 1;
            return true;
        }
    }
    *input = UNNAMED;
    return !last_equals || fail("%s", irr_last_error());
}

/* Unnamed paths fill the inputs that have no file, in order; if there is one such input, it takes them all.
 */
static bool add_unnamed(const arguments *args, sources *self, const text_list *paths) {
    int open_count = 0;
    for (int input = 0; input < self->input_count; input++)
        open_count += self->files[input].count == 0;
    if (paths->count > open_count && open_count != 1 && self->input_count != 1)
        return fail("%d files are given for %d inputs; say with NAME=PATH which input takes several",
                    paths->count, open_count);
    for (int i = 0, input = 0; i < paths->count; i++) {
        while (i < open_count && self->files[input].count > 0)
            input++;
        if (!add_path(args, self, input, paths->items[i]))
            return false;
    }
    return true;
}

static bool count_jobs(sources *self, const irr_network *network) {
    for (int input = 0; input < self->input_count; input++)
        if (self->files[input].count > self->job_count) {
            self->job_count = self->files[input].count;
            self->leading = input;
            self->many = true;
        }
    for (int input = 0; input < self->input_count; input++) {
        int count = self->files[input].count;
        if (count > 1 && count != self->job_count)
            return fail("input '%s' has %d files, but '%s' has %d", irr_network_input(network, input)->name,
                        count, irr_network_input(network, self->leading)->name, self->job_count);
    }
    return true;
}

/* Folders that each lack a frame have as many files, and would pair the wrong ones from there on. */
static bool names_agree(const sources *self, const irr_network *network) {
    int model = self->leading;
    while (model < self->input_count - 1 && self->job_count == 1 && !self->has_folder[model])
        model++;
    for (int input = 0; input < self->input_count; input++) {
        const text_list *own = &self->files[input], *other = &self->files[model];
        const char *name = irr_network_input(network, input)->name,
                   *other_name = irr_network_input(network, model)->name;
        if (input == model || !(self->has_folder[input] || (self->has_folder[model] && own->count > 1)))
            continue;
        if (own->count != other->count)
            return fail("the folder for input '%s' has 1 file, but '%s' has %d; name that file if it serves "
                        "every run",
                        name, other_name, other->count);
        int stranger = first_stranger(other, own);
        for (int i = 0; stranger < 0 && i < own->count; i++)
            stranger = strcmp(self->places[model].items[i], self->places[input].items[i]) ? i : -1;
        if (stranger >= 0)
            return fail("%s would run with %s, but their names differ; --pair-by-order accepts that",
                        other->items[stranger], own->items[stranger]);
    }
    return true;
}

/* benchmark_app's "a:1.png,2.png,b:3.png", where no file has such a name. */
static bool is_comma_list(const irr_network *network, const char *text) {
    char *first = checked(strndup(text, strcspn(text, ",")));
    int input;
    const char *path;
    bool is_list = text[strlen(first)] && access(text, F_OK) != 0 && !strchr(text, '=') &&
                   split_name(network, first, &input, &path) && access(path, F_OK) == 0 &&
                   access(text + (path - first), F_OK) != 0;
    free(first);
    return is_list;
}

static bool add_word(const arguments *args, sources *self, const irr_network *network, const char *word,
                     text_list *unnamed) {
    const char *separators = is_comma_list(network, word) ? "," : "", *path;
    char *copy = checked(strdup(word)), *rest = copy;
    bool added = true;
    for (int input = UNNAMED, named; added && rest;) {
        added = split_name(network, strsep(&rest, separators), &named, &path);
        input = named == UNNAMED ? input : named;
        if (input == UNNAMED)
            text_list_add(unnamed, path);
        else
            added = added && add_path(args, self, input, path);
    }
    free(copy);
    return added;
}

bool sources_find(const arguments *args, const irr_network *network, sources *result) {
    int input_count = irr_network_input_count(network);
    *result = (sources){input_count, .job_count = 1, .files = allocate(input_count, sizeof(text_list)),
                        .places = allocate(input_count, sizeof(text_list)),
                        .has_folder = allocate(input_count, sizeof(bool))};
    text_list unnamed = {0};
    bool found = true;
    for (int i = 0; found && i < args->inputs.count; i++)
        found = add_word(args, result, network, args->inputs.items[i], &unnamed);
    found = found && add_unnamed(args, result, &unnamed) && count_jobs(result, network) &&
            (args->pair_by_order || names_agree(result, network));
    text_list_free(&unnamed);
    return found;
}

void sources_free(sources *self) {
    for (int input = 0; input < self->input_count; input++) {
        text_list_free(&self->files[input]);
        text_list_free(&self->places[input]);
    }
    free(self->places);
    free(self->files);
    free(self->has_folder);
    text_list_free(&self->left_out);
}

const char *sources_file(const sources *self, int job, int input) {
    const text_list *files = &self->files[input];
    return files->count == 0 ? NULL : files->items[files->count == 1 ? 0 : job];
}

const char *sources_place(const sources *self, int job) {
    return self->input_count && job < self->places[self->leading].count
               ? self->places[self->leading].items[job]
               : "";
}
