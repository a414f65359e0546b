/* Detections that the network itself has decoded and thinned out. */
#include "vision/heads.h"

#include <string.h>

#define USUAL_THRESHOLD 0.5f

/* A row of DetectionOutput, whose corners are shares of the input. An item of -1 ends the list. */
typedef struct ssd_row {
    float item, class_id, score;
    irr_box box;
} ssd_row;

enum { SSD_WIDTH = sizeof(ssd_row) / sizeof(float), SCORED_BOX_WIDTH = 5 };

static bool has_ssd_rows(const irr_decoder *self, int output) {
    const irr_tensor *tensor = &self->outputs[output];
    const char *model_type = irr_vision_get(self->vision, "model_type");
    if (tensor->dims[tensor->rank - 1] != SSD_WIDTH)
        return false;
    return !strcmp(irr_network_output(self->vision->network, output)->layer_type, "DetectionOutput") ||
           (model_type && strcasestr(model_type, "SSD")) ||
           (tensor->rank == 4 && tensor->dims[0] == 1 && tensor->dims[1] == 1 && tensor->dims[2] > SSD_WIDTH);
}

irr_status irr_decode_ssd(irr_decoder *self, int output) {
    if (!has_ssd_rows(self, output))
        return IRR_OK;
    const float *values;
    IRR_TRY(irr_output_floats(self, output, &values));
    const ssd_row *rows = (const ssd_row *)values;
    int64_t count = 0, classes = 0;
    for (; count < irr_tensor_count(&self->outputs[output]) / SSD_WIDTH && rows[count].item >= 0; count++)
        classes = irr_max(classes, irr_class_from(rows[count].class_id) + 1);
    const float threshold =
        irr_begin_content(self, output, IRR_CONTENT_DETECTIONS, classes, USUAL_THRESHOLD)->threshold;
    for (const ssd_row *row = rows; row < rows + count; row++) {
        if (!(row->score >= threshold))
            continue;
        irr_finding *finding;
        IRR_TRY(irr_add_finding(self, output, irr_class_from(row->item), irr_class_from(row->class_id),
                                row->score, &finding));
        irr_set_box(self, irr_from_shares(self, row->box), &finding->info);
    }
    return IRR_OK;
}

static bool is_called(const irr_decoder *self, int output, const char *name) {
    const irr_port_info *port = irr_network_output(self->vision->network, output);
    bool found = !strcmp(port->name, name);
    for (int i = 0; i < port->name_count; i++)
        found |= !strcmp(port->names[i], name);
    return found;
}

/* As MMDetection's exports have them: corners in the input's pixels and a score, and the classes apart. */
irr_status irr_decode_boxes_and_labels(irr_decoder *self, int output) {
    const irr_tensor *tensor = &self->outputs[output];
    if (tensor->rank < 2 || tensor->rank > 3 || tensor->dims[tensor->rank - 1] != SCORED_BOX_WIDTH ||
        !(is_called(self, output, "boxes") || is_called(self, output, "dets")))
        return IRR_OK;
    const int64_t count = irr_tensor_count(tensor) / SCORED_BOX_WIDTH;
    int partner = 0;
    while (partner < self->findings->output_count &&
           !(is_called(self, partner, "labels") && irr_tensor_count(&self->outputs[partner]) == count))
        partner++;
    if (partner == self->findings->output_count || partner == output)
        return IRR_OK;
    const float *rows, *labels;
    IRR_TRY(irr_output_floats(self, output, &rows));
    IRR_TRY(irr_output_floats(self, partner, &labels));
    int64_t classes = 0;
    for (int64_t i = 0; i < count; i++)
        classes = irr_max(classes, irr_class_from(labels[i]) + 1);
    self->findings->contents[partner] = (irr_content_info){.content = IRR_CONTENT_PART};
    const float threshold =
        irr_begin_content(self, output, IRR_CONTENT_DETECTIONS, classes, USUAL_THRESHOLD)->threshold;
    for (int64_t i = 0; i < count; i++) {
        const float *row = rows + i * SCORED_BOX_WIDTH;
        if (!(row[4] >= threshold))
            continue;
        irr_finding *finding;
        IRR_TRY(irr_add_finding(self, output, i / tensor->dims[tensor->rank - 2], irr_class_from(labels[i]),
                                row[4], &finding));
        irr_set_box(self, (irr_box){row[0], row[1], row[2], row[3]}, &finding->info);
    }
    return IRR_OK;
}
