/* A mutex that a forked child can take, although another thread of its parent held it. */
#ifndef IRR_RUNTIME_LOCK_H
#define IRR_RUNTIME_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Zero-initialise it. It needs no release. */
typedef struct irr_lock {
    atomic_int process; /* whose threads use `mutex`; negated while one of them sets it up */
    pthread_mutex_t mutex;
} irr_lock;

/* Returns true, once, if the process was forked while the lock was held. What it guards may then be half
 * changed, and the caller puts that right or gives it up. */
bool irr_lock_take(irr_lock *lock);
void irr_lock_give(irr_lock *lock);

#endif
