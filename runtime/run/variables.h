/* Named tensors that a request keeps from one run to the next. What a run does to them takes effect only if
 * it succeeds. One plan treats a variable either as a plain tensor or as a cache. */
#ifndef IRR_RUNTIME_VARIABLES_H
#define IRR_RUNTIME_VARIABLES_H

#include "runtime/base/cache.h"
#include "runtime/run/run.h"

/* What an earlier successful run stored under this name, or NULL. The data of a cache is NULL. */
const irr_tensor *irr_variable_read(const irr_run *run, const char *name);

/* Copies that into memory of its type and shape. */
void irr_variable_copy(const irr_run *run, const char *name, void *data);

/* Copies a tensor as the variable's next value, plain and of this type. Fails as irr_tensor_copy() does. */
irr_status irr_variable_write(irr_run *run, const char *name, const irr_tensor *tensor, irr_type type);

/* The variable as a cache, which the run may extend; NULL if it has no value. */
irr_status irr_variable_open_cache(irr_run *run, const char *name, bool transposed, irr_cache **cache);

/* Takes over `made` as the variable's next value, or frees it. */
irr_status irr_variable_write_cache(irr_run *run, const char *name, irr_cache *made, irr_cache **cache);

/* Ends a run: its changes take effect, or are dropped. */
void irr_variables_settle(irr_run *run, bool commit);

/* Between runs: keeps at most `length` positions of an axis, or nothing. */
void irr_variable_trim(irr_run *run, const char *name, int axis, int64_t length);
void irr_variable_forget(irr_run *run, const char *name);
void irr_variables_clear(irr_run *run);

#endif
