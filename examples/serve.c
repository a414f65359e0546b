/* Serves many jobs from one plan, several at a time:  serve NET.xml
 *
 * The requests share the plan's weights and threads; each owns only its tensors. When one finishes, its
 * callback takes the next job. Job N stands for a client whose input is N everywhere. */
#include <irrun/irrun.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 4, JOBS = 20 };

typedef struct slot {
    irr_request *request;
    irr_tensor input;
    int job;
} slot;

static atomic_int next_job, answered;

static void on_done(irr_request *request, irr_status status, void *user);

static void take_job(slot *self) {
    self->job = next_job++;
    if (self->job >= JOBS)
        return;
    float *values = self->input.data;
    for (int64_t i = 0, count = irr_tensor_count(&self->input); i < count; i++)
        values[i] = (float)self->job;
    if (irr_request_start(self->request, on_done, self))
        fprintf(stderr, "job %d: %s\n", self->job, irr_last_error());
}

static void on_done(irr_request *request, irr_status status, void *user) {
    slot *self = user;
    const irr_tensor *output = irr_request_output(request, 0);
    if (status == IRR_OK && output->type == IRR_F32 && irr_tensor_count(output) > 0) {
        printf("job %d: %g\n", self->job, *(const float *)output->data);
        answered++;
    } else {
        fprintf(stderr, "job %d: %s\n", self->job, status ? irr_last_error() : "the output has no f32 value");
    }
    take_job(self);
}

static irr_status open_slot(const irr_plan *plan, slot *self) {
    if (irr_plan_input_count(plan) > 0)
        self->input = irr_plan_input(plan, 0)->tensor;
    self->input.type = IRR_F32;
    self->input.data = calloc(irr_tensor_count(&self->input), sizeof(float));
    irr_status status = irr_request_create(plan, &self->request);
    return status ? status : irr_request_set_input(self->request, 0, &self->input);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: serve NET.xml\n", stderr);
        return 2;
    }
    irr_network *network = NULL;
    irr_plan *plan = NULL;
    slot slots[SLOTS] = {0};
    int failed = irr_network_read(argv[1], NULL, NULL, &network) || irr_plan_create(network, NULL, &plan);
    for (int i = 0; i < SLOTS && !failed; i++)
        failed = open_slot(plan, &slots[i]);
    if (failed)
        fprintf(stderr, "%s\n", irr_last_error());

    for (int i = 0; i < SLOTS && !failed; i++)
        take_job(&slots[i]);
    for (int i = 0; i < SLOTS && !failed; i++)
        irr_request_wait(slots[i].request, -1); /* also for the runs that its callback starts */

    for (int i = 0; i < SLOTS; i++) {
        irr_request_free(slots[i].request);
        free(slots[i].input.data);
    }
    irr_plan_free(plan);
    irr_network_free(network);
    return answered == JOBS ? EXIT_SUCCESS : EXIT_FAILURE;
}
