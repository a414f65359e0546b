#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/options/arguments.h"

void print_overview(command_table commands, FILE *stream);
void print_command_help(command_table commands, command_id id);

#endif
