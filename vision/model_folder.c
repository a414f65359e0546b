/* The network that a model's folder stands for. */
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <irrun/vision.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_ending(const char *name, const char *ending) {
    const size_t length = strlen(name), count = strlen(ending);
    return name[0] != '.' && length >= count && irr_equal_ignoring_case(name + length - count, ending, count);
}

/* A language model's tokenizers lie beside it, as networks of their own. */
static int is_ir(const struct dirent *entry) {
    return has_ending(entry->d_name, ".xml") && !has_ending(entry->d_name, "tokenizer.xml");
}

static int is_onnx(const struct dirent *entry) {
    return has_ending(entry->d_name, ".onnx");
}

static irr_status join(const char *folder, const char *name, char *found, size_t size) {
    const bool has_slash = !*name || folder[strlen(folder) - 1] == '/';
    if ((size_t)snprintf(found, size, "%s%s%s", folder, has_slash ? "" : "/", name) >= size)
        return irr_fail(IRR_ERROR_ARGUMENT, "%.200s: the path is too long", folder);
    return IRR_OK;
}

static irr_status choose(const char *folder, struct dirent **entries, int count, char *found, size_t size) {
    if (count == 0)
        return irr_fail(IRR_ERROR_FILE, "%s: the folder has no .xml or .onnx file", folder);
    if (count > 1)
        return irr_fail(IRR_ERROR_FILE, "%s: the folder has %d networks (%s, %s%s); name one", folder, count,
                        entries[0]->d_name, entries[1]->d_name, count > 2 ? ", ..." : "");
    return join(folder, entries[0]->d_name, found, size);
}

irr_status irr_find_network(const char *path, char *found, size_t size) {
    if (!path || !found)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_find_network() was given a NULL pointer");
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_ir, versionsort);
    if (count == 0) {
        free(entries);
        count = scandir(path, &entries, is_onnx, versionsort);
    }
    if (count < 0) /* reading it will say what is wrong, if anything is */
        return errno == ENOMEM ? irr_fail(IRR_ERROR_MEMORY, "out of memory") : join(path, "", found, size);
    const irr_status status = choose(path, entries, count, found, size);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return status;
}
