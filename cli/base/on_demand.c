#include "cli/base/on_demand.h"

#include <dlfcn.h>
#include <pthread.h>

static bool load(const char *library, const char *const *names, void **functions) {
    int count = 0;
    while (names[count])
        count++;
    if (functions[count - 1])
        return true;
    void *handle = dlopen(library, RTLD_NOW);
    for (int i = 0; handle && i < count; i++)
        if (!(functions[i] = dlsym(handle, names[i])))
            return false;
    return handle;
}

bool load_on_demand(const char *path, const char *library, const char *const *names, void *functions) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = load(library, names, functions);
    pthread_mutex_unlock(&lock);
    return loaded || fail("%s: this format needs %s: %s", path, library, dlerror());
}
