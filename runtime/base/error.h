/* Failure reporting: a status travels up the stack, its message waits in thread-local storage. */
#ifndef IRR_RUNTIME_ERROR_H
#define IRR_RUNTIME_ERROR_H

#include <assert.h>
#include <irrun/irrun.h>

#define IRR_MESSAGE_SIZE 2048
#define IRR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Not a failure: a shape rule needs the value of an input that only a run can give. Never reaches callers. */
#define IRR_DEFERRED ((irr_status)15)

#define IRR_TRY(expression)                                                                                  \
    do {                                                                                                     \
        irr_status try_status = (expression);                                                                \
        if (try_status != IRR_OK)                                                                            \
            return try_status;                                                                               \
    } while (0)

/* Returns IRR_ERROR_INVALID with this message unless the condition holds. */
#define IRR_REQUIRE(condition, ...)                                                                          \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return irr_fail(IRR_ERROR_INVALID, __VA_ARGS__);                                                 \
    } while (0)

/* Returns IRR_ERROR_MEMORY if the allocation gave NULL. */
#define IRR_ALLOCATED(pointer)                                                                               \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return irr_fail(IRR_ERROR_MEMORY, "out of memory");                                              \
    } while (0)

/* For what only a bug of the library can make false; bad input gets a status. Builds without IRRUN_ASSERTS
 * define NDEBUG, and then the condition is compiled but never evaluated. */
#ifdef NDEBUG
#define IRR_ASSERT(condition) ((void)sizeof(!(condition)))
#else
#define IRR_ASSERT(condition) assert(condition)
#endif

/* Sets the message and yields `status`. Give the cause only: callers prepend the layer and the file. */
#define irr_fail(status, ...) (irr_error_set(__VA_ARGS__), (irr_status)(status))

void irr_error_set(const char *format, ...) IRR_PRINTF(1);

/* Puts "<text>: " in front of the message. */
void irr_error_prepend(const char *format, ...) IRR_PRINTF(1);

/* Fails with IRR_ERROR_LIMIT, naming `what` and the option, if `amount` is above `limit`. */
irr_status irr_check_amount(const char *what, int64_t amount, int64_t limit, const char *option);

#endif
