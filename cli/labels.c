#include "cli/labels.h"

#include "cli/files.h"

#include <iconv.h>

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

static void add_lines(char *text, text_list *labels) {
    while (*text) {
        char *end = text + strcspn(text, "\r\n"), *line = text + strspn(text, " \t");
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *end = 0;
        if (strncmp(line, "# ", 2) != 0)
            text_list_add(labels, line);
    }
    /* A blank line holds a class's place, except at the end. */
    while (labels->count > 0 && !*labels->items[labels->count - 1])
        free(labels->items[--labels->count]);
}

bool labels_read(const char *path, text_list *labels) {
    file_bytes file;
    if (!file_read(path, &file))
        return false;
    char *text = decode_text(path, &file);
    free(file.data);
    if (!text)
        return false;
    add_lines(text, labels);
    free(text);
    return labels->count > 0 || fail("%s: the file has no labels", path);
}

const char *label_of(const text_list *labels, int64_t class_id) {
    return class_id >= 0 && class_id < labels->count && *labels->items[class_id] ? labels->items[class_id]
                                                                                 : NULL;
}
