/* Mesh indexing row by row. The pool splits one axis of the tensor that is written, and each thread visits
 * its part in row-major order, so duplicate indices give the same result however it is split. */
#include "layers/indexing/mesh_tuned.h"
#include "layers/indexing/mesh_axes.h"
#include <string.h>

enum { ENOUGH_PARTS = 8, COPY_CHUNK = 1 << 14 };

typedef struct walk {
    irr_mesh_axis axes[IRR_MAX_RANK]; /* strides in bytes; neighbours that are not listed are merged */
    int last, split;
    bool reads;
    irr_mesh_row_fn *row;
    int64_t element_size;
} walk;

typedef struct part {
    const walk *walk;
    const int64_t *indices;
    char *data, *selected;
    int64_t begin, end; /* along the split axis */
} part;

static int64_t written_extent(const walk *w, int k) {
    return w->reads ? w->axes[k].length : w->axes[k].size;
}

static bool merges(const irr_mesh_axis *outer, const irr_mesh_axis *inner) {
    return !outer->port && !inner->port && outer->selected_stride == inner->selected_stride * inner->length;
}

static irr_status prepare(irr_node *node) {
    const irr_mesh *mesh = node->params;
    walk *w = node->state = IRR_NEW(node->graph->region, walk, 1);
    IRR_ALLOCATED(w);
    node->work_bytes = irr_size_mul(mesh->index_count, sizeof(int64_t));
    w->reads = mesh->action == IRR_MESH_READ;
    w->element_size = irr_type_size(node->in[0]->type);
    w->row = IRR_KERNELS_FOR(irr_mesh_kernels, irr_node_features(node))
                 ->rows[mesh->action][__builtin_ctzll(w->element_size)];
    bool batched = false;
    for (int k = 0; k < mesh->rank; k++)
        batched |= mesh->axes[k].index_stride != 0;
    w->last = -1;
    for (int k = 0; k < mesh->rank; k++) {
        irr_mesh_axis axis = mesh->axes[k];
        axis.data_stride *= w->element_size;
        axis.selected_stride *= w->element_size;
        if (w->last >= batched && merges(&w->axes[w->last], &axis))
            axis.length = axis.size *= w->axes[w->last--].size;
        w->axes[++w->last] = axis;
    }
    for (int k = 1; k <= w->last && written_extent(w, w->split) < ENOUGH_PARTS; k++)
        if (written_extent(w, k) > written_extent(w, w->split))
            w->split = k;
    return IRR_OK;
}

static void visit(const part *self, int k, int64_t image, char *data, char *selected) {
    const walk *w = self->walk;
    const irr_mesh_axis *axis = &w->axes[k];
    const int64_t *index = axis->port ? self->indices + axis->index_start + image * axis->index_stride : NULL;
    const bool filters = k == w->split && index && !w->reads, narrows = k == w->split && !filters;
    const int64_t first = narrows ? self->begin : 0, past = narrows ? self->end : axis->length;
    const int64_t low = filters ? self->begin : 0, high = filters ? self->end : axis->size;
    if (k == w->last) {
        w->row(&(irr_mesh_row){index ? data : data + first * axis->data_stride,
                               selected + first * axis->selected_stride, index ? index + first : NULL,
                               past - first, axis->selected_stride != 0});
        return;
    }
    for (int64_t p = first; p < past; p++) {
        const int64_t q = index ? index[p] : p;
        if (q >= low && q < high)
            visit(self, k + 1, k ? image : p, data + q * axis->data_stride,
                  selected + p * axis->selected_stride);
    }
}

static void run_part(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    part self = *(const part *)argument;
    self.begin = begin;
    self.end = end;
    visit(&self, 0, 0, self.data, self.selected);
}

static void copy_data(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const int64_t first = begin * COPY_CHUNK, past = irr_min(end * COPY_CHUNK, irr_bytes(call->node->in[0]));
    memcpy((char *)call->out[0] + first, (const char *)call->in[0] + first, past - first);
}

static irr_status run(const irr_call *call) {
    const irr_mesh *mesh = call->node->params;
    const walk *w = call->node->state;
    IRR_TRY(irr_mesh_load_indices(call));
    if (!w->reads && call->out[0] != call->in[0])
        irr_parallel(call, irr_ceil_div(irr_bytes(call->node->in[0]), COPY_CHUNK),
                     irr_cycles(call->node, (irr_work){.bytes = COPY_CHUNK}), copy_data, (void *)call);
    part whole = {.walk = w,
                  .indices = call->work,
                  .data = w->reads ? (char *)call->in[0] : call->out[0],
                  .selected = w->reads ? call->out[0] : (char *)call->in[1]};
    const irr_mesh_axis *last = &w->axes[w->last];
    const int64_t parts = written_extent(w, w->split);
    const double cycles =
        (double)mesh->selected_count * ((last->port ? 1 : 0.25) + 20 / (double)last->length);
    /* Every part would have to read all of the row's index, so splitting it gains nothing. */
    if (!w->reads && w->split == w->last && last->port)
        run_part(&whole, 0, parts, NULL);
    else
        irr_parallel(call, parts, cycles / (double)parts, run_part, &whole);
    return IRR_OK;
}

void irr_mesh_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "mesh", .prepare = prepare, .run = run};
    const irr_mesh *mesh = node->params;
    bool overwrites = mesh->action != IRR_MESH_READ;
    for (int port = 1; port < node->input_count; port++)
        overwrites &= node->in[port] != node->in[0];
    irr_offer_add(
        offers,
        (irr_offer){.impl = &impl, .in_place_inputs = overwrites, .cost = (double)mesh->selected_count});
}
