#include "runtime/base/pool.h"
#include "runtime/base/cpu.h"
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Seconds that a waiting thread spins before it yields its core, and that an idle worker waits before it
 * sleeps. */
#define SPIN_BEFORE_YIELD 30e-6
#define AWAKE_DURING_JOB 2e-3
#define AWAKE_BETWEEN_JOBS 200e-6

#define OWN_LINE _Alignas(IRR_ALIGNMENT)

/* The unclaimed tiles of one thread's share, as begin << 32 | end. Its owner takes from the front, so that it
 * keeps to the data in its cache; others take from the back. */
typedef struct share {
    OWN_LINE _Atomic uint64_t tiles;
} share;

/* The batch's description is read only after a tile is claimed, and the batch cannot end until that is done.
 */
struct irr_job {
    OWN_LINE atomic_bool taken;
    irr_pool *pool;
    share *shares;
    OWN_LINE irr_tiles_fn *fn;
    void *argument;
    int64_t count, grain;
    OWN_LINE _Atomic int64_t unfinished;
};

typedef struct worker {
    OWN_LINE atomic_bool asleep;
    sem_t alarm;
    pthread_t thread;
    irr_pool *pool;
    int index;
} worker;

/* The counters that every thread reads in a loop have cache lines of their own. */
struct irr_pool {
    OWN_LINE atomic_int open_jobs;
    OWN_LINE atomic_uint batches;
    OWN_LINE atomic_int references;
    atomic_int process;
    int threads, job_count, started;
    bool crowded;    /* more threads than cores: spinning would only delay those that have work */
    worker *workers; /* [0] stands for the caller */
    irr_job *jobs;
    share *shares;
    atomic_bool stopping;
};

/* Each caller occupies a core, so as many workers stand back. */
static int free_workers(const irr_pool *pool) {
    return pool->threads - (int)irr_max(atomic_load_explicit(&pool->open_jobs, memory_order_relaxed), 1);
}

/* Claims half of what is left of a share. */
static bool claim(share *from, bool front, int64_t *begin, int64_t *end) {
    uint64_t seen = atomic_load_explicit(&from->tiles, memory_order_relaxed);
    for (;;) {
        const uint64_t first = seen >> 32, past = seen & UINT32_MAX;
        if (first == past)
            return false;
        const uint64_t taken = irr_max((int64_t)(past - first) / 2, 1),
                       cut = front ? first + taken : past - taken;
        if (atomic_compare_exchange_weak(&from->tiles, &seen, front ? cut << 32 | past : first << 32 | cut)) {
            *begin = (int64_t)(front ? first : cut);
            *end = (int64_t)(front ? cut : past);
            return true;
        }
    }
}

static void work_on(irr_job *job, int thread) {
    const int threads = job->pool->threads;
    int64_t done = 0, begin, end;
    for (int i = 0; i < threads; i++)
        while (claim(&job->shares[(thread + i) % threads], i == 0, &begin, &end)) {
            job->fn(job->argument, begin * job->grain, irr_min(end * job->grain, job->count), thread);
            done += end - begin;
        }
    if (done)
        atomic_fetch_sub(&job->unfinished, done);
}

/* One step of waiting. Returns the seconds waited since the first step, at which *since is 0. */
static double linger(const irr_pool *pool, double *since) {
    irr_cpu_relax();
    const double now = irr_seconds();
    if (*since == 0)
        *since = now;
    if (pool->crowded || now - *since > SPIN_BEFORE_YIELD)
        sched_yield();
    return now - *since;
}

/* A worker that falls asleep just as a batch arrives misses only that batch. */
static void *worker_main(void *argument) {
    worker *self = argument;
    irr_pool *pool = self->pool;
    irr_float_mode_enter();
    unsigned seen = 0;
    double idle_since = 0;
    while (!atomic_load(&pool->stopping)) {
        const unsigned batches = atomic_load(&pool->batches);
        const bool wanted = self->index <= free_workers(pool);
        if (wanted && batches != seen) {
            seen = batches;
            for (int i = 0; i < pool->job_count; i++)
                if (atomic_load_explicit(&pool->jobs[i].taken, memory_order_relaxed))
                    work_on(&pool->jobs[i], self->index);
            idle_since = 0;
        } else if (!wanted ||
                   linger(pool, &idle_since) > (pool->open_jobs ? AWAKE_DURING_JOB : AWAKE_BETWEEN_JOBS)) {
            atomic_store(&self->asleep, true);
            sem_wait(&self->alarm);
            idle_since = 0;
        }
    }
    return NULL;
}

irr_status irr_thread_start(pthread_t *thread, void *(*main)(void *), void *argument) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const int error = pthread_create(thread, NULL, main, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error ? irr_fail(IRR_ERROR_MEMORY, "cannot start a thread: %s", strerror(error)) : IRR_OK;
}

static irr_status start_workers(irr_pool *pool) {
    for (int i = 1; i < pool->threads; i++) {
        pool->workers[i] = (worker){.pool = pool, .index = i};
        sem_init(&pool->workers[i].alarm, 0, 0);
    }
    for (pool->started = 0; pool->started + 1 < pool->threads; pool->started++) {
        worker *next = &pool->workers[pool->started + 1];
        IRR_TRY(irr_thread_start(&next->thread, worker_main, next));
    }
    return IRR_OK;
}

