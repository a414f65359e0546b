/* From the outputs of a run to findings. */
#include "vision/heads.h"

static irr_status check_framing(const irr_framing *at) {
    const int64_t sides[] = {at->picture_width, at->picture_height, at->input_width, at->input_height};
    bool valid = at->width > 0 && at->height > 0;
    for (int i = 0; i < IRR_LENGTH(sides); i++)
        valid &= sides[i] > 0 && sides[i] <= INT32_MAX;
    return valid ? IRR_OK : irr_fail(IRR_ERROR_ARGUMENT, "the sizes of a framing must be positive");
}

static irr_status decode_output(irr_decoder *self, int output) {
    static irr_status (*const heads[])(irr_decoder *, int) = {irr_decode_ssd, irr_decode_boxes_and_labels,
                                                              irr_decode_yolo, irr_decode_classes};
    const irr_tensor *tensor = &self->outputs[output];
    if (!irr_type_is_float(tensor->type) || tensor->rank == 0 || self->settings->task == IRR_TASK_NONE)
        return IRR_OK;
    for (int i = 0; i < IRR_LENGTH(heads) && !self->findings->contents[output].content; i++)
        IRR_TRY(heads[i](self, output));
    return IRR_OK;
}

static irr_status decode(irr_decoder *self, int count) {
    if (self->framing)
        IRR_TRY(check_framing(self->framing));
    for (int i = 0; i < count; i++) {
        IRR_TRY(irr_tensor_check(&self->outputs[i]));
        if (self->outputs[i].layout != IRR_PLAIN)
            return irr_fail(IRR_ERROR_ARGUMENT, "output %d is not in plain layout", i);
    }
    IRR_ALLOCATED(self->findings = irr_alloc_zeroed(sizeof *self->findings));
    IRR_ALLOCATED(self->findings->contents = IRR_NEW(&self->findings->region, irr_content_info, count));
    self->findings->output_count = count;
    for (int i = 0; i < count; i++)
        IRR_TRY(decode_output(self, i));
    return IRR_OK;
}

irr_status irr_vision_decode(const irr_vision *vision, int count, const irr_tensor *outputs,
                             const irr_framing *framing, irr_findings **findings) {
    if (findings)
        *findings = NULL;
    if (!vision || !findings || (count && !outputs))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_vision_decode() was given a NULL pointer");
    if (count < 0 || count > irr_network_output_count(vision->network))
        return irr_fail(IRR_ERROR_ARGUMENT, "the network has %d outputs, not %d",
                        irr_network_output_count(vision->network), count);
    irr_decoder self = {vision, &vision->settings, outputs, .framing = framing};
    const irr_status status = decode(&self, count);
    irr_region_free(&self.scratch);
    if (status)
        irr_findings_free(self.findings);
    else
        *findings = self.findings;
    return status;
}
