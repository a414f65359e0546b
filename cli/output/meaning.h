/* What an output is: class scores, detections, or just numbers. */
#ifndef CLI_MEANING_H
#define CLI_MEANING_H

#include "cli/options/arguments.h"

typedef enum output_kind { CLASSES, DETECTIONS, NUMBERS } output_kind;

/* A row of a DetectionOutput. Corners are shares of the picture's width and height. */
typedef struct detection {
    float item, class_id, score, left, top, right, bottom;
} detection;

typedef struct meaning {
    const irr_port_info *port;
    irr_type type;     /* of the output itself */
    irr_tensor values; /* as f32 */
    irr_tensor exact;  /* borrowed: the output if f32 would round it, else `values` */
    int64_t count;
    output_kind kind;
    long double low, high; /* of the finite values; NaN if there are none */
    int64_t not_finite;    /* how many */
    float threshold;       /* for detections */
} meaning;

/* `tensor` is plain. Free values.data afterwards, after a failure too. */
bool find_meaning(const arguments *args, const irr_port_info *port, const irr_tensor *tensor,
                  meaning *result);

/* Of an output of CLASSES. */
int64_t item_count(const meaning *output);
int64_t class_count(const meaning *output);

/* The first detection from row *position on that reaches the threshold, moving past it; NULL at the end. */
const detection *next_detection(const meaning *output, int64_t *position);

/* A class that is stored as a float; -1 if it cannot be one. */
static inline int64_t class_from(float value) {
    return value >= 0 && value < 1e9f ? (int64_t)value : -1;
}

#endif
