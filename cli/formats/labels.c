#include "cli/formats/labels.h"

#include "cli/base/files.h"

#include <iconv.h>

enum { MOST_MIB = 32, MOST_LABELS = 1000000 };

static bool starts_with(const file_bytes *file, const char *mark) {
    return strncmp((const char *)file->data, mark, strlen(mark)) == 0;
}

/* The caller frees the result. */
static char *decode_text(const char *path, const file_bytes *file) {
    bool wide = starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff");
    size_t mark_size = starts_with(file, "\xef\xbb\xbf") ? 3 : 0;
    size_t src_left = file->size - mark_size, dst_left = 2 * src_left;
    char *text = allocate(dst_left + 1, 1), *src = (char *)file->data + mark_size, *dst = text;
    iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
    bool decoded = false;
    if ((intptr_t)converter != -1) {
        decoded = iconv(converter, &src, &src_left, &dst, &dst_left) != (size_t)-1;
        iconv_close(converter);
    }
    if (decoded && text + strlen(text) == dst)
        return text;
    note("%s: labels must be UTF-8 text, or UTF-16 with a byte order mark", path);
    free(text);
    return NULL;
}

static bool add_lines(const char *path, char *text, text_list *names) {
    while (*text) {
        if (names->count == MOST_LABELS)
            return fail("%s: the file passes the limit of %d labels", path, MOST_LABELS);
        char *end = text + strcspn(text, "\r\n"), *line = text + strspn(text, " \t");
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *end = 0;
        if (strncmp(line, "# ", 2) != 0)
            text_list_add(names, line);
    }
    /* A blank line holds a class's place, except at the end. */
    while (names->count > 0 && !*names->items[names->count - 1])
        free(names->items[--names->count]);
    return names->count > 0 || fail("%s: the file has no labels", path);
}

static bool read_file(const char *path, file_bytes *file) {
    FILE *stream = file_open(path);
    if (!stream)
        return false;
    size_t most = (size_t)MOST_MIB << 20;
    bool read = file_read_up_to(path, stream, most + 1, file);
    fclose(stream);
    return read &&
           (file->size <= most || fail("%s: the file passes the limit of %d MiB for labels", path, MOST_MIB));
}

bool labels_read(const char *path, text_list *names) {
    file_protect(path, "the labels");
    file_bytes file = {0};
    char *text = read_file(path, &file) ? decode_text(path, &file) : NULL;
    free(file.data);
    bool read = text && add_lines(path, text, names);
    free(text);
    return read;
}
