#include "vision/findings.h"

#include <math.h>

irr_status irr_output_floats(irr_decoder *self, int output, const float **values) {
    const irr_tensor *tensor = &self->outputs[output];
    *values = tensor->data;
    if (tensor->type == IRR_F32)
        return IRR_OK;
    float *copy = IRR_NEW(&self->scratch, float, irr_tensor_count(tensor));
    IRR_ALLOCATED(*values = copy);
    irr_convert(tensor->type, tensor->data, IRR_F32, copy, irr_tensor_count(tensor));
    return IRR_OK;
}

/* Labels of another number would name the wrong classes. A list of detections need not show the last. */
irr_content_info *irr_begin_content(irr_decoder *self, int output, irr_content content, int64_t class_count,
                                    float usual) {
    const int labels = self->vision->info.label_count;
    const bool fit = content == IRR_CONTENT_CLASSES ? class_count == labels : class_count <= labels;
    irr_content_info *info = &self->findings->contents[output];
    *info = (irr_content_info){content,
                               self->findings->count,
                               0,
                               class_count,
                               labels && (fit || self->settings->labels_aligned),
                               isnan(self->settings->threshold) ? usual : self->settings->threshold};
    return info;
}

irr_status irr_add_finding(irr_decoder *self, int output, int64_t item, int64_t class_id, float score,
                           irr_finding **finding) {
    irr_findings *findings = self->findings;
    IRR_TRY(irr_check_limit(self->vision->network->options, IRR_OPTION_MAX_MEMORY,
                            irr_size_mul(findings->count, 4 * sizeof **finding), "bytes of findings"));
    irr_finding *items = irr_region_grow(&findings->region, findings->items, findings->count, sizeof *items);
    IRR_ALLOCATED(items);
    findings->items = items;
    *finding = &items[findings->count++];
    **finding = (irr_finding){.info = {output, item, class_id, .score = score}};
    findings->contents[output].count++;
    const irr_vision_info *known = &self->vision->info;
    const int64_t line = class_id - self->settings->first_label;
    if (findings->contents[output].labelled && class_id >= 0 && line >= 0 && line < known->label_count &&
        *known->labels[line])
        IRR_ALLOCATED((*finding)->info.label = irr_region_text(&findings->region, known->labels[line]));
    return IRR_OK;
}

irr_point irr_to_picture(const irr_decoder *self, irr_point point) {
    const irr_framing *at = self->framing;
    if (at) {
        point.x = (float)((point.x - (double)at->left) * (double)at->picture_width / (double)at->width);
        point.y = (float)((point.y - (double)at->top) * (double)at->picture_height / (double)at->height);
    }
    return point;
}

irr_point irr_keep_inside(const irr_decoder *self, irr_point point) {
    if (self->framing) {
        point.x = fminf(fmaxf(point.x, 0), (float)self->framing->picture_width);
        point.y = fminf(fmaxf(point.y, 0), (float)self->framing->picture_height);
    }
    return point;
}

void irr_set_box(const irr_decoder *self, irr_box box, irr_finding_info *finding) {
    const irr_point start = irr_keep_inside(self, irr_to_picture(self, (irr_point){box.left, box.top, 0}));
    const irr_point end = irr_keep_inside(self, irr_to_picture(self, (irr_point){box.right, box.bottom, 0}));
    finding->left = start.x, finding->top = start.y;
    finding->right = end.x, finding->bottom = end.y;
}

irr_box irr_from_shares(const irr_decoder *self, irr_box box) {
    const float width = self->framing ? (float)self->framing->input_width : 1;
    const float height = self->framing ? (float)self->framing->input_height : 1;
    return (irr_box){box.left * width, box.top * height, box.right * width, box.bottom * height};
}

void irr_findings_free(irr_findings *findings) {
    if (findings)
        irr_region_free(&findings->region);
    irr_free(findings);
}

const irr_content_info *irr_findings_content(const irr_findings *findings, int output) {
    return findings && output >= 0 && output < findings->output_count ? &findings->contents[output] : NULL;
}

const irr_finding_info *irr_findings_get(const irr_findings *findings, int index) {
    return findings && index >= 0 && index < findings->count ? &findings->items[index].info : NULL;
}
