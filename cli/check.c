/* irrun check: compares the tuned plan with the reference loops, tensor by tensor.
 *
 * The tuned plan runs first and its tensors are kept. Each tensor of the reference run is compared with its
 * twin and then replaced by it, so every layer is judged on the same inputs. Otherwise rounding would build
 * up with depth, and one value on the edge of a quantisation step would spoil everything after it.
 *
 * Such a value may still fall on either side, and fusion hides where it did. So if tensors differ, the
 * reference runs twice more, with the inputs of the layers that have steps nudged down and up by the
 * tolerance. A tuned value is right if it lies between the three results. After several hidden steps it need
 * not, but it strays no further than they do. */
#include "cli/commands.h"
#include "cli/formats/json.h"
#include "cli/input/feed.h"
#include "cli/input/model.h"
#include "cli/output/comparison.h"
#include "cli/output/difference.h"

#include <inttypes.h>
#include <irrun/graph.h>
#include <math.h>

#define DEFAULT_TOLERANCE 2e-4
#define FAST_TOLERANCE 2e-2

typedef struct watched {
    comparison comparison; /* without data if the tuned plan does not show it */
    bool nudged, by_chance;
} watched;

typedef struct checker {
    double tolerance;
    double nudge;     /* of this run, over a tensor's largest value */
    watched *tensors; /* by id, and then the network's outputs */
    size_t tensor_count, first_output;
    size_t *order; /* in which the reference shows them */
    size_t order_count;
    irr_id *input_ids;
    bool has_steps, quantized;
    bool broken; /* the check itself failed */
} checker;

static watched *watched_at(checker *self, size_t index) {
    while (self->tensor_count <= index) {
        self->tensors = make_room(self->tensors, self->tensor_count, sizeof *self->tensors);
        self->tensors[self->tensor_count++] = (watched){0};
    }
    return &self->tensors[index];
}

/* A convolution in integers pads with the code nearest to zero, which is like a nudge to its input. */
static irr_status note_layer(const irr_layer_info *layer, void *user) {
    checker *self = user;
    const bool steps = find_choice("FakeQuantize|Floor|Ceiling|Round|Sign", layer->type) >= 0;
    self->has_steps |= steps;
    self->quantized |= strcmp(layer->type, "FakeQuantize") == 0;
    if (layer->input_count && (steps || (self->quantized && strstr(layer->type, "Convolution"))))
        watched_at(self, (size_t)layer->inputs[0])->nudged = true;
    for (int i = 0; i < layer->output_count; i++)
        watched_at(self, (size_t)layer->outputs[i]->id)->by_chance =
            find_choice("RandomUniform|Multinomial", layer->type) >= 0;
    if (layer->port >= 0 && !layer->input_count)
        self->input_ids[layer->port] = layer->outputs[0]->id;
    self->first_output = self->tensor_count;
    return IRR_OK;
}

static bool is_layer_output(const checker *self, irr_id id) {
    return id >= 0 && (size_t)id < self->first_output;
}

static void keep(checker *self, size_t index, const irr_tensor *tensor) {
    comparison *kept = &watched_at(self, index)->comparison;
    comparison_free(kept);
    self->broken |= !comparison_start(kept, tensor);
}

static void keep_tuned(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    (void)layer;
    if (is_layer_output(user, id))
        keep(user, (size_t)id, tensor);
}

static void compare(checker *self, size_t index, const char *layer, const irr_tensor *reference) {
    comparison *kept = &self->tensors[index].comparison;
    if (!kept->layer) {
        self->order = make_room(self->order, self->order_count, sizeof *self->order);
        self->order[self->order_count++] = index;
    }
    self->broken |= !comparison_add(kept, layer, reference);
}

static void nudge(const checker *self, const irr_tensor *tensor) {
    const float shift = (float)(self->nudge * largest_value(tensor));
    for (int64_t i = 0, count = irr_tensor_count(tensor); i < count; i++)
        ((float *)tensor->data)[i] += shift;
}

static void compare_and_replace(const char *layer, irr_id id, const irr_tensor *reference, void *user) {
    checker *self = user;
    if (!is_layer_output(self, id))
        return;
    const watched *twin = &self->tensors[id];
    if (twin->comparison.tuned.data) {
        compare(self, (size_t)id, layer, reference);
        if (fits_shape(&twin->comparison.tuned, reference))
            self->broken |= !succeeded(irr_tensor_copy(&twin->comparison.tuned, reference));
    }
    if (self->nudge != 0 && twin->nudged && reference->type == IRR_F32)
        nudge(self, reference);
}

static bool passes(const watched *tensor, deviation found) {
    return tensor->comparison.same_shape && !tensor->comparison.not_finite &&
           (!found.differing || found.like_references || tensor->by_chance);
}

