/* Reading files, and writing files that are never seen half written. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/base/support.h"

typedef struct file_bytes {
    uint8_t *data; /* followed by a zero byte; the caller frees it */
    size_t size;
} file_bytes;

FILE *file_open(const char *path);

/* Adds to `bytes`, which starts as zeros, until it holds `most` or the stream ends. Free the data after a
 * failure too. `path` is for messages. */
bool file_read_up_to(const char *path, FILE *stream, size_t most, file_bytes *bytes);

bool is_folder(const char *path);
bool is_regular_file(const char *path);

/* The part after the last slash. */
const char *base_name(const char *path);

/* Of a base name, without its extension. */
int stem_length(const char *name);

/* Keeps the file, if there is one, from being replaced. `role` is a literal such as "an input". */
void file_protect(const char *path, const char *role);
void file_release(const char *path);

/* Fails if the file is protected. */
bool file_may_replace(const char *path);

/* Writes `content` to a stream. A stream error need not be reported. */
typedef bool file_writer(FILE *stream, const void *content);

/* Creates missing folders, and replaces `path` only once the new file is whole, and never if it is protected.
 * The new file is protected in its turn. */
bool file_write(const char *path, file_writer *writer, const void *content);

#endif
