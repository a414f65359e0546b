#include "runtime/api/background.h"
#include <stdio.h>
#include <time.h>
#include <unistd.h>

typedef struct irr_background {
    pthread_t thread;
    pid_t process;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool pending; /* started, and not yet taken up */
    bool working; /* in a run or its callback */
    bool stopping;
    bool orphaned; /* its own callback freed the request, which this thread does when it ends */
    irr_execute_fn *execute;
    irr_done_fn *done;
    void *user;
    irr_status status;
    char message[IRR_MESSAGE_SIZE];
} irr_background;

static void retire(irr_background *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->mutex);
    self->process = 0;
}

static void *background_main(void *argument) {
    irr_request *request = argument;
    irr_background *self = request->background;
    pthread_mutex_lock(&self->mutex);
    while (self->pending || !self->stopping) {
        if (!self->pending) {
            pthread_cond_wait(&self->changed, &self->mutex);
            continue;
        }
        irr_done_fn *done = self->done;
        void *user = self->user;
        self->pending = false;
        self->working = true;
        pthread_mutex_unlock(&self->mutex);
        self->status = self->execute(request);
        snprintf(self->message, sizeof self->message, "%s", self->status ? irr_last_error() : "");
        if (done)
            done(request, self->status, user);
        pthread_mutex_lock(&self->mutex);
        self->working = false;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->mutex);
    if (self->orphaned) {
        pthread_detach(pthread_self());
        retire(self);
        irr_request_free(request);
    }
    return NULL;
}

/* A forked child has no such thread. */
static bool alive(const irr_background *self) {
    return self && self->process == getpid();
}

static bool in_callback(const irr_background *self) {
    return pthread_equal(self->thread, pthread_self());
}

bool irr_background_busy(irr_background *background) {
    if (!alive(background))
        return false;
    pthread_mutex_lock(&background->mutex);
    const bool busy = background->pending || (background->working && !in_callback(background));
    pthread_mutex_unlock(&background->mutex);
    return busy;
}

static irr_status start_thread(irr_request *request, irr_execute_fn *execute) {
    if (!request->background)
        IRR_ALLOCATED(request->background = IRR_NEW(&request->region, irr_background, 1));
    irr_background *self = request->background;
    *self = (irr_background){.process = getpid(), .execute = execute};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&self->mutex, NULL);
    const irr_status status = irr_thread_start(&self->thread, background_main, request);
    if (status)
        self->process = 0;
    return status;
}

irr_status irr_background_start(irr_request *request, irr_execute_fn *execute, irr_done_fn *done,
                                void *user) {
    if (!alive(request->background))
        IRR_TRY(start_thread(request, execute));
    irr_background *self = request->background;
    pthread_mutex_lock(&self->mutex);
    const bool stopping = self->stopping;
    if (!stopping) {
        atomic_store(&request->run.cancelled, false);
        self->done = done;
        self->user = user;
        self->pending = true;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->mutex);
    return stopping ? irr_fail(IRR_ERROR_CANCELLED, "the request is being freed") : IRR_OK;
}

irr_status irr_request_wait(irr_request *request, int64_t timeout_ms) {
    if (!request || !alive(request->background) || in_callback(request->background))
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "irr_request_wait: no run was started, or this is its own callback");
    irr_background *self = request->background;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    const int64_t nanoseconds = deadline.tv_nsec + irr_clamp(timeout_ms, 0, INT32_MAX) * 1000000;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    pthread_mutex_lock(&self->mutex);
    for (int late = 0; (self->pending || self->working) && !late;)
        late = timeout_ms < 0 ? pthread_cond_wait(&self->changed, &self->mutex)
                              : pthread_cond_timedwait(&self->changed, &self->mutex, &deadline);
    const bool busy = self->pending || self->working;
    const irr_status status = busy ? IRR_ERROR_BUSY : self->status;
    if (status)
        irr_error_set("%s", busy ? "the request is still running" : self->message);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

bool irr_background_stop(irr_request *request) {
    irr_background *self = request->background;
    if (!alive(self))
        return true;
    pthread_mutex_lock(&self->mutex);
    const bool own_thread = self->orphaned = in_callback(self);
    self->stopping = true;
    self->pending &= !own_thread;
    atomic_store(&request->run.cancelled, true);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    if (own_thread)
        return false;
    pthread_join(self->thread, NULL);
    retire(self);
    return true;
}
