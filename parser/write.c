/* irr_network_write(): both files are completed under temporary names before either replaces anything. */
#include "parser/common/file.h"
#include "parser/export/export.h"
#include "parser/export/serialize.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct target {
    const char *path;
    const char *temporary; /* NULL unless it exists */
    FILE *stream;
} target;

static irr_status blame(const target *file, irr_status status) {
    if (status != IRR_OK)
        irr_error_prepend("%s", file->path);
    return status;
}

static bool is_file(const struct stat *about, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == about->st_dev && other.st_ino == about->st_ino;
}

/* Gives a new file the permissions of the one that it will replace. Those of a group that it cannot have are
 * dropped. */
static void inherit_permissions(int descriptor, const struct stat *old) {
    const bool same_group =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (same_group ? 0777 : 0707));
}

static irr_status open_target(const irr_network *network, irr_region *region, target *file) {
    struct stat about;
    const bool exists = stat(file->path, &about) == 0;
    if (exists) {
        if (is_file(&about, network->xml_path) || is_file(&about, network->weights_path) ||
            irr_snapshot_has_file(network->snapshot, file->path))
            return irr_fail(IRR_ERROR_ARGUMENT, "will not overwrite a file that the network was read from");
        if (!S_ISREG(about.st_mode))
            return irr_fail(IRR_ERROR_FILE, "is not a regular file");
    }
    /* The region's address tells concurrent calls apart. Two spellings of one path collide here. */
    const char *temporary =
        irr_region_format(region, "%s.%d-%" PRIxPTR ".tmp", file->path, (int)getpid(), (uintptr_t)region);
    IRR_ALLOCATED(temporary);
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (descriptor < 0)
        return irr_file_error("create it");
    file->temporary = temporary;
    if (exists)
        inherit_permissions(descriptor, &about);
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream)
        close(descriptor);
    IRR_ALLOCATED(file->stream);
    return IRR_OK;
}

/* A .bin that the caller did not name is replaced only along with the XML that it belongs to. */
static irr_status check_owner(irr_region *region, const char *xml_path, const char *weights_path) {
    struct stat weights, owner;
    if (stat(weights_path, &weights) != 0 || weights.st_size == 0)
        return IRR_OK;
    const char *usual =
        irr_region_format(region, "%.*sxml", (int)(strlen(weights_path) - strlen("bin")), weights_path);
    IRR_ALLOCATED(usual);
    if (stat(usual, &owner) == 0 && !is_file(&owner, xml_path))
        return irr_fail(IRR_ERROR_ARGUMENT, "will not overwrite the weights of %s; choose another name",
                        usual);
    if (stat(xml_path, &owner) != 0)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "will not overwrite it, since there is no %s that it belongs to; remove it, or "
                        "choose another name",
                        xml_path);
    return IRR_OK;
}

static irr_status complete(const target *file) {
    bool written = fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0;
    return written ? IRR_OK : irr_file_error("write it");
}

static irr_status replace(target *file) {
    if (rename(file->temporary, file->path) != 0)
        return irr_file_error("replace it");
    file->temporary = NULL;
    return IRR_OK;
}

static irr_status write_files(const irr_network *network, irr_region *region, target *xml, target *weights) {
    const bool named = weights->path;
    if (!named)
        IRR_ALLOCATED(weights->path = irr_weights_path_beside(region, xml->path));
    if (!strcmp(xml->path, weights->path))
        return blame(xml, irr_fail(IRR_ERROR_ARGUMENT, "the XML and the weights need different files"));
    irr_graph *graph;
    IRR_TRY(irr_network_load_weights(network));
    IRR_TRY(irr_network_blame(network, irr_export(network, region, &graph)));
    IRR_TRY(blame(xml, open_target(network, region, xml)));
    IRR_TRY(blame(weights, open_target(network, region, weights)));
    if (!named)
        IRR_TRY(blame(weights, check_owner(region, xml->path, weights->path)));
    IRR_TRY(blame(xml, irr_serialize(network, graph, xml->stream, weights->stream)));
    IRR_TRY(blame(weights, complete(weights)));
    IRR_TRY(blame(xml, complete(xml)));
    IRR_TRY(blame(weights, replace(weights)));
    return blame(xml, replace(xml));
}

irr_status irr_network_write(const irr_network *network, const char *xml_path, const char *weights_path) {
    if (!network || !xml_path)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_write() needs a network and a path");
    irr_region region = {0};
    target files[] = {{.path = xml_path}, {.path = weights_path}};
    irr_status status = write_files(network, &region, &files[0], &files[1]);
    for (int i = 0; i < IRR_LENGTH(files); i++) {
        if (files[i].stream)
            fclose(files[i].stream);
        if (files[i].temporary)
            unlink(files[i].temporary);
    }
    irr_region_free(&region);
    return status;
}
