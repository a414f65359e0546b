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

/* ---- Several files. Only the thread that opened them may add to them. ---- */

/* From now on `snapshot` also serves the addresses of `other`, whose first `used` bytes matter. */
void irr_snapshot_join(irr_snapshot *snapshot, irr_snapshot *other, int64_t used);

/* The first file, and then what matters of each that has joined it. */
int64_t irr_snapshot_total_size(const irr_snapshot *snapshot);
irr_status irr_snapshot_copy_all(const irr_snapshot *snapshot, void *copy);

bool irr_snapshot_has_file(const irr_snapshot *snapshot, const char *path);

/* An aligned address for the bytes at `data`, which may be in a second view of their file, and not loaded
 * there. NULL if they can only be copied. */
irr_status irr_snapshot_align(irr_snapshot *snapshot, irr_region *region, const void *data, int alignment,
                              const void **aligned);

#endif