static bool all_pass(const checker *self) {
    for (size_t i = 0; i < self->order_count; i++) {
        const watched *each = &self->tensors[self->order[i]];
        if (!passes(each, comparison_measure(&each->comparison, self->tolerance)))
            return false;
    }
    return true;
}

static void explain(const char *subject, const checker *self, const comparison *failure, deviation found) {
    if (!failure->same_shape)
        note("%s: layer '%s' differs first: its shape is not the reference's", subject, failure->layer);
    else if (failure->not_finite)
        note("%s: layer '%s' is the first with values that are not finite: %" PRId64 " of %" PRId64, subject,
             failure->layer, failure->not_finite, irr_tensor_count(&failure->tuned));
    else
        note("%s: layer '%s' differs first: %" PRId64 " of %" PRId64
             " values, by up to %.1e of the largest (tolerance %.1e)",
             subject, failure->layer, found.differing, irr_tensor_count(&failure->tuned), found.error,
             self->tolerance);
}

/* What --precision fast does to one output, against the f32 plan. */
typedef struct output_error {
    double largest;
    bool of_detections;
} output_error;

/* Over all input files. */
typedef struct verdict {
    bool failed;
    size_t tensor_count;
    char *layer; /* of the failure, else of the largest error; or NULL */
    double error;
    output_error *outputs;
} verdict;

static void judge(const char *subject, const checker *self, verdict *result) {
    result->tensor_count += self->order_count;
    for (size_t i = 0; i < self->order_count && !result->failed; i++) {
        const watched *each = &self->tensors[self->order[i]];
        const deviation found = comparison_measure(&each->comparison, self->tolerance);
        result->failed = !passes(each, found);
        if (result->failed)
            explain(subject, self, &each->comparison, found);
        if (result->failed || (!found.differing && (!result->layer || found.error > result->error))) {
            free(result->layer);
            result->layer = checked(strdup(each->comparison.layer));
            result->error = found.error;
        }
    }
}

static void print_verdict(const arguments *args, const irr_network *network, const verdict *result) {
    json_t *outputs = args->json && args->precision ? json_array() : NULL;
    for (int i = 0; args->precision && i < irr_network_output_count(network); i++) {
        const char *name = irr_network_output(network, i)->name;
        const output_error *error = &result->outputs[i];
        if (outputs)
            json_array_append_new(outputs, json_pack("{so so}", "name", to_json_text(name), "error",
                                                     to_json_number(error->largest)));
        else if (!isfinite(error->largest))
            printf("%s: fast and f32 differ in shape, or in what is finite\n", printable(name).text);
        else
            printf("%s: fast differs from f32 by %.1e %s\n", printable(name).text, error->largest,
                   error->of_detections ? "in a confident detection's score or corners" : "of its norm");
    }
    if (args->json)
        print_json(json_pack("{sb sI so so so*}", "ok", !result->failed, "tensors",
                             (json_int_t)result->tensor_count, "layer", to_json_text(result->layer), "error",
                             to_json_number(result->error), "outputs", outputs));
    else if (!result->failed)
        printf("ok: %zu tensors match the reference; the largest error is %.1e, in '%s'\n",
               result->tensor_count, result->error, printable(result->layer ? result->layer : "").text);
}

static bool run_observed(const arguments *args, const irr_network *network, const feed *inputs,
                         irr_observer_fn *observer, checker *self, irr_request **request) {
    irr_plan *plan = NULL;
    bool ready =
        succeeded(irr_options_set(args->options, IRR_OPTION_REFERENCE, observer == compare_and_replace)) &&
        succeeded(irr_plan_create(network, args->options, &plan)) && feed_make_up(args, network, inputs) &&
        succeeded(irr_request_create(plan, request)) && feed_bind(inputs, *request);
    irr_plan_free(plan);
    if (ready)
        irr_request_observe(*request, observer, self);
    return ready && succeeded(irr_request_run(*request)) && !self->broken;
}

/* An observer is not shown the inputs, so it is copies of them that are nudged. */
static bool run_reference(const arguments *args, const irr_network *network, const feed *inputs,
                          checker *self) {
    feed nudged = *inputs;
    nudged.tensors = allocate((size_t)inputs->count, sizeof *nudged.tensors);
    for (int i = 0; i < inputs->count; i++) {
        const irr_tensor *input = &inputs->tensors[i];
        nudged.tensors[i] = *input;
        if (self->nudge == 0 || !self->tensors[self->input_ids[i]].nudged)
            continue;
        self->broken |= !tensor_convert(input, IRR_F32, &nudged.tensors[i]);
        if (!self->broken)
            nudge(self, &nudged.tensors[i]);
    }
    irr_request *request = NULL;
    const bool ran =
        !self->broken && run_observed(args, network, &nudged, compare_and_replace, self, &request);
    for (int i = 0; ran && i < irr_network_output_count(network); i++)
        compare(self, self->first_output + (size_t)i, irr_network_output(network, i)->name,
                irr_request_output(request, i));
    irr_request_free(request);
    for (int i = 0; i < inputs->count; i++)
        if (nudged.tensors[i].data != inputs->tensors[i].data)
            free(nudged.tensors[i].data);
    free(nudged.tensors);
    return ran && !self->broken;
}

