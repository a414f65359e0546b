/* Continues a prompt of token ids, always with the likeliest token:  generate openvino_model.xml COUNT ID...
 *
 * The request keeps the keys and values of the text so far, so each run gets only the new tokens. */
#include <irrun/irrun.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(irr_status status) {
    if (status) {
        fprintf(stderr, "generate: %s\n", irr_last_error());
        exit(1);
    }
}

/* Each has room for the whole text. */
static int64_t *ids, *positions, *ones;

/* Runs tokens [past, length), and returns the one after them. */
static int64_t next_token(const irr_plan *plan, irr_request *request, int64_t past, int64_t length) {
    int32_t beam = 0;
    for (int i = 0; i < irr_plan_input_count(plan); i++) {
        const char *name = irr_plan_input(plan, i)->name;
        irr_tensor input = {.type = IRR_I64, .rank = 2, .dims = {1, length - past}, .data = ids + past};
        if (!strcmp(name, "position_ids"))
            input.data = positions + past;
        else if (!strcmp(name, "attention_mask"))
            input = (irr_tensor){.type = IRR_I64, .rank = 2, .dims = {1, length}, .data = ones};
        else if (!strcmp(name, "beam_idx"))
            input = (irr_tensor){.type = IRR_I32, .rank = 1, .dims = {1}, .data = &beam};
        check(irr_request_set_input(request, i, &input));
    }
    check(irr_request_run(request));
    const irr_tensor *output = irr_request_output(request, 0);
    const float *logits = output->data;
    int64_t best = 0;
    for (int64_t token = 1, count = irr_tensor_count(output); token < count; token++)
        best = logits[token] > logits[best] ? token : best;
    return best;
}

int main(int argc, char **argv) {
    const int64_t prompt = argc - 3, count = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > 1000000) {
        fprintf(stderr, "usage: generate openvino_model.xml COUNT ID...\n");
        return 2;
    }
    const int64_t room = prompt + count;
    if (!(ids = calloc(3 * (size_t)room, sizeof *ids)))
        return 1;
    positions = ids + room;
    ones = positions + room;
    for (int64_t i = 0; i < room; i++) {
        ids[i] = i < prompt ? strtol(argv[3 + i], NULL, 10) : 0;
        positions[i] = i;
        ones[i] = 1;
    }

    irr_network *network;
    irr_plan *plan;
    irr_request *request;
    check(irr_network_read(argv[1], NULL, NULL, &network));
    check(irr_network_keep_last_position(network, 0));
    check(irr_plan_create(network, NULL, &plan));
    check(irr_request_create(plan, &request));
    for (int64_t past = 0, length = prompt; length < room; past = length++) {
        ids[length] = next_token(plan, request, past, length);
        printf("%lld\n", (long long)ids[length]);
        fflush(stdout);
    }
    irr_request_free(request);
    irr_plan_free(plan);
    irr_network_free(network);
    free(ids);
    return 0;
}
