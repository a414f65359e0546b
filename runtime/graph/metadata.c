#include "runtime/graph/metadata.h"
#include "runtime/base/text.h"
#include <string.h>

const char *irr_metadata_text(const irr_metadata *metadata, const char *key) {
    for (int i = 0; metadata && i < metadata->attribute_count; i++)
        if (!strcmp(metadata->attributes[i].key, key))
            return metadata->attributes[i].text;
    return NULL;
}

const irr_metadata *irr_metadata_attribute(const irr_metadata *rt_info, const char *name) {
    for (const irr_metadata *child = rt_info ? rt_info->first : NULL; child; child = child->next) {
        const char *found = irr_metadata_text(child, "name");
        if (found && !strcmp(found, name) && !strcmp(child->name, "attribute"))
            return child;
    }
    return NULL;
}

const char *irr_metadata_layout(const irr_metadata *rt_info) {
    return irr_metadata_text(irr_metadata_attribute(rt_info, "layout"), "layout");
}

/* Recurses on the nesting of the XML, which is limited. */
const char *irr_metadata_value(const irr_metadata *section, const char *path) {
    for (const irr_metadata *child = section ? section->first : NULL; child; child = child->next) {
        /* A key that cannot be an element's name is written as <info name="key">. */
        const char *key = irr_metadata_text(child, "name");
        key = key ? key : child->name;
        const size_t length = strlen(key);
        if (strncmp(path, key, length) != 0 || (path[length] && path[length] != '/'))
            continue;
        const char *value =
            path[length] ? irr_metadata_value(child, path + length + 1) : irr_metadata_text(child, "value");
        if (value)
            return value;
    }
    return NULL;
}

static char letter_of(const char *name, size_t length) {
    static const char *const words[] = {"Nbatch", "Cchannels", "Ddepth", "Hheight", "Wwidth"};
    if (length == 1)
        return (char)(*name >= 'a' && *name <= 'z' ? *name - 'a' + 'A' : *name);
    for (int i = 0; i < IRR_LENGTH(words); i++)
        if (strlen(words[i] + 1) == length && irr_equal_ignoring_case(name, words[i] + 1, length))
            return words[i][0];
    return '*';
}

/* A layout is "NCHW" or "[N,C,H,W]", and one "..." stands for any number of axes. */
void irr_layout_letters(const char *layout, int rank, char letters[IRR_MAX_RANK]) {
    char named[IRR_MAX_RANK];
    int count = 0, gap = -1;
    memset(letters, '?', IRR_MAX_RANK);
    const char *const separators = "[], ";
    const bool listed = layout && strchr(layout, '[');
    while (layout && *(layout += strspn(layout, separators))) {
        const bool dots = !strncmp(layout, "...", 3);
        const size_t length = dots ? 3 : listed ? strcspn(layout, separators) : 1;
        if (dots ? gap >= 0 : count >= rank)
            return;
        if (dots)
            gap = count;
        else
            named[count++] = letter_of(layout, length);
        layout += length;
    }
    for (int i = 0; i < count && (gap >= 0 || count == rank); i++)
        letters[i < gap ? i : i + rank - count] = named[i];
}
