/* The one loop of the gathers and scatters. Each pick pairs an item of a list, which is walked in order, with
 * the item of a table that a tuple of indices names. */
#ifndef IRR_LAYERS_PICKING_H
#define IRR_LAYERS_PICKING_H

#include "layers/common/view.h"

#define IRR_MOST_PICKS 256

/* Rows of picks. Offsets and strides count elements, of which an item has `length`. */
typedef struct irr_picks {
    const int64_t *places; /* -1 for an index that is out of range */
    bool all_inside;       /* none is; may be false regardless */
    int64_t rows, count, length;
    int64_t places_row;
    int64_t list, list_row, list_step;
    int64_t table, table_row, table_step, place_stride;
} irr_picks;

/* The first of a row, as row 0. */
static inline irr_picks irr_picks_row(irr_picks picks, int64_t row) {
    picks.places += row * picks.places_row;
    picks.list += row * picks.list_row;
    picks.table += row * picks.table_row;
    return picks;
}

/* Copy items of elements of `size` bytes. A place of -1 gives zeros, and takes nothing. */
void irr_take_items(const irr_picks *picks, int64_t size, const void *table, void *list);
void irr_put_items(const irr_picks *picks, int64_t size, const void *list, void *table);

/* An input as tuples of `depth` indices. */
typedef struct irr_tuples {
    const irr_call *call;
    int port, depth;
    int64_t sizes[IRR_MOST_PICKS]; /* of the axes that they index, again and again */
} irr_tuples;

void irr_tuples_init(irr_tuples *tuples, const irr_call *call, int port, const int64_t *sizes, int depth);

/* Fails unless every index is in [-size, size). */
irr_status irr_tuples_check(const irr_tuples *tuples);

/* Both, for an input of single indices. */
irr_status irr_check_indices(const irr_call *call, int port, int64_t size);

/* The row-major places of at most IRR_MOST_PICKS indices, from tuple `first` on. Only tuples of one index may
 * be out of range. Returns whether none is. */
bool irr_tuples_read(const irr_tuples *tuples, int64_t first, int64_t count, int64_t *places);

enum { IRR_PICK_LIST, IRR_PICK_TABLE, IRR_PICK_TUPLE, IRR_PICK_VIEWS };

typedef struct irr_picking {
    irr_tuples tuples;
    /* For each pick: its item of the list, the item at place 0 of the table, and the number of its tuple. The
     * list's strides fall from axis to axis, and the tuples' are 0 or those of dense memory. */
    irr_view views[IRR_PICK_VIEWS];
    int64_t length, place_stride;
    int64_t group; /* so many picks are made in order, on one thread; 0 for 1 */
    void (*fn)(const irr_call *call, const irr_picks *picks);
} irr_picking;

/* Sets all but the last two members, for a list [batch, outer, picks, item] and a table [batch, outer,
 * places, item] in input 0, whose places span its axes [axis, axis + depth). The indices are input 1. */
void irr_pick_slices(irr_picking *picking, const irr_call *call, int batch_axes, int axis, int depth,
                     int64_t picks);

/* The same for indices that replace one coordinate each. */
void irr_pick_elements(irr_picking *picking, const irr_call *call, int axis);

/* Simplifies the views, and makes all the picks, on the pool. */
void irr_picking_run(irr_picking *picking);

#endif
