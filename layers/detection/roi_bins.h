/* The ways in which one bin of a region of interest becomes one output pixel. */
#ifndef IRR_LAYERS_ROI_BINS_H
#define IRR_LAYERS_ROI_BINS_H

#include "layers/common/sampler.h"
#include "layers/detection/boxes.h"

/* The most samples along a bin's side that an attribute can ask for. */
#define IRR_MAX_BIN_SAMPLES 256

enum { IRR_ROI_ASYMMETRIC, IRR_ROI_HALF_PIXEL_FOR_NN, IRR_ROI_HALF_PIXEL };

typedef struct irr_roi_params irr_roi_params;

typedef struct irr_roi {
    irr_box box;
    const float *shifts; /* of the deformable form: [classes, 2, part_size, part_size], or NULL */
} irr_roi;

/* Writes output pixel (row, column) of one region. */
typedef void irr_bin_fn(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region, int64_t row,
                        int64_t column);

struct irr_roi_params {
    irr_bin_fn *bin;
    int64_t rows, columns;
    int64_t parts_y, parts_x; /* "spatial bins" */
    int64_t shift_classes, part_size;
    float shift_scale;
    int64_t sampling_ratio;
    float scale;
    int alignment;
    irr_combine combine;
};

irr_bin_fn irr_bin_maximum, irr_bin_bilinear, irr_bin_aligned;

/* Position-sensitive: these need the plain layout. */
irr_bin_fn irr_bin_sensitive_average, irr_bin_sensitive_bilinear, irr_bin_deformable;

void irr_bin_clear(const irr_sampler *map, int64_t pixel);

#endif
