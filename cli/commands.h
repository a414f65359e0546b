/* The commands, each in a file of its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options/arguments.h"

extern const command run_command, bench_command, info_command, check_command, upgrade_command;

#endif
