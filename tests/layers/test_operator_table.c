/* docs/operators.md is what the registry and the readers' rules say. With --print, this prints that page. */
#include "layers/registry.h"
#include "parser/legacy/format.h"
#include "parser/onnx/rules/rules.h"
#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_TYPES = 1024, LINE_WIDTH = 110 };

static int compare_ops(const void *a, const void *b) {
    return strcasecmp(((const irr_op *)a)->type, ((const irr_op *)b)->type);
}

static int compare_names(const void *a, const void *b) {
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static void print_range(FILE *page, int low, int high) {
    if (high == IRR_MANY)
        fprintf(page, " %d or more |", low);
    else if (high > low)
        fprintf(page, " %d to %d |", low, high);
    else
        fprintf(page, " %d |", low);
}

static void print_modern_types(FILE *page) {
    static irr_op ops[MOST_TYPES];
    int count = 0;
    for (const irr_op *op; count < MOST_TYPES && (op = irr_op_at(count));)
        ops[count++] = *op;
    qsort(ops, count, sizeof *ops, compare_ops);
    fprintf(page,
            "## IR v10 and v11\n\n"
            "Beside Parameter, Const and Result there are %d types. Each has a plain reference loop. "
            "[Layers](layers.md)\n"
            "has their edge cases, and [Architecture](architecture.md#kernels) their faster kernels.\n\n"
            "| Type | Inputs | Outputs |\n|---|---|---|\n",
            count);
    for (const irr_op *op = ops; op < ops + count; op++) {
        fprintf(page, "| %s |", op->type);
        print_range(page, op->min_inputs, op->max_inputs);
        print_range(page,
                    op->min_outputs < 0 ? 0
                    : op->min_outputs   ? op->min_outputs
                                        : 1,
                    op->max_outputs ? op->max_outputs : 1);
        fputc('\n', page);
    }
}

static void print_names(FILE *page, const char **names, int count) {
    qsort(names, count, sizeof *names, compare_names);
    for (int i = 0, column = 0; i < count; i++) {
        column += fprintf(page, "%s%c", names[i], i + 1 < count ? ',' : '.');
        bool full = i + 1 == count || column + strlen(names[i + 1]) + 2 > LINE_WIDTH;
        fputc(full ? '\n' : ' ', page);
        column = full ? 0 : column + 1;
    }
}

static void print_legacy_types(FILE *page) {
    static const char *names[MOST_TYPES];
    int count = 0;
    for (const irr_legacy_rule *rule; count < MOST_TYPES && (rule = irr_legacy_rule_at(count));)
        names[count++] = rule->type;
    fputs(
        "\n## IR v2 to v7\n\nThese types, in any letter case, are [lowered](formats.md) to those above.\n\n",
        page);
    print_names(page, names, count);
}

static void print_onnx_types(FILE *page, const char *heading, const char *domain) {
    static const char *names[MOST_TYPES];
    int count = 0;
    for (const irr_onnx_rule *const *family = irr_onnx_rules; *family; family++)
        for (const irr_onnx_rule *rule = *family; rule->type && count < MOST_TYPES; rule++)
            if (!strncmp(rule->type, domain, strlen(domain)) && !strchr(rule->type + strlen(domain), '.'))
                names[count++] = rule->type + strlen(domain);
    fputs(heading, page);
    print_names(page, names, count);
}

static void print_page(FILE *page) {
    fputs("# Operators\n\n`./dev format` generates this page from the library. `irrun info NET.xml` lists "
          "the types "
          "of a\nnetwork that are not here.\n\n",
          page);
    print_modern_types(page);
    print_legacy_types(page);
    print_onnx_types(page, "\n## ONNX\n\nThese are [lowered](onnx.md) too.\n\n", "");
    print_onnx_types(page, "\nAnd of ONNX Runtime's domain, `com.microsoft`:\n\n", MICROSOFT);
}

static void the_page_is_up_to_date(void **state) {
    (void)state;
    static char expected[1 << 16], found[1 << 16];
    FILE *page = fmemopen(expected, sizeof expected, "w"), *file = fopen("docs/operators.md", "r");
    assert_non_null(page);
    assert_non_null(file);
    print_page(page);
    assert_true(fread(found, 1, sizeof found - 1, file) > 0);
    fclose(page);
    fclose(file);
    if (strcmp(expected, found) != 0)
        fail_msg("docs/operators.md is out of date: run ./dev format");
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--print") == 0) {
        print_page(stdout);
        return 0;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_is_up_to_date)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
