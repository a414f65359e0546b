#include "runtime/base/budget.h"
#include <string.h>

static int64_t total_with(const irr_budget *budget, int64_t bytes) {
    return irr_size_add(irr_size_add(*budget->plan_bytes + budget->held, budget->expected), bytes);
}

bool irr_budget_has_room(const irr_budget *budget, int64_t bytes) {
    return total_with(budget, bytes) <= irr_options_get(budget->options, IRR_OPTION_MAX_MEMORY);
}

irr_status irr_budget_check(const irr_budget *budget, int64_t bytes) {
    return irr_check_limit(budget->options, IRR_OPTION_MAX_MEMORY, total_with(budget, bytes),
                           "bytes of memory in all");
}

irr_status irr_budget_take(irr_budget *budget, int64_t bytes) {
    IRR_TRY(irr_budget_check(budget, bytes));
    budget->held += bytes;
    return IRR_OK;
}

bool irr_budget_admits(irr_budget *budget, int64_t bytes) {
    if (irr_budget_take(budget, bytes) == IRR_OK)
        return true;
    budget->refused = total_with(budget, bytes);
    return false;
}

irr_status irr_budget_explain(const irr_budget *budget, irr_status status) {
    if (status != IRR_ERROR_MEMORY)
        return status;
    const irr_status limit =
        irr_check_limit(budget->options, IRR_OPTION_MAX_MEMORY, budget->refused, irr_last_error());
    return limit ? limit : status;
}

irr_status irr_buffer_reserve(irr_buffer *buffer, irr_budget *budget, int64_t bytes, int64_t keep) {
    if (bytes > buffer->size) {
        IRR_TRY(irr_budget_take(budget, bytes - buffer->size));
        buffer->size = bytes;
        buffer->budget = budget;
    }
    if (buffer->data && bytes <= buffer->capacity)
        return IRR_OK;
    /* One that is being appended to gets spare room, which takes no memory until it is used. */
    const int64_t capacity = keep > 0 ? irr_max(bytes, irr_size_mul(buffer->capacity, 2)) : bytes;
    void *data = irr_alloc(capacity);
    if (!data)
        return irr_fail(IRR_ERROR_MEMORY, "out of memory (%lld bytes)", (long long)capacity);
    if (buffer->data && keep > 0)
        memcpy(data, buffer->data, (size_t)irr_min(keep, buffer->capacity));
    irr_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return IRR_OK;
}

void irr_buffer_free(irr_buffer *buffer) {
    if (buffer->budget)
        buffer->budget->held -= buffer->size;
    irr_free(buffer->data);
    *buffer = (irr_buffer){0};
}

void irr_buffer_trim(irr_buffer *buffer, int64_t needed) {
    if (irr_is_oversized(buffer->capacity, needed))
        irr_buffer_free(buffer);
}
