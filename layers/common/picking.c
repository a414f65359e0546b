#include "layers/common/picking.h"
#include "layers/common/indices.h"
#include "layers/kernels/elementwise/places.h"

#include <inttypes.h>

#define INLINE static inline __attribute__((always_inline))

enum { TABLE, INDICES }; /* inputs */

/* An item of `part` to 2 * `part` bytes moves as two parts that may overlap. Others have a `part` of 0. */
INLINE void move_item(char *dst, const char *src, int64_t bytes, int64_t part) {
    memcpy(dst, src, (size_t)(part ? part : bytes));
    if (part && bytes != part)
        memcpy(dst + bytes - part, src + bytes - part, (size_t)part);
}

INLINE void move_items(irr_picks p, int64_t size, char *table, char *list, bool takes, int64_t bytes,
                       int64_t part) {
    const int64_t stride = p.place_stride * size, table_step = p.table_step * size, step = p.list_step * size;
    for (int64_t row = 0; row < p.rows; row++) {
        const irr_picks r = irr_picks_row(p, row);
        char *base = table + r.table * size, *item = list + r.list * size;
#pragma GCC unroll 2
        for (int64_t i = 0; i < p.count; i++) {
            char *listed = item + i * step;
            const int64_t place = r.places[i], at = i * table_step + place * stride;
            if (__builtin_expect(place >= 0, 1))
                move_item(takes ? listed : base + at, takes ? base + at : listed, bytes, part);
            else if (takes)
                memset(listed, 0, (size_t)bytes);
        }
    }
}

static bool picks_neighbours(const irr_picks *picks) {
    return picks->length == 1 && picks->list_step == 1 && picks->place_stride == 1 && !picks->table_step;
}

INLINE void move_any(const irr_picks *picks, int64_t size, char *table, char *list, bool takes) {
    const int64_t bytes = picks->length * size;
    const bool are_neighbours = picks_neighbours(picks);
    irr_picks neighbours = *picks; /* with constants that spare the loop its multiplications */
    neighbours.list_step = neighbours.place_stride = 1;
    neighbours.table_step = 0;
    if (are_neighbours && size == 4)
        move_items(neighbours, 4, table, list, takes, 4, 4);
    else if (are_neighbours && size == 1)
        move_items(neighbours, 1, table, list, takes, 1, 1);
    else if (bytes == 1)
        move_items(*picks, size, table, list, takes, 1, 1);
    else if (bytes == 4)
        move_items(*picks, size, table, list, takes, 4, 4);
    else if (bytes == 2 || bytes == 3)
        move_items(*picks, size, table, list, takes, bytes, 2);
    else if (bytes >= 8 && bytes <= 16)
        move_items(*picks, size, table, list, takes, bytes, 8);
    else
        move_items(*picks, size, table, list, takes, bytes, 0);
}

/* The commonest picks of single elements, which are stored four at a time. */
static void take_words(const irr_picks *picks, const char *table, char *list) {
    for (int64_t row = 0; row < picks->rows; row++) {
        const irr_picks r = irr_picks_row(*picks, row);
        const char *base = table + r.table * 4;
        char *item = list + r.list * 4;
        int64_t i = 0;
        for (; i + 4 <= r.count; i += 4) {
            uint32_t words[4];
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++)
                memcpy(&words[k], base + r.places[i + k] * 4, 4);
            memcpy(item + i * 4, words, sizeof words);
        }
        for (; i < r.count; i++)
            memcpy(item + i * 4, base + r.places[i] * 4, 4);
    }
}

void irr_take_items(const irr_picks *picks, int64_t size, const void *table, void *list) {
    if (size == 4 && picks->all_inside && picks_neighbours(picks))
        take_words(picks, table, list);
    else
        move_any(picks, size, (char *)table, list, true);
}

void irr_put_items(const irr_picks *picks, int64_t size, const void *list, void *table) {
    move_any(picks, size, table, (char *)list, false);
}

void irr_tuples_init(irr_tuples *tuples, const irr_call *call, int port, const int64_t *sizes, int depth) {
    const int64_t needed = irr_min(irr_count(call->node->in[port]), IRR_MOST_PICKS);
    tuples->call = call;
    tuples->port = port;
    tuples->depth = depth;
    memcpy(tuples->sizes, sizes, (size_t)depth * sizeof *sizes);
    for (int64_t done = depth; done < needed; done *= 2)
        memcpy(tuples->sizes + done, tuples->sizes, (size_t)irr_min(done, needed - done) * sizeof *sizes);
}

/* Of single indices; `first` starts a tuple. */
static bool resolve(const irr_tuples *tuples, int64_t first, int64_t count, int64_t *places) {
    const irr_call *call = tuples->call;
    const irr_places_kernels *kernels = IRR_KERNELS_FOR(irr_places_kernels, irr_node_features(call->node));
    const irr_type type = call->node->in[tuples->port]->type;
    const void *data = call->in[tuples->port];
    if (type == IRR_I32)
        return kernels->from_i32((const int32_t *)data + first, tuples->sizes, places, count);
    if (type == IRR_I64)
        return kernels->from_i64((const int64_t *)data + first, tuples->sizes, places, count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = irr_load_integer(type, data, first + i);
        places[i] = type == IRR_U64 && index < 0 ? INT64_MAX : index;
    }
    return kernels->from_i64(places, tuples->sizes, places, count);
}

