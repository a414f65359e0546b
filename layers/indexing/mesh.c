/* Mesh indexing: reading, incrementing or setting the Cartesian product of one index per listed axis. */
#include "layers/indexing/mesh_axes.h"
#include "layers/indexing/mesh_tuned.h"
#include <string.h>

enum { BATCHED = 4 }; /* op->code is an irr_mesh_action, and this */

static irr_status list_axis(irr_node *node, int64_t number, int port) {
    irr_mesh *mesh = node->params;
    const irr_value *data = node->in[0], *index = node->in[port];
    const bool batched = node->op->code & BATCHED;
    IRR_REQUIRE(number >= 0 && number < data->rank, "axis %lld is out of range for the data %s",
                (long long)number, IRR_SHAPE_TEXT(data));
    IRR_REQUIRE(number || !batched, "axis 0 is the batch, and cannot be listed");
    irr_mesh_axis *axis = &mesh->axes[number];
    IRR_REQUIRE(!axis->port, "axis %lld is listed twice", (long long)number);
    IRR_REQUIRE(index->type == IRR_I32, "an index must be i32, not %s", irr_type_name(index->type));
    IRR_REQUIRE(index->rank == 1 + batched, "the index %s must have rank %d", IRR_SHAPE_TEXT(index),
                1 + batched);
    IRR_REQUIRE(!batched || index->dims[0] == 1 || index->dims[0] == data->dims[0],
                "the index %s does not have the batch of the data %s", IRR_SHAPE_TEXT(index),
                IRR_SHAPE_TEXT(data));
    axis->port = port;
    axis->length = index->dims[batched];
    axis->index_start = mesh->index_count;
    axis->index_stride = batched && index->dims[0] > 1 ? axis->length : 0;
    mesh->index_count = irr_size_add(mesh->index_count, irr_count(index));
    node->work_bytes = irr_size_mul(mesh->index_count, sizeof(int64_t));
    return IRR_OK;
}

static irr_status check_value(const irr_node *node, const int64_t *selected) {
    const irr_value *data = node->in[0], *value = node->in[1];
    IRR_REQUIRE(value->type == data->type, "the value is %s, but the data is %s", irr_type_name(value->type),
                irr_type_name(data->type));
    IRR_REQUIRE(data->type != IRR_BOOL || (node->op->code & ~BATCHED) == IRR_MESH_SET,
                "booleans cannot be incremented");
    bool fits = value->rank == data->rank;
    for (int k = 0; fits && k < data->rank; k++)
        fits = value->dims[k] == selected[k] || value->dims[k] == 1;
    IRR_REQUIRE(fits, "the value %s does not have the selected shape %s", IRR_SHAPE_TEXT(value),
                irr_dims_text(data->rank, selected).text);
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    irr_mesh *mesh = node->params;
    const irr_value *data = node->in[0];
    mesh->action = node->op->code & ~BATCHED;
    mesh->rank = data->rank;
    const bool reads = mesh->action == IRR_MESH_READ;
    const int first_index = reads ? 1 : 2;
    int64_t *listed, selected[IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_attr_ints(node, "axes", &listed, &count));
    IRR_REQUIRE(count == node->input_count - first_index, "'axes' lists %d axes for %d indices", count,
                node->input_count - first_index);
    for (int k = 0; k < data->rank; k++)
        mesh->axes[k] = (irr_mesh_axis){.size = data->dims[k], .length = data->dims[k]};
    for (int i = 0; i < count; i++)
        IRR_TRY(list_axis(node, listed[i], first_index + i));
    for (int k = 0; k < data->rank; k++)
        selected[k] = mesh->axes[k].length;
    if (!reads)
        IRR_TRY(check_value(node, selected));

    const int64_t *stored = reads ? selected : node->in[1]->dims;
    for (int k = 0; k < data->rank; k++) {
        mesh->axes[k].data_stride = irr_dims_product(data->dims, k + 1, data->rank);
        mesh->axes[k].selected_stride =
            stored[k] == selected[k] ? irr_dims_product(stored, k + 1, data->rank) : 0;
    }
    /* A broadcast value takes no memory, so nothing else bounds the work. */
    mesh->selected_count = irr_dims_product(selected, 0, data->rank);
    IRR_TRY(irr_check_limit(node->graph->context->options, IRR_OPTION_MAX_MEMORY,
                            irr_size_mul(mesh->selected_count, irr_type_size(data->type)), "the selection"));
    if (mesh->action == IRR_MESH_ADD && data->type == IRR_F32)
        mesh->action = IRR_MESH_ADD_FLOATS;
    return irr_value_set(node->out[0], data->type, data->rank, reads ? selected : data->dims);
}

static void reference_element(const irr_call *call, int64_t in_data, int64_t in_selected) {
    const irr_mesh *mesh = call->node->params;
    const irr_type type = call->node->in[0]->type;
    const int64_t size = irr_type_size(type);
    char *out = call->out[0];
    if (mesh->action == IRR_MESH_READ)
        memcpy(out + in_selected * size, (const char *)call->in[0] + in_data * size, size);
    else if (mesh->action == IRR_MESH_SET)
        memcpy(out + in_data * size, (const char *)call->in[1] + in_selected * size, size);
    else if (mesh->action == IRR_MESH_ADD_FLOATS)
        ((float *)out)[in_data] += ((const float *)call->in[1])[in_selected];
    else
        irr_store_integer(type, out, in_data,
                          (int64_t)((uint64_t)irr_load_integer(type, out, in_data) +
                                    (uint64_t)irr_load_integer(type, call->in[1], in_selected)));
}

static irr_status reference(const irr_call *call) {
    const irr_mesh *mesh = call->node->params;
    const int64_t *indices = call->work;
    IRR_TRY(irr_mesh_load_indices(call));
    if (mesh->action != IRR_MESH_READ)
        memcpy(call->out[0], call->in[0], irr_bytes(call->node->in[0]));
    int64_t p[IRR_MAX_RANK] = {0};
    for (int64_t i = 0; i < mesh->selected_count; i++) {
        int64_t in_data = 0, in_selected = 0;
        for (int k = 0; k < mesh->rank; k++) {
            const irr_mesh_axis *axis = &mesh->axes[k];
            const int64_t q =
                axis->port ? indices[axis->index_start + p[0] * axis->index_stride + p[k]] : p[k];
            in_data += q * axis->data_stride;
            in_selected += p[k] * axis->selected_stride;
        }
        reference_element(call, in_data, in_selected);
        for (int k = mesh->rank - 1; k >= 0 && ++p[k] == mesh->axes[k].length; k--)
            p[k] = 0;
    }
    return IRR_OK;
}

#define MESH(name, inputs, kind)                                                                             \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = IRR_MANY, .params_size = sizeof(irr_mesh),     \
        .code = (kind), .infer = infer, .reference = reference, .offer = irr_mesh_offer                      \
    }

const irr_op irr_mesh_ops[] = {
    MESH("MeshIndexing", 2, IRR_MESH_READ),
    MESH("IncrMeshIndexing", 3, IRR_MESH_ADD),
    MESH("SetMeshIndexing", 3, IRR_MESH_SET),
    MESH("BatchedMeshIndexing", 2, BATCHED | IRR_MESH_READ),
    MESH("BatchedIncrMeshIndexing", 3, BATCHED | IRR_MESH_ADD),
    MESH("BatchedSetMeshIndexing", 3, BATCHED | IRR_MESH_SET),
    {0},
};
