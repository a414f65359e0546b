/* irrun check: compares the tuned plan with the reference loops, tensor by tensor.
 *
 * The tuned plan runs first and its tensors are kept. Each tensor of the reference run is compared with its
 * twin and then replaced by it, so every layer is judged on the same inputs. Otherwise rounding would build
 * up with depth, and one value on the edge of a quantisation step would spoil everything after it. */
#include "cli/commands.h"
#include "cli/formats/json.h"
#include "cli/input/feed.h"
#include "cli/input/model.h"
#include "cli/output/difference.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_TOLERANCE 2e-4
#define FAST_TOLERANCE 2e-2
#define MOST_FLIPPED_SHARE 2e-3 /* of the values of a layer with steps */

typedef struct comparison {
    char *layer;
    bool same_shape;
    double error; /* the largest difference, over the largest reference value */
    int64_t count, differing, not_finite;
} comparison;

typedef struct checker {
    double tolerance;
    irr_tensor *tuned; /* by id; without data if not seen */
    size_t tuned_count;
    comparison *comparisons;
    size_t comparison_count;
    bool broken; /* the check itself failed */
} checker;

static void keep_tuned(const char *layer, irr_id id, const irr_tensor *tensor, void *user) {
    (void)layer;
    checker *self = user;
    if (id < 0)
        return;
    while (self->tuned_count <= (size_t)id) {
        self->tuned = make_room(self->tuned, self->tuned_count, sizeof *self->tuned);
        self->tuned[self->tuned_count++] = (irr_tensor){0};
    }
    free(self->tuned[id].data);
    self->broken |= !tensor_convert(tensor, tensor->type, &self->tuned[id]);
}

static void compare_values(const double *tuned, const double *reference, double tolerance,
                           comparison *result) {
    double largest = 0, worst = 0;
    for (int64_t i = 0; i < result->count; i++)
        if (isfinite(reference[i]) && fabs(reference[i]) > largest)
            largest = fabs(reference[i]);
    for (int64_t i = 0; i < result->count; i++) {
        double difference = fabs(tuned[i] - reference[i]);
        result->not_finite += !isfinite(difference);
        result->differing += difference > tolerance * largest;
        worst = difference > worst ? difference : worst;
    }
    result->error = largest > 0 ? worst / largest : worst;
}

/* A double would hide differences above 2^53. */
static void compare_integers(const irr_tensor *tuned, const irr_tensor *reference, comparison *result) {
    long double largest = 1, worst = 0;
    for (int64_t i = 0; i < result->count; i++) {
        long double expected = tensor_value(reference, i),
                    difference = fabsl(tensor_value(tuned, i) - expected);
        result->differing += difference > 0;
        largest = fabsl(expected) > largest ? fabsl(expected) : largest;
        worst = difference > worst ? difference : worst;
    }
    result->error = (double)(worst / largest);
}

static void compare(checker *self, const char *layer, const irr_tensor *tuned, const irr_tensor *reference) {
    self->comparisons = make_room(self->comparisons, self->comparison_count, sizeof *self->comparisons);
    comparison *result = &self->comparisons[self->comparison_count++];
    *result =
        (comparison){checked(strdup(layer)), fits_shape(tuned, reference), .count = irr_tensor_count(tuned)};
    if (!result->same_shape)
        return;
    if (!is_float_type(tuned->type) && !is_float_type(reference->type)) {
        compare_integers(tuned, reference, result);
        return;
    }
    irr_tensor a = {0}, b = {0};
    if (tensor_convert(tuned, IRR_F64, &a) && tensor_convert(reference, IRR_F64, &b))
        compare_values(a.data, b.data, self->tolerance, result);
    else
        self->broken = true;
    free(a.data);
    free(b.data);
}

static void compare_and_replace(const char *layer, irr_id id, const irr_tensor *reference, void *user) {
    checker *self = user;
    if (id < 0 || (size_t)id >= self->tuned_count || !self->tuned[id].data)
        return;
    irr_tensor *tuned = &self->tuned[id];
    compare(self, layer, tuned, reference);
    if (self->comparisons[self->comparison_count - 1].error > 0)
        self->broken |= !succeeded(irr_tensor_copy(tuned, reference));
    free(tuned->data);
    tuned->data = NULL;
}

/* `types` ends with NULL. */
static bool is_among(const irr_report *reference, const char *layer, const char *const *types) {
    for (int i = 0; i < irr_report_node_count(reference); i++) {
        const irr_node_info *node = irr_report_node(reference, i);
        for (int k = 0; strcmp(node->name, layer) == 0 && types[k]; k++)
            if (strcmp(node->type, types[k]) == 0)
                return true;
    }
    return false;
}

