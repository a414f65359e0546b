/* Weights in the panels of layers/kernels/integer/product.h. */
#ifndef IRR_LAYERS_BYTE_PANELS_H
#define IRR_LAYERS_BYTE_PANELS_H

#include "layers/kernels/integer/product.h"
#include "layers/quantized/engines/engine.h"

typedef struct irr_panel_format {
    /* A window is read in runs of adjacent bytes, each filled up to whole steps: a tap's channels, or, where
     * that would waste some, a kernel row's. */
    int64_t run_taps, run_steps;
    int64_t steps, padded_steps;

    int64_t merged;         /* groups of the filter in each of the phase */
    int64_t lanes, vectors; /* of all but a group's last panel */
    int64_t per_group;
    int64_t count;   /* if the weights have zero points, one more follows, whose column 0 sums the codes */
    int64_t ordered; /* whether easy steps come first */
    int64_t header_bytes, bytes; /* of one */
} irr_panel_format;

const irr_byte_product_kernels *irr_byte_product_kernels_of(const irr_node *node);

/* Groups with few outputs are taken together to fill a vector, with weights of 0 between them. The functions
 * below take the result, whose strides of weights stay those of the filter's own groups. */
irr_conv irr_merge_groups(const irr_node *node, const irr_conv *conv);

irr_panel_format irr_panel_format_of(const irr_node *node, const irr_conv *conv);

irr_status irr_panels_pack(irr_node *node, const irr_conv *conv, const irr_panel_format *format,
                           const void **packed);

/* The first output channel of a panel, and how many it has. */
typedef struct irr_panel_columns {
    int64_t first, count;
} irr_panel_columns;

irr_panel_columns irr_panel_columns_of(const irr_conv *conv, const irr_panel_format *format, int64_t panel);

/* Sets all that a product takes from the panel, and has it prefetch what follows. */
void irr_panel_select(const irr_panel_format *format, const void *packed, int64_t panel, int64_t columns,
                      irr_byte_product *product);

#endif
