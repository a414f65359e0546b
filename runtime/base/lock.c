#include "runtime/base/lock.h"
#include <sched.h>
#include <unistd.h>

bool irr_lock_take(irr_lock *lock) {
    const int self = getpid();
    for (int owner; (owner = atomic_load(&lock->process)) != self; sched_yield()) {
        if (owner == -self || !atomic_compare_exchange_strong(&lock->process, &owner, -self))
            continue;
        const bool abandoned = owner < 0 || (owner > 0 && pthread_mutex_trylock(&lock->mutex) != 0);
        if (abandoned || !owner) {
            pthread_mutex_init(&lock->mutex, NULL);
            pthread_mutex_lock(&lock->mutex);
        }
        atomic_store(&lock->process, self);
        return abandoned;
    }
    pthread_mutex_lock(&lock->mutex);
    return false;
}

void irr_lock_give(irr_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}
