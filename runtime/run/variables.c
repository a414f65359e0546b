#include "runtime/run/variables.h"
#include <string.h>

/* A tensor in memory of its own. */
typedef struct content {
    bool set;
    irr_tensor tensor;
    irr_buffer memory;
} content;

/* A list with one link per variable, which are also in a search tree on the bits of their names' hashes.
 * Writes wait in `written`, so that a failed run changes nothing. */
struct irr_variables {
    struct irr_variables *next, *root, *branches[2];
    content current, written;
    char name[];
};

/* The place in the tree where the variable is, or belongs. */
static struct irr_variables **place_of(struct irr_variables **place, const char *name) {
    for (uint64_t path = irr_hash(0, name, strlen(name)); *place && strcmp((*place)->name, name) != 0;
         path >>= 1)
        place = &(*place)->branches[path & 1];
    return place;
}

static struct irr_variables *find(const irr_run *run, const char *name) {
    return run->variables ? *place_of(&run->variables->root, name) : NULL;
}

const irr_tensor *irr_variable_read(const irr_run *run, const char *name) {
    const struct irr_variables *variable = find(run, name);
    return variable && variable->current.set ? &variable->current.tensor : NULL;
}

irr_status irr_variable_write(irr_run *run, const char *name, const irr_tensor *tensor) {
    struct irr_variables *variable = find(run, name);
    if (!variable) {
        const size_t name_size = strlen(name) + 1;
        IRR_ALLOCATED(variable = irr_alloc_zeroed((int64_t)(sizeof *variable + name_size)));
        memcpy(variable->name, name, name_size);
        variable->next = run->variables;
        variable->root = run->variables ? run->variables->root : NULL;
        *place_of(&variable->root, name) = variable;
        run->variables = variable;
    }
    content *written = &variable->written;
    const int64_t bytes = irr_tensor_bytes(tensor);
    irr_buffer_trim(&written->memory, bytes);
    IRR_TRY(irr_buffer_reserve(&written->memory, &run->budget, bytes, 0));
    if (bytes)
        memcpy(written->memory.data, tensor->data, (size_t)bytes);
    written->set = true;
    written->tensor = *tensor;
    written->tensor.data = written->memory.data;
    return IRR_OK;
}

void irr_variables_settle(irr_run *run, bool commit) {
    for (struct irr_variables *variable = run->variables; variable; variable = variable->next) {
        if (commit && variable->written.set) {
            const content old = variable->current;
            variable->current = variable->written;
            variable->written = old;
        }
        variable->written.set = false;
    }
}

void irr_variables_clear(irr_run *run) {
    while (run->variables) {
        struct irr_variables *variable = run->variables;
        run->variables = variable->next;
        irr_buffer_free(&variable->current.memory);
        irr_buffer_free(&variable->written.memory);
        irr_free(variable);
    }
}
