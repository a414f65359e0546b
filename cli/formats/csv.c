#include "cli/formats/csv.h"

#include "cli/formats/json.h"

#include <unistd.h>

/* Spreadsheets drop blanks in front of a formula. Many split at semicolons or tabs, whatever the quotes. */
static bool starts_formula(const char *text) {
    text += strspn(text, " \t\r\n\"");
    return *text && strchr("=+-@", *text);
}

void print_csv_text(const char *text) {
    if (!text)
        return;
    char *copy = checked(strdup(text));
    make_utf8(copy);
    if (isatty(STDOUT_FILENO))
        replace_controls(copy, ' ');
    fputs(starts_formula(copy) || *copy == '\t' || *copy == '\r' ? "\"'" : "\"", stdout);
    for (const char *c = copy; *c; c++) {
        putchar(*c);
        if (*c == '"')
            putchar('"');
        else if (strchr(";\t\r\n", *c) && starts_formula(c + 1))
            putchar('\'');
    }
    putchar('"');
    free(copy);
}
