#include "runtime/base/budget.h"

static int64_t total_with(const irr_budget *budget, int64_t bytes) {
    return irr_size_add(irr_size_add(*budget->plan_bytes + budget->held, budget->expected), bytes);
}

static irr_status check(const irr_budget *budget, int64_t total, const char *what) {
    return irr_check_amount(what, total, budget->limit, "IRR_OPTION_MAX_MEMORY");
}

bool irr_budget_has_room(const irr_budget *budget, int64_t bytes) {
    return total_with(budget, bytes) <= budget->limit;
}

irr_status irr_budget_check(const irr_budget *budget, int64_t bytes) {
    return check(budget, total_with(budget, bytes), "bytes of memory in all");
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
    const irr_status limit = check(budget, budget->refused, irr_last_error());
    return limit ? limit : status;
}