static bool passes(const comparison *result, const irr_report *reference) {
    /* Where such a layer is fused into another, a value on the edge of a step may fall on either side. */
    static const char *const with_steps[] = {"FakeQuantize", "Floor", "Ceiling", "Round", "Sign", NULL};
    static const char *const by_chance[] = {"RandomUniform", "Multinomial", NULL};
    return result->same_shape && result->not_finite == 0 &&
           (result->differing == 0 || is_among(reference, result->layer, by_chance) ||
            ((double)result->differing <= ceil(MOST_FLIPPED_SHARE * (double)result->count) &&
             is_among(reference, result->layer, with_steps)));
}

static void explain(const char *subject, const checker *self, const comparison *failure) {
    if (!failure->same_shape)
        note("%s: layer '%s' differs first: its shape is not the reference's", subject, failure->layer);
    else if (failure->not_finite)
        note("%s: layer '%s' is the first with values that are not finite: %" PRId64 " of %" PRId64, subject,
             failure->layer, failure->not_finite, failure->count);
    else
        note("%s: layer '%s' differs first: %" PRId64 " of %" PRId64
             " values, by up to %.1e of the largest (tolerance %.1e)",
             subject, failure->layer, failure->differing, failure->count, failure->error, self->tolerance);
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

static void judge(const char *subject, const checker *self, const irr_report *reference, verdict *result) {
    result->tensor_count += self->comparison_count;
    for (size_t i = 0; i < self->comparison_count && !result->failed; i++) {
        const comparison *each = &self->comparisons[i];
        result->failed = !passes(each, reference);
        if (result->failed)
            explain(subject, self, each);
        if (result->failed || (each->differing == 0 && (!result->layer || each->error > result->error))) {
            free(result->layer);
            result->layer = checked(strdup(each->layer));
            result->error = each->error;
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

/* Here the errors do build up with depth, as they will for the user. */
static bool compare_with_f32(const arguments *args, const irr_network *network, const feed *inputs,
                             checker *self, irr_request *fast, const irr_report *report, verdict *result) {
    irr_request *exact = NULL;
    bool ran = succeeded(irr_options_set(args->options, IRR_OPTION_PRECISION, IRR_PRECISION_F32)) &&
               run_observed(args, network, inputs, NULL, self, &exact) &&
               succeeded(irr_options_set(args->options, IRR_OPTION_PRECISION, IRR_PRECISION_FAST));
    for (int i = 0; ran && i < irr_network_output_count(network); i++) {
        const irr_tensor *a = irr_request_output(fast, i), *b = irr_request_output(exact, i);
        output_error *error = &result->outputs[i];
        error->of_detections = holds_detections(b, report);
        error->largest = fmax(error->largest,
                              error->of_detections ? detection_difference(a, b) : relative_difference(a, b));
    }
    irr_request_free(exact);
    return ran;
}

static void checker_free(checker *self) {
    for (size_t i = 0; i < self->tuned_count; i++)
        free(self->tuned[i].data);
    for (size_t i = 0; i < self->comparison_count; i++)
        free(self->comparisons[i].layer);
    free(self->tuned);
    free(self->comparisons);
}

/* Whether the comparison could be made. With many files the shapes stay dynamic, since each may bring its
 * own. */
static bool check_job(const arguments *args, irr_network *network, const sources *files, int job,
                      verdict *result) {
    checker self = {.tolerance = args->tolerance > 0 ? args->tolerance
                                 : args->precision   ? FAST_TOLERANCE
                                                     : DEFAULT_TOLERANCE};
    feed inputs;
    irr_request *tuned = NULL, *reference = NULL;
    irr_report *report = NULL;
    bool ran = feed_load(args, network, files, job, &inputs) &&
               (files->job_count > 1 || feed_fix_shapes(&inputs, network)) &&
               run_observed(args, network, &inputs, keep_tuned, &self, &tuned) &&
               run_observed(args, network, &inputs, compare_and_replace, &self, &reference) &&
               succeeded(irr_request_report(reference, &report)) &&
               (!args->precision || compare_with_f32(args, network, &inputs, &self, tuned, report, result));
    for (int i = 0; ran && i < irr_network_output_count(network); i++)
        compare(&self, irr_network_output(network, i)->name, irr_request_output(tuned, i),
                irr_request_output(reference, i));
    ran = ran && !self.broken;
    char *subject =
        files->many ? format_text("%s on %s", args->network, sources_file(files, job, files->leading)) : NULL;
    if (ran)
        judge(subject ? subject : args->network, &self, report, result);
    free(subject);
    irr_report_free(report);
    irr_request_free(reference);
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
