/* Class names, one a line. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "cli/base/support.h"

/* Reads UTF-8, or UTF-16 with a byte order mark. Lines that start with "# " are comments. */
bool labels_read(const char *path, text_list *names);

#endif
