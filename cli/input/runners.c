#include "cli/input/runners.h"

enum {
    MOST_LANES = 16,      /* each holds a decoded picture */
    JOBS_PER_REQUEST = 4, /* with fewer, cores would idle for too much of the time at the end */
    SHARE_OF_MEMORY = 4   /* the requests' arenas take at most one part in this many of the limit */
};

static int least(int64_t a, int64_t b) {
    return (int)(a < b ? a : b);
}

static bool has_static_inputs(const irr_network *network) {
    for (int i = 0; i < irr_network_input_count(network); i++)
        if (irr_tensor_count(&irr_network_input(network, i)->tensor) < 0)
            return false;
    return true;
}

static int requests_within_memory(const arguments *args, const irr_plan *plan, int wanted) {
    irr_report *report;
    if (wanted == 1 || irr_plan_report(plan, &report) != IRR_OK)
        return 1;
    int64_t room = irr_options_get(args->options, IRR_OPTION_MAX_MEMORY) / SHARE_OF_MEMORY;
    int count = least(wanted, room / (irr_report_arena_bytes(report) + 1));
    irr_report_free(report);
    return count > 1 ? count : 1;
}

static bool plan_for(const arguments *args, const irr_network *network, int threads, runners *self) {
    irr_plan_free(self->plan);
    self->plan = NULL;
    /* Each request brings the thread that runs it, so the pool gets only the rest. */
    return succeeded(irr_options_set(args->options, IRR_OPTION_THREADS, threads - self->count + 1)) &&
           succeeded(irr_plan_create(network, args->options, &self->plan));
}

/* Cores get most done if each has a file to itself. Where the files are few, or set the shapes and so the
 * memory, one request takes all cores, and a second lane decodes the next file meanwhile. */
bool runners_create(const arguments *args, const irr_network *network, int job_count, runners *self) {
    int threads = args->threads ? args->threads : irr_default_threads();
    int wanted = least(least(threads, MOST_LANES), job_count / JOBS_PER_REQUEST);
    self->count = wanted = wanted > 1 && has_static_inputs(network) ? wanted : 1;
    if (!plan_for(args, network, threads, self))
        return false;
    self->count = requests_within_memory(args, self->plan, wanted);
    if (self->count < wanted && !plan_for(args, network, threads, self))
        return false;
    self->lanes = self->count > 1 ? self->count : least(least(threads, job_count), 2);
    self->items = allocate(self->count, sizeof *self->items);
    for (int i = 0; i < self->count; i++) {
        self->items[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        if (!succeeded(irr_request_create(self->plan, &self->items[i].request)))
            return false;
    }
    return true;
}

void runners_free(runners *self) {
    for (int i = 0; self->items && i < self->count; i++)
        irr_request_free(self->items[i].request);
    free(self->items);
    irr_plan_free(self->plan);
}
