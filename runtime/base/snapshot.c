#include "runtime/base/snapshot.h"
#include "runtime/base/lock.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Files up to SMALL_FILE are loaded at once, and closed. */
enum { BLOCK = 4 << 10, COPY_GRAIN = 128 << 10, SMALL_FILE = 1 << 20, ENDS_EARLY = -1 };

struct irr_snapshot {
    char *data; /* address space, which takes memory only where it is loaded */
    int64_t size;
    int descriptor;      /* -1 if all was loaded at once */
    const char *path;    /* absolute */
    struct stat opened;  /* the file at that time */
    atomic_bool *loaded; /* by block; set only after the bytes were found to be the right ones */
    irr_lock lock;       /* for writing to blocks that are not loaded */
    int64_t used;        /* its share of irr_snapshot_total_size() */
    int shift;           /* of `data` from the start of a page; not 0 only in a second view of a file */
    irr_snapshot *next;  /* a view of this file, else the next file */
};

static irr_status system_error(const char *action, int error) {
    return irr_fail(error == ENOMEM ? IRR_ERROR_MEMORY : IRR_ERROR_FILE, "cannot %s: %s", action,
                    strerror(error));
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A writer can set the time of modification back, as `cp -p` does, but not the time of the last change of
 * status. That one also moves with the file's links, owner, mode and name, which do no harm. */
static bool is_unchanged(const irr_snapshot *self) {
    const struct stat *then = &self->opened;
    struct stat now, named;
    if (fstat(self->descriptor, &now) != 0 || !same_file(&now, then) || now.st_size != then->st_size ||
        !same_time(now.st_mtim, then->st_mtim))
        return false;
    return same_time(now.st_ctim, then->st_ctim) || now.st_nlink != then->st_nlink ||
           now.st_mode != then->st_mode || now.st_uid != then->st_uid || now.st_gid != then->st_gid ||
           stat(self->path, &named) != 0 || !same_file(&named, then);
}

/* Returns 0, an errno or ENDS_EARLY. */
static int read_fully(const irr_snapshot *self, int64_t offset, int64_t bytes, char *to) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t count = pread(self->descriptor, to + done, (size_t)(bytes - done), offset + done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count ? errno : ENDS_EARLY;
        done += irr_max(count, 0);
    }
    return 0;
}

/* After reading, because a write sets the file's times before it changes any byte. */
static irr_status verify(const irr_snapshot *self, int error) {
    if (error == ENDS_EARLY || !is_unchanged(self))
        return irr_fail(IRR_ERROR_FILE, "has changed since it was opened; read the network again");
    return error ? system_error("read it", error) : IRR_OK;
}

/* The file or view that has this address, or NULL. */
static irr_snapshot *holder(const irr_snapshot *self, const void *data) {
    while (self && (uintptr_t)data - (uintptr_t)self->data >= (uintptr_t)self->size)
        self = self->next;
    return (irr_snapshot *)self;
}

/* The first of blocks [block, past) that is in this state, or `past`. */
static int64_t find_block(const irr_snapshot *self, int64_t block, int64_t past, bool loaded) {
    while (block < past && atomic_load_explicit(&self->loaded[block], memory_order_acquire) != loaded)
        block++;
    return block;
}

bool irr_snapshot_has_loaded(const irr_snapshot *snapshot, const void *data, int64_t bytes) {
    snapshot = holder(snapshot, data);
    if (!snapshot || !bytes)
        return true;
    const int64_t offset = (const char *)data - snapshot->data, past = irr_ceil_div(offset + bytes, BLOCK);
    IRR_ASSERT(bytes > 0 && offset + bytes <= snapshot->size);
    return find_block(snapshot, offset / BLOCK, past, false) == past;
}

static irr_status load_blocks(irr_snapshot *self, int64_t block, int64_t past) {
    while ((block = find_block(self, block, past, false)) < past) {
        const int64_t end = find_block(self, block, past, true), offset = block * BLOCK,
                      bytes = irr_min(end * BLOCK, self->size) - offset;
        if (bytes >= IRR_HUGE_PAGE)
            madvise(self->data - self->shift + offset, (size_t)bytes, MADV_HUGEPAGE);
        IRR_TRY(verify(self, read_fully(self, offset, bytes, self->data + offset)));
        for (; block < end; block++)
            atomic_store_explicit(&self->loaded[block], true, memory_order_release);
    }
    return IRR_OK;
}

irr_status irr_snapshot_load(irr_snapshot *snapshot, const void *data, int64_t bytes) {
    if (irr_snapshot_has_loaded(snapshot, data, bytes))
        return IRR_OK;
    snapshot = holder(snapshot, data);
    const int64_t offset = (const char *)data - snapshot->data;
    irr_lock_take(&snapshot->lock); /* a block that a fork left half read is not marked */
    const irr_status status = load_blocks(snapshot, offset / BLOCK, irr_ceil_div(offset + bytes, BLOCK));
    irr_lock_give(&snapshot->lock);
    return status;
}

typedef struct copying {
    const irr_snapshot *snapshot;
    int64_t offset;
    char *copy;
    atomic_int error;
} copying;

static void copy_range(void *argument, int64_t begin, int64_t end, int thread) {
    (void)thread;
    copying *job = argument;
    const int error = read_fully(job->snapshot, job->offset + begin, end - begin, job->copy + begin);
    if (error)
        job->error = error;
}

