#include "cli/base/files.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 200 }; /* leaves room in NAME_MAX for a number and an extension */

FILE *file_open(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        note("%s: %s", path, strerror(errno));
    return stream;
}

bool file_read_up_to(const char *path, FILE *stream, size_t most, file_bytes *bytes) {
    while (bytes->size < most && !feof(stream)) {
        size_t doubled = 2 * bytes->size + BUFSIZ, capacity = doubled < most ? doubled : most;
        uint8_t *data = realloc(bytes->data, capacity + 1);
        if (!data)
            return fail("%s: no memory to read the file", path);
        bytes->data = data;
        bytes->size += fread(data + bytes->size, 1, capacity - bytes->size, stream);
        data[bytes->size] = 0;
        if (ferror(stream))
            return fail("%s: %s", path, strerror(errno));
    }
    return true;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A failure here shows when the file is opened. */
static void make_parent_folders(const char *path) {
    char *copy = checked(strdup(path));
    for (char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(copy, 0777);
        *slash = '/';
    }
    free(copy);
}

/* A file, under whatever name or link. */
typedef struct protected_file {
    dev_t device;
    ino_t inode;
    const char *role;
} protected_file;

static void *protected_files;

static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, offsetof(protected_file, role));
}

void file_protect(const char *path, const char *role) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    protected_file *file = allocate(1, sizeof *file);
    *file = (protected_file){status.st_dev, status.st_ino, role};
    if (*(protected_file **)checked(tsearch(file, &protected_files, compare_identities)) != file)
        free(file);
}

bool file_may_replace(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    protected_file **found =
        tfind(&(protected_file){status.st_dev, status.st_ino, NULL}, &protected_files, compare_identities);
    return !found || fail("will not overwrite %s, which is %s of this command", path, (*found)->role);
}

static bool write_and_close(FILE *stream, file_writer *writer, const void *content, bool sync) {
    bool written = writer(stream, content) && fflush(stream) == 0 && !ferror(stream) &&
                   (!sync || fsync(fileno(stream)) == 0);
    return fclose(stream) == 0 && written;
}

/* `old` describes the file to replace, if there is one. On failure errno says why. */
static bool write_then_rename(const char *path, const struct stat *old, file_writer *writer,
                              const void *content) {
    char unfinished_path[PATH_MAX];
    snprintf(unfinished_path, sizeof unfinished_path, "%.*s.irrun-XXXXXX", (int)(base_name(path) - path),
             path);
    int descriptor = mkstemp(unfinished_path);
    if (descriptor < 0)
        return false;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    FILE *stream = checked(fdopen(descriptor, "wb"));
    if (write_and_close(stream, writer, content, old != NULL) && rename(unfinished_path, path) == 0)
        return true;
    int error = errno;
    unlink(unfinished_path);
    errno = error;
    return false;
}

static bool replace_file(const char *path, const struct stat *old, file_writer *writer, const void *content) {
    interrupts_hold();
    bool written = write_then_rename(path, old, writer, content);
    int error = errno;
    interrupts_release();
    errno = error;
    return written;
}

bool file_write(const char *path, file_writer *writer, const void *content) {
    make_parent_folders(path); /* first, since new/../old names a file only afterwards */
    if (!file_may_replace(path))
        return false;
    struct stat old;
    char target[PATH_MAX];
    bool written;
    if (stat(path, &old) != 0) {
        written = replace_file(path, NULL, writer, content);
    } else if (S_ISREG(old.st_mode)) {
        written = realpath(path, target) && replace_file(target, &old, writer, content);
    } else { /* a device or a pipe must stay what it is */
        FILE *stream = fopen(path, "wb");
        written = stream && write_and_close(stream, writer, content, false);
    }
    if (!written)
        return fail("cannot write %s: %s", path, strerror(errno));
    file_protect(path, "another output");
    return true;
}

/* Some file systems ignore letter case. */
static int compare_names(const void *a, const void *b) {
    return strcasecmp(a, b);
}

/* Takes ownership of `path`. */
static bool add_if_new(name_set *set, char *path) {
    char **entry = checked(tsearch(path, &set->tree, compare_names));
    if (*entry == path)
        return true;
    free(path);
    return false;
}

static char *harmless_name(const char *name) {
    size_t length = cut_length(name, LONGEST_NAME);
    char *result = checked(length ? strndup(name, length) : strdup("_"));
    for (char *c = result; *c; c++)
        if ((unsigned char)*c < ' ' || strchr("/\\:*?\"'<>|\x7f", *c) || (c == result && strchr(".-", *c)))
            *c = '_';
    return result;
}

const char *name_set_claim(name_set *set, const char *folder, const char *name, const char *extension) {
    char *stem = harmless_name(name);
    char *path = format_text("%s%s%s", folder, stem, extension);
    for (int number = 2; !add_if_new(set, path); number++)
        path = format_text("%s%s-%d%s", folder, stem, number, extension);
    free(stem);
    return path;
}

void name_set_reserve(name_set *set, const char *path) {
    add_if_new(set, checked(strdup(path)));
}

void name_set_free(name_set *set) {
    tdestroy(set->tree, free);
    set->tree = NULL;
}
