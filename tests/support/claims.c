/* Claims on a plan, such as "y.kernel=direct": checking them, and forcing them. */
#include "tests/support/internal.h"

typedef struct claim {
    test_word subject, property, value; /* the property is empty in a count of nodes */
} claim;

static claim read_claim(const char **text) {
    claim read = {.subject = test_read_until(text, ".=")};
    if (test_accept(text, "."))
        read.property = test_read_until(text, "=");
    test_expect(text, "=");
    if (**text != ' ')
        read.value = test_read_until(text, "");
    return read;
}

static bool is(const test_word *word, const char *text) {
    return strcmp(word->text, text) == 0;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void test_force(irr_options *options, const char *claims) {
    while (claims && !test_at_end(&claims)) {
        const claim forced = read_claim(&claims);
        const char *layer = forced.subject.text, *value = forced.value.text;
        if (is(&forced.property, "kernel"))
            assert_ok(irr_options_force_kernel(options, layer, value));
        else if (is(&forced.property, "layout"))
            assert_ok(irr_options_force_layout(options, layer, test_layout_named(value)));
        else
            TEST_FAIL("cannot force '%s'", forced.property.text);
    }
}

static bool offers_layouts(const irr_node_info *node, const char *layouts) {
    for (int i = 0; i < node->offer_count; i++) {
        const test_word layout = test_read_until(&layouts, ",");
        if (!*layout.text || !starts_with(irr_layout_name(node->offers[i]->output_layout), layout.text))
            return false;
        test_accept(&layouts, ",");
    }
    return test_at_end(&layouts);
}

static bool holds_for_node(const irr_node_info *node, const claim *c) {
    if (is(&c->property, "kernel"))
        return starts_with(node->kernel, c->value.text);
    if (is(&c->property, "layout"))
        return starts_with(irr_layout_name(node->output.layout), c->value.text);
    if (is(&c->property, "offered"))
        return offers_layouts(node, c->value.text);
    if (is(&c->property, "offers"))
        return is(&c->value, test_format("%d", node->offer_count));
    if (is(&c->property, "fused"))
        return is(&c->value, node->fused);
    if (is(&c->property, "type"))
        return is(&c->value, node->type);
    if (is(&c->property, "arithmetic"))
        return is(&c->value, irr_type_name(node->arithmetic));
    if (is(&c->property, "gives"))
        return is(&c->value, irr_type_name(node->output.type));
    TEST_FAIL("a node has no property '%s'", c->property.text);
}

static bool holds(const irr_report *report, const claim *c) {
    int count = 0;
    for (int i = 0; i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        if (*c->property.text && is(&c->subject, node->name))
            return holds_for_node(node, c);
        count += is(&c->subject, "nodes") || is(&c->subject, node->type) ||
                 is(&c->subject, irr_type_name(node->arithmetic));
    }
    return !*c->property.text && is(&c->value, test_format("%d", count));
}

void test_assert_plan(const irr_report *report, const char *claims) {
    while (claims && !test_at_end(&claims)) {
        const char *start = claims;
        const claim next = read_claim(&claims);
        if (holds(report, &next))
            continue;
        for (int i = 0; i < irr_report_node_count(report); i++) {
            const irr_node_info *node = irr_report_node(report, i);
            print_error("  %s: %s, kernel %s in %s, gives %s %s, %d offers, fused '%s'\n", node->name,
                        node->type, node->kernel, irr_type_name(node->arithmetic),
                        irr_type_name(node->output.type), irr_layout_name(node->output.layout),
                        node->offer_count, node->fused);
        }
        TEST_FAIL("the plan does not have %.*s", (int)(claims - start), start);
    }
}
