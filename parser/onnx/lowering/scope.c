#include "parser/onnx/lowering/scope.h"

#include "parser/onnx/file/names.h"
#include "parser/onnx/lowering/terms.h"

/* Functions within functions, with the bodies between them. */
enum { DEEPEST_SCOPE = 64, PARTS_PER_LAYER = 8 };

/* Functions can multiply a small file, so what they add is counted as it is made. */
static irr_status count_layers(irr_onnx_reader *reader, int64_t count) {
    reader->layer_count += count;
    return irr_check_limit(reader->store.network->options, IRR_OPTION_MAX_LAYERS, reader->layer_count,
                           "the number of layers");
}

irr_status irr_onnx_open_scope(irr_onnx_reader *reader, irr_onnx_scope *outer, irr_onnx_graph *source,
                               irr_graph *graph, irr_onnx_scope *scope) {
    *scope = (irr_onnx_scope){.reader = reader, .source = source, .graph = graph, .outer = outer};
    if (outer) {
        scope->depth = outer->depth + 1;
        scope->function = outer->function;
        scope->caller = outer->caller;
    }
    IRR_REQUIRE(scope->depth <= DEEPEST_SCOPE, "functions call themselves, or nest over %d deep",
                DEEPEST_SCOPE);
    IRR_TRY(irr_onnx_index_names(&reader->scratch, source));
    IRR_TRY(count_layers(reader, ((int64_t)source->name_count + source->input_count + source->output_count) /
                                     PARTS_PER_LAYER));
    IRR_ALLOCATED(scope->values = IRR_NEW(&reader->scratch, term, source->name_count));
    return IRR_OK;
}

static term *slot(const irr_onnx_scope *scope, const char *name) {
    return &scope->values[irr_onnx_find_name(scope->source, name) - scope->source->names];
}

bool irr_onnx_is_fed(const irr_onnx_scope *scope, int input) {
    return irr_onnx_find_name(scope->source, scope->source->inputs[input].name)->origin == IRR_FROM_INPUT;
}

void irr_onnx_bind(irr_onnx_scope *scope, int input, term value) {
    *slot(scope, scope->source->inputs[input].name) = value;
}

/* Adds the node as it is: a caller's own layer, or with a NULL `op` an unsupported one. */
static irr_status add_verbatim(onnx_call *c, const irr_op *op, const char *type, irr_node **node) {
    irr_graph *graph = c->emitter.graph;
    const char *name = irr_region_text(graph->region, c->emitter.name);
    IRR_ALLOCATED(name && type);
    IRR_TRY(irr_graph_add(graph, NULL, op, name, 0, NULL, c->output_count, node));
    if (!op)
        IRR_ALLOCATED((*node)->type = irr_region_text(graph->region, type));
    for (int i = 0; i < c->input_count; i++)
        if (c->in[i])
            IRR_TRY(irr_node_append_input(*node, c->in[i]));
    for (int i = 0; i < c->output_count; i++)
        c->out[i] = (*node)->out[i];
    return IRR_OK;
}

/* Turns a refusal into an unsupported layer, so that reading goes on and all of them can be listed. */
static irr_status list_refusal(onnx_call *c, const char *type) {
    irr_node *node;
    if (c->emitter.status != IRR_ERROR_UNSUPPORTED)
        return c->emitter.status;
    const char *reason = irr_last_error();
    int length = (int)strnlen(reason, 100);
    while ((reason[length] & 0xc0) == 0x80) /* within a character */
        length--;
    return add_verbatim(c, NULL, irr_region_format(&c->reader->scratch, "%s (%.*s)", type, length, reason),
                        &node);
}

static irr_status add_initializer(const irr_onnx_scope *scope, irr_onnx_tensor *tensor, term *value) {
    onnx_call c = {.output_count = 1, .out = value};
    irr_onnx_begin(&c, scope->reader, scope->graph, tensor->name);
    *value = irr_onnx_constant(&c, tensor);
    IRR_TRY(list_refusal(&c, "Const"));
    return scope->function ? IRR_OK : irr_value_add_name(*value, tensor->name);
}

