/* What an output is: class scores, detections, or just numbers. */
#ifndef CLI_MEANING_H
#define CLI_MEANING_H

#include "cli/options/arguments.h"

typedef struct meaning {
    const irr_port_info *port;
    irr_type type;     /* of the output itself */
    irr_tensor values; /* as f32 */
    irr_tensor exact;  /* the output if f32 would round it, else `values` */
    float *copy;       /* the data of `values`, unless those are the output's own */
    int64_t count;
    long double low, high; /* of the finite values; NaN if there are none */
    int64_t not_finite;    /* how many */

    /* Not set by find_numbers(). */
    const irr_findings *findings;
    const irr_content_info *held;
    const irr_framing *framing; /* NULL if no input is a picture */
} meaning;

/* `tensor` is plain, and is borrowed. Free the copy afterwards, after a failure too. */
bool find_numbers(const irr_port_info *port, const irr_tensor *tensor, meaning *result);

static inline bool has_findings(const meaning *output) {
    const irr_content content = output->held ? output->held->content : IRR_CONTENT_UNKNOWN;
    return content == IRR_CONTENT_CLASSES || content == IRR_CONTENT_DETECTIONS;
}

/* By index from 0; NULL past the output's last. */
static inline const irr_finding_info *finding_at(const meaning *output, int index) {
    return index < output->held->count ? irr_findings_get(output->findings, output->held->first + index)
                                       : NULL;
}

/* As irr_findings_mask() gives it. The caller frees it. */
uint8_t *mask_at(const meaning *output, int index);

/* The pixels of the picture that the finding's mask covers. */
int64_t mask_area(const meaning *output, int index);

#endif
