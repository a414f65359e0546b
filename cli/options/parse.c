#include "cli/options/parse.h"

#include "cli/base/files.h"
#include "cli/options/flags.h"
#include "cli/options/help.h"

#include <ctype.h>
#include <getopt.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, BARE_WORD = 1, FIRST_LONG_CODE = 256 };

#define usage_error(args, ...) (note(__VA_ARGS__), exit_with_hint(args))

_Noreturn static void exit_with_hint(const arguments *args) {
    const command *self = args->description;
    fprintf(stderr, "Usage: irrun %s %s\n`irrun %s --help` has the options and examples.\n", self->name,
            self->synopsis, self->name);
    exit(EXIT_USAGE);
}

/* Levenshtein's, between words cut to a sensible length. */
static int edit_distance(const char *a, const char *b) {
    int row[32], b_length = (int)strnlen(b, COUNT_OF(row) - 1);
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= b_length; j++) {
            int replaced = diagonal + (*a != b[j - 1]);
            int shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[b_length];
}

/* Without dashes and value. */
static short_text option_name(const char *word) {
    short_text name = printable(word + strspn(word, "-"));
    name.text[strcspn(name.text, "=")] = 0;
    return name;
}

/* Names the closest of `choices`, if one is close, and lists them all. */
_Noreturn static void reject_word(const char *what, const char *word, const char *dashes,
                                  const text_list *choices) {
    short_text bare = option_name(word);
    const char *closest = NULL;
    int least = strlen(bare.text) > 2 ? 3 : 1;
    for (int i = 0; i < choices->count; i++) {
        int distance = edit_distance(choices->items[i], bare.text);
        if (distance < least) {
            least = distance;
            closest = choices->items[i];
        }
    }
    if (closest)
        note("unknown %s '%s'; did you mean %s%s?", what, word, dashes, closest);
    else
        note("unknown %s '%s'", what, word);
    fprintf(stderr, "The %ss are:", what);
    for (int i = 0; i < choices->count; i++)
        fprintf(stderr, " %s%s", dashes, choices->items[i]);
    fputc('\n', stderr);
    exit(EXIT_USAGE);
}

_Noreturn static void reject_option(const arguments *args, const char *word) {
    const char *reason = args->command == BENCH ? why_flag_is_missing(option_name(word).text) : NULL;
    if (reason)
        usage_error(args, "benchmark_app's %.*s is not supported: %s", (int)strcspn(word, "="), word, reason);
    text_list names = {0};
    for (int i = 0; i < flag_count; i++)
        if (flag_applies(&flags[i], args->command) && flags[i].help)
            text_list_add(&names, flags[i].name);
    reject_word(format_text("%s option", args->description->name), word, "--", &names);
}

/* COMMAND_COUNT if the word is an option or a file, which implies `run`. */
static command_id find_command(command_table commands, const char *word) {
    for (int id = 0; id < COMMAND_COUNT; id++)
        if (strcmp(word, commands[id]->name) == 0)
            return id;
    if (word[0] == '-' || strpbrk(word, "./") || access(word, F_OK) == 0)
        return COMMAND_COUNT;
    text_list names = {0};
    for (int id = 0; id < COMMAND_COUNT; id++)
        text_list_add(&names, commands[id]->name);
    reject_word("command", word, "", &names);
}

/* A shell pattern after -i gives words without an option in front. */
static void take_bare_word(arguments *args, const char *word, bool is_last) {
    if (!args->network &&
        (args->inputs.count == 0 || ends_with(word, ".xml") || ends_with(word, ".onnx") || is_last))
        args->network = word;
    else if (args->inputs.count > 0)
        text_list_add(&args->inputs, word);
    else if (args->command == UPGRADE && !args->output)
        args->output = word;
    else
        usage_error(args, "unexpected argument '%s'%s", word,
                    ends_with(word, ".bin") ? "; weights follow -w"
                    : args->command == RUN  ? "; inputs follow -i"
                                            : "");
}

static const flag *flag_of_code(int code) {
    const flag *self = flags;
    while (code != self->letter && code != FIRST_LONG_CODE + (self - flags))
        self++;
    return self;
}

/* getopt would read an unknown -ip as -i p, and -op as any option that starts so. With one dash, a word that
 * looks like a name must be one in full; -j2 and -icat.png are a letter and its value. */
static bool is_misread(const struct option *long_options, int code, const char *word) {
    short_text name = option_name(word);
    if (word[1] == '-')
        return false;
    for (const struct option *each = long_options; each->name; each++)
        if (strcmp(each->name, name.text) == 0)
            return false;
    bool is_name = isalpha((unsigned char)name.text[1]) || name.text[1] == '_';
    return code >= FIRST_LONG_CODE || (is_name && !strpbrk(name.text, "./"));
}

