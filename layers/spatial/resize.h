/* The engine behind Interpolate and Resample: a table of indices and weights for each axis. */
#ifndef IRR_LAYERS_RESIZE_H
#define IRR_LAYERS_RESIZE_H

#include "layers/kernels/resize.h"
#include "runtime/graph/op.h"

typedef enum irr_filter { IRR_FILTER_NEAREST, IRR_FILTER_LINEAR, IRR_FILTER_CUBIC } irr_filter;

/* How one axis is sampled. Positions count from the start of the padded input. */
typedef struct irr_sampling {
    irr_filter filter;
    double stretch; /* of the filter; above 1 it averages more inputs */
    double cube_coefficient;
    bool renormalize;           /* drops the taps outside, instead of moving them to the border */
    int64_t pad_begin, pad_end; /* zeros; negative amounts crop */
    /* Where an output lies; whole for the nearest filter. Never decreases. */
    double (*centre)(const void *argument, int64_t position);
    const void *argument;
} irr_sampling;

/* The params of a resizing node. */
typedef struct irr_resize {
    irr_resize_table tables[IRR_MAX_RANK];
    bool resized[IRR_MAX_RANK]; /* the other axes are copied, and have no table */
    bool rounds_rows; /* as Pillow does: integers are rounded and saturated after the last resized axis too */
    bool nearest;     /* set by Resample, whose offers depend on it */
} irr_resize;

/* For infer: sets the output's shape, having checked that it is within the limits. */
irr_status irr_resize_set_output(irr_node *node, const int64_t *dims);

/* For infer, after that. */
irr_status irr_resize_set_axis(irr_node *node, int axis, const irr_sampling *sampling);

/* The table of any axis of the input, or one of size 1 for a negative axis. */
irr_status irr_resize_table_of(const irr_node *node, int axis, irr_resize_table *table);

irr_status irr_resize_reference(const irr_call *call);

/* Offers the vector kernels in one layout, or in all, where they apply. */
void irr_resize_offer_layout(const irr_node *node, irr_offers *offers, irr_layout layout);
void irr_resize_offer(const irr_node *node, irr_offers *offers);

/* The offers for plain tensors of integers, and for nearest neighbours of small pixels. */
void irr_resize_offer_pictures(const irr_node *node, irr_offers *offers);

/* Resample with every layout on offer, chosen by cost. */
extern const irr_op irr_op_resample_any_layout;

#endif
