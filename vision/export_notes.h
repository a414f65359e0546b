/* What Ultralytics says about an export, in a YAML file or in the network's rt_info. */
#ifndef IRR_VISION_EXPORT_NOTES_H
#define IRR_VISION_EXPORT_NOTES_H

#include "runtime/base/memory.h"

#include <stdio.h>

enum { IRR_NOTE_TASK, IRR_NOTE_SIZE, IRR_NOTE_STRIDE, IRR_NOTE_POINTS, IRR_NOTE_END_TO_END };
enum { IRR_NOTE_HEAD = IRR_NOTE_END_TO_END + 1, IRR_NOTE_DESCRIPTION, IRR_NOTE_COUNT };

/* Their keys. Those before the head are also the keys of settings. */
extern const char *const irr_note_keys[IRR_NOTE_COUNT];

/* It starts as zeros. */
typedef struct irr_export_notes {
    const char *values[IRR_NOTE_COUNT]; /* NULL if absent; a list has spaces between its items */
    int name_count;
    const char **names; /* by class; NULL for one without */
} irr_export_notes;

/* YAML that is about something else leaves the notes empty. The texts belong to the region. */
irr_status irr_read_notes_file(FILE *stream, irr_region *region, irr_export_notes *notes);

/* From a Python dict or list, which is YAML too. */
irr_status irr_read_names(const char *text, irr_region *region, irr_export_notes *notes);

#endif
