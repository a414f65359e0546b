#include "parser/common/file.h"

#include <errno.h>
#include <string.h>

irr_status irr_file_error(const char *action) {
    return irr_fail(errno == ENOMEM ? IRR_ERROR_MEMORY : IRR_ERROR_FILE, "cannot %s: %m", action);
}

static bool has_text_at(irr_file file, size_t offset, const char *text) {
    return file.size >= offset + strlen(text) && !memcmp(file.data + offset, text, strlen(text));
}

bool irr_file_is_xml(irr_file file) {
    size_t start = has_text_at(file, 0, "\xef\xbb\xbf") ? 3 : 0;
    return has_text_at(file, start, "<?xml ") || has_text_at(file, start, "<net ");
}

const char *irr_file_foreign_kind(irr_file file) {
    static const struct {
        size_t offset;
        const char *signature, *kind;
    } kinds[] = {
        {0, "version https://git-lfs", "a Git LFS pointer (run 'git lfs pull' to get the real file)"},
        {0, "<!DOCTYPE html", "a web page"},
        {0, "<!doctype html", "a web page"},
        {4, "TFL3", "a TensorFlow Lite model"},
        {4, "ORTM", "a model in ONNX Runtime's own format"},
        {0, "PK\x03\x04", "a ZIP archive, such as a PyTorch or Keras model"},
        {0, "\x89HDF", "an HDF5 file, such as a Keras model"},
        {0, "GGUF", "a GGUF model"},
        {0, "\x89PNG", "a PNG picture"},
        {0, "\x93NUMPY", "a NumPy array"},
    };
    if (file.size == 0)
        return "empty";
    for (int i = 0; i < IRR_LENGTH(kinds); i++)
        if (has_text_at(file, kinds[i].offset, kinds[i].signature))
            return kinds[i].kind;
    return NULL;
}

const char *irr_weights_path_beside(irr_region *region, const char *xml_path) {
    const char *dot = strrchr(xml_path, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - xml_path) : strlen(xml_path);
    return irr_region_format(region, "%.*s.bin", (int)stem, xml_path);
}
