/* CSV, as RFC 4180 has it. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "cli/base/support.h"

/* A field in UTF-8, which a spreadsheet takes as text and never as a formula. NULL gives an empty one. */
void print_csv_text(const char *text);

#endif
