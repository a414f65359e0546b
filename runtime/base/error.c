#include "runtime/base/error.h"
#include "runtime/base/sizes.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[IRR_MESSAGE_SIZE];

const char *irr_last_error(void) {
    return message;
}

/* Through a copy, because an argument may be the current message. */
void irr_error_set(const char *format, ...) {
    char text[IRR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void irr_error_prepend(const char *format, ...) {
    char prefix[IRR_MESSAGE_SIZE / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    irr_error_set("%s: %s", prefix, message);
}

irr_status irr_check_amount(const char *what, int64_t amount, int64_t limit, const char *option) {
    if (amount <= limit)
        return IRR_OK;
    return irr_fail(IRR_ERROR_LIMIT, "%s: %s%lld is above the limit of %lld (%s)", what,
                    amount >= IRR_TOO_LARGE ? "at least " : "", (long long)amount, (long long)limit, option);
}
