#include "cli/commands.h"
#include "cli/options/parse.h"

#include <errno.h>
#include <signal.h>

static command_table commands = {[RUN] = &run_command,
                                 [BENCH] = &bench_command,
                                 [INFO] = &info_command,
                                 [CHECK] = &check_command,
                                 [UPGRADE] = &upgrade_command};

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error, which is cleaned up after */
    irr_enable_amx();
    arguments args;
    arguments_parse(argc, argv, commands, &args);
    bool done = args.help || args.version || commands[args.command]->perform(&args);
    arguments_free(&args);
    if (fflush(stdout) != 0 || ferror(stdout))
        done = fail("cannot write to standard output: %s", strerror(errno));
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
