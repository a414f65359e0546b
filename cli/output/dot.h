#ifndef CLI_DOT_H
#define CLI_DOT_H

#include "cli/base/support.h"

/* Prints a plan for Graphviz: edges are coloured by layout, and reorders stand out. */
void print_dot(const irr_report *report);

#endif