/* A body gets its own copy of a constant, which can then be packed, and an input for anything else. */
static irr_status capture(irr_onnx_scope *scope, const char *name, term *value) {
    const irr_value *stored = irr_onnx_stored(*value);
    if (stored) {
        onnx_call c = {0};
        irr_tensor tensor = irr_value_tensor(stored);
        tensor.data = (void *)stored->data;
        irr_onnx_begin(&c, scope->reader, scope->graph, name);
        *value = irr_onnx_borrowed(&c, &tensor);
        return c.emitter.status;
    }
    IRR_ALLOCATED(scope->captures = irr_region_grow(&scope->reader->scratch, scope->captures,
                                                    scope->capture_count, sizeof(term)));
    IRR_ALLOCATED(name = irr_region_text(scope->graph->region, name));
    const irr_value *outer = scope->captures[scope->capture_count++] = *value;
    IRR_TRY(irr_graph_add_input(scope->graph, name, &(irr_tensor){.type = irr_type_computed(outer->type)},
                                value));
    ranked(*value, outer->rank);
    return IRR_OK;
}

/* Gives NULL for an input that the caller of a function left out. Recurses on the depth, which is limited. */
static irr_status look_up(irr_onnx_scope *scope, const char *text, term *value) {
    const irr_onnx_name *name = irr_onnx_find_name(scope->source, text);
    term *known = &scope->values[name - scope->source->names];
    if (!*known && name->origin == IRR_FROM_INITIALIZER) {
        IRR_TRY(add_initializer(scope, scope->source->initializers[name->index], known));
    } else if (!*known && name->origin == IRR_FROM_OUTSIDE) {
        IRR_REQUIRE(scope->outer, "nothing gives the tensor '%.200s'", text);
        IRR_TRY(look_up(scope->outer, text, known));
        if (*known && scope->outer->graph != scope->graph)
            IRR_TRY(capture(scope, text, known));
    }
    *value = *known;
    return IRR_OK;
}

irr_status irr_onnx_result(irr_onnx_scope *scope, int output, term *value) {
    const char *name = scope->source->outputs[output].name;
    IRR_TRY(look_up(scope, name, value));
    IRR_REQUIRE(*value, "nothing gives the output '%.200s'", name);
    return IRR_OK;
}

static const irr_onnx_attribute *find_attribute(int count, const irr_onnx_attribute *attributes,
                                                const char *name) {
    for (int i = 0; i < count; i++)
        if (!strcmp(attributes[i].name, name))
            return &attributes[i];
    return NULL;
}

/* Within a function an attribute may stand for one of the caller's, and is absent if that is. */
static irr_status gather_attributes(const irr_onnx_scope *scope, onnx_call *c) {
    const irr_onnx_node *node = c->node;
    c->attributes = irr_onnx_scratch(c, node->attribute_count, sizeof *c->attributes);
    c->read = irr_onnx_scratch(c, node->attribute_count, sizeof *c->read);
    IRR_TRY(c->emitter.status);
    for (int i = 0; i < node->attribute_count; i++) {
        const irr_onnx_attribute *own = &node->attributes[i], *given = own;
        if (own->reference) {
            IRR_REQUIRE(scope->function, "attribute %.100s refers to a function, outside one", own->name);
            given = find_attribute(scope->caller->attribute_count, scope->caller->attributes, own->reference);
            if (!given)
                given =
                    find_attribute(scope->function->default_count, scope->function->defaults, own->reference);
            if (given && given->graph)
                irr_onnx_refuse(c, "a body that its function is given");
        }
        if (given) {
            c->attributes[c->attribute_count] = *given;
            c->attributes[c->attribute_count++].name = own->name;
        }
    }
    return IRR_OK;
}

