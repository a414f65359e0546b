#include "runtime/graph/recipe.h"
#include <string.h>

/* Up to this size a constant is named by its contents, so that equal shapes and axes are the same. */
enum { SMALL_BYTES = 256 };

/* The length comes first, so that no two lists of pieces give the same bytes. */
irr_status irr_recipe_add(irr_recipe *recipe, const void *data, int64_t bytes) {
    const int64_t start = recipe->length + (int64_t)sizeof bytes;
    IRR_TRY(irr_buffer_reserve(&recipe->buffer, recipe->budget, irr_round_up(start + bytes, 2048),
                               recipe->length));
    memcpy((char *)recipe->buffer.data + recipe->length, &bytes, sizeof bytes);
    if (bytes)
        memcpy((char *)recipe->buffer.data + start, data, (size_t)bytes);
    recipe->length = start + bytes;
    return IRR_OK;
}

static irr_status add_number(irr_recipe *recipe, int64_t number) {
    return irr_recipe_add(recipe, &number, sizeof number);
}

static irr_status add_text(irr_recipe *recipe, const char *text) {
    return irr_recipe_add(recipe, text, (int64_t)strlen(text));
}

/* The network's own constants stay where they are for as long as any plan lives, so an address names them. */
static irr_status add_source(irr_recipe *recipe, const irr_value *value) {
    const void *place = value->stored ? value->stored : value->data;
    const bool by_contents = !value->stored && (value->made_by_planner || irr_bytes(value) <= SMALL_BYTES);
    IRR_TRY(add_number(recipe, by_contents));
    return by_contents ? irr_recipe_add(recipe, place, irr_bytes(value))
                       : irr_recipe_add(recipe, &place, sizeof place);
}

static irr_status add_step(irr_recipe *recipe, const irr_value *value) {
    const irr_node *node = value->producer;
    int port = 0;
    while (node->out[port] != value)
        port++;
    const int64_t facts[] = {(int64_t)(intptr_t)node->op,
                             node->opset,
                             node->input_count,
                             node->attribute_count,
                             port,
                             value->type,
                             value->layout};
    IRR_TRY(irr_recipe_add(recipe, facts, sizeof facts));
    IRR_TRY(irr_recipe_add(recipe, value->dims, value->rank * (int64_t)sizeof *value->dims));
    if (!node->input_count)
        return add_source(recipe, value);
    for (int i = 0; i < node->attribute_count; i++) {
        IRR_TRY(add_text(recipe, node->attributes[i].key));
        IRR_TRY(add_text(recipe, node->attributes[i].text));
    }
    return IRR_OK;
}

typedef struct queue {
    irr_buffer values;
    int count;
} queue;

/* A value's `mark` counts only if the queue has that value there, so marks need no clearing. */
static irr_status add_reference(irr_recipe *recipe, queue *met, irr_value *value) {
    const int64_t size = sizeof(irr_value *);
    if (value->mark < 0 || value->mark >= met->count ||
        ((irr_value **)met->values.data)[value->mark] != value) {
        IRR_TRY(irr_buffer_reserve(&met->values, recipe->budget, irr_round_up(met->count + 1, 16) * size,
                                   met->count * size));
        value->mark = met->count++;
        ((irr_value **)met->values.data)[value->mark] = value;
    }
    return add_number(recipe, value->mark);
}

/* Breadth first, each value once. */
static irr_status add_steps(irr_recipe *recipe, queue *met, irr_value *root) {
    IRR_TRY(add_reference(recipe, met, root));
    for (int next = 0; next < met->count; next++) {
        const irr_value *value = ((irr_value **)met->values.data)[next];
        IRR_TRY(add_step(recipe, value));
        for (int port = 0; port < value->producer->input_count; port++)
            IRR_TRY(add_reference(recipe, met, value->producer->in[port]));
    }
    return IRR_OK;
}

irr_status irr_recipe_add_constant(irr_recipe *recipe, irr_value *value) {
    queue met = {0};
    const irr_status status = add_steps(recipe, &met, value);
    irr_buffer_free(&met.values);
    return status;
}
