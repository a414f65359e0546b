#include "cli/base/files.h"

#include "cli/base/names.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return (int)(dot ? (size_t)(dot - name) : strlen(name));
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

/* By device and inode, which stay the same under every name and link. The remark is the file's role. */
static name_set protected_files;

static bool identify(const char *path, short_text *identity) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    snprintf(identity->text, sizeof identity->text, "%jx:%jx", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino);
    return true;
}

void file_protect(const char *path, const char *role) {
    short_text identity;
    name_entry *file = identify(path, &identity) ? name_set_add(&protected_files, identity.text) : NULL;
    if (file && !file->remark)
        file->remark = role;
}

static name_entry *find_protected(const char *path) {
    short_text identity;
    return identify(path, &identity) ? name_set_find(&protected_files, identity.text) : NULL;
}

void file_release(const char *path) {
    name_entry *file = find_protected(path);
    if (file)
        file->remark = NULL;
}

bool file_may_replace(const char *path) {
    const name_entry *file = find_protected(path);
    return !file || !file->remark ||
           fail("will not overwrite %s, which is %s of this command", path, file->remark);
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
