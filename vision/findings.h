/* The contents of irr_findings, and what the decoders of outputs share. */
#ifndef IRR_VISION_FINDINGS_H
#define IRR_VISION_FINDINGS_H

#include "vision/settings.h"

/* A mask as the network gives it: coarse values that are positive on the object. */
typedef struct irr_coarse_mask {
    float *values; /* of the cells around the box */
    int64_t left, top, width, height;
    double x_step, x_start, y_step, y_start; /* pixel x lies at x_start + x * x_step among those cells */
} irr_coarse_mask;

typedef struct irr_finding {
    irr_finding_info info;
    irr_coarse_mask mask;
} irr_finding;

struct irr_findings {
    irr_region region;
    int output_count, count;
    irr_content_info *contents;
    irr_finding *items;
};

typedef struct irr_box {
    float left, top, right, bottom;
} irr_box;

typedef struct irr_decoder {
    const irr_vision *vision;
    const irr_settings *settings;
    const irr_tensor *outputs;
    const irr_framing *framing; /* or NULL */
    irr_findings *findings;
    irr_region scratch;
} irr_decoder;

/* An output's values as f32, which last as long as the decoder. */
irr_status irr_output_floats(irr_decoder *self, int output, const float **values);

/* Says what an output holds, before its findings are added. `usual` is the threshold if none is set. */
irr_content_info *irr_begin_content(irr_decoder *self, int output, irr_content content, int64_t class_count,
                                    float usual);

/* The new finding is valid until the next is added. */
irr_status irr_add_finding(irr_decoder *self, int output, int64_t item, int64_t class_id, float score,
                           irr_finding **finding);

/* A class that is stored as a float; -1 if it cannot be one. */
static inline int64_t irr_class_from(float value) {
    return value >= 0 && value < 1e9f ? (int64_t)value : -1;
}

/* From the pixels of the input to those of the picture. */
irr_point irr_to_picture(const irr_decoder *self, irr_point point);
irr_point irr_keep_inside(const irr_decoder *self, irr_point point);
void irr_set_box(const irr_decoder *self, irr_box box, irr_finding_info *finding);

/* From shares of the input to its pixels. */
irr_box irr_from_shares(const irr_decoder *self, irr_box box);

#endif
