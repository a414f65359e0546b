/* The contents of irr_vision: its settings as text, and what follows from them. */
#ifndef IRR_VISION_SETTINGS_H
#define IRR_VISION_SETTINGS_H

#include "runtime/graph/network.h"

#include <irrun/vision.h>

enum { IRR_KEY_COUNT = 20 };

/* Each follows the order of its key's choices. */
enum { IRR_STRETCH, IRR_LETTERBOX, IRR_FIT, IRR_CROP };
enum { IRR_LINEAR, IRR_ROUNDED, IRR_ANTIALIASED };

typedef enum irr_family { IRR_ANY_MODEL, IRR_YOLO, IRR_RT_DETR } irr_family;

/* A number that no setting gives is 0, unless its comment says otherwise. */
typedef struct irr_settings {
    irr_family family;
    int task; /* an irr_task */
    int resize, interpolation;
    int rgb, embedded, agnostic, multilabel, end_to_end; /* 0 or 1 */
    float mean[3], scale[3], pad;
    float threshold, iou;   /* NaN if not given */
    int64_t size[2];        /* height and width, for an input that leaves them open */
    int64_t point_shape[2]; /* key points, and the numbers of each */
    int64_t stride, top, bits;
    int64_t first_label;
    bool labels_aligned; /* by first_label, so their number says nothing */
} irr_settings;

struct irr_vision {
    irr_region region;
    irr_network *network;
    const char *given[IRR_KEY_COUNT], *in_force[IRR_KEY_COUNT];
    irr_settings settings;
    irr_vision_info info;
};

/* Without metadata. */
irr_status irr_vision_new(const irr_network *network, irr_vision **vision);

#endif