static bool compare_with_reference(const arguments *args, const irr_network *network, const feed *inputs,
                                   checker *self, irr_request *tuned) {
    for (int i = 0; i < irr_network_output_count(network); i++)
        keep(self, self->first_output + (size_t)i, irr_request_output(tuned, i));
    bool ran = run_reference(args, network, inputs, self);
    const bool in_doubt = ran && self->has_steps && !all_pass(self);
    for (int sign = -1; ran && in_doubt && sign <= 1; sign += 2) {
        self->nudge = sign * self->tolerance;
        ran = run_reference(args, network, inputs, self);
    }
    return ran;
}

/* Here the errors do build up with depth, as they will for the user. */
static bool compare_with_f32(const arguments *args, const irr_network *network, const feed *inputs,
                             checker *self, irr_request *fast, verdict *result) {
    irr_request *exact = NULL;
    irr_report *report = NULL;
    bool ran = succeeded(irr_request_report(fast, &report)) &&
               succeeded(irr_options_set(args->options, IRR_OPTION_PRECISION, IRR_PRECISION_F32)) &&
               run_observed(args, network, inputs, NULL, self, &exact) &&
               succeeded(irr_options_set(args->options, IRR_OPTION_PRECISION, IRR_PRECISION_FAST));
    for (int i = 0; ran && i < irr_network_output_count(network); i++) {
        const irr_tensor *a = irr_request_output(fast, i), *b = irr_request_output(exact, i);
        output_error *error = &result->outputs[i];
        error->of_detections = holds_detections(b, report);
        error->largest = fmax(error->largest,
                              error->of_detections ? detection_difference(a, b) : relative_difference(a, b));
    }
    irr_report_free(report);
    irr_request_free(exact);
    return ran;
}

static void checker_free(checker *self) {
    for (size_t i = 0; i < self->tensor_count; i++)
        comparison_free(&self->tensors[i].comparison);
    free(self->tensors);
    free(self->order);
    free(self->input_ids);
}

/* Whether the comparison could be made. With many files the shapes stay dynamic, since each may bring its
 * own. */
static bool check_job(const arguments *args, irr_network *network, const sources *files, int job,
                      verdict *result) {
    checker self = {.tolerance = args->tolerance > 0 ? args->tolerance
                                 : args->precision   ? FAST_TOLERANCE
                                                     : DEFAULT_TOLERANCE,
                    .input_ids = allocate((size_t)irr_network_input_count(network), sizeof(irr_id))};
    feed inputs;
    irr_request *tuned = NULL;
    const bool ran = feed_load(args, network, files, job, &inputs) &&
                     (files->job_count > 1 || feed_fix_shapes(&inputs, network)) &&
                     succeeded(irr_network_visit_layers(network, note_layer, &self)) &&
                     run_observed(args, network, &inputs, keep_tuned, &self, &tuned) &&
                     compare_with_reference(args, network, &inputs, &self, tuned) &&
                     (!args->precision || compare_with_f32(args, network, &inputs, &self, tuned, result));
    char *subject =
        files->many ? format_text("%s on %s", args->network, sources_file(files, job, files->leading)) : NULL;
    if (ran)
        judge(subject ? subject : args->network, &self, result);
    free(subject);
    irr_request_free(tuned);
    feed_free(&inputs);
    checker_free(&self);
    return ran;
}

static bool perform_check(const arguments *args) {
    irr_network *network = model_read(args, NULL);
    if (!network)
        return false;
    sources files;
    verdict result = {.outputs = allocate(irr_network_output_count(network), sizeof(output_error))};
    bool ran = sources_find(args, network, &files);
    for (int job = 0; ran && !result.failed && job < files.job_count; job++)
        ran = check_job(args, network, &files, job, &result);
    if (ran)
        print_verdict(args, network, &result);
    free(result.outputs);
    free(result.layer);
    sources_free(&files);
    irr_network_free(network);
    return ran && !result.failed;
}

const command check_command = {
    "check", "NET.xml [-i [NAME=]FILE ...] [--random-weights]",
    "Compares the tuned kernels with the reference loops, and names the first layer that differs.",
    "  irrun check net.xml -i cat.jpg\n"
    "  irrun check net.xml -i cat.jpg --precision fast\n"
    "  irrun check topology.xml --random-weights\n",
    perform_check};
