/* The check that follows each pass of the planner, on graphs that are broken by hand. */
#include "runtime/graph/check.h"
#include "runtime/graph/network.h"
#include "tests/support/harness.h"

/* x > first > second > output */
static void each_kind_of_damage_is_found(void **state) {
    (void)state;
    static const char *const errors[] = {
        NULL,
        "layer 'second' (Abs): input 0 ('first') comes from no earlier layer",
        "comes from no earlier layer",
        "input 0 is missing",
        "another producer",
        "no static shape",
        "lists 1 uses and counts 2",
        "lists 0 uses",
        "is constant, but input 0 is not",
        "ports of type Output"};
    for (int damage = 0; damage < TEST_LENGTH(errors); damage++) {
        test_graph built;
        assert_ok(test_graph_build(&(test_case){"first = ReLU([2]); second = Abs(first)"}, &built));
        irr_graph *graph = built.network->graph;
        irr_node *first = graph->first->next, *second = first->next;
        first->out[0]->rank = second->out[0]->rank = 0;
        if (damage == 1)
            irr_graph_move(second, first);
        if (damage == 2)
            irr_graph_remove(first);
        if (damage == 3)
            irr_node_set_input(second, 0, NULL);
        if (damage == 4)
            first->out[0]->producer = second;
        if (damage == 5)
            first->out[0]->rank = IRR_DYNAMIC;
        if (damage == 6)
            first->out[0]->use_count++;
        if (damage == 7)
            first->out[0]->uses = NULL;
        if (damage == 8)
            second->out[0]->constant = true;
        if (damage == 9)
            irr_graph_remove(graph->outputs[0]);
        test_assert_status(irr_graph_check(graph, "a test"), errors[damage], __FILE__, __LINE__);
        test_graph_free(&built);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_of_damage_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
