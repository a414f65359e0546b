/* Text handling that does not depend on the locale. */
#ifndef IRR_RUNTIME_TEXT_H
#define IRR_RUNTIME_TEXT_H

#include <stdbool.h>
#include <stddef.h>

static inline int irr_ascii_lower(int c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Whether the first `length` characters are equal but for ASCII letter case. One text must be that long. */
static inline bool irr_equal_ignoring_case(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (irr_ascii_lower(a[i]) != irr_ascii_lower(b[i]))
            return false;
    return true;
}

#endif
