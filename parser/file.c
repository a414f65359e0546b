#include "parser/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

irr_status irr_file_error(const char *action) {
    return irr_fail(errno == ENOMEM ? IRR_ERROR_MEMORY : IRR_ERROR_FILE, "cannot %s: %m", action);
}

static void unmap(void *object) {
    const irr_file *file = object;
    munmap((void *)file->data, file->size);
}

static irr_status map_descriptor(int descriptor, irr_region *region, irr_file *file) {
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return irr_file_error("read it");
    if (!S_ISREG(about.st_mode))
        return irr_fail(IRR_ERROR_FILE, S_ISDIR(about.st_mode) ? "is a folder" : "is not a regular file");
    *file = (irr_file){"", 0};
    if (about.st_size == 0)
        return IRR_OK;
    irr_file *mapping = IRR_NEW(region, irr_file, 1);
    IRR_ALLOCATED(mapping);
    void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return irr_file_error("map it");
    *file = *mapping = (irr_file){data, (size_t)about.st_size};
    return irr_region_adopt(region, unmap, mapping);
}

irr_status irr_file_map(const char *path, irr_region *region, irr_file *file) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block for ever */
    if (descriptor < 0)
        return irr_file_error("open it");
    irr_status status = map_descriptor(descriptor, region, file);
    close(descriptor);
    return status;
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
