/* Class names, one a line. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "cli/base/support.h"

typedef struct labels {
    text_list names;
    int first; /* the class of the first name */
} labels;

/* Reads UTF-8, or UTF-16 with a byte order mark. Lines that start with "# " are comments. */
bool labels_read(const char *path, text_list *names);

/* NULL if the class has no name. */
const char *label_of(const labels *self, int64_t class_id);

#endif