irr_status irr_snapshot_copy(const irr_snapshot *snapshot, irr_job *job, const void *data, int64_t bytes,
                             void *copy) {
    if (irr_snapshot_has_loaded(snapshot, data, bytes)) {
        memcpy(copy, data, (size_t)bytes);
        return IRR_OK;
    }
    snapshot = holder(snapshot, data);
    copying work = {snapshot, (const char *)data - snapshot->data, copy, 0};
    irr_job_run(job, bytes, COPY_GRAIN, copy_range, &work);
    return verify(snapshot, work.error);
}

/* Files get their times from a clock that ticks every few milliseconds, so a write within the tick of the
 * last one would not show. This waits that tick out. It returns false where the file system keeps only whole
 * seconds, or every other one, and the wait would be long. */
static bool writes_will_show(const struct stat *about) {
    struct timespec now, tick;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    const double age =
        difftime(now.tv_sec, about->st_ctim.tv_sec) + (double)(now.tv_nsec - about->st_ctim.tv_nsec) * 1e-9;
    if (!about->st_ctim.tv_nsec)
        return age > 2 || age < -2;
    if (age <= 0 && age > -1)
        while (nanosleep(&tick, &tick) != 0 && errno == EINTR)
            continue;
    return true;
}

static void release(void *object) {
    const irr_snapshot *self = object;
    if (self->descriptor >= 0 && !self->shift)
        close(self->descriptor);
    if (self->data)
        munmap(self->data - self->shift, (size_t)(self->size + self->shift));
}

static irr_status reserve(irr_snapshot *self, irr_region *region) {
    IRR_ALLOCATED(self->loaded = IRR_NEW(region, atomic_bool, irr_ceil_div(self->size, BLOCK)));
    void *data = mmap(NULL, (size_t)(self->size + self->shift), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return system_error("make room for it", errno);
    self->data = (char *)data + self->shift;
    madvise(data, (size_t)self->size, MADV_NOHUGEPAGE); /* or one loaded block would take a huge page */
    return IRR_OK;
}

irr_status irr_snapshot_open(const char *path, irr_region *region, irr_snapshot **snapshot) {
    irr_snapshot *self = IRR_NEW(region, irr_snapshot, 1);
    IRR_ALLOCATED(self);
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block for ever */
    if (self->descriptor < 0)
        return system_error("open it", errno);
    IRR_TRY(irr_region_adopt(region, release, self));
    if (fstat(self->descriptor, &self->opened) != 0)
        return system_error("read it", errno);
    if (!S_ISREG(self->opened.st_mode))
        return irr_fail(IRR_ERROR_FILE,
                        S_ISDIR(self->opened.st_mode) ? "is a folder" : "is not a regular file");
    char absolute[PATH_MAX];
    IRR_ALLOCATED(self->path = irr_region_text(region, realpath(path, absolute) ? absolute : path));
    self->used = self->size = self->opened.st_size;
    if (self->size)
        IRR_TRY(reserve(self, region));
    if (self->size <= SMALL_FILE || !writes_will_show(&self->opened)) {
        IRR_TRY(irr_snapshot_load(self, self->data, self->size));
        close(self->descriptor);
        self->descriptor = -1;
    }
    *snapshot = self;
    return IRR_OK;
}

const char *irr_snapshot_data(const irr_snapshot *snapshot) {
    return snapshot->data ? snapshot->data : "";
}

int64_t irr_snapshot_size(const irr_snapshot *snapshot) {
    return snapshot->size;
}

void irr_snapshot_join(irr_snapshot *snapshot, irr_snapshot *other, int64_t used) {
    while (snapshot->next)
        snapshot = snapshot->next;
    snapshot->next = other;
    other->used = used;
}

int64_t irr_snapshot_total_size(const irr_snapshot *snapshot) {
    int64_t total = 0;
    for (; snapshot; snapshot = snapshot->next)
        total += snapshot->used;
    return total;
}

irr_status irr_snapshot_copy_all(const irr_snapshot *snapshot, void *copy) {
    for (char *next = copy; snapshot; next += snapshot->used, snapshot = snapshot->next)
        if (snapshot->used)
            IRR_TRY(irr_snapshot_copy(snapshot, NULL, snapshot->data, snapshot->used, next));
    return IRR_OK;
}

bool irr_snapshot_has_file(const irr_snapshot *snapshot, const char *path) {
    struct stat named;
    if (stat(path, &named) != 0)
        return false;
    while (snapshot && !same_file(&snapshot->opened, &named))
        snapshot = snapshot->next;
    return snapshot;
}

static irr_status add_view(irr_snapshot *file, irr_region *region, int shift) {
    irr_snapshot *view = IRR_NEW(region, irr_snapshot, 1);
    IRR_ALLOCATED(view);
    view->size = file->size;
    view->descriptor = file->descriptor;
    view->path = file->path;
    view->opened = file->opened;
    view->shift = shift;
    IRR_TRY(irr_region_adopt(region, release, view));
    IRR_TRY(reserve(view, region));
    view->next = file->next;
    file->next = view;
    return IRR_OK;
}

irr_status irr_snapshot_align(irr_snapshot *snapshot, irr_region *region, const void *data, int alignment,
                              const void **aligned) {
    const int shift = (int)(-(uintptr_t)data % (uintptr_t)alignment);
    irr_snapshot *file = holder(snapshot, data);
    *aligned = shift ? NULL : data;
    if (!shift || !file || file->descriptor < 0)
        return IRR_OK;
    const irr_snapshot *view = file->next;
    while (view && view->shift && view->shift != shift)
        view = view->next;
    if (!view || !view->shift) {
        IRR_TRY(add_view(file, region, shift));
        view = file->next;
    }
    *aligned = view->data + ((const char *)data - file->data);
    return IRR_OK;
}
