/* Decides which tensors share memory: parts of a concatenation or split, views, results computed in place,
 * and results written straight into the caller's output. Each group of them becomes one storage. */
#include "runtime/compile/compiled.h"

/* A tensor lies `offset` bytes inside its parent. The other fields count for a group's root. */
typedef struct member {
    struct member *parent;
    int64_t offset;
    irr_value *value;
    irr_storage_kind kind;
    int port;
    bool has_parts;
    int last_stage;              /* that reads it */
    const irr_node *last_reader; /* NULL if that stage has several */
    int storage;                 /* counted from 1 */
} member;

static member *root_of(member *tensor) {
    member *root = tensor;
    int64_t offset = 0;
    for (; root->parent; root = root->parent)
        offset += root->offset;
    while (tensor->parent) { /* shortens the path */
        member *parent = tensor->parent;
        const int64_t own = tensor->offset;
        tensor->parent = root;
        tensor->offset = offset;
        offset -= own;
        tensor = parent;
    }
    return root;
}

static void classify(const irr_compiled *compiled, member *members) {
    const irr_graph *graph = compiled->graph;
    IRR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++) {
            irr_value *value = node->out[i];
            member *tensor = &members[value->serial];
            tensor->value = value;
            tensor->kind = value->constant            ? IRR_IN_CONSTANT
                           : value->sized_at_run_time ? IRR_IN_GROWING
                           : value->streamed          ? IRR_IN_NOTHING
                                                      : IRR_IN_ARENA;
        }
    for (int i = 0; i < graph->input_count; i++) {
        members[graph->inputs[i]->out[0]->serial].kind = IRR_IN_INPUT;
        members[graph->inputs[i]->out[0]->serial].port = i;
    }
}

static bool takes_any_pitch(const irr_value *value) {
    for (const irr_use *use = value->uses; use; use = use->next)
        if (!use->node->choice->impl->pitched)
            return false;
    return value->producer->choice->impl->pitched;
}

static void place(member *members, irr_value *part, const irr_value *whole, irr_placement placement) {
    member *tensor = &members[part->serial];
    if (tensor->parent || tensor->kind != IRR_IN_ARENA || part->producer->choice->impl == &irr_impl_view)
        return;
    if (root_of(&members[whole->serial]) == tensor || members[whole->serial].kind == IRR_IN_NOTHING)
        return;
    if (whole->pitch && !placement.pitch)
        return;
    const int64_t pitch = whole->pitch ? whole->pitch : placement.pitch;
    if (pitch && pitch != part->dims[1]) {
        if (tensor->has_parts || !takes_any_pitch(part))
            return;
        part->pitch = pitch;
    }
    tensor->parent = &members[whole->serial];
    tensor->offset = placement.offset * irr_type_size(part->type);
    members[whole->serial].has_parts = true;
}

/* Outer concatenations first and outer splits first, so that a whole has its pitch before its parts. */
static void place_parts(const irr_compiled *compiled, member *members) {
    irr_placement placement;
    for (int s = compiled->step_count - 1; s >= 0; s--) {
        const irr_node *node = compiled->steps[s].node;
        for (int i = 0; node->choice->impl->place_input && i < node->input_count; i++)
            if (node->choice->impl->place_input(node, i, &placement))
                place(members, node->in[i], node->out[0], placement);
    }
    for (int s = 0; s < compiled->step_count; s++) {
        const irr_node *node = compiled->steps[s].node;
        if (node->choice->impl == &irr_impl_view)
            members[node->out[0]->serial].parent = &members[node->in[0]->serial];
        for (int i = 0; node->choice->impl->place_output && i < node->output_count; i++)
            if (!members[node->out[i]->serial].has_parts &&
                node->choice->impl->place_output(node, i, &placement))
                place(members, node->out[i], node->in[0], placement);
    }
}

static void note_readers(const irr_compiled *compiled, member *members) {
    for (int s = 0; s < compiled->step_count; s++) {
        const irr_step *step = &compiled->steps[s];
        const int stage = step->node->op == &irr_op_output ? compiled->stage_count : step->stage;
        for (int i = 0; step->runs && i < step->node->input_count; i++) {
            member *root = root_of(&members[step->node->in[i]->serial]);
            if (stage > root->last_stage)
                root->last_reader = step->node;
            else if (stage == root->last_stage && root->last_reader != step->node)
                root->last_reader = NULL;
            root->last_stage = (int)irr_max(root->last_stage, stage);
        }
    }
}

