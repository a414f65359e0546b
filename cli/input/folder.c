#include "cli/input/folder.h"

#include "cli/formats/npy.h"
#include "cli/formats/pictures/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

enum { MOST_NAMED = 20 };

typedef struct listing {
    const arguments *args;
    text_list *files, *left_out;
    int others;
} listing;

/* A folder that is being listed. */
typedef struct level {
    const char *path;
    const struct level *outer;
} level;

static bool starts_like_input(const char *path) {
    FILE *stream = is_regular_file(path) ? fopen(path, "rb") : NULL;
    if (!stream)
        return false;
    uint8_t bytes[PICTURE_SIGNATURE_SIZE + 1] = {0};
    file_bytes start = {bytes, fread(bytes, 1, PICTURE_SIGNATURE_SIZE, stream)};
    fclose(stream);
    return is_npy(&start) || is_picture(&start, !strchr(base_name(path), '.'));
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Else a second command would take the results of the first as inputs. */
static bool gets_the_outputs(const arguments *args, const char *path) {
    if (!args->output)
        return false;
    int length =
        is_folder(args->output) ? (int)strlen(args->output) : (int)(base_name(args->output) - args->output);
    char *folder = format_text("%.*s", length, args->output);
    bool same = is_same_file(*folder ? folder : ".", path);
    free(folder);
    return same;
}

static const char *why_not_entered(const arguments *args, const char *path, const level *outer) {
    if (!args->recursive)
        return "it is a folder, which --recursive takes in";
    for (; outer; outer = outer->outer)
        if (is_same_file(outer->path, path))
            return "it leads back to a folder above it";
    return gets_the_outputs(args, path) ? "it is the folder of -o" : NULL;
}

/* NULL for an input. A picture in a format that irrun cannot read is one too, so that its run fails. */
static const char *why_left_out(const arguments *args, const char *path, const level *outer) {
    static const char extensions[] =
        "npy|png|jpg|jpeg|jpe|jfif|bmp|dib|tif|tiff|gif|webp|heic|heif|avif|jp2|jxl|pbm|pgm|ppm|pnm";
    const char *name = base_name(path), *dot = strrchr(name, '.');
    if (name[0] == '.')
        return "it is hidden";
    if (is_folder(path))
        return why_not_entered(args, path, outer);
    if ((dot && find_choice(extensions, dot + 1) >= 0) || starts_like_input(path))
        return NULL;
    return "it is " NOT_AN_INPUT;
}

static int is_inside(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool list_level(listing *self, const level *folder) {
    const char *path = folder->path;
    struct dirent **entries;
    int count = scandir(path, &entries, is_inside, versionsort);
    if (count < 0)
        return fail("%s: %s", path, strerror(errno));
    bool listed = true;
    for (int i = 0; i < count; i++) {
        char *file = format_text("%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        const char *reason = why_left_out(self->args, file, folder);
        if (!reason && self->args->recursive && is_folder(file))
            listed = listed && list_level(self, &(level){file, folder});
        else
            text_list_add(reason ? self->left_out : self->files, file);
        if (reason && ++self->others <= MOST_NAMED)
            note("left out %s: %s", file, reason);
        free(file);
        free(entries[i]);
    }
    free(entries);
    return listed;
}

bool folder_list(const arguments *args, const char *path, text_list *files, text_list *left_out) {
    listing self = {args, files, left_out, 0};
    int known = files->count;
    if (!list_level(&self, &(level){path, NULL}))
        return false;
    if (self.others > MOST_NAMED)
        note("left out %d more in %s; `run --json` lists them", self.others - MOST_NAMED, path);
    return files->count > known || fail("%s: the folder has no .npy file or picture", path);
}

typedef struct span {
    const char *text;
    int length;
} span;

/* How many bytes are cut from the start and the end of a stem. */
typedef struct margins {
    int start, end;
} margins;

static span stem_of(const text_list *paths, int index, margins cut) {
    const char *name = base_name(paths->items[index]);
    return (span){name + cut.start, stem_length(name) - cut.start - cut.end};
}

static bool is_in_word(char c) {
    return isalpha((unsigned char)c) || (c & 0x80);
}

/* Whether a cut here leaves the words and numbers of every stem whole. */
static bool is_clean_cut(const text_list *paths, int distance, bool from_end) {
    for (int i = 0; distance > 0 && i < paths->count; i++) {
        span stem = stem_of(paths, i, (margins){0});
        const char *after = stem.text + (from_end ? stem.length - distance : distance);
        if (distance < stem.length && ((is_in_word(after[-1]) && is_in_word(*after)) ||
                                       (isdigit((unsigned char)after[-1]) && isdigit((unsigned char)*after))))
            return false;
    }
    return true;
}

static char byte_at(span stem, int distance, bool from_end) {
    return stem.text[from_end ? stem.length - 1 - distance : distance];
}

/* The length of the whole words that all stems share at one end, within what `cut` leaves. */
static int shared_length(const text_list *paths, margins cut, bool from_end) {
    span first = stem_of(paths, 0, cut);
    int shared = paths->count > 1 ? first.length : 0;
    for (int i = 1; i < paths->count; i++) {
        span stem = stem_of(paths, i, cut);
        int length = 0;
        while (length < shared && length < stem.length &&
               byte_at(stem, length, from_end) == byte_at(first, length, from_end))
            length++;
        shared = length;
    }
    while (!is_clean_cut(paths, shared, from_end))
        shared--;
    return shared;
}

static margins shared_margins(const text_list *paths) {
    margins cut = {.start = shared_length(paths, (margins){0}, false)};
    cut.end = shared_length(paths, cut, true);
    return cut;
}

static bool are_equal(span a, span b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

int first_stranger(const text_list *a, const text_list *b) {
    margins whole = {0}, a_cut = shared_margins(a), b_cut = shared_margins(b);
    for (int i = 0; i < a->count; i++)
        if (!are_equal(stem_of(a, i, whole), stem_of(b, i, whole)) &&
            !are_equal(stem_of(a, i, a_cut), stem_of(b, i, b_cut)))
            return i;
    return -1;
}
