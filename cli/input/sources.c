#include "cli/input/sources.h"

#include "cli/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

enum { UNNAMED = -1 };

static int is_input_file(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && (ends_with(name, ".npy") || ends_with(name, ".png") || ends_with(name, ".jpg") ||
                              ends_with(name, ".jpeg"));
}

static void add_file(text_list *files, const char *path) {
    text_list_add(files, path);
    file_protect(path, "an input");
}

static bool add_path(sources *self, int input, const char *path) {
    text_list *files = &self->files[input];
    if (!is_folder(path)) {
        add_file(files, path);
        return true;
    }
    self->many = true;
    struct dirent **entries;
    int count = scandir(path, &entries, is_input_file, versionsort);
    if (count < 0)
        return fail("%s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *file = format_text("%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        add_file(files, file);
        free(file);
        free(entries[i]);
    }
    free(entries);
    return count > 0 || fail("%s: the folder has no .npy, .png or .jpg file", path);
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
static bool add_unnamed(sources *self, const text_list *paths) {
    int open_count = 0;
    for (int input = 0; input < self->input_count; input++)
        open_count += self->files[input].count == 0;
    if (paths->count > open_count && open_count != 1 && self->input_count != 1)
        return fail("%d files are given for %d inputs; say with NAME=PATH which input takes several",
                    paths->count, open_count);
    for (int i = 0, input = 0; i < paths->count; i++) {
        while (i < open_count && self->files[input].count > 0)
            input++;
        if (!add_path(self, input, paths->items[i]))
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

bool sources_find(const arguments *args, const irr_network *network, sources *result) {
    int input_count = irr_network_input_count(network);
    *result = (sources){input_count, .job_count = 1, .files = allocate(input_count, sizeof(text_list))};
    text_list unnamed = {0};
    bool found = true;
    for (int i = 0; found && i < args->inputs.count; i++) {
        int input;
        const char *path;
        found = split_name(network, args->inputs.items[i], &input, &path);
        if (input == UNNAMED)
            text_list_add(&unnamed, path);
        else
            found = add_path(result, input, path);
    }
    found = found && add_unnamed(result, &unnamed) && count_jobs(result, network);
    text_list_free(&unnamed);
    return found;
}

void sources_free(sources *self) {
    for (int input = 0; input < self->input_count; input++)
        text_list_free(&self->files[input]);
    free(self->files);
}

const char *sources_file(const sources *self, int job, int input) {
    const text_list *files = &self->files[input];
    return files->count == 0 ? NULL : files->items[files->count == 1 ? 0 : job];
}
