/* From the words of the command line to its arguments. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "cli/options/arguments.h"

/* Answers --help and --version itself. Wrong usage ends the program with status 2. */
void arguments_parse(int argc, char **argv, command_table commands, arguments *args);

#endif