static irr_status gather_inputs(irr_onnx_scope *scope, onnx_call *c) {
    const irr_onnx_node *node = c->node;
    const int64_t room = irr_max(node->input_count, IRR_ONNX_PORTS);
    c->in = irr_onnx_scratch(c, room, sizeof(term));
    c->declared_ranks = irr_onnx_scratch(c, room, sizeof(int));
    c->out = irr_onnx_scratch(c, irr_max(node->output_count, IRR_ONNX_PORTS), sizeof(term));
    c->output_count = node->output_count;
    IRR_TRY(c->emitter.status);
    for (int i = 0; i < node->input_count; i++) {
        if (!*node->inputs[i])
            continue;
        IRR_TRY(look_up(scope, node->inputs[i], &c->in[i]));
        c->declared_ranks[i] = irr_onnx_find_name(scope->source, node->inputs[i])->declared_rank;
        c->input_count = c->in[i] ? i + 1 : c->input_count;
    }
    return IRR_OK;
}

static irr_status expand_function(onnx_call *c, irr_onnx_function *function) {
    irr_onnx_graph *body = &function->body;
    IRR_REQUIRE(c->input_count <= body->input_count && c->output_count <= body->output_count,
                "it has more inputs or outputs than its function");
    irr_onnx_scope inner;
    IRR_TRY(irr_onnx_open_scope(c->reader, c->scope, body, c->emitter.graph, &inner));
    inner.outer = NULL;
    inner.function = function;
    inner.caller = c;
    for (int i = 0; i < c->input_count; i++)
        irr_onnx_bind(&inner, i, c->in[i]);
    IRR_TRY(irr_onnx_lower_nodes(&inner));
    for (int i = 0; i < c->output_count; i++)
        IRR_TRY(irr_onnx_result(&inner, i, &c->out[i]));
    return IRR_OK;
}

static irr_status add_custom(onnx_call *c, const irr_op *op) {
    irr_node *node;
    IRR_TRY(add_verbatim(c, op, "", &node));
    for (int i = 0; i < c->attribute_count; i++) {
        const irr_onnx_attribute *a = &c->attributes[i];
        if (a->kind == IRR_ONNX_INTEGER || a->kind == IRR_ONNX_INTEGERS)
            IRR_TRY(irr_attr_set_ints(node, a->name, a->integers ? a->integers : &a->integer,
                                      a->integers ? a->count : 1));
        else if (a->kind == IRR_ONNX_REAL || a->kind == IRR_ONNX_REALS)
            IRR_TRY(
                irr_attr_set_floats(node, a->name, a->reals ? a->reals : &a->real, a->reals ? a->count : 1));
        else if ((a->kind == IRR_ONNX_TEXT || a->kind == IRR_ONNX_TEXTS) && a->text)
            IRR_TRY(irr_attr_set(node, a->name, a->text));
        else
            return irr_fail(IRR_ERROR_INVALID, "a custom layer cannot take attribute %.100s", a->name);
    }
    return IRR_OK;
}

static bool is_ignored(const irr_onnx_rule *rule, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = rule->ignored; length && at && (at = strstr(at, name)); at++)
        if (at > rule->ignored && at[-1] == ' ' && at[length] == ' ')
            return true;
    return !strncmp(name, "__", 2) || !strcmp(name, "consumed_inputs");
}

/* Whatever the rule does not know of is refused, since it might change the result. */
static void apply_rule(onnx_call *c) {
    for (int i = 0; i < c->rule->min_inputs; i++)
        if (!c->in[i])
            irr_onnx_invalid(c, "input %d is missing", i);
    if (c->input_count > c->rule->max_inputs)
        irr_onnx_refuse(c, "input %d", c->input_count - 1);
    if (c->emitter.status)
        return;
    c->rule->lower(c);
    for (int i = 0; i < c->attribute_count; i++)
        if (!c->read[i] && !is_ignored(c->rule, c->attributes[i].name))
            irr_onnx_refuse(c, "attribute %s", c->attributes[i].name);
    for (int i = 0; i < c->output_count; i++)
        if (wanted(c, i) && !c->out[i])
            irr_onnx_refuse(c, "output %d", i);
}

