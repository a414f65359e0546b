/* Findings as the rows of --csv. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "cli/output/meaning.h"

void print_table_header(void);
void print_table_rows(const char *file, const meaning *output);

#endif