static irr_status set_up(irr_pool *pool, int threads) {
    const int cores = threads == 1 ? 1 : irr_default_threads();
    pool->references = 1;
    pool->process = getpid();
    pool->threads = threads ? threads : (int)irr_min(cores, IRR_MAX_THREADS);
    pool->crowded = pool->threads > cores;
    pool->job_count = (int)irr_min(pool->threads, 32);
    pool->workers = irr_alloc_zeroed(pool->threads * (int64_t)sizeof(worker));
    pool->jobs = irr_alloc_zeroed(pool->job_count * (int64_t)sizeof(irr_job));
    pool->shares = irr_alloc_zeroed((int64_t)pool->job_count * pool->threads * (int64_t)sizeof(share));
    IRR_ALLOCATED(pool->workers && pool->jobs && pool->shares);
    for (int64_t i = 0; i < pool->job_count; i++) {
        pool->jobs[i].pool = pool;
        pool->jobs[i].shares = pool->shares + i * pool->threads;
    }
    return start_workers(pool);
}

irr_status irr_pool_create(int threads, irr_pool **pool) {
    if (pool)
        *pool = NULL;
    if (!pool || threads < 0 || threads > IRR_MAX_THREADS)
        return irr_fail(IRR_ERROR_ARGUMENT, "a pool has 0..%d threads, not %d", IRR_MAX_THREADS, threads);
    irr_pool *created = irr_alloc_zeroed(sizeof *created);
    IRR_ALLOCATED(created);
    const irr_status status = set_up(created, threads);
    if (status)
        irr_pool_free(created);
    else
        *pool = created;
    return status;
}

irr_pool *irr_pool_retain(irr_pool *pool) {
    if (pool)
        atomic_fetch_add(&pool->references, 1);
    return pool;
}

void irr_pool_free(irr_pool *pool) {
    if (!pool || atomic_fetch_sub(&pool->references, 1) != 1)
        return;
    atomic_store(&pool->stopping, true);
    for (int i = 1; i <= pool->started && pool->process == getpid(); i++) {
        sem_post(&pool->workers[i].alarm);
        pthread_join(pool->workers[i].thread, NULL);
        sem_destroy(&pool->workers[i].alarm);
    }
    irr_free(pool->workers);
    irr_free(pool->jobs);
    irr_free(pool->shares);
    irr_free(pool);
}

int irr_pool_threads(const irr_pool *pool) {
    return pool->threads;
}

/* A forked child has the pool's memory but none of its threads. The first caller there rebuilds it, and those
 * that come meanwhile work alone. If threads cannot be had, the callers do the missing ones' shares. */
static bool usable_in_this_process(irr_pool *pool) {
    const int self = getpid();
    int owner = atomic_load(&pool->process);
    if (owner == self)
        return true;
    if (owner == -self || !atomic_compare_exchange_strong(&pool->process, &owner, -self))
        return false;
    pool->open_jobs = 0;
    for (int i = 0; i < pool->job_count; i++)
        pool->jobs[i].taken = false;
    for (int i = 0; i < pool->job_count * pool->threads; i++)
        pool->shares[i].tiles = 0;
    (void)start_workers(pool);
    atomic_store(&pool->process, self);
    return true;
}

irr_job *irr_job_open(irr_pool *pool) {
    if (pool->threads == 1 || !usable_in_this_process(pool))
        return NULL;
    for (int i = 0; i < pool->job_count; i++)
        if (!atomic_exchange(&pool->jobs[i].taken, true)) {
            atomic_fetch_add(&pool->open_jobs, 1);
            return &pool->jobs[i];
        }
    return NULL;
}

void irr_job_close(irr_job *job) {
    if (job) {
        atomic_fetch_sub(&job->pool->open_jobs, 1);
        atomic_store(&job->taken, false);
    }
}

void irr_job_run(irr_job *job, int64_t count, int64_t grain, irr_tiles_fn *fn, void *argument) {
    IRR_ASSERT(count >= 0);
    grain = irr_max(grain, count / INT32_MAX + 1);
    const int64_t tiles = irr_ceil_div(count, grain);
    const int64_t sharers = job ? irr_min(free_workers(job->pool) + 1, tiles) : 1;
    if (sharers <= 1) {
        if (count > 0)
            fn(argument, 0, count, 0);
        return;
    }
    irr_pool *pool = job->pool;
    IRR_ASSERT(!job->unfinished); /* a tile cannot start a batch of its own */
    job->fn = fn;
    job->argument = argument;
    job->count = count;
    job->grain = grain;
    atomic_store_explicit(&job->unfinished, tiles, memory_order_relaxed);
    for (int64_t i = 0; i < sharers; i++) {
        const uint64_t begin = irr_ceil_div(tiles * i, sharers), end = irr_ceil_div(tiles * (i + 1), sharers);
        atomic_store_explicit(&job->shares[i].tiles, begin << 32 | end, memory_order_release);
    }
    atomic_fetch_add(&pool->batches, 1);
    for (int i = 1; i < sharers; i++)
        if (atomic_load(&pool->workers[i].asleep) && atomic_exchange(&pool->workers[i].asleep, false))
            sem_post(&pool->workers[i].alarm);
    work_on(job, 0);
    for (double since = 0; atomic_load(&job->unfinished);)
        linger(pool, &since);
}