static irr_status dispatch(onnx_call *c) {
    const irr_onnx_node *node = c->node;
    const irr_onnx_model *model = &c->reader->model;
    const irr_op_source *custom = c->reader->store.network->options->custom;
    const irr_op *op =
        custom ? custom->find(custom, node->type + strlen(node->domain) + !!*node->domain) : NULL;
    irr_onnx_function *function = irr_onnx_find_function(model, node->type);
    c->rule = irr_onnx_find_rule(c->reader, node->type);
    if (c->rule) {
        c->opset = c->scope->function ? irr_onnx_opset(&c->scope->function->opsets, node->domain) : 0;
        c->opset = c->opset ? c->opset : irr_onnx_opset(&model->opsets, node->domain);
        IRR_REQUIRE(c->opset > 0 || *node->domain, "the model imports no operator set for it");
        apply_rule(c);
    } else if (!c->emitter.status) {
        irr_node *unknown;
        return op         ? add_custom(c, op)
               : function ? expand_function(c, function)
                          : add_verbatim(c, NULL, node->type, &unknown);
    }
    return list_refusal(c, node->type);
}

/* The layer that gives the first output takes the node's name. Values from `first_new` on are the node's own.
 */
static irr_status name_outputs(const onnx_call *c, int first_new) {
    irr_region *region = c->emitter.graph->region;
    for (int i = 0; i < c->output_count; i++) {
        if (!wanted(c, i))
            continue;
        term value = *slot(c->scope, c->node->outputs[i]) = c->out[i];
        if (i == 0 && value->serial >= first_new)
            IRR_ALLOCATED(value->label = value->producer->name = irr_region_text(region, c->emitter.name));
        if (!c->scope->function && value->producer->op != &irr_op_input)
            IRR_TRY(irr_value_add_name(value, c->node->outputs[i]));
    }
    return IRR_OK;
}

static irr_status lower_node(irr_onnx_scope *scope, const irr_onnx_node *node) {
    irr_onnx_reader *reader = scope->reader;
    const char *name = node->name, *outer = scope->function ? scope->caller->emitter.name : "";
    if (*outer && strlen(outer) < 1000)
        IRR_ALLOCATED(name = irr_region_format(&reader->scratch, "%s/%s", outer, name));
    onnx_call c = {.scope = scope, .node = node};
    irr_onnx_begin(&c, reader, scope->graph, name);
    IRR_TRY(
        count_layers(reader, 1 + ((int64_t)node->input_count + node->output_count + node->attribute_count) /
                                     PARTS_PER_LAYER));
    const int nodes_before = scope->graph->node_count;
    IRR_TRY(gather_inputs(scope, &c));
    const int first_new = scope->graph->value_count;
    IRR_TRY(gather_attributes(scope, &c));
    IRR_TRY(dispatch(&c));
    if (c.rule)
        IRR_TRY(count_layers(reader, irr_max(scope->graph->node_count - nodes_before - 1, 0)));
    return name_outputs(&c, first_new);
}

irr_status irr_onnx_lower_nodes(irr_onnx_scope *scope) {
    for (int i = 0; i < scope->source->node_count; i++) {
        const irr_onnx_node *node = &scope->source->nodes[scope->source->order[i]];
        const irr_status status = lower_node(scope, node);
        /* The innermost and the outermost layers say enough, and leave room for the cause. */
        if (status && (scope->depth < 3 || strncmp(irr_last_error(), "layer '", 7) != 0))
            irr_error_prepend("layer '%.200s' (%.100s)", node->name, node->type);
        IRR_TRY(status);
    }
    return IRR_OK;
}
