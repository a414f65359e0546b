#include "cli/output/outcome.h"

bool outcome_take(outcome *self, const irr_request *request, bool copied) {
    while (irr_request_output(request, self->count))
        self->count++;
    self->outputs = allocate(self->count, sizeof *self->outputs);
    self->meanings = allocate(self->count, sizeof *self->meanings);
    self->owns_outputs = copied;
    for (int i = 0; i < self->count; i++) {
        const irr_tensor *output = irr_request_output(request, i);
        if (!copied)
            self->outputs[i] = *output;
        else if (!tensor_convert(output, output->type, &self->outputs[i]))
            return false;
    }
    return true;
}

bool outcome_decode(outcome *self, const arguments *args, const irr_network *network) {
    const irr_framing *framing = self->inputs.framing.width ? &self->inputs.framing : NULL;
    if (!succeeded(irr_vision_decode(*args->vision, self->count, self->outputs, framing, &self->findings)))
        return false;
    for (int i = 0; i < self->count; i++)
        self->meanings[i] = (meaning){irr_network_output(network, i), .findings = self->findings,
                                      .held = irr_findings_content(self->findings, i), .framing = framing};
    return true;
}

void outcome_free(outcome *self) {
    for (int i = 0; i < self->count; i++) {
        if (self->owns_outputs)
            free(self->outputs[i].data);
        free(self->meanings[i].copy);
    }
    free(self->outputs);
    free(self->meanings);
    irr_findings_free(self->findings);
    feed_free(&self->inputs);
    *self = (outcome){0};
}
