/* A file as it was when it was opened, read only as far as it is needed.
 *
 * Each byte of the file has an address, and holds its value once it is loaded. Loaded bytes are the process's
 * own, whatever happens to the file. A read fails if the file has been written to since it was opened; it may
 * be renamed, replaced by renaming, or deleted. A mapping could promise none of that.
 *
 * Any thread may call these functions. They take other addresses, and a NULL snapshot, as loaded memory. */
#ifndef IRR_RUNTIME_SNAPSHOT_H
#define IRR_RUNTIME_SNAPSHOT_H

#include "runtime/base/pool.h"

typedef struct irr_snapshot irr_snapshot;

/* It lives as long as the region. The message of a failure does not repeat the path. */
irr_status irr_snapshot_open(const char *path, irr_region *region, irr_snapshot **snapshot);

/* The address of the first byte, aligned to a page; never NULL. */
const char *irr_snapshot_data(const irr_snapshot *snapshot);
int64_t irr_snapshot_size(const irr_snapshot *snapshot);

bool irr_snapshot_has_loaded(const irr_snapshot *snapshot, const void *data, int64_t bytes);

/* Loads these bytes for good. */
irr_status irr_snapshot_load(irr_snapshot *snapshot, const void *data, int64_t bytes);

/* Copies these bytes, loaded or not, and keeps nothing. `job` may be NULL. */
irr_status irr_snapshot_copy(const irr_snapshot *snapshot, irr_job *job, const void *data, int64_t bytes,
                             void *copy);

#endif
