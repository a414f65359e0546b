#include "cli/files.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <signal.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 200 }; /* leaves room in NAME_MAX for a number and an extension */

bool file_read(const char *path, file_bytes *bytes) {
    *bytes = (file_bytes){0};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return fail("%s: %s", path, strerror(errno));
    /* A pipe has no size, and a device may have no end. */
    struct stat status;
    bool regular = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    size_t capacity = regular ? (size_t)status.st_size : (size_t)1 << 30;
    bytes->data = malloc(capacity + 1);
    if (bytes->data)
        bytes->size = fread(bytes->data, 1, capacity, stream);
    int error = !bytes->data || ferror(stream) ? errno : fgetc(stream) != EOF ? EFBIG : 0;
    fclose(stream);
    if (!bytes->data || error) {
        free(bytes->data);
        bytes->data = NULL;
        return fail("%s: %s", path, strerror(error));
    }
    bytes->data[bytes->size] = 0;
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

static char unfinished_path[PATH_MAX];

static void remove_unfinished(int signal_number) {
    unlink(unfinished_path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_unfinished_on_signals(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], remove_unfinished) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

static bool write_and_close(FILE *stream, file_writer *writer, const void *content, bool sync) {
    bool written = writer(stream, content) && fflush(stream) == 0 && !ferror(stream) &&
                   (!sync || fsync(fileno(stream)) == 0);
    return fclose(stream) == 0 && written;
}

/* `old` describes the file to replace, if there is one. On failure errno says why. */
static bool write_then_rename(const char *path, const struct stat *old, file_writer *writer,
                              const void *content) {
    remove_unfinished_on_signals();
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

bool file_write(const char *path, file_writer *writer, const void *content) {
    struct stat old;
    char target[PATH_MAX];
    bool written;
    if (stat(path, &old) != 0) {
        make_parent_folders(path);
        written = write_then_rename(path, NULL, writer, content);
    } else if (S_ISREG(old.st_mode)) {
        written = realpath(path, target) && write_then_rename(target, &old, writer, content);
    } else { /* a device or a pipe must stay what it is */
        FILE *stream = fopen(path, "wb");
        written = stream && write_and_close(stream, writer, content, false);
    }
    return written || fail("cannot write %s: %s", path, strerror(errno));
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
    size_t length = strnlen(name, LONGEST_NAME);
    while (length > 0 && (name[length] & 0xc0) == 0x80) /* cut between UTF-8 characters */
        length--;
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
