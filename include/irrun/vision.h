/* From a picture to an answer: classes, boxes, masks and key points.
 *
 *   vision    how a network takes pictures and what its outputs mean, from its metadata and the caller
 *   findings  what one run found, in the pixels of the picture
 *
 * Pictures are prepared outside the network, so one plan serves all their sizes. The rules of irrun.h for
 * errors, ownership, threads and stability hold here too. */
#ifndef IRRUN_VISION_H
#define IRRUN_VISION_H

#include <irrun/irrun.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes to `found` the path of the one network in a model's folder. Any other path is copied. */
IRR_API irr_status irr_find_network(const char *path, char *found, size_t size);

/* ---- Settings ---- */

typedef struct irr_vision irr_vision;

typedef enum irr_metadata_use { IRR_USE_METADATA, IRR_IGNORE_METADATA } irr_metadata_use;

/* Reads the network's rt_info, and the metadata.yaml or NET.yaml that Ultralytics writes beside it. */
IRR_API irr_status irr_vision_create(const irr_network *network, irr_metadata_use use, irr_vision **vision);
IRR_API void irr_vision_free(irr_vision *vision);

/* The keys of the settings, such as "resize_type", by index from 0; NULL past the last. Keys and values are
 * spelt as in rt_info/model_info. */
IRR_API const char *irr_vision_key(int index);

/* What the caller, the metadata or the type of model says; NULL where the plain default holds. */
IRR_API const char *irr_vision_get(const irr_vision *vision, const char *key);

/* Overrides the metadata. A failure leaves the old value. */
IRR_API irr_status irr_vision_set(irr_vision *vision, const char *key, const char *value);

/* An empty name leaves its class without one. */
IRR_API irr_status irr_vision_set_labels(irr_vision *vision, int count, const char *const *labels);

typedef enum irr_task {
    IRR_TASK_UNKNOWN,
    IRR_TASK_CLASSIFY,
    IRR_TASK_DETECT,
    IRR_TASK_SEGMENT, /* a mask for each box */
    IRR_TASK_POSE,
    IRR_TASK_OBB,      /* turned boxes */
    IRR_TASK_SEMANTIC, /* a class for each pixel */
    IRR_TASK_NONE      /* every output is a plain tensor */
} irr_task;

typedef struct irr_vision_info {
    irr_task task;
    int rgb; /* 1 if the network works in RGB, 0 for BGR */
    int label_count;
    const char *const *labels;
} irr_vision_info;

/* Valid until the vision is changed. */
IRR_API const irr_vision_info *irr_vision_describe(const irr_vision *vision);

/* ---- Pictures ---- */

/* Interleaved pixels, which it does not own. */
typedef struct irr_picture {
    int64_t width, height;
    int channels;  /* 1 for grey, 3 for colour, or 4, of which the last is ignored */
    irr_type type; /* IRR_U8 or IRR_U16 */
    const void *pixels;
    int64_t row_bytes; /* from one row to the next; 0 if they are dense */
    int bgr;           /* 1 if blue comes first, as in OpenCV */
} irr_picture;

/* Where a picture lies in an input. */
typedef struct irr_framing {
    int64_t picture_width, picture_height, input_width, input_height;
    int64_t left, top, width, height; /* in the input's pixels; after a crop it overhangs */
} irr_framing;

/* The type and dims, without data, in which this input takes the picture. */
IRR_API irr_status irr_vision_shape(const irr_vision *vision, const irr_port_info *input,
                                    const irr_picture *picture, irr_tensor *shape);

/* Resizes and normalises the picture into `dst`, which has that type and those dims, and repeats it along the
 * batch. `framing` is optional. */
IRR_API irr_status irr_vision_prepare(const irr_vision *vision, const irr_port_info *input,
                                      const irr_picture *picture, const irr_tensor *dst,
                                      irr_framing *framing);

typedef enum irr_axis_role { IRR_BATCH, IRR_CHANNELS, IRR_HEIGHT, IRR_WIDTH, IRR_ROLE_COUNT } irr_axis_role;

/* A tensor seen as a batch of pictures. */
typedef struct irr_picture_axes {
    int rank;                       /* 4 for a tensor of dynamic rank */
    int axis[IRR_ROLE_COUNT];       /* where the tensor has each role; -1 if it lacks it */
    int64_t size[IRR_ROLE_COUNT];   /* 1 for a role that it lacks; may be IRR_DYNAMIC */
    int64_t stride[IRR_ROLE_COUNT]; /* in elements, if the tensor is static */
} irr_picture_axes;

/* 1 if the tensor can hold pictures of 1 or 3 channels, or of any number; else 0. `letters` are the axes of
 * an irr_port_info, or "". The sizes decide what those leave open. */
IRR_API int irr_find_picture_axes(const irr_tensor *tensor, const char *letters, irr_picture_axes *axes);
IRR_API int irr_find_plane_axes(const irr_tensor *tensor, const char *letters, irr_picture_axes *axes);

/* ---- Findings ---- */

typedef struct irr_findings irr_findings;

typedef enum irr_content {
    IRR_CONTENT_UNKNOWN,
    IRR_CONTENT_CLASSES,
    IRR_CONTENT_DETECTIONS,
    IRR_CONTENT_PART /* of another output's detections, such as the prototypes of their masks */
} irr_content;

/* What one output holds. Its findings are `count` from index `first` on. */
typedef struct irr_content_info {
    irr_content content;
    int first, count;
    int64_t class_count; /* as far as the output shows it; also of a vector whose content is unknown */
    int labelled;        /* 1 if the labels fit it */
    float threshold;     /* the least score of a detection */
} irr_content_info;

typedef struct irr_point {
    float x, y, score;
} irr_point;

/* A class of the whole picture, or a detection. */
typedef struct irr_finding_info {
    int output;
    int64_t item, class_id; /* the item of the batch; a class that cannot be one is -1 */
    const char *label;      /* or NULL */
    float score;
    float left, top, right, bottom; /* of a detection; within the picture */
    int point_count;
    const irr_point *points; /* key points, or the corners of a turned box */
    int turned;
    int64_t mask_left, mask_top, mask_width, mask_height; /* the pixels that its mask can cover; else all 0 */
} irr_finding_info;

/* `outputs` are the first `count` of a run, in plain layout. Without a framing, coordinates stay as the
 * network gives them. */
IRR_API irr_status irr_vision_decode(const irr_vision *vision, int count, const irr_tensor *outputs,
                                     const irr_framing *framing, irr_findings **findings);
IRR_API void irr_findings_free(irr_findings *findings);

/* By index from 0; NULL past the last. Classes and YOLO's detections come best first, item by item. */
IRR_API const irr_content_info *irr_findings_content(const irr_findings *findings, int output);
IRR_API const irr_finding_info *irr_findings_get(const irr_findings *findings, int index);

/* Writes the finding's mask_height rows of mask_width bytes: 1 on the object, and 0 beside it. */
IRR_API void irr_findings_mask(const irr_findings *findings, int index, uint8_t *mask);

#ifdef __cplusplus
}
#endif
#endif
