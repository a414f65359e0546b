#include "cli/base/files.h"
#include "cli/commands.h"
#include "cli/options/parse.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>

static command_table commands = {[RUN] = &run_command,
                                 [BENCH] = &bench_command,
                                 [INFO] = &info_command,
                                 [CHECK] = &check_command,
                                 [UPGRADE] = &upgrade_command};

/* These commands take a model's folder for the network in it. */
static bool find_network(arguments *args) {
    if (args->command > UPGRADE || !is_folder(args->network))
        return true;
    const char *folder = args->network;
    args->network = args->network_in_folder = allocate(PATH_MAX, 1);
    return succeeded(irr_find_network(folder, args->network_in_folder, PATH_MAX));
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error, which is cleaned up after */
    irr_enable_amx();
    arguments args;
    arguments_parse(argc, argv, commands, &args);
    bool done = args.help || args.version || (find_network(&args) && commands[args.command]->perform(&args));
    arguments_free(&args);
    if (fflush(stdout) != 0 || ferror(stdout))
        done = fail("cannot write to standard output: %s", strerror(errno));
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