irr_status irr_tuples_check(const irr_tuples *tuples) {
    const int64_t total = irr_count(tuples->call->node->in[tuples->port]);
    int64_t places[IRR_MOST_PICKS];
    for (int64_t first = 0, count; first < total; first += count) {
        count = irr_min(IRR_MOST_PICKS - IRR_MOST_PICKS % tuples->depth, total - first);
        if (resolve(tuples, first, count, places))
            continue;
        for (int64_t i = 0; i < count; i++)
            IRR_REQUIRE(places[i] >= 0, "index %" PRId64 " is outside an axis of size %" PRId64,
                        irr_index_at(tuples->call, tuples->port, first + i, 0), tuples->sizes[i]);
    }
    return IRR_OK;
}

irr_status irr_check_indices(const irr_call *call, int port, int64_t size) {
    irr_tuples tuples;
    irr_tuples_init(&tuples, call, port, &size, 1);
    return irr_tuples_check(&tuples);
}

bool irr_tuples_read(const irr_tuples *tuples, int64_t first, int64_t count, int64_t *places) {
    const int depth = tuples->depth;
    if (depth == 0) {
        memset(places, 0, (size_t)count * sizeof *places);
        return true;
    }
    const bool inside = resolve(tuples, first * depth, count * depth, places);
    for (int64_t i = 0; i < count && depth > 1; i++) {
        const int64_t *tuple = places + i * depth;
        int64_t place = tuple[0] * tuples->sizes[1] + tuple[1];
        for (int k = 2; k < depth; k++)
            place = place * tuples->sizes[k] + tuple[k];
        places[i] = place;
    }
    return inside;
}

void irr_pick_slices(irr_picking *picking, const irr_call *call, int batch_axes, int axis, int depth,
                     int64_t picks) {
    const irr_value *table = call->node->in[TABLE];
    const int64_t dims[] = {irr_dims_product(table->dims, 0, batch_axes),
                            irr_dims_product(table->dims, batch_axes, axis), picks};
    const int64_t item = irr_dims_product(table->dims, axis + depth, table->rank),
                  row = irr_dims_product(table->dims, axis, table->rank);
    const int64_t strides[IRR_PICK_VIEWS][3] = {
        {dims[1] * picks * item, picks * item, item}, {dims[1] * row, row, 0}, {picks, 0, 1}};
    for (int k = 0; k < IRR_PICK_VIEWS; k++) {
        picking->views[k] = irr_view_dense(table->type, 3, dims, NULL);
        memcpy(picking->views[k].strides, strides[k], sizeof strides[k]);
    }
    picking->length = picking->place_stride = item;
    irr_tuples_init(&picking->tuples, call, INDICES, table->dims + axis, depth);
}

void irr_pick_elements(irr_picking *picking, const irr_call *call, int axis) {
    irr_view *table = &picking->views[IRR_PICK_TABLE];
    picking->views[IRR_PICK_LIST] = picking->views[IRR_PICK_TUPLE] = irr_input_view(call, INDICES);
    *table = irr_input_view(call, TABLE);
    irr_tuples_init(&picking->tuples, call, INDICES, &table->dims[axis], 1);
    picking->length = 1;
    picking->place_stride = table->strides[axis];
    table->strides[axis] = 0;
    memcpy(table->dims, picking->views[IRR_PICK_LIST].dims, sizeof table->dims);
}

static void pick_groups(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_picking *picking = argument;
    const irr_view *list = &picking->views[IRR_PICK_LIST], *table = &picking->views[IRR_PICK_TABLE],
                   *tuple = &picking->views[IRR_PICK_TUPLE];
    const int last = list->rank - 1;
    const int64_t width = list->dims[last], height = list->dims[last - 1], past = end * picking->group;
    const int64_t most = IRR_MOST_PICKS / irr_max(picking->tuples.depth, 1);
    int64_t places[IRR_MOST_PICKS];
    irr_picks p = {.places = places,
                   .length = picking->length,
                   .places_row = tuple->strides[last - 1] ? width : 0,
                   .list_row = list->strides[last - 1],
                   .list_step = list->strides[last],
                   .table_row = table->strides[last - 1],
                   .table_step = table->strides[last],
                   .place_stride = picking->place_stride};
    for (int64_t at = begin * picking->group; at < past; at += p.rows * p.count) {
        p.count = irr_min(irr_min(most, width - at % width), past - at);
        p.rows = p.count < width ? 1 : irr_min(height - at / width % height, (past - at) / width);
        if (p.places_row && p.rows > 1)
            p.rows = irr_min(p.rows, most / width);
        p.list = irr_view_locate(list, at);
        p.table = irr_view_locate(table, at);
        p.all_inside = irr_tuples_read(&picking->tuples, irr_view_locate(tuple, at),
                                       (p.rows - 1) * p.places_row + p.count, places);
        picking->fn(picking->tuples.call, &p);
    }
}

void irr_picking_run(irr_picking *picking) {
    const irr_call *call = picking->tuples.call;
    irr_view *views = picking->views;
    const int64_t count = irr_view_count(views),
                  bytes = picking->length * irr_type_size(call->node->in[0]->type);
    if (count == 0 || bytes == 0)
        return;
    irr_views_simplify(views, IRR_PICK_VIEWS);
    /* Picks that share one tuple become rows. */
    const bool shared = views[IRR_PICK_TUPLE].strides[views->rank - 1] == 0;
    for (int k = 0; k < IRR_PICK_VIEWS && shared; k++)
        irr_view_insert(&views[k], views[k].rank, 1, 1);
    picking->group = irr_max(picking->group, 1);
    const double cycles = 2 + irr_cycles(call->node, (irr_work){.bytes = 2 * (double)bytes});
    irr_parallel(call, count / picking->group, cycles * (double)picking->group, pick_groups, picking);
}
