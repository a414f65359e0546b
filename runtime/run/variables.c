#include "runtime/run/variables.h"
#include <string.h>

/* A tensor in memory of its own. While a run extends a cache, `tensor` keeps the shape from before. */
typedef struct content {
    bool set, paged;
    irr_tensor tensor;
    irr_buffer memory;
    irr_cache cache;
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

void irr_variable_copy(const irr_run *run, const char *name, void *data) {
    const content *current = &find(run, name)->current;
    if (current->paged)
        irr_cache_to_tensor(&current->cache, data);
    else if (irr_tensor_count(&current->tensor))
        memcpy(data, current->tensor.data, (size_t)irr_tensor_bytes(&current->tensor));
}

static irr_status find_or_add(irr_run *run, const char *name, struct irr_variables **found) {
    if ((*found = find(run, name)))
        return IRR_OK;
    const size_t name_size = strlen(name) + 1;
    struct irr_variables *variable = *found = irr_alloc_zeroed((int64_t)(sizeof *variable + name_size));
    IRR_ALLOCATED(variable);
    memcpy(variable->name, name, name_size);
    variable->next = run->variables;
    variable->root = run->variables ? run->variables->root : NULL;
    *place_of(&variable->root, name) = variable;
    run->variables = variable;
    return IRR_OK;
}

/* Plain memory stays, for the next write. */
static void unset(content *self) {
    if (self->paged)
        irr_cache_free(&self->cache);
    self->set = self->paged = false;
}

static void set_cache(content *self, const irr_cache *cache) {
    unset(self);
    irr_buffer_free(&self->memory);
    *self = (content){true, true, irr_cache_tensor(cache), .cache = *cache};
}

irr_status irr_variable_write(irr_run *run, const char *name, const irr_tensor *tensor, irr_type type) {
    struct irr_variables *variable;
    IRR_TRY(find_or_add(run, name, &variable));
    content *written = &variable->written;
    written->tensor = *tensor;
    written->tensor.type = type;
    written->tensor.layout = IRR_PLAIN;
    const int64_t bytes = irr_tensor_bytes(&written->tensor);
    irr_buffer_trim(&written->memory, bytes);
    IRR_TRY(irr_buffer_reserve(&written->memory, &run->budget, bytes, 0));
    written->tensor.data = written->memory.data;
    if (tensor->type != type || tensor->layout != IRR_PLAIN)
        IRR_TRY(irr_tensor_copy(tensor, &written->tensor));
    else if (bytes)
        memcpy(written->memory.data, tensor->data, (size_t)bytes);
    written->set = true;
    return IRR_OK;
}

irr_status irr_variable_open_cache(irr_run *run, const char *name, bool transposed, irr_cache **cache) {
    struct irr_variables *variable = find(run, name);
    *cache = variable && variable->current.set ? &variable->current.cache : NULL;
    if (*cache && !variable->current.paged) {
        irr_cache made;
        IRR_TRY(irr_cache_from_tensor(&variable->current.tensor, transposed, &run->budget, &made));
        set_cache(&variable->current, &made);
    }
    return IRR_OK;
}

irr_status irr_variable_write_cache(irr_run *run, const char *name, irr_cache *made, irr_cache **cache) {
    struct irr_variables *variable;
    const irr_status status = find_or_add(run, name, &variable);
    if (status) {
        irr_cache_free(made);
        return status;
    }
    set_cache(&variable->written, made);
    *cache = &variable->written.cache;
    return IRR_OK;
}

void irr_variables_settle(irr_run *run, bool commit) {
    for (struct irr_variables *variable = run->variables; variable; variable = variable->next) {
        content *current = &variable->current;
        if (commit && variable->written.set) {
            const content old = *current;
            *current = variable->written;
            variable->written = old;
        }
        unset(&variable->written);
        if (current->paged && commit)
            current->tensor.dims[2] = current->cache.length;
        else if (current->paged)
            irr_cache_cut(&current->cache, current->tensor.dims[2]);
    }
}

void irr_variable_trim(irr_run *run, const char *name, int axis, int64_t length) {
    content *current = &find(run, name)->current;
    irr_tensor *tensor = &current->tensor;
    const int64_t old_length = tensor->dims[axis];
    if (length >= old_length)
        return;
    tensor->dims[axis] = length;
    if (current->paged) {
        current->cache.length = length;
        return;
    }
    const int64_t item = irr_dims_product(tensor->dims, axis + 1, tensor->rank) * irr_type_size(tensor->type);
    for (int64_t i = 1; item && i < irr_dims_product(tensor->dims, 0, axis); i++)
        memmove((char *)tensor->data + i * length * item, (char *)tensor->data + i * old_length * item,
                (size_t)(length * item));
}

static void empty(struct irr_variables *variable) {
    unset(&variable->current);
    unset(&variable->written);
    irr_buffer_free(&variable->current.memory);
    irr_buffer_free(&variable->written.memory);
}

void irr_variable_forget(irr_run *run, const char *name) {
    struct irr_variables *variable = find(run, name);
    if (variable)
        empty(variable);
}

void irr_variables_clear(irr_run *run) {
    while (run->variables) {
        struct irr_variables *variable = run->variables;
        run->variables = variable->next;
        empty(variable);
        irr_free(variable);
    }
}