static void take_option(arguments *args, const flag *self, const char *word, const char *value) {
    void *field = (char *)args + self->field;
    const char *earlier = self->kind == &text_value ? *(const char **)field : NULL;
    if (earlier && value && strcmp(earlier, value) != 0)
        usage_error(args, "--%s takes one value, but is given '%s' and '%s'", self->name, earlier, value);
    if (!self->kind->parse(self, value, field))
        usage_error(args, "%.*s takes %s, not '%s'", (int)strcspn(word, "="), word,
                    self->kind->expected ? self->kind->expected : self->value, value);
}

/* The caller frees the result. */
static struct option *list_options(command_id id, char *letters) {
    struct option *options = allocate(flag_count + flag_alias_count + 1, sizeof *options), *next = options;
    for (int i = 0; i < flag_count; i++) {
        const flag *self = &flags[i];
        if (!flag_applies(self, id))
            continue;
        int value = self->value               ? required_argument
                    : self->kind->takes_truth ? optional_argument
                                              : no_argument;
        *next++ = (struct option){self->name, value, NULL, FIRST_LONG_CODE + i};
        for (int k = 0; k < flag_alias_count; k++)
            if (strcmp(flag_aliases[k].name, self->name) == 0)
                *next++ = (struct option){flag_aliases[k].alias, value, NULL, FIRST_LONG_CODE + i};
        if (self->letter)
            sprintf(letters + strlen(letters), "%c%s", self->letter, self->value ? ":" : "");
    }
    return options;
}

static void parse_options(int argc, char **argv, arguments *args) {
    char letters[64] = "-:"; /* bare words come in order, and getopt prints nothing */
    struct option *long_options = list_options(args->command, letters);
    for (int code, at = 1; (code = getopt_long_only(argc, argv, letters, long_options, NULL)) != -1;
         at = optind) {
        if (code == BARE_WORD) {
            take_bare_word(args, optarg, optind == argc);
            continue;
        }
        if (code == '?' || is_misread(long_options, code, argv[at]))
            reject_option(args, argv[at]);
        if (code == ':')
            usage_error(args, "%s needs a value", argv[at]);
        const flag *self = flag_of_code(code);
        bool truth_follows =
            self->kind->takes_truth && !optarg && optind < argc && is_truth_word(argv[optind]);
        take_option(args, self, argv[at], truth_follows ? argv[optind++] : optarg);
    }
    for (; optind < argc; optind++) /* after "--" */
        take_bare_word(args, argv[optind], optind + 1 == argc);
    free(long_options);
}

static bool is_known_output(const char *path) {
    return ends_with(path, ".npy") || is_drawing_name(path) || is_folder(path) ||
           !strchr(base_name(path), '.');
}

static void check_combination(const arguments *args) {
    if (!args->network)
        usage_error(args, "no network is given");
    if (args->command == UPGRADE && !args->output)
        usage_error(args, "no name is given for the new file");
    if (args->command == RUN && args->output && !is_known_output(args->output))
        usage_error(args, "-o takes DIR/, FILE.npy, FILE.png or FILE.jpg, not '%s'", args->output);
    if (args->command == RUN && args->inputs.count == 0)
        usage_error(args, "no input is given; `irrun info` lists those of the network");
    if (args->dot && args->json)
        usage_error(args, "give --dot or --json, not both");
    if (args->csv && args->json)
        usage_error(args, "give --csv or --json, not both");
    if (args->weights && args->random_weights)
        usage_error(args, "give -w or --random-weights, not both");
    if (args->output_scale > 0 && !draws_output(args))
        usage_error(args, "--output-scale acts only on -o FILE.png or FILE.jpg");
    if (gives_setting(args, "first_label") && !args->labels)
        usage_error(args, "--first-label needs --labels");
}

void arguments_parse(int argc, char **argv, command_table commands, arguments *args) {
    if (argc < 2) {
        print_overview(commands, stderr);
        exit(EXIT_USAGE);
    }
    arguments_init(args);
    args->help = strcmp(argv[1], "help") == 0;
    int skipped = args->help;
    command_id named = skipped + 1 < argc ? find_command(commands, argv[skipped + 1]) : COMMAND_COUNT;
    if (named != COMMAND_COUNT) {
        args->command = named;
        skipped++;
    }
    args->description = commands[args->command];
    parse_options(argc - skipped, argv + skipped, args);
    if (args->version)
        printf("irrun %s\n", irr_version());
    else if (args->help && named == COMMAND_COUNT && !args->network)
        print_overview(commands, stdout);
    else if (args->help)
        print_command_help(commands, args->command);
    else
        check_combination(args);
}