static bool can_overwrite(member *members, const irr_node *node, int port) {
    const irr_value *in = node->in[port], *out = node->out[0];
    const member *root = root_of(&members[in->serial]);
    if (!irr_input_in(node->choice->in_place_inputs, port) || root->kind != IRR_IN_ARENA ||
        root->last_reader != node || in->pitch || in->layout != out->layout || !irr_same_shape(in, out) ||
        irr_bytes(in) != irr_bytes(out))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (root_of(&members[node->in[i]->serial]) == root &&
            (node->in[i] != in || !irr_input_in(node->choice->in_place_inputs, i)))
            return false;
    return true;
}

static void compute_in_place(member *members, const irr_node *node) {
    member *out = &members[node->out[0]->serial];
    for (int i = 0; i < irr_min(node->input_count, 31) && !out->parent && out->kind == IRR_IN_ARENA; i++)
        if (!out->has_parts && can_overwrite(members, node, i)) {
            member *root = root_of(&members[node->in[i]->serial]);
            out->parent = &members[node->in[i]->serial];
            root->last_stage = out->last_stage;
            root->last_reader = out->last_reader;
        }
}

static int add_storage(irr_compiled *compiled, irr_storage storage) {
    compiled->storages[compiled->storage_count] = storage;
    return compiled->storage_count++;
}

static irr_location locate(irr_compiled *compiled, member *tensor) {
    member *root = root_of(tensor);
    if (!root->storage) {
        const int64_t bytes = root->kind == IRR_IN_GROWING ? 0 : irr_bytes(root->value);
        const irr_storage storage = {
            .kind = root->kind, .port = root->port, .bytes = bytes, .value = root->value};
        root->storage = 1 + add_storage(compiled, storage);
    }
    return (irr_location){root->storage - 1, tensor == root ? 0 : tensor->offset};
}

/* A result that fills its storage is computed where the caller wants it; any other is copied there. */
static void target_output(irr_compiled *compiled, member *members, int port) {
    const irr_node *node = compiled->graph->outputs[port];
    const irr_location location = locate(compiled, &members[node->in[0]->serial]);
    irr_storage *storage = &compiled->storages[location.storage];
    irr_step *step = &compiled->steps[node->index];
    const bool handed_on = port >= compiled->first_handed_on;
    if (!handed_on && storage->kind == IRR_IN_ARENA && storage->bytes == irr_bytes(node->in[0])) {
        storage->kind = IRR_IN_OUTPUT;
        storage->port = port;
        step->target = location;
    } else if (handed_on) {
        step->target = location;
    } else {
        step->target.storage = add_storage(
            compiled, (irr_storage){.kind = IRR_IN_OUTPUT, .port = port, .bytes = irr_bytes(node->in[0])});
    }
}

static void share(irr_compiled *compiled, member *members) {
    const irr_graph *graph = compiled->graph;
    classify(compiled, members);
    place_parts(compiled, members);
    note_readers(compiled, members);
    for (int s = 0; s < compiled->step_count; s++)
        if (compiled->steps[s].runs && compiled->steps[s].node->choice->in_place_inputs)
            compute_in_place(members, compiled->steps[s].node);
    for (int s = 0; s < compiled->step_count; s++) {
        const irr_node *node = compiled->steps[s].node;
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            const int serial = irr_operand(node, i)->serial;
            const irr_location location = compiled->locations[serial] = locate(compiled, &members[serial]);
            compiled->operands[compiled->steps[s].first_pointer + i] = location;
            irr_storage *storage = &compiled->storages[location.storage];
            const bool read = !irr_input_in(node->choice->impl->packed_inputs, i);
            storage->read_by_runs |= read;
            storage->read_whole |= read && !(i == 0 && node->table_rows && node->in[0]->stored);
        }
    }
    for (int port = 0; port < graph->output_count; port++)
        target_output(compiled, members, port);
}

irr_status irr_share_storage(irr_compiled *compiled) {
    const int64_t values = compiled->graph->value_count;
    const int64_t most_storages = values + compiled->graph->output_count + compiled->step_count;
    IRR_ALLOCATED(compiled->locations = IRR_NEW(&compiled->region, irr_location, values));
    IRR_ALLOCATED(compiled->operands = IRR_NEW(&compiled->region, irr_location, compiled->pointer_count));
    IRR_ALLOCATED(compiled->storages = IRR_NEW(&compiled->region, irr_storage, most_storages));
    member *members = irr_alloc_zeroed(values * (int64_t)sizeof(member));
    IRR_ALLOCATED(members);
    share(compiled, members);
    irr_free(members);
    return IRR_OK;
}
