#include "cli/options/help.h"

#include "cli/options/flags.h"

void print_overview(command_table commands, FILE *stream) {
    fputs("irrun runs Inference Engine and OpenVINO IR networks, of any version, on the CPU.\n\nUsage:\n",
          stream);
    for (int id = 0; id < COMMAND_COUNT; id++)
        fprintf(stream, "  irrun %-7s %s\n      %s\n", commands[id]->name, commands[id]->synopsis,
                commands[id]->summary);
    fputs("\n`irrun NET.xml ...` means run, and NET may be an .onnx file.\n`irrun COMMAND --help` lists a "
          "command's options.\n\nExamples:\n",
          stream);
    for (int id = 0; id < COMMAND_COUNT; id++)
        fprintf(stream, "%.*s\n", (int)strcspn(commands[id]->examples, "\n"), commands[id]->examples);
}

static void print_flag(const flag *self) {
    enum { HELP_COLUMN = 30 };
    int width = self->letter ? printf("  -%c, ", self->letter) : printf("      ");
    width += printf("--%s %s", self->name, self->value ? self->value : "");
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", self->help);
}

void print_command_help(command_table commands, command_id id) {
    const command *self = commands[id];
    printf("Usage: irrun %s %s\n\n%s\n\nOptions, with one dash or two:\n", self->name, self->synopsis,
           self->summary);
    for (int i = 0; i < flag_count; i++)
        if (flag_applies(&flags[i], id) && flags[i].help)
            print_flag(&flags[i]);
    printf("\nExamples:\n%s\nExit status: 0 success, 1 bad file or failed check, 2 wrong usage.\n",
           self->examples);
}
